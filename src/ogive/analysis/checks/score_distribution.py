"""Are total scores spread as the model says?

A replicate has new persons from the population, who answer the items that the real ones did.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ogive.analysis.e_step import batches, some_persons
from ogive.analysis.kernels import add_scores
from ogive.arrays import Array
from ogive.likelihood.abilities import at_most, spaced_unless_one
from ogive.likelihood.curves import curves_at
from ogive.model.population import person_normals
from ogive.model.problem import Problem
from ogive.model.quadrature import Quadrature

N_REPLICATES = 200
_MOST_RESPONSES, _MOST_BARS = 200_000, 64
_N_NODES, _REACH = 160, 5.0  # abilities are rounded to so many values, within so many SDs
_CURVE_DRAWS, _EXTREME_DRAWS = 50, 24


class Totals(NamedTuple):
    """Persons by their total score, in bars of `width` scores."""

    width: int
    observed: NDArray
    replicated: NDArray  # (replicates, bars)
    p_value: float

    @property
    def spike_at_zero(self) -> bool:
        """Many zeros with no ramp up to them, and no like spike at the top. Steep items can fit
        such scores, so no replicate shows them to be odd; absences are the likelier cause."""
        if self.width > 1 or len(self.observed) < 5:
            return False
        none, one, two, *_, every = self.observed
        return bool(none >= 3 * max(one, every, 10) and one < 2 * two)


class Extreme(NamedTuple):
    """The persons with the lowest score on every item, or with the highest."""

    observed: int
    expected: float
    p_value: float


def check_totals(problem: Problem, draws: Array, rng: np.random.Generator) -> Totals:
    responses = (sample := some_persons(problem, _MOST_RESPONSES)).responses
    highest = int(responses.highest_totals.max())
    width = highest // _MOST_BARS + 1

    def bars(totals: NDArray) -> NDArray:
        return np.bincount(totals // width, minlength=highest // width + 1)

    observed, used = bars(responses.totals), spaced_unless_one(draws, _CURVE_DRAWS)
    scores = replicated_scores(sample, used, rng, N_REPLICATES // len(used))
    replicated = np.array(list(map(bars, scores)))
    # Freeman and Tukey's distance: roots keep nearly empty bars from ruling it.
    roots = np.sqrt(np.vstack([observed, replicated]) + 0.375)
    distance = ((roots - roots.mean(axis=0)) ** 2).sum(axis=1)
    return Totals(width, observed, replicated, float(np.mean(distance >= distance[0])))


def replicated_scores(
    problem: Problem, draws: Array, rng: np.random.Generator, times: int = 1
) -> Iterator[NDArray]:
    """Each person's total, `times` for each draw of the items."""
    responses = problem.responses
    for items in draws:
        mean, sd = person_normals(responses, items)
        low, high = np.min(mean - _REACH * sd), np.max(mean + _REACH * sd)
        nodes, step = np.linspace(low, high, _N_NODES, retstep=True)
        below = curves_at(problem.model, problem.items_of(items), nodes)[0][:, :-1].cumsum(axis=1)
        below = np.ascontiguousarray(below.transpose(2, 0, 1), np.float32)
        for _ in range(times):
            ability = rng.normal(mean, sd).clip(low, high)
            node = np.rint((ability - low) / step).astype(np.intp)
            uniform, totals = rng.random(responses.n_responses, np.float32), np.zeros_like(node)
            add_scores(
                responses.offsets.copy(), responses.item.copy(), node, below, uniform, totals
            )
            yield totals


def check_extreme(problem: Problem, draws: Array, grid: Quadrature, highest: bool) -> Extreme:
    """Test the number of persons who are lowest (or highest) on every item, as a binomial count
    among all persons and among those within one answer of that. Item parameters can adapt to the
    first, but not to an excess over the neighbouring pattern."""
    responses = problem.responses
    answer = (highest * responses.top).astype(np.int8)[responses.item]
    others = responses.sum_by_person((responses.correct != answer).astype(np.int32))
    observed, near = int(np.sum(others == 0)), int(np.sum(others <= 1))
    expected, one_off = _expected_extremes(problem, at_most(draws, _EXTREME_DRAWS), grid, answer)
    of_all = special.bdtrc(observed - 1, len(others), np.minimum(expected / len(others), 1))
    of_near = special.bdtrc(observed - 1, near, expected / (expected + one_off + 1e-300))
    return Extreme(observed, expected.mean(), min(1, 2 * of_all.mean(), 2 * of_near.mean()))


def _expected_extremes(problem: Problem, draws: Array, grid: Quadrature, answer: NDArray) -> Array:
    """For each draw, how many rows should be all `answer`, and all but one. These are marginal
    likelihoods, so the far tail needs no simulation."""
    responses = problem.responses
    designs = replace(responses, correct=answer).patterns
    counts, expected, first = designs.counts, np.zeros((2, len(draws))), 0
    for batch in batches(replace(problem, responses=designs.responses), grid):
        persons = counts[first : (first := first + batch.responses.n_persons)]
        for at, items in enumerate(draws):
            posteriors, predicted = batch.e_step(items)
            odds = batch.expect(posteriors, (1 - predicted) / predicted)
            rows = persons * np.exp(batch.last_log_likelihoods())
            expected[:, at] += rows.sum(), rows @ batch.responses.sum_by_person(odds)
    return expected
