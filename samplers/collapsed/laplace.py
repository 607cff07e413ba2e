"""The normal approximation at a mode, in the coordinates of `collapsed`."""

import numpy as np
from numpy.typing import NDArray

from ogive.likelihood.mode import Mode
from ogive.model.problem import Problem
from ogive.model.spec import GUESS, SLOPE

from .metric import Metric
from .reparametrisation import unconstrain


def normal_at(problem: Problem, mode: Mode) -> tuple[NDArray[np.float64], Metric]:
    # A mode on the edge guess + slip = 1 lies infinitely far out in straight coordinates.
    items = mode.items.copy()
    free = problem.free[:, GUESS:] * items[:, GUESS:]
    room = 0.9 * (1 - np.nansum(problem.fixed[:, GUESS:], axis=1))
    items[:, GUESS:] -= free * (1 - room / np.maximum(free.sum(axis=1), room))[:, None]
    covariance = _unconstrained_covariance(problem, mode._replace(items=items))
    return unconstrain(problem, items), Metric.of_blocks(covariance, problem.free)


def _unconstrained_covariance(problem: Problem, mode: Mode) -> NDArray[np.float64]:
    """The mode's covariance, carried from the standard coordinates by finite differences."""
    step = 1e-5
    nudged = mode.items + step * np.eye(4)[:, None, :] * _rates(mode.items)
    jacobian = (unconstrain(problem, nudged) - unconstrain(problem, mode.items)) / step
    jacobian = jacobian.transpose(1, 2, 0)
    return jacobian @ mode.covariance @ jacobian.mT + 1e-12 * np.eye(4)


def _rates(items: NDArray[np.float64]) -> NDArray[np.float64]:
    """How fast each parameter moves with its standard coordinate."""
    rates = np.ones_like(items)
    rates[:, SLOPE], rates[:, GUESS:] = items[:, SLOPE], items[:, GUESS:] * (1 - items[:, GUESS:])
    return rates
