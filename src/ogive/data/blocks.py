"""Runs of rows. A block is asked for its distinct values, so that each is looked at once."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ogive.data.tokens import BLANK, quoted, text_of
from ogive.errors import InputError

# A row's number, as a spreadsheet shows it, and its cells.
type Row = tuple[int, list[Any]]
type Columns = int | NDArray[np.intp]
type Block = ValueBlock | TextBlock

# Separator, header and id column are all judged from this many rows at the top.
SAMPLE_ROWS = 50
_NEWLINE, _QUOTE = b'\n"'


def rows_at_once(width: int, cells: int = 100_000) -> int:
    """Work is quickest on blocks that fit the processor's cache."""
    return max(SAMPLE_ROWS, cells // max(width, 1))


@dataclass
class ValueBlock:
    """Cells that are Python objects, or the columns of a DataFrame."""

    rows: NDArray[np.int64]
    cells: NDArray | pd.DataFrame

    def texts(self, column: int, n_rows: int | None = None) -> list[str]:
        cells = self._take(column)[:n_rows].astype(object)
        cells[pd.isna(cells)] = None
        return list(map(text_of, cells.tolist()))

    def distinct(self, columns: Columns) -> tuple[list[Any], NDArray]:
        """The values, and each cell's place among them."""
        cells = self._take(columns)
        if cells.dtype.kind in "iuf":
            right, missing = cells == 1, cells != cells
            if (right | missing | (cells == 0)).all():  # far quicker than hashing every cell
                return [0, 1, BLANK], right.view(np.int8) - missing.view(np.int8)
        try:
            place, values = pd.factorize(cells.ravel())
        except TypeError:
            raise InputError("A cell holds a list or the like, not one answer.") from None
        # NaN and None have the place −1.
        return [*values.tolist(), BLANK], place.reshape(cells.shape)

    def _take(self, columns: Columns) -> NDArray:
        if isinstance(self.cells, pd.DataFrame):
            return self.cells.iloc[:, _run(columns)].to_numpy()
        return self.cells.take(columns, axis=1)


def value_blocks(rows: Iterable[Row], width: int) -> Iterator[ValueBlock]:
    for batch in batched(rows, rows_at_once(width, 10_000)):
        numbers, lines = zip(*batch, strict=True)
        if set(map(len, lines)) != {width}:
            lines = tuple(_fitted(number, cells, width) for number, cells in batch)
        cells = np.fromiter(chain.from_iterable(lines), object, len(lines) * width)
        yield ValueBlock(np.array(numbers), cells.reshape(-1, width))


def _fitted(number: int, cells: Sequence[Any], width: int) -> Sequence[Any]:
    """A row of another length is refused, since there is no telling which cell is lost."""
    if not any(map(text_of, cells)):
        return [BLANK] * width
    if len(cells) < width or any(map(text_of, cells[width:])):
        raise InputError(
            f"Row {number}, which starts with {quoted(text_of(cells[0]))}, has {len(cells)} "
            f"cell{'s' * (len(cells) > 1)}, but the table has {width} columns. Mend or delete "
            "that row; a missing answer needs a cell too, such as NA."
        )
    return cells[:width]


@dataclass
class TextBlock:
    """Cells as spans of bytes. Most of a large file's reading would go on an object a cell."""

    rows: NDArray[np.int64]
    data: bytes
    starts: NDArray[np.intp]
    sizes: NDArray[np.intp]

    @classmethod
    def split(cls, lines: list[str], separator: str, width: int, row: int) -> TextBlock | None:
        """None unless every line has `width` cells, with quotes only around whole plain cells."""
        data = "".join(lines).encode() + bytes(8)
        octets = np.frombuffer(data, np.uint8)
        ends = np.flatnonzero((octets == ord(separator)) | (octets == _NEWLINE))
        if len(ends) != len(lines) * width or (octets[ends[width - 1 :: width]] != _NEWLINE).any():
            return None
        starts = np.concatenate([[0], ends[:-1] + 1])
        if _QUOTE in data:
            wrapped = (
                (octets[starts] == _QUOTE) & (octets[ends - 1] == _QUOTE) & (ends > starts + 1)
            )
            if 2 * np.count_nonzero(wrapped) != np.count_nonzero(octets == _QUOTE):
                return None
            starts, ends = starts + wrapped, ends - wrapped
        sizes = (ends - starts).reshape(-1, width)
        if width < 2 or not separator.isascii() or (separator == " " and not sizes.all()):
            return None
        return cls(row + np.arange(len(lines)), data, starts.reshape(-1, width), sizes)

    def texts(self, column: int, n_rows: int | None = None) -> list[str]:
        cells = self._cut(self.starts[:n_rows, column], self.sizes[:n_rows, column])
        # No cell holds a line end, and decoding all at once is much quicker.
        joined = b"\n".join(cells).decode()
        return list(map(str.strip if joined.isascii() else text_of, joined.split("\n")))

    def distinct(self, columns: Columns) -> tuple[list[Any], NDArray]:
        starts, sizes = self.starts[:, _run(columns)], self.sizes[:, _run(columns)]
        if (longest := sizes.max(initial=0)) > 8:
            cells = np.array(self._cut(starts.ravel(), sizes.ravel()), dtype=object)
            place, values = pd.factorize(cells)
            return values.tolist(), place.reshape(starts.shape)
        # A cell of up to 8 bytes is one whole number: the word at its start, less what follows.
        kind = np.dtype("u1" if longest < 2 else "<u2" if longest < 3 else "<u8")
        words = np.ndarray(len(self.data) - 7, kind, self.data, strides=1)
        keys = words.take(starts) & _FIRST_BYTES.astype(kind).take(sizes)
        place, values = pd.factorize(keys.ravel(), size_hint=64)
        return values.astype("<u8").view("S8").tolist(), place.reshape(starts.shape)

    def _cut(self, starts: NDArray, sizes: NDArray) -> list[bytes]:
        spans = zip(starts.tolist(), (starts + sizes).tolist(), strict=True)
        return [self.data[start:stop] for start, stop in spans]


_FIRST_BYTES = np.array([256**count - 1 for count in range(9)], np.uint64)


def _run(columns: Columns) -> Columns | slice:
    """Neighbouring columns, which come in rising order, need no copy."""
    if isinstance(columns, int) or not len(columns) or columns[-1] - columns[0] >= len(columns):
        return columns
    return slice(columns[0], columns[-1] + 1)
