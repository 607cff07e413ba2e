"""Standard errors at a mode, from the observed information."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import lapack

from ogive.likelihood.marginal import MarginalLikelihood
from ogive.likelihood.mode import Mode, Objective
from ogive.model.problem import Problem
from ogive.model.spec import GUESS

type Array = NDArray[np.float64]

_STEP = 1e-6
# An asymptote this close to 0 is on the boundary, where a standard error means nothing.
_BOUNDARY = 1e-5


def standard_errors(problem: Problem, mode: Mode, advance: Callable[[int], None]) -> Array:
    """(items, 5), the last being the difficulty's. NaN where fixed or at a bound."""
    interior = problem.free & ~((np.arange(4) >= GUESS) & (mode.items < _BOUNDARY))
    interior[mode.capped, :GUESS] = False
    information = _observed_information(problem, mode, interior, advance)
    scale = np.sqrt(np.abs(information.diagonal()))
    information /= scale
    information /= scale[:, None]
    # LAPACK inverts the lower triangle in place, which matters at thousands of parameters.
    root, unidentified = lapack.dpotrf(information.T, lower=True, overwrite_a=True)
    if unidentified or not interior.any():
        return np.full((problem.n_items, 5), np.nan)
    covariance, _ = lapack.dpotri(root, lower=True, overwrite_c=True)
    covariance /= scale
    covariance /= scale[:, None]

    axes = np.cumsum(interior).reshape(interior.shape) - 1
    variance = np.where(interior, covariance.diagonal()[axes], np.nan)
    slope, threshold, *_ = mode.items.T
    difficulty, together = threshold / slope, covariance[axes[:, 1], axes[:, 0]]
    of_difficulty = variance[:, 1] - 2 * difficulty * together + difficulty**2 * variance[:, 0]
    variance[:, GUESS:] *= (mode.items[:, GUESS:] * (1 - mode.items[:, GUESS:])) ** 2
    return np.sqrt(np.column_stack([variance, of_difficulty / slope**2]))


def _observed_information(
    problem: Problem, mode: Mode, interior: NDArray[np.bool_], advance: Callable[[int], None]
) -> Array:
    """By differences of the exact gradient, over just the patterns that hold the nudged item."""
    patterns = problem.patterns.responses
    shape = (patterns.n_persons, patterns.n_items)
    holders = sparse.csr_array((patterns.correct, patterns.item, patterns.offsets), shape).tocsc()
    information, before = np.empty((interior.sum(),) * 2), np.empty(0)
    rows = iter(information)
    for item in range(problem.n_items):
        advance(0)
        chosen = holders.indices[holders.indptr[item] : holders.indptr[item + 1]]
        if item == 0 or not np.array_equal(chosen, before):
            objective = Objective(problem, MarginalLikelihood(problem, mode.grid, chosen=chosen))
            objective.upper += 2 * _STEP
            centre, before = objective.start(mode.items), chosen
        for parameter in np.flatnonzero(interior[item]):
            nudged = centre.position.copy()
            nudged[item, parameter] += _STEP
            next(rows)[:] = (centre.gradient - objective.at(nudged).gradient)[interior] / _STEP
    information += information.T
    information /= 2
    return information
