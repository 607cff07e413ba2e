"""Persons' posteriors over a grid of abilities, a batch of persons at a time."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ogive.analysis.kernels import expect_by_response
from ogive.arrays import Array
from ogive.data.responses import Responses
from ogive.errors import OgiveError
from ogive.kernels.simd import padded
from ogive.likelihood.abilities import at_most
from ogive.likelihood.marginal import MarginalLikelihood
from ogive.likelihood.quadrature import MOST_NODES, TOLERANCE, choose_quadrature
from ogive.model.curves import score_moments
from ogive.model.problem import Problem
from ogive.model.quadrature import Quadrature

_BATCH_RESPONSES, _BATCH_MASSES = 100_000, 2_000_000  # bounds on memory
_LEAST_PERSONS = 1000
_ERROR_A_PERSON = 2e-5  # in the log-likelihood


class Batch:
    """Some persons' responses."""

    def __init__(self, problem: Problem, responses: Responses, grid: Quadrature) -> None:
        self.responses = responses
        self.rows = responses.rows
        self._likelihood = MarginalLikelihood(
            replace(problem, responses=responses), grid, merge=False
        )

    def e_step(self, items: Array) -> tuple[NDArray, Array]:
        """The posteriors, (persons, nodes), and the answers' probabilities, (items, categories,
        nodes)."""
        posteriors = self._likelihood.posteriors(items)[self.responses.patterns.of_person]
        return posteriors, self._likelihood.last_probabilities()

    def surprises(self, posteriors: Array, probabilities: Array) -> tuple[Array, Array]:
        """Each score less its prediction from the person's other answers, and its variance.
        Dividing a posterior by one answer's probability takes that answer out of it."""
        scores, total = self.responses.correct, self.expect(posteriors, 1 / probabilities)
        if probabilities.shape[1] == 2:  # the other answer has the rest
            predicted = np.minimum(1 / total, 1)
            return (2 * scores - 1) * (1 - predicted), predicted * (1 - predicted)
        first, variance = score_moments(probabilities.swapaxes(0, 1))
        mean, square = (
            self.expect(posteriors, each[:, None] / probabilities) / total
            for each in (first, variance + first**2)
        )
        return scores - mean, np.maximum(square - mean**2, 0)

    def last_log_likelihoods(self) -> Array:
        """Each person's, from the last E-step."""
        return self._likelihood.last_by_pattern()[self.responses.patterns.of_person]

    def expect(self, posteriors: Array, table: Array) -> Array:
        """For each response, the posterior mean of `table[item, correct]`, given at the nodes."""
        assert table.shape[-1] == padded(table.shape[-1]), "the kernel reads whole vectors"
        means = np.empty(len(self.rows))
        table = np.ascontiguousarray(table).reshape(-1, table.shape[-1])
        # A copy, so that read-only and writable offsets share one compiled kernel.
        expect_by_response(self.responses.offsets.copy(), self.rows, posteriors, table, means)
        return means


def batches(problem: Problem, grid: Quadrature) -> Iterator[Batch]:
    a_person = problem.responses.n_responses / problem.n_persons
    size = min(_BATCH_RESPONSES, 1 + int(a_person * _BATCH_MASSES / grid.n_nodes))
    for responses in problem.responses.batches(max(size, 50 * problem.n_items)):
        yield Batch(problem, responses, grid)


def quadrature_for(problem: Problem, draws: Array) -> Quadrature:
    """A grid that is accurate for each person, however few there are. It is checked on a sample
    that holds the best and the worst, who decide how far it must reach."""
    sample = some_persons(problem, _BATCH_RESPONSES, extremes=True)
    tolerance = min(TOLERANCE, _ERROR_A_PERSON * sample.n_persons)
    try:
        return choose_quadrature(sample, at_most(draws, 8), tolerance)
    except OgiveError:
        # Chains that went astray may defeat every grid; their fit is still stored and described.
        return Quadrature.even(MOST_NODES)


def some_persons(problem: Problem, n_responses: int, extremes: bool = False) -> Problem:
    """The persons who answered anything or, if they gave more responses than this, a random
    sample of them. The sample depends on the data alone."""
    responses = problem.responses
    chosen = responses.answered > 0
    candidates = np.flatnonzero(chosen)
    wanted = max(_LEAST_PERSONS, len(candidates) * n_responses // max(responses.n_responses, 1))
    chosen[np.random.default_rng(0).permutation(candidates)[wanted:]] = False
    if extremes:
        lead = 2 * responses.totals - responses.highest_totals
        chosen[[lead.argmin(), lead.argmax()]] = True
    if chosen.all() or not chosen.any():
        return problem
    return replace(problem, responses=responses.of_persons(chosen))
