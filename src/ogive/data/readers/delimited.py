"""Delimited text. Its first rows are sampled by the csv module, and its body is read by Arrow."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ogive.data.advice import Cure, Refusal
from ogive.data.readers.blocks import SAMPLE_ROWS, Block, Row, TextBlock, value_blocks
from ogive.data.readers.files import lines_of
from ogive.data.tokens import text_of
from ogive.errors import InputError

_CHARACTERS_A_COLUMN = 1000  # in a chunk, at least: Arrow has a cost for each column of each one


def has_cells(row: Row) -> bool:
    """A row of bare separators may be a person; an empty line is nothing."""
    return len(row[1]) > 1 or any(map(text_of, row[1]))


class DelimitedRows:
    """Iterate for the rows at the top. `blocks` then reads on from any of them."""

    def __init__(self, chunks: Iterator[str]) -> None:
        self._chunks, self._seen = chunks, list[str]()
        top = list(islice(lines_of(self._replayed()), SAMPLE_ROWS)) or ["\n"]
        if declared := re.fullmatch(r"sep=([!-/:-@^|~\t])\n", top[0], re.IGNORECASE):
            self._seen[0] = self._seen[0].removeprefix(declared[0].rstrip("\n"))
        self.separator = declared[1] if declared else _separator(top)
        if self.separator == " ":
            _refuse_fixed_width(top)
        self._lines_before = {1: 0}  # by row

    def __iter__(self) -> Iterator[Row]:
        reader = self._reader(lines_of(map(self._tidied, self._replayed())))
        try:
            for number, cells in enumerate(reader, 1):
                self._lines_before[number + 1] = reader.line_num
                if has_cells((number, cells)):
                    yield number, cells
        except csv.Error as error:
            raise _unreadable(len(self._lines_before), error) from None

    def blocks(self, first: int, width: int, n_cells: int) -> Iterator[Block]:
        """From the row `first` on. Most rows have `n_cells`, of which `width` are columns."""
        top = "".join(islice(io.StringIO("".join(self._seen)), self._lines_before[first], None))
        for chunk in _whole_rows(chain([top], self._chunks), n_cells * _CHARACTERS_A_COLUMN):
            table, odd = self._parsed(self._tidied(chunk), n_cells, first)
            numbers = np.delete(first + np.arange(len(table) + len(odd)), [n - first for n in odd])
            block, start = TextBlock(numbers, table), 0
            for place, (number, text) in enumerate(odd.items()):
                if has_cells(row := (number, self._cells(text, number))):
                    stop = number - first - place
                    yield from _trimmed(block, start, start := stop, width)
                    yield from value_blocks([row], width)
            yield from _trimmed(block, start, len(table), width)
            first += len(table) + len(odd)

    def _replayed(self) -> Iterator[str]:
        yield from list(self._seen)
        for chunk in self._chunks:
            self._seen.append(chunk)
            yield chunk

    def _tidied(self, chunk: str) -> str:
        if self.separator == " ":
            return re.sub(r"(?m)^ | $", "", re.sub(r"[ \t]{2,}|\t", " ", chunk))
        if ' "' in chunk:  # a quote opens a cell only if it comes first
            return re.sub(f'{re.escape(self.separator)} +"(?!")', f'{self.separator}"', chunk)
        return chunk

    def _reader(self, lines: Any) -> Any:
        return csv.reader(lines, delimiter=self.separator, strict=False)

    def _cells(self, text: str, number: int) -> list[str]:
        try:
            return next(self._reader(io.StringIO(text)), [])
        except csv.Error as error:
            raise _unreadable(number, error) from None

    def _parsed(self, chunk: str, n_cells: int, first: int) -> tuple[pa.Table, dict[int, str]]:
        """The rows that have `n_cells`, and the text of the others by their numbers."""
        odd: dict[int, str] = {}

        def set_aside(row: Any) -> str:
            odd[first + row.number - 1] = row.text
            return "skip"

        # With a space in it, an empty line is counted as a row and not taken for one of blanks.
        if "\n\n" in chunk or chunk.startswith("\n"):
            chunk = re.sub(r"(?m)^\n", "\t\n" if self.separator == " " else " \n", chunk)
        names, data = list(map(str, range(n_cells))), chunk.encode(errors="replace")
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(data) + 1, column_names=names
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator, newlines_in_values=True, invalid_row_handler=set_aside
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.binary())),
        )
        last = table.column(n_cells - 1)[-1].as_py() if len(table) else b""
        if last.endswith(b"\n") and not chunk.rstrip().endswith('"'):
            raise _unreadable(first + len(table) + len(odd) - 1, "a quote is never closed")
        return table, odd


def _trimmed(block: TextBlock, start: int, stop: int, width: int) -> Iterator[Block]:
    """Those rows. Cells past `width` must be blank, as after separators at the ends of lines."""
    part = TextBlock(block.rows[start:stop], block.cells[start:stop])
    if start == stop:
        return
    if part.width >= width and not any(any(part.texts(c)) for c in range(width, part.width)):
        yield TextBlock(part.rows, part.cells.select(range(width)))
    else:
        cells = map(list, zip(*map(part.texts, range(part.width)), strict=True))
        yield from value_blocks(zip(part.rows.tolist(), cells, strict=True), width)


def _whole_rows(chunks: Iterator[str], least: int) -> Iterator[str]:
    """Chunks joined until they are long enough, and end outside quotes."""
    parts: list[str] = []
    size = quotes = 0
    for chunk in filter(None, chunks):
        parts.append(chunk)
        size, quotes = size + len(chunk), quotes + (chunk.count('"') if '"' in chunk else 0)
        if size >= least and quotes % 2 == 0:
            yield "".join(parts)
            parts, size = [], 0
    yield from filter(None, ["".join(parts)])


def _unreadable(row: int, cause: object) -> InputError:
    return InputError(f"Cannot read row {row}: {cause}. Check its quotes.")


def _separator(lines: list[str]) -> str:
    """The one that cuts most lines into the same number of cells; a space if none cuts half."""
    lines = [line for line in lines if line.strip(" \n")]

    def agreement(separator: str) -> tuple[int, int]:
        unquoted = (re.sub(r'"[^"]*"', "", line) for line in lines)
        counts = Counter(line.count(separator) for line in unquoted)
        return max(((n, cuts) for cuts, n in counts.items() if cuts), default=(0, 0))

    best = max("\t;,|", key=agreement)
    return best if 2 * sum(best in line for line in lines) >= max(len(lines), 1) else " "


def _refuse_fixed_width(lines: list[str]) -> None:
    """The answers are the span that most lines end with. An id may use all that is before it."""
    lines = [line.rstrip() for line in lines if line.strip()]
    runs = [re.search(r"(?<!\S)[0-9A-Za-z.*-]{5,}$", line) for line in lines]
    spans = Counter(run.span() for run in runs if run and len(run.string.split()) <= 4)
    if spans.total() <= max(len(lines) / 2, 2):
        return
    (start, end), count = spans.most_common(1)[0]
    if 2 * count <= spans.total():
        raise InputError(
            "The answers have nothing between them, and stand at different places in their lines. "
            "Line them up for --layout, or put a comma after each id."
        )
    # A gap wider than one space is room for longer ids further down.
    person = f"id=1-{start - 1}," if any(line[:start].strip() for line in lines) else ""
    layout = f"{person}responses={start + 1}-{end}"
    raise Refusal("The answers have nothing between them.", Cure({"layout": layout}))
