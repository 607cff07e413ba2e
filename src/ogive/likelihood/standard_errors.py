"""Standard errors at a mode, from the observed information."""

from collections.abc import Callable

import numpy as np

from ogive.arrays import Array
from ogive.likelihood.information import inverse_root, observed_information
from ogive.likelihood.mode import Mode
from ogive.model.family import SLOPE
from ogive.model.layout import axes_of
from ogive.model.problem import Problem

# An asymptote this close to 0 is on the boundary, where a standard error means nothing.
_BOUNDARY = 1e-5


def standard_errors(problem: Problem, mode: Mode, advance: Callable[[int], None]) -> Array:
    """The columns of `Family.reported`. NaN where fixed or at a bound."""
    interior = problem.free & ~(problem.layout.asymptotes & (mode.items < _BOUNDARY))
    interior[mode.capped] &= problem.layout.asymptotes[mode.capped]
    blank = np.full((len(interior), len(problem.model.reported)), np.nan)
    if not interior.any():
        return blank
    half = inverse_root(observed_information(problem, mode, interior, advance))
    if half is None:
        return blank

    axes = axes_of(interior) * interior
    variance = np.where(interior, np.einsum("ij,ij->i", half, half)[axes], np.nan)
    of_difficulties, slope = [], mode.items[:, SLOPE]
    for column in problem.model.thresholds:
        together = np.array([half[own] @ half[other] for own, other in axes[:, [SLOPE, column]]])
        difficulty = mode.items[:, column] / slope
        by_slope = difficulty**2 * variance[:, SLOPE] - 2 * difficulty * together
        by_slope = np.where(problem.free[:, SLOPE], by_slope, 0)
        of_difficulties.append((variance[:, column] + by_slope) / slope**2)
    variance *= np.where(problem.layout.logged, 1, problem.layout.rates(mode.items)) ** 2
    return np.sqrt(np.column_stack([variance, *of_difficulties]))
