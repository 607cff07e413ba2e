"""Who gave which answer to which item, not yet scored."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ogive.arrays import Mask
from ogive.data.limits import check_size
from ogive.data.readers.blocks import Block, Columns
from ogive.data.tokens import BLANK, Finding, text_of

_CELLS_AT_ONCE = 100_000
_LARGEST_TABLE = 2_000_000  # up to so many items × texts, a look-up table beats sorting


@dataclass(frozen=True, eq=False)
class Answers:
    """`codes` holds, persons × items, each answer's place in `texts`. Most missing ones are not
    held. A *kind* is an item with one of the texts that it has."""

    codes: sparse.csr_array
    texts: list[str]
    person_ids: NDArray
    item_names: tuple[str, ...]
    # The row in the source of a person's (by place) answer to an item (by name).
    row_of: Callable[[int, str], int]
    id_column: str | None = None
    findings: tuple[Finding, ...] = ()
    columns: Sequence[str] = ()  # all of a wide table's
    key: Mapping[str, str] = field(default_factory=dict)  # from a column of a long table
    about: Mapping[str, NDArray] = field(default_factory=dict)  # the persons' group and covariates
    orders: Mapping[str, Sequence[str]] = field(default_factory=dict)  # see `Table.orders`

    def select(self, items: Sequence[int]) -> Answers:
        if list(items) == list(range(len(self.item_names))):
            return self
        codes = self.codes[:, np.array(items, dtype=np.int32)]
        codes.sort_indices()
        return replace(self, codes=codes, item_names=tuple(self.item_names[i] for i in items))

    def only(self, cells: Mask) -> Answers:
        """With the other cells missing."""
        codes = self.codes
        gone = np.searchsorted(np.flatnonzero(~cells), codes.indptr).astype(codes.indptr.dtype)
        parts = codes.data[cells], codes.indices[cells], codes.indptr - gone
        return replace(self, codes=sparse.csr_array(parts, codes.shape))

    def noting(self, kind: str, items: Sequence[str], message: str) -> Answers:
        noted = replace(self, findings=(*self.findings, Finding(kind, tuple(items), message)))
        vars(noted).update({name: vars(self)[name] for name in {"_kinds"} & vars(self).keys()})
        return noted

    def person_of(self, cell: int) -> int:
        return int(np.searchsorted(self.codes.indptr, cell, side="right")) - 1

    def by_item(self) -> list[dict[str, int]]:
        """How often each item has each of its texts. In this order, they are all the kinds."""
        found: list[dict[str, int]] = [{} for _ in self.item_names]
        for kind, count in zip(*(part.tolist() for part in self._kinds), strict=True):
            item, code = divmod(kind, len(self.texts))
            found[item][self.texts[code]] = count
        return found

    def per_cell(self, values: NDArray) -> NDArray:
        """A value for each cell, from one for each kind."""
        kinds, size = self._kinds[0], len(self.item_names) * len(self.texts)
        table = np.zeros(size if size <= _LARGEST_TABLE else 0, values.dtype)
        table[kinds[: len(table)]] = values[: len(table)]
        parts = (
            table.take(c) if len(table) else values[np.searchsorted(kinds, c)]
            for c in self._cells()
        )
        return np.concatenate([values[:0], *parts])

    @cached_property
    def _kinds(self) -> tuple[NDArray, NDArray]:
        if (size := len(self.item_names) * len(self.texts)) > _LARGEST_TABLE:
            return np.unique(np.concatenate([np.zeros(0, int), *self._cells()]), return_counts=True)
        counts = sum((np.bincount(c, minlength=size) for c in self._cells()), np.zeros(size, int))
        return np.flatnonzero(counts), counts[counts > 0]

    def _cells(self) -> Iterator[NDArray]:
        item, code = self.codes.indices, self.codes.data
        step = max(_CELLS_AT_ONCE, min(len(self.item_names) * len(self.texts), _LARGEST_TABLE))
        for first in range(0, len(code), step):
            yield item[first : first + step] * np.intp(len(self.texts)) + code[first : first + step]


class Codebook(dict[Any, int]):
    """Numbers the distinct texts from 1 as they come. 0 is for a cell that is not held."""

    def __init__(self, limit: str, is_absent: Callable[[str], bool]) -> None:
        self.texts, self.limit, self.is_absent = [BLANK], limit, is_absent
        self.by_text: dict[str, int] = {}

    def __missing__(self, cell: Any) -> int:
        text = text_of(cell)
        if text not in self.by_text and not self.is_absent(text):
            check_size(self.limit, len(self.texts))
            self.by_text[text] = len(self.texts)
            self.texts.append(text)
        self[cell] = self.by_text.get(text, 0)
        return self[cell]

    def encode(self, block: Block, columns: Columns) -> NDArray:
        values, place = block.distinct(columns)
        if place.dtype == np.uint8:  # bytes, of which few occur
            octets = place.tobytes()
            codes = [self[value] if at in octets else 0 for at, value in enumerate(values)]
            if len(self.texts) <= 256:
                translated = octets.translate(bytes(codes).ljust(256, b"\0"))
                return np.frombuffer(translated, np.uint8).reshape(place.shape)
        elif isinstance(values[0], str) and len(values) > 128:
            occurs = np.bincount(place.ravel() % len(values), minlength=len(values)).tolist()
            codes = [self[value] if n else 0 for value, n in zip(values, occurs, strict=True)]
        else:
            codes = list(map(self.__getitem__, values))
        table = np.array(codes, np.min_scalar_type(len(self.texts)))
        return table[place] if place.itemsize == 1 else table.take(place)  # take widens indices
