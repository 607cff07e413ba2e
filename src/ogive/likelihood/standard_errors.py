"""Standard errors at a mode, from the observed information."""

from collections.abc import Callable

import numpy as np

from ogive.arrays import Array
from ogive.likelihood.information import inverse_root, observed_information
from ogive.likelihood.mode import Mode
from ogive.model.layout import axes_of
from ogive.model.problem import Problem

# An asymptote this close to 0 is on the boundary, where a standard error means nothing.
_BOUNDARY = 1e-5


def standard_errors(problem: Problem, mode: Mode, advance: Callable[[int], None]) -> Array:
    """A column for each of the items', and then the difficulty's. NaN where fixed or at a bound."""
    interior = problem.free & ~(problem.layout.asymptotes & (mode.items < _BOUNDARY))
    interior[mode.capped] &= problem.layout.asymptotes[mode.capped]
    blank = np.full((len(interior), interior.shape[1] + 1), np.nan)
    if not interior.any():
        return blank
    half = inverse_root(observed_information(problem, mode, interior, advance))
    if half is None:
        return blank

    axes = axes_of(interior) * interior
    variance = np.where(interior, np.einsum("ij,ij->i", half, half)[axes], np.nan)
    with_next = np.append(np.einsum("ij,ij->i", half[:-1], half[1:]), 0)
    slope, threshold, *_ = mode.items.T
    difficulty, together = threshold / slope, with_next[axes[:, 0]]
    by_slope = difficulty**2 * variance[:, 0] - 2 * difficulty * together
    of_difficulty = variance[:, 1] + np.where(problem.free[:, 0], by_slope, 0)
    variance *= np.where(problem.layout.logged, 1, problem.layout.rates(mode.items)) ** 2
    return np.sqrt(np.column_stack([variance, of_difficulty / slope**2]))
