"""Sums by person and by answer as matrix products, from which classical statistics follow."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from ogive.data.responses import Responses

type Array = NDArray[np.float64]


class Sums:
    """Holds up to 12 bytes a response, so large data come a batch at a time."""

    def __init__(self, responses: Responses) -> None:
        n_persons, n_items = responses.n_persons, responses.n_items
        self._complete = responses.n_responses == n_persons * n_items
        if self._complete:
            self._matrix = responses.correct.reshape(n_persons, n_items).astype(float)
            return
        from scipy import sparse

        answer, offsets = 2 * responses.item + responses.correct, responses.offsets.astype(np.int32)
        given = (np.ones(len(answer)), answer, offsets)
        self._matrix = sparse.csr_array(given, (n_persons, 2 * n_items))

    def by_person(self, if_wrong: Array, if_right: Array) -> Array:
        """Each person's total, given what the two answers to each item are worth."""
        if self._complete:
            return self._matrix @ (if_right - if_wrong) + if_wrong.sum()
        return self._matrix @ np.column_stack([if_wrong, if_right]).ravel()

    def by_answer(self, values: Array) -> tuple[Array, Array]:
        """Totals of (..., persons) values over those who got each item wrong, and right."""
        totals = values @ self._matrix
        if self._complete:
            return values.sum(axis=-1, keepdims=True) - totals, totals
        return totals[..., ::2], totals[..., 1::2]
