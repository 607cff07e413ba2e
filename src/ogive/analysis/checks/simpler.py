"""Would a model without slips, or without guesses too, do as well?

That asymptotes improve the fit little may only mean that the data say little. So a simpler model
is named only if the data speak against asymptotes of any size that matters, whatever the priors.
"""

from dataclasses import replace

import numpy as np

from ogive.arrays import Array
from ogive.data.limits import FEW_PERSONS
from ogive.likelihood.mode import ROUGH_TOLERANCE, Mode, maximise_on
from ogive.model.family import GUESS
from ogive.model.priors import preset
from ogive.model.problem import Problem
from ogive.model.quadrature import Quadrature
from ogive.model.spec import Model

# Asymptotes of 0 must beat ones of this size by so much in log-likelihood. Were they that large,
# this would happen in about 1% of data sets.
SMALL, _LEAD = 0.06, 2.5
_LARGE = 0.2  # a mean estimate above which there is no need to look
_MOST_STEPS = 100


def simpler_model(problem: Problem, draws: Array, grid: Quadrature) -> Model | None:
    """`draws` is (draws, items, 4)."""
    if problem.ordered or problem.responses.n_responses < FEW_PERSONS * problem.n_items:
        return None
    simplest, start = None, np.median(draws, axis=0)
    problem = replace(problem, priors=preset("default", problem.model))
    for column in range(problem.model.n_parameters - 1, GUESS - 1, -1):
        if (
            np.any(problem.fixed[:, column] > 0)
            or problem.items_of(start)[:, column].mean() > _LARGE
        ):
            break
        without, small = (_fixed_at(problem, column, value) for value in (0.0, SMALL))
        top = _top(without, start, grid)
        if top.log_likelihood - _top(small, top.items, grid).log_likelihood < _LEAD:
            break
        # A few items may need an asymptote though most do not. So keep them all if freeing them
        # gains over 0.5 each in log-likelihood, which is half of AIC's penalty.
        price = problem.free[:, column].sum() / 2
        if _top(problem, start, grid).log_likelihood - top.log_likelihood > price:
            break
        simplest, problem = Model(column, problem.model.logistic), without
    return simplest


def _fixed_at(problem: Problem, column: int, value: float) -> Problem:
    fixed = problem.fixed.copy()
    fixed[problem.free[:, column], column] = value
    return replace(problem, fixed=fixed)


def _top(problem: Problem, start: Array, grid: Quadrature) -> Mode:
    start = start.copy()
    room = 1 - np.nansum(problem.fixed[:, GUESS:], axis=1, keepdims=True)
    start[:, GUESS:] = np.clip(start[:, GUESS:], 0.01 * room, 0.45 * room)
    start = np.where(problem.free, start, problem.fixed)
    return maximise_on(problem, grid, start, ROUGH_TOLERANCE, most_steps=_MOST_STEPS)
