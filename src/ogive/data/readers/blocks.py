"""Runs of rows. A block is asked for its distinct values, so that each is looked at once."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import batched, chain, groupby
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from ogive.arrays import Mask
from ogive.data.tokens import BLANK, text_of

# A row's number, as a spreadsheet shows it, and its cells.
type Row = tuple[int, list[Any]]
type Columns = int | NDArray[np.intp]
type Block = ValueBlock | TextBlock

# Separator, header and id column are all judged from this many rows at the top.
SAMPLE_ROWS = 50


def rows_at_once(width: int, cells: int = 100_000) -> int:
    """Work is quickest on blocks that fit the processor's cache."""
    return max(SAMPLE_ROWS, cells // max(width, 1))


@dataclass
class ValueBlock:
    """Cells that are Python objects, or the columns of a DataFrame."""

    rows: NDArray[np.int64]
    cells: NDArray | pd.DataFrame

    @property
    def width(self) -> int:
        return self.cells.shape[1]

    def only(self, chosen: Mask) -> ValueBlock:
        return ValueBlock(self.rows[chosen], self.cells[chosen])

    def texts(self, column: int, n_rows: int | None = None) -> list[str]:
        cells = self._take(column)[:n_rows].astype(object)
        cells[pd.isna(cells)] = None
        return list(map(text_of, cells.tolist()))

    def distinct(self, columns: Columns) -> tuple[list[Any], NDArray]:
        """Values, which need not all occur, and each cell's place among them."""
        cells = self._take(columns)
        if cells.dtype.kind in "iuf":
            right, missing = cells == 1, cells != cells
            if (right | missing | (cells == 0)).all():  # far quicker than hashing every cell
                return [0, 1, BLANK], right.view(np.int8) - missing.view(np.int8)
        try:
            place, values = pd.factorize(cells.ravel())
        except TypeError:  # a cell holds a list or the like
            place, values = pd.factorize(np.frompyfunc(text_of, 1, 1)(cells.ravel()))
        # NaN and None have the place −1.
        return [*values.tolist(), BLANK], place.reshape(cells.shape)

    def _take(self, columns: Columns) -> NDArray:
        if isinstance(self.cells, pd.DataFrame):
            return self.cells.iloc[:, _run(columns)].to_numpy()
        return self.cells.take(columns, axis=1)


def value_blocks(rows: Iterable[Row], width: int) -> Iterator[ValueBlock]:
    """A row that cannot be given this width keeps its own, and gets a block of such rows."""
    for size, run in groupby((_fitted(*row, width) for row in rows), lambda row: len(row[1])):
        for batch in batched(run, rows_at_once(size, 10_000)):
            numbers, lines = zip(*batch, strict=True)
            cells = np.fromiter(chain.from_iterable(lines), object, len(lines) * size)
            yield ValueBlock(np.array(numbers), cells.reshape(-1, size))


def _fitted(number: int, cells: list[Any], width: int) -> Row:
    if len(cells) > width and not any(map(text_of, cells[width:])):
        return number, cells[:width]
    return number, cells if len(cells) == width or any(map(text_of, cells)) else [BLANK] * width


@dataclass
class TextBlock:
    """Arrow's columns of text. Most of a large file's reading would go on an object a cell."""

    rows: NDArray[np.int64]
    cells: pa.Table

    @property
    def width(self) -> int:
        return self.cells.num_columns

    def only(self, chosen: Mask) -> TextBlock:
        return TextBlock(self.rows[chosen], self.cells.filter(chosen))

    def texts(self, column: int, n_rows: int | None = None) -> list[str]:
        cells = self.cells.column(column)[:n_rows].cast(pa.string()).to_numpy().tolist()
        return list(map(str.strip if "".join(cells).isascii() else text_of, cells))

    def distinct(self, columns: Columns) -> tuple[list[Any], NDArray]:
        chosen = self.cells.select(np.atleast_1d(columns).tolist()).columns
        cells = pa.concat_arrays(
            [pa.array([], pa.binary()), *(c for x in chosen for c in x.chunks)]
        )
        values, place = _distinct(cells)
        return values, place.reshape(*np.shape(columns), len(self.rows)).T


def _distinct(cells: pa.Array) -> tuple[list[Any], NDArray]:
    """Most answers are one byte, which can be its own place. Only the others are hashed."""
    _, offsets, data = cells.buffers()
    ends, octets = np.frombuffer(offsets, np.int32, len(cells) + 1), np.frombuffer(data, np.uint8)
    others = np.flatnonzero(np.diff(ends) != 1)
    if 2 * len(others) >= len(cells):
        encoded = cells.dictionary_encode()
        return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    place = octets.take(ends[:-1], mode="clip") if len(others) else octets[: len(cells)]
    values: list[Any] = list(map(chr, range(128)))
    if len(others):
        encoded = cells.take(others).dictionary_encode()
        values += encoded.dictionary.to_pylist()
        place = place.astype(np.min_scalar_type(len(values)), copy=False)
        place[others] = 128 + encoded.indices.to_numpy()
    return values, place


def _run(columns: Columns) -> Columns | slice:
    """Neighbouring columns, which come in rising order, need no copy."""
    if isinstance(columns, int) or not len(columns) or columns[-1] - columns[0] >= len(columns):
        return columns
    return slice(columns[0], columns[-1] + 1)
