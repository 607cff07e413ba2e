"""Any source as named columns, read a block of rows at a time."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ogive.data.limits import check_size
from ogive.data.options import DataOptions
from ogive.data.readers import files, headers, records
from ogive.data.readers.blocks import (
    SAMPLE_ROWS,
    Block,
    Row,
    ValueBlock,
    rows_at_once,
    value_blocks,
)
from ogive.data.readers.delimited import DelimitedRows, has_cells
from ogive.data.readers.frames import READERS
from ogive.data.readers.workbooks import workbook_rows
from ogive.data.tokens import Finding, code_of, quoted, text_of
from ogive.errors import InputError


@dataclass
class Table:
    """Columns without a header are named by their numbers."""

    names: list[str]
    blocks: Iterator[Block]
    has_header: bool = True
    findings: list[Finding] = field(default_factory=list)
    # The first column labels the rows, and is no item.
    row_names: bool = False
    # A long table whose persons and items come in an order worth keeping.
    ordered: bool = False
    # By column, the codes that the file labels as omitted answers.
    omitted: Mapping[str, set[str]] = field(default_factory=dict)
    # By column, its codes from the lowest up, from value labels or an ordered factor.
    orders: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_size("items", len(self.names) - 1)

    def top(self, column: int, n_rows: int = SAMPLE_ROWS) -> list[str]:
        """The texts of the first rows. This uses none of them up."""
        seen, texts = [], list[str]()
        for block in self.blocks:
            seen.append(block)
            if block.width == len(self.names):
                texts += block.texts(column, n_rows - len(texts))
            if len(texts) >= n_rows:
                break
        if not seen:
            raise InputError("There are no rows of data.")
        self.blocks = _Resumed(seen, self.blocks)
        return texts


class _Resumed(Iterator[Block]):
    """Like `chain`, but one that is resumed a thousand times is no deeper for it."""

    def __init__(self, seen: list[Block], rest: Iterator[Block]) -> None:
        self._waiting: list[Block] = getattr(rest, "_waiting", []) + seen[::-1]
        self._rest: Iterator[Block] = getattr(rest, "_rest", rest)

    def __next__(self) -> Block:
        return self._waiting.pop() if self._waiting else next(self._rest)


def open_table(data: Any, options: DataOptions) -> Table:
    if not isinstance(data, str | os.PathLike):
        if unused := sorted(options.to_json().keys() & {"layout", "header", "sheet", "encoding"}):
            raise InputError(f"--{unused[0]} applies to files only.")
        return _from_frame(_as_frame(data))
    ending = files.ending(path := files.existing(data))
    if options.layout:
        return _fixed_width(path, options)
    if ending in READERS:
        return _from_frame(*READERS[ending](path, options))
    if ending in files.JSON:
        return _from_json(files.lines_of(files.text_chunks(path, options.encoding)))
    return _from_rows(rows_of(path, options), options.header)


def rows_of(path: Path, options: DataOptions) -> Iterable[Row]:
    """Of a workbook or of delimited text."""
    if files.ending(path) in files.WORKBOOKS:
        return list(filter(has_cells, workbook_rows(path, options.sheet)))
    return DelimitedRows(files.text_chunks(path, options.encoding))


def _fixed_width(path: Path, options: DataOptions) -> Table:
    """The id, if there is one, then a cell for each character of the responses."""
    spans = {name: slice(first - 1, last) for name, (first, last) in options.layout.items()}
    answers, has_id = spans["responses"], "id" in spans
    check_size("items", count := answers.stop - answers.start)
    lines = enumerate(files.lines_of(files.text_chunks(path, options.encoding)), 1)
    rows = (
        (number, [line[spans.get("id", answers)]] * has_id + list(line[:-1][answers].ljust(count)))
        for number, line in lines
        if line.strip() and number > (options.header or 0)
    )
    names = ["id"] * has_id + [f"q{number + 1}" for number in range(count)]
    return Table(names, value_blocks(rows, len(names)))


def _from_json(lines: Iterator[str]) -> Table:
    top = list(islice(lines, SAMPLE_ROWS))
    first, lines = next(filter(str.strip, top), ""), chain(top, lines)
    if records.is_py_irt(first):
        blocks = value_blocks(records.py_irt_rows(lines), 3)
        return Table(["subject_id", "item", "response"], blocks, ordered=True)
    return _from_frame(records.records_frame(lines, first.lstrip().startswith("[")))


def _as_frame(data: Any) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data
    try:
        if isinstance(data, Mapping | list | tuple) or np.ndim(data) == 2:
            if isinstance(data, list | tuple) and len(set(map(np.shape, data))) > 1:
                raise ValueError("its rows differ in length")
            if not hasattr(data, "toarray"):
                return pd.DataFrame(data, copy=False)
        raise ValueError(
            "a sparse matrix goes in as a long table of person, item and response"
            if hasattr(data, "toarray")
            else "it is not a table"
        )
    except (ValueError, TypeError) as error:
        raise InputError(
            f"Cannot use this {type(data).__name__}: {error}. "
            "Data is a path, a DataFrame, or an array of persons × items."
        ) from None


def _from_frame(frame: pd.DataFrame, omitted: Any = None, orders: Any = None) -> Table:
    check_size("items", frame.shape[1] - 1)
    has_header = not (
        isinstance(frame.columns, pd.RangeIndex)
        and frame.columns.equals(pd.RangeIndex(frame.shape[1]))
    )
    index = frame.index
    if index.name is not None and index.name in frame.columns:
        index = pd.RangeIndex(len(frame))
    labelled = any(index.names) or (index.is_unique and not index.equals(pd.RangeIndex(len(index))))
    names = [text_of(name) for name in frame.columns] if has_header else _numbers(frame.shape[1])
    if labelled:
        names = [*map(text_of, index.names), *names]
        frame = frame.reset_index(allow_duplicates=True)
    step = rows_at_once(len(names), 1_000_000)
    parts = ((first, frame.iloc[first : first + step]) for first in range(0, len(frame), step))
    blocks = (ValueBlock(first + 1 + np.arange(len(part)), part) for first, part in parts)
    orders = dict(orders or {}) | {
        name: list(map(code_of, kind.categories))
        for name, kind in zip(names, frame.dtypes, strict=True)
        if getattr(kind, "ordered", False)
    }
    return Table(
        names, blocks, has_header, row_names=labelled, omitted=omitted or {}, orders=orders
    )


def _from_rows(rows: Iterable[Row], header: int | None) -> Table:
    """`header` is the number of the row of names, 0 for none, or None to look for it."""
    top = list(islice((row for row in rows if row[0] >= (header or 0)), SAMPLE_ROWS))
    if not top or (header and top[0][0] != header):
        raise InputError(f"Row {header}, the header, is empty." if header else "The file is empty.")
    cells = [cells for _, cells in top]
    check_size("items", max(map(len, cells)) - 1)
    place = headers.header_place(cells) if header is None else 0 if header else None
    if place is None:  # without a header, only a row with no separator in it can be told from data
        start = next((at for at, row in enumerate(cells) if len(row) > 1), 0)
    else:
        start = (labels := headers.label_rows(cells, place)).stop
        place = place if header else headers.briefest(cells, labels)
    if not (body := top[start:]):
        raise InputError("There are no rows of data.")
    n_cells = Counter(len(row) for _, row in body).most_common(1)[0][0]
    names = (
        _numbers(len(body[0][1]))
        if place is None
        else headers.column_names(cells[place], body, n_cells)
    )
    if isinstance(rows, DelimitedRows):
        blocks = rows.blocks(body[0][0], len(names), max(n_cells, 2))
    else:
        blocks = value_blocks((row for row in rows if row[0] >= body[0][0]), len(names))
    skipped = [
        text for at in range(start) if at != place for text in map(text_of, cells[at]) if text
    ]
    note = (
        f"Skipped what stands above row {body[0][0]} and is no header: {quoted(' '.join(skipped))}."
    )
    return Table(names, blocks, place is not None, [Finding("title", (), note)] * bool(skipped))


def _numbers(count: int) -> list[str]:
    return [str(number) for number in range(1, count + 1)]
