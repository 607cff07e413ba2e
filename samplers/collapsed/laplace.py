"""The normal approximation at a mode, in the coordinates of `collapsed`."""

import numpy as np

from ogive.arrays import Array
from ogive.likelihood.mode import Mode
from ogive.model.family import GUESS
from ogive.model.problem import Problem

from .metric import Metric
from .reparametrisation import unconstrain

_STEP = 1e-5


def normal_at(problem: Problem, mode: Mode) -> tuple[Array, Metric]:
    items, layout = mode.items.copy(), problem.layout
    if problem.binary:
        # A mode on the edge guess + slip = 1 lies infinitely far out in these coordinates.
        free = problem.free[:, GUESS:] * items[:, GUESS:]
        room = 0.9 * (1 - np.nansum(problem.fixed[:, GUESS:], axis=1))
        items[:, GUESS:] -= free * (1 - room / np.maximum(free.sum(axis=1), room))[:, None]
    # The covariance is carried over from the standard coordinates by finite differences.
    top, identity = unconstrain(problem, items), np.eye(items.shape[1])
    nudged = items + _STEP * identity[:, None, :] * layout.rates(items) * layout.free
    jacobian = ((unconstrain(problem, nudged) - top) / _STEP).transpose(1, 2, 0)
    covariance = jacobian @ mode.covariance @ jacobian.mT + 1e-12 * identity
    return top, Metric.of_blocks(covariance, problem.free)
