"""The items' covariances, each pair over the persons who answered both."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive.data.responses import Responses

type Array = NDArray[np.float64]

# Larger data are sampled: what many items have in common shows in a part of them.
_MOST_ITEMS, _MOST_CELLS = 600, 3_000_000


class Covariances(NamedTuple):
    items: NDArray[np.intp]  # those most often answered
    values: Array
    counts: Array  # of persons

    @staticmethod
    def of(responses: Responses) -> Covariances:
        items, signs = _signs(responses)
        given = np.abs(signs)
        counts = (given.T @ given).astype(float)
        mean = signs.sum(axis=0) / np.maximum(given.sum(axis=0), 1)
        centred = (signs - given * mean) / 2
        return Covariances(items, centred.T @ centred / np.maximum(counts, 1), counts)

    @property
    def correlations(self) -> Array:
        return as_correlations(self.values, self.values.diagonal())

    def predicted(self, curves: Array, weights: Array) -> Array:
        """The part that ability explains, given all items' chances at nodes with these weights."""
        centred = curves[self.items] - (curves[self.items] @ weights)[:, None]
        return centred * weights @ centred.T


def as_correlations(covariances: Array, variances: Array) -> Array:
    """With 0 on the diagonal."""
    sds = np.sqrt(np.maximum(variances, 1e-4))
    return np.clip(covariances / np.outer(sds, sds), -1, 1) * (1 - np.eye(len(sds)))


def _signs(responses: Responses) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """The items most often answered, and persons × those items: 1 right, −1 wrong, 0 missing."""
    answers = sum(np.bincount(b.item, minlength=responses.n_items) for b in responses.batches())
    items = np.sort(np.argsort(np.negative(answers), kind="stable")[:_MOST_ITEMS])
    share = _MOST_CELLS / (responses.n_persons * len(items))
    if share < 1:
        chosen = np.random.default_rng(0).random(responses.n_persons) < share
        responses = responses.of_persons(chosen)
    # The items left out all go to one spare column.
    column = np.full(responses.n_items, len(items))
    column[items] = np.arange(len(items))
    signs = np.zeros((responses.n_persons, len(items) + 1), np.float32)
    signs[responses.person, column[responses.item]] = 2 * responses.correct - 1
    return items, signs[:, :-1]
