"""Are total scores spread as the model says?

A replicate has new persons from the standard normal, who answer the items that the real ones did.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ogive.calibration.weighing import at_most, some_persons, spaced
from ogive.likelihood.curves import probabilities
from ogive.likelihood.grid import Grid
from ogive.likelihood.marginal import MarginalLikelihood
from ogive.model.problem import Problem

type Array = NDArray[np.float64]

N_REPLICATES = 200
_MOST_RESPONSES, _MOST_BARS = 200_000, 64
_EXTREME_DRAWS = 32


class Totals(NamedTuple):
    """Persons by their number of right answers, in bars of `width` scores."""

    width: int
    observed: NDArray
    replicated: NDArray  # (replicates, bars)
    p_value: float


class Extreme(NamedTuple):
    """The persons with every answer wrong, or with every answer right."""

    observed: int
    expected: float
    p_value: float  # of so many or more


def check_totals(problem: Problem, draws: Array, grid: Grid, rng: np.random.Generator) -> Totals:
    responses = some_persons(problem, _MOST_RESPONSES).responses
    answered = responses.answered
    width = int(answered.max()) // _MOST_BARS + 1
    start = responses.item.astype(np.intp) * grid.n_nodes

    def bars(correct: NDArray) -> NDArray:
        totals = responses.sum_by_person(correct.astype(np.int32))
        return np.bincount(totals // width, minlength=answered.max() // width + 1)

    def replicate(items: Array) -> NDArray:
        right = probabilities(items, grid.nodes, problem.model.logistic).astype(np.float32)
        node = rng.choice(grid.n_nodes, len(answered), p=grid.weights)
        chance = right.ravel()[start + np.repeat(node, answered)]
        return bars(rng.random(len(chance), np.float32) < chance)

    observed = bars(responses.correct)
    replicated = np.array([replicate(items) for items in spaced(draws, N_REPLICATES)])
    # Freeman and Tukey's distance: roots keep nearly empty bars from ruling it.
    roots = np.sqrt(np.vstack([observed, replicated]) + 0.375)
    distance = ((roots - roots.mean(axis=0)) ** 2).sum(axis=1)
    return Totals(width, observed, replicated, float(np.mean(distance >= distance[0])))


def check_extreme(problem: Problem, draws: Array, grid: Grid, answer: int) -> Extreme:
    """The chance of such a row is its marginal likelihood, so the far tail needs no simulation."""
    responses = problem.responses
    matching = responses.sum_by_person((responses.correct == answer).astype(np.int32))
    observed = int(np.sum(matching == responses.answered))
    uniform = replace(responses, correct=np.full_like(responses.correct, answer))
    likelihood = MarginalLikelihood(replace(problem, responses=uniform), grid, merge=False)
    chances = [np.exp(likelihood.by_pattern(items)) for items in at_most(draws, _EXTREME_DRAWS)]
    expected = np.array([uniform.patterns.counts @ chance for chance in chances])
    share = np.minimum(expected / responses.n_persons, 1)
    tails = special.bdtrc(observed - 1, responses.n_persons, share)
    return Extreme(observed, float(expected.mean()), float(tails.mean()))
