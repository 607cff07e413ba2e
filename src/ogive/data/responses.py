"""Scored responses, stored person by person so that memory follows what was observed."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from ogive.arrays import Array, Mask
from ogive.data.background import Background
from ogive.data.sums import Sums, Tally
from ogive.errors import InputError

if TYPE_CHECKING:
    from ogive.data.classical import Classical

# Work on about this many responses at a time, so that temporary arrays stay small.
_BATCH = 500_000


class Patterns(NamedTuple):
    """Each distinct row of answers and background once, its count, and each person's."""

    responses: Responses
    counts: Array
    of_person: NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Responses:
    """Scores, such as 1 for right and 0 for wrong, in compressed sparse rows.

    Person `i` answered the items `item[offsets[i]:offsets[i + 1]]`, in rising order, with the
    results in the same slice of `correct`. A person or an item may have no answers at all.
    """

    offsets: NDArray[np.int64]
    item: NDArray[np.int32]
    correct: NDArray[np.int8]
    person_ids: NDArray
    item_names: tuple[str, ...]
    n_categories: int = 2  # with more, `correct` holds 0, 1, 2, …
    background: Background | None = None
    tops: tuple[int, ...] = ()  # each item's highest score, if they differ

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
        n_categories: ArrayLike = 2,
    ) -> Responses:
        """From a persons × items matrix of 0, 1, …, and NaN or −1 for missing. `n_categories` is
        one number, or one for each item."""
        values = np.asarray(matrix)
        n_persons, n_items = values.shape
        seen = values >= 0
        codes = values[seen].astype(np.int8)
        top = np.broadcast_to(n_categories, n_items) - 1
        if (values > top).any() or not np.array_equal(codes, values[seen]):
            raise InputError(f"Answers must be whole numbers from 0 to {top.max()}.")
        return cls(
            offsets=np.concatenate([[0], np.cumsum(seen.sum(axis=1))]).astype(np.int64),
            item=np.broadcast_to(np.arange(n_items, dtype=np.int32), values.shape)[seen],
            correct=codes,
            person_ids=np.asarray(
                np.arange(1, n_persons + 1) if person_ids is None else person_ids
            ),
            item_names=item_names or tuple(f"q{number}" for number in range(1, n_items + 1)),
        ).with_tops(top)

    def with_tops(self, top: ArrayLike) -> Responses:
        tops = tuple(np.ravel(top).tolist())
        return replace(self, n_categories=max(tops, default=1) + 1, tops=tops * (len({*tops}) > 1))

    @cached_property
    def top(self) -> NDArray[np.int64]:
        """Each item's highest score."""
        return np.array(self.tops or np.full(self.n_items, self.n_categories - 1), np.int64)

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

    @property
    def rows(self) -> NDArray[np.int32]:
        """Each response's row in a table that has one for every item and category."""
        return self.n_categories * self.item + self.correct

    @property
    def persons(self) -> Background:
        """The background, which puts everyone in one group if there is none."""
        return self.background or Background.none(self.n_persons)

    @property
    def given(self) -> sparse.csr_array:
        """Persons × items, true where there is an answer."""
        parts = np.ones(self.n_responses, bool), self.item, self.offsets.astype(np.int32)
        return sparse.csr_array(parts, (self.n_persons, self.n_items))

    @property
    def plus_one(self) -> sparse.csr_array:
        """Persons × items, each score plus 1, since a sparse matrix takes 0 for absent."""
        parts = self.correct + 1, self.item, self.offsets.astype(np.int32)
        return sparse.csr_array(parts, (self.n_persons, self.n_items))

    @property
    def booklets(self) -> Patterns:
        """The distinct sets of items that persons answered."""
        return replace(self, correct=np.zeros_like(self.correct), background=None).patterns

    @cached_property
    def digest(self) -> str:
        """A hash of the answers, the item names and any background."""
        digest = hashlib.sha256("\0".join(self.item_names).encode())
        arrays: list[np.ndarray] = [self.offsets, self.item, self.correct]
        if self.background:
            arrays += [self.background.group, self.background.covariates]
        if self.n_categories > 2:
            arrays.append(self.top)
        for array in arrays:
            digest.update(np.ravel(array).data)
        return digest.hexdigest()

    def to_matrix(self) -> Array:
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
            self.n_categories,
            self.background and self.background[first:stop],
            self.tops,
        )

    def of_persons(self, chosen: Mask) -> Responses:
        """A copy with only the persons that the mask marks."""
        if chosen.all():
            return replace(self)
        cells = np.repeat(chosen, self.answered)
        return Responses(
            np.concatenate([[0], np.cumsum(self.answered[chosen])]),
            self.item[cells],
            self.correct[cells],
            self.person_ids[chosen],
            self.item_names,
            self.n_categories,
            self.background and self.background[chosen],
            self.tops,
        )

    def sample(self, n_responses: float) -> Responses:
        """Random persons with about so many responses. It depends on the data alone."""
        if n_responses >= self.n_responses:
            return self
        return self.of_persons(
            np.random.default_rng(0).random(self.n_persons) < n_responses / self.n_responses
        )

    def of_items(self, chosen: Mask) -> Responses:
        """A copy with only the items that the mask marks."""
        if chosen.all():
            return self
        some, place = self.of_responses(chosen[self.item]), np.cumsum(chosen, dtype=np.int32) - 1
        names, tops = tuple(compress(self.item_names, chosen)), tuple(compress(self.tops, chosen))
        return replace(some, item=place[some.item], item_names=names, tops=tops)

    def of_responses(self, chosen: Mask) -> Responses:
        """A copy in which the other responses are missing."""
        offsets = np.concatenate([[0], np.cumsum(chosen)])[self.offsets]
        return replace(self, offsets=offsets, item=self.item[chosen], correct=self.correct[chosen])

    def batches(self, size: int = _BATCH) -> Iterator[Responses]:
        """Consecutive runs of persons, with about `size` responses in each."""
        if self.n_responses <= size:
            yield self
            return
        cuts = np.searchsorted(self.offsets, np.arange(size, self.n_responses, size))
        for first, stop in pairwise(np.unique([0, *cuts, self.n_persons])):
            yield self.persons_between(first, stop)

    def sum_by_person(self, values: NDArray) -> NDArray:
        """Add up one value a response."""
        totals = np.zeros(self.n_persons, values.dtype)
        some = self.answered > 0
        totals[some] = np.add.reduceat(values, self.offsets[:-1][some])
        return totals

    @property
    def totals(self) -> NDArray[np.int32]:
        """Each person's total score."""
        return np.concatenate([b.sum_by_person(b.correct.astype(np.int32)) for b in self.batches()])

    @property
    def highest_totals(self) -> NDArray[np.int64]:
        """What each person could have reached."""
        if not self.tops:
            return self.answered * (self.n_categories - 1)
        return np.concatenate([b.sum_by_person(self.top[b.item]) for b in self.batches()])

    @cached_property
    def patterns(self) -> Patterns:
        # Rows are told apart by a 64-bit hash: among a million, the odds of a clash are 3e-8.
        # It is summed in two halves, which floats hold exactly.
        codes = (
            np.random.default_rng(0)
            .integers(2**32, size=(2, self.n_categories, self.n_items))
            .astype(float)
        )
        halves = [[sums.by_person(*half) for half in codes] for sums in map(Sums, self.batches())]
        high, low = np.concatenate(halves, axis=1).astype(np.uint64)
        keys = (high << 32) + low + (self.background.keys if self.background else 0)
        _, first, group = np.unique(keys, return_index=True, return_inverse=True)
        is_first = np.zeros(self.n_persons, bool)
        is_first[first] = True
        of_person = (np.cumsum(is_first) - 1)[first][group]
        return Patterns(self.of_persons(is_first), np.bincount(of_person).astype(float), of_person)

    @cached_property
    def tally(self) -> Tally:
        counts = sum(Sums(b).by_answer(np.ones(b.n_persons)) for b in self.batches())
        return Tally(np.asarray(counts, np.int64), self.top)

    @cached_property
    def classical(self) -> Classical:
        from ogive.data.classical import Classical

        return Classical.of(self)
