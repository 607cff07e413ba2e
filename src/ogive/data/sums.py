"""Sums by person and by answer as matrix products, from which classical statistics follow."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive.arrays import Array, Mask

if TYPE_CHECKING:
    from ogive.data.responses import Responses


class Tally(NamedTuple):
    """How often each item was answered, and how often rightly."""

    answers: NDArray[np.int64]
    right: NDArray[np.int64]

    @property
    def proportion(self) -> Array:
        return self.right / np.maximum(self.answers, 1)

    @property
    def varies(self) -> Mask:
        return (self.right > 0) & (self.right < self.answers)


class Sums:
    """Holds up to 12 bytes a response, so large data come a batch at a time."""

    def __init__(self, responses: Responses) -> None:
        n_persons, n_items = responses.n_persons, responses.n_items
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

    def by_answer(self, values: Array) -> tuple[Array, Array]:
        """Totals of (..., persons) values over those who got each item wrong, and right."""
        totals = values @ self._matrix
        if self._complete:
            return values.sum(axis=-1, keepdims=True) - totals, totals
        return totals[..., ::2], totals[..., 1::2]
