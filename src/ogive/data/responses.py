"""Scored responses, stored person by person so that memory follows what was observed."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True, eq=False)
class Responses:
    """Right (1) and wrong (0) answers in compressed sparse rows.

    Person `i` answered the items `item[offsets[i]:offsets[i + 1]]`, in rising order, with the
    results in the same slice of `correct`. A person or an item may have no answers at all.
    """

    offsets: NDArray[np.int64]
    item: NDArray[np.int32]
    correct: NDArray[np.int8]
    person_ids: NDArray
    item_names: tuple[str, ...]

    def __post_init__(self) -> None:
        # Every sampler of a comparison shares these arrays.
        for array in (self.offsets, self.item, self.correct):
            array.setflags(write=False)

    @classmethod
    def from_matrix(
        cls,
        matrix: ArrayLike,
        person_ids: ArrayLike | None = None,
        item_names: tuple[str, ...] | None = None,
    ) -> Responses:
        """From a persons × items matrix already known to hold 0, 1, and NaN or −1 for missing."""
        values = np.asarray(matrix)
        n_persons, n_items = values.shape
        seen = values >= 0
        return cls(
            offsets=np.concatenate([[0], np.cumsum(seen.sum(axis=1))]).astype(np.int64),
            item=np.broadcast_to(np.arange(n_items, dtype=np.int32), values.shape)[seen],
            correct=values[seen].astype(np.int8),
            person_ids=np.asarray(
                np.arange(1, n_persons + 1) if person_ids is None else person_ids
            ),
            item_names=item_names or tuple(f"q{number}" for number in range(1, n_items + 1)),
        )

    @property
    def n_persons(self) -> int:
        return len(self.offsets) - 1

    @property
    def n_items(self) -> int:
        return len(self.item_names)

    @property
    def n_responses(self) -> int:
        return len(self.item)

    @property
    def answered(self) -> NDArray[np.int64]:
        """How many items each person answered."""
        return np.diff(self.offsets)

    @property
    def person(self) -> NDArray[np.int32]:
        """The person of each response: with `item` and `correct`, the data in long form."""
        return np.repeat(np.arange(self.n_persons, dtype=np.int32), self.answered)

    @cached_property
    def digest(self) -> str:
        """A hash of the answers and the item names."""
        digest = hashlib.sha256("\0".join(self.item_names).encode())
        for array in (self.offsets, self.item, self.correct):
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def to_matrix(self) -> NDArray[np.float64]:
        """The persons × items matrix, NaN where missing. Not for large sparse data."""
        matrix = np.full((self.n_persons, self.n_items), np.nan)
        matrix[self.person, self.item] = self.correct
        return matrix

    def persons_between(self, first: int, stop: int) -> Responses:
        """The persons `first` to `stop - 1`, sharing this object's memory."""
        offsets = self.offsets[first : stop + 1]
        cells = slice(offsets[0], offsets[-1])
        return Responses(
            offsets - offsets[0],
            self.item[cells],
            self.correct[cells],
            self.person_ids[first:stop],
            self.item_names,
        )
