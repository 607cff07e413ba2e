"""The normal approximation at a mode, in the coordinates of `kernels.reparametrisation`."""

from collections.abc import Callable

import numpy as np

from ogive.arrays import Array
from ogive.kernels.jit import compile_for
from ogive.kernels.reparametrisation import (
    constrain_rows,
    constrained,
    unconstrain,
    unconstrain_rows,
)
from ogive.likelihood.information import compile_information, inverse_root, observed_information
from ogive.likelihood.mode import Mode
from ogive.model.problem import Problem
from ogive.model.spec import ASYMPTOTES

_STEP = 1e-5


def compile_laplace() -> None:
    compile_information()
    compile_for(unconstrain_rows, np.empty((2, 4)), np.empty((2, 4), bool), 1.0)
    compile_for(
        constrain_rows, np.empty((2, 4)), np.empty((2, 4)), np.empty((2, 4), bool), False, 1.0
    )


def item_normals(problem: Problem, mode: Mode) -> tuple[Array, Array]:
    """The centre, and each item's covariance if abilities were known."""
    centre, jacobian = _linearised(problem, mode)
    return centre, jacobian @ mode.covariance @ jacobian.mT + 1e-12 * np.eye(centre.shape[1])


def joint_normal(
    problem: Problem, mode: Mode, advance: Callable[[int], None]
) -> tuple[Array, Array | None]:
    """The centre, and R with R·Rᵀ the free parameters' covariance by the observed information.
    R is None if that is not positive definite."""
    centre, jacobian = _linearised(problem, mode)
    root = inverse_root(observed_information(problem, mode, problem.free, advance))
    if root is None:
        return centre, None
    # The information is about the slope itself, and the Jacobian about its log.
    jacobian /= np.where(problem.layout.logged, mode.items, 1)[:, None]
    ends = np.cumsum(problem.free.sum(axis=1))
    for rows, block, free in zip(np.split(root, ends), jacobian, problem.free, strict=False):
        rows[:] = block[np.ix_(free, free)] @ rows
    return centre, root


def items_around(problem: Problem, centre: Array, offsets: Array) -> Array:
    """The items at (..., free parameters) offsets from the centre."""
    coordinates = np.broadcast_to(centre, (*offsets.shape[:-1], *centre.shape)).copy()
    coordinates[..., problem.free] += offsets
    return constrained(problem, coordinates)


def _linearised(problem: Problem, mode: Mode) -> tuple[Array, Array]:
    """The mode's coordinates, and each item's derivatives of them by the standard ones."""
    items, layout = mode.items.copy(), problem.layout
    if problem.layout.asymptotes.any():
        # A mode on the edge guess + slip = 1 lies infinitely far out in these coordinates.
        free = problem.free[:, ASYMPTOTES] * items[:, ASYMPTOTES]
        room = 0.9 * (1 - np.nansum(problem.fixed[:, ASYMPTOTES], axis=1))
        items[:, ASYMPTOTES] -= free * (1 - room / np.maximum(free.sum(axis=1), room))[:, None]
    centre, identity = unconstrain(problem, items), np.eye(items.shape[1])
    nudged = items + _STEP * identity[:, None, :] * layout.rates(items) * layout.free
    return centre, ((unconstrain(problem, nudged) - centre) / _STEP).transpose(1, 2, 0)
