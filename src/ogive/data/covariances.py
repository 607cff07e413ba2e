"""The items' covariances, each pair over the persons who answered both."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ogive.arrays import Array
from ogive.data.responses import Responses

# Larger data are sampled: what many items have in common shows in a part of them.
_MOST_ITEMS, _MOST_CELLS = 600, 3_000_000
# Items have nothing in common if their mean correlation is within so many standard errors of 0,
# and is surely below that of the weakest tests in use (LSAT section 6 has 0.08).
_CHANCE, _LEAST_CORRELATION = 3.0, 0.05
# The same holds if, however real the correlation, a total score's reliability stays below this.
_LEAST_RELIABILITY = 0.1
_PATTERN_LEVEL = 0.001


class Covariances(NamedTuple):
    items: NDArray[np.intp]  # those most often answered
    values: Array
    counts: Array  # of persons

    @staticmethod
    def of(responses: Responses) -> Covariances:
        items, codes = _codes(responses)
        given = np.sign(codes)
        counts = (given.T @ given).astype(float)
        mean = codes.sum(axis=0) / np.maximum(given.sum(axis=0), 1)
        centred = codes - given * mean
        return Covariances(items, centred.T @ centred / np.maximum(counts, 1), counts)

    @property
    def correlations(self) -> Array:
        return as_correlations(self.values, self.values.diagonal())

    def predicted(self, curves: Array, weights: Array) -> Array:
        """The part that ability explains, given all items' curves at nodes with these weights."""
        centred = curves[self.items] - (curves[self.items] @ weights)[:, None]
        return centred * weights @ centred.T


def nothing_in_common(covariances: Covariances) -> bool:
    counts = np.triu(covariances.counts, 1)
    if not (n_products := counts.sum()):
        return False
    correlations, error = covariances.correlations, 1 / np.sqrt(n_products)
    mean = np.sum(counts * correlations) / n_products
    # Correlations of both signs can cancel in the mean.
    if special.chdtrc(np.count_nonzero(counts), np.sum(counts * correlations**2)) < _PATTERN_LEVEL:
        return False
    most, length = mean + 2 * error, covariances.counts.sum() / covariances.counts.trace()
    undetected = mean < _CHANCE * error and most < _LEAST_CORRELATION
    return bool(undetected or length * most < _LEAST_RELIABILITY)


def as_correlations(covariances: Array, variances: Array) -> Array:
    """With 0 on the diagonal."""
    sds = np.sqrt(np.maximum(variances, 1e-4))
    return np.clip(covariances / np.outer(sds, sds), -1, 1) * (1 - np.eye(len(sds)))


def _codes(responses: Responses) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """The items most often answered, and persons × those items: the score plus 1, 0 if missing."""
    answers = responses.tally.answers
    items = np.sort(np.argsort(np.negative(answers), kind="stable")[:_MOST_ITEMS])
    share = _MOST_CELLS / (responses.n_persons * len(items))
    if share < 1:
        chosen = np.random.default_rng(0).random(responses.n_persons) < share
        responses = responses.of_persons(chosen)
    if responses.n_responses == responses.n_persons * responses.n_items:
        matrix = responses.correct.reshape(responses.n_persons, responses.n_items)
        return items, matrix.take(items, axis=1) + np.float32(1)
    # The items left out all go to one spare column.
    column = np.full(responses.n_items, len(items))
    column[items] = np.arange(len(items))
    codes = np.zeros((responses.n_persons, len(items) + 1), np.float32)
    codes[responses.person, column[responses.item]] = responses.correct + 1
    return items, codes[:, :-1]
