"""Sums by person and by answer as matrix products, from which classical statistics follow."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive.arrays import Array, Mask

if TYPE_CHECKING:
    from ogive.data.responses import Responses


class Tally(NamedTuple):
    """How often each item got each score."""

    counts: NDArray[np.int64]  # (categories, items)
    top: NDArray[np.int64]

    @property
    def scores(self) -> NDArray[np.int64]:
        return np.arange(len(self.counts))[:, None]

    @property
    def answers(self) -> NDArray[np.int64]:
        return self.counts.sum(axis=0)

    @property
    def mean(self) -> Array:
        return (self.scores * self.counts).sum(axis=0) / np.maximum(self.answers, 1)

    @property
    def proportion(self) -> Array:
        """The mean as a share of the highest score."""
        return self.mean / self.top

    @property
    def squares(self) -> Array:
        """Of the scores' distances from their mean."""
        return (self.counts * (self.scores - self.mean) ** 2).sum(axis=0)

    @property
    def smoothed(self) -> Array:
        """Each category's share. Half an answer in each keeps them off the bounds."""
        counts = self.counts + 0.5 * (self.scores <= self.top)
        return counts / counts.sum(axis=0)

    @property
    def varies(self) -> Mask:
        return np.count_nonzero(self.counts, axis=0) > 1


class Sums:
    """Holds up to 12 bytes a response, so large data come a batch at a time."""

    def __init__(self, responses: Responses) -> None:
        n_persons, n_items = responses.n_persons, responses.n_items
        self.n_categories = responses.n_categories
        self._complete = (
            responses.n_responses == n_persons * n_items and responses.n_categories == 2
        )
        if self._complete:
            self._matrix = responses.correct.reshape(n_persons, n_items).astype(float)
            return
        from scipy import sparse

        given = (np.ones(responses.n_responses), responses.rows, responses.offsets.astype(np.int32))
        self._matrix = sparse.csr_array(given, (n_persons, responses.n_categories * n_items))

    def by_person(self, *worth: Array) -> Array:
        """Each person's total, given what each category of each item is worth."""
        if self._complete:
            return self._matrix @ (worth[1] - worth[0]) + worth[0].sum()
        return self._matrix @ np.column_stack(worth).ravel()

    def by_answer(self, values: Array) -> Array:
        """Totals of (..., persons) values over those in each category, (categories, ..., items)."""
        totals = values @ self._matrix
        if self._complete:
            return np.array([values.sum(axis=-1, keepdims=True) - totals, totals])
        return np.moveaxis(totals.reshape(*totals.shape[:-1], -1, self.n_categories), -1, 0)
