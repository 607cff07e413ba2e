"""Any source as named columns, read a block of rows at a time."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from ogive.data import files
from ogive.data.blocks import SAMPLE_ROWS, Block, Row, ValueBlock, rows_at_once, value_blocks
from ogive.data.limits import check_size
from ogive.data.options import DataOptions
from ogive.data.tokens import (
    BLANK,
    MISSING_TOKENS,
    Finding,
    is_person_column,
    number_of,
    quoted,
    text_of,
    token_of,
)
from ogive.errors import InputError


@dataclass
class Table:
    """Columns without a header are named by their numbers. `first` is the first block."""

    names: list[str]
    blocks: Iterator[Block]
    has_header: bool = True
    findings: tuple[Finding, ...] = ()
    # The first column labels the rows, and is no item.
    row_names: bool = False
    # A long table whose persons and items come in an order worth keeping.
    ordered: bool = False

    def __post_init__(self) -> None:
        check_size("items", len(self.names) - 1)
        if (first := next(self.blocks, None)) is None:
            raise InputError("There are no rows of data.")
        self.first, self.blocks = first, chain([first], self.blocks)


def open_table(data: Any, options: DataOptions) -> Table:
    if not isinstance(data, str | os.PathLike):
        if unused := sorted(options.to_json().keys() & {"layout", "header", "sheet", "encoding"}):
            raise InputError(f"--{unused[0]} applies to files only.")
        return _from_frame(_as_frame(data))
    path = files.existing(data)
    if options.layout:
        first, last = options.layout["responses"]
        check_size("items", last - first + 1)
        has_id = "id" in options.layout
        names = ["id"] * has_id + [f"q{number + 1}" for number in range(last - first + 1)]
        return Table(names, value_blocks(files.fixed_width_rows(path, options), len(names)))
    if path.suffix.lower() in files.SPSS:
        return _from_frame(files.spss_frame(path, options))
    if path.suffix.lower() in files.JSON_LINES:
        blocks = value_blocks(files.json_rows(path, options), 3)
        return Table(["subject_id", "item", "response"], blocks, ordered=True)
    return from_rows(files.table_rows(path, options), options.header)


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


def _from_frame(frame: pd.DataFrame) -> Table:
    check_size("items", frame.shape[1] - 1)
    has_header = not isinstance(frame.columns, pd.RangeIndex)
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
    return Table(names, blocks, has_header, row_names=labelled)


def from_rows(rows: files.Rows, header: int | None) -> Table:
    """`header` is the number of the row of names, 0 for none, or None to look for it."""
    top = list(islice((row for row in rows if row[0] >= (header or 0)), SAMPLE_ROWS))
    if not top or (header and top[0][0] != header):
        raise InputError(f"Row {header}, the header, is empty." if header else "The file is empty.")
    check_size("items", max(len(cells) for _, cells in top) - 1)
    place = _header_place([cells for _, cells in top]) if header is None else 0 if header else None
    # Without a header, only a row with no separator in it can be told from data.
    skipped = place or 0
    if place is None:
        skipped = next((n for n, (_, cells) in enumerate(top) if len(cells) > 1), 0)
    body = top[skipped + (place is not None) :]
    names = _numbers(len(body[0][1])) if place is None else _names(top[place][1], body)
    titles = [text for _, cells in top[:skipped] for text in map(text_of, cells) if text]
    note = f"Skipped what stands above row {top[skipped][0]}: {quoted(' '.join(titles))}."
    findings = (Finding("title", (), note),) if titles else ()
    blocks = chain(value_blocks(body, len(names)), rows.blocks(len(names)))
    return Table(names, blocks, place is not None, findings)


def _header_place(rows: list[list[Any]]) -> int | None:
    """The row with most names above the first row of answers, if it names half of the columns.

    An answer is 0, 1, a mark for missing, or a value that comes again in its column.
    """
    token = lru_cache(maxsize=None)(token_of)
    tokens = [list(map(token, cells)) for cells in rows]
    seen = Counter(chain.from_iterable(map(enumerate, tokens)))
    n_columns = len({column for column, text in seen if text})
    best, most = None, n_columns / 2
    for place, row in enumerate(tokens):
        filled = [(column, text) for column, text in enumerate(row) if text]
        names = {text for column, text in filled if seen[column, text] == 1} - MISSING_TOKENS
        if len(filled) > max(most, 2) and any(map(is_person_column, names)):
            return place
        # Items may be named 1, 2, 3, …; otherwise a 0 or a 1 is an answer.
        numbered = ",1,2,3," in f",{','.join(row)}," and row.count("1") == 1
        scored = not numbered and ("0" in row or "1" in row or _are_measures(tokens[place:][:2]))
        if len(names) + numbered > most and not scored:
            # In a wide table, a later row with one name more only adds its row name.
            best, most = place, len(names) + numbered + (n_columns > 3)
        elif scored or 2 * sum(seen[cell] > 1 for cell in filled) > len(filled):
            break
    return best


def _are_measures(rows: list[list[str]]) -> bool:
    """One row of numbers that mostly differ may name the items; two in a row are scores."""
    numbers = ({text for text in row if number_of(text) is not None} - {"0", "1"} for row in rows)
    return all(len(some) > max(len(rows[0]) / 2, 2) for some in numbers)


def _names(header: list[Any], body: list[Row]) -> list[str]:
    names = [text_of(cell) for cell in header]
    widths = Counter(len(cells) for _, cells in body)
    width = widths.most_common(1)[0][0] if body else len(names)
    if width == len(names) + 1 and any(text_of(cells[-1]) for _, cells in body):
        return [BLANK, *names]  # R's write.table gives the row names no heading.
    while len(names) > width and not names[-1]:
        names.pop()
    return names


def _numbers(count: int) -> list[str]:
    return [str(number) for number in range(1, count + 1)]
