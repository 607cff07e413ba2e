"""From a wide or long table to who gave which answer to which item, not yet scored."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from ogive.arrays import Mask
from ogive.data.blocks import SAMPLE_ROWS, Block, Columns
from ogive.data.limits import check_size
from ogive.data.options import DataOptions
from ogive.data.tables import Table
from ogive.data.tokens import (
    BLANK,
    MISSING_TOKENS,
    Finding,
    as_option,
    is_person_column,
    listed,
    matches,
    places,
    plain_name,
    shown,
    text_of,
    token_of,
)
from ogive.errors import InputError

_ITEM = re.compile(r"(item|question|task|problem)(id|name)?")
_RESPONSE = re.compile(r"resp|response|answer|score|correct|iscorrect|value|result|outcome|y")


@dataclass(frozen=True, eq=False)
class Answers:
    """`codes` holds, persons × items, each answer's place in `texts`. Missing ones are not held."""

    codes: sparse.csr_array
    texts: list[str]
    person_ids: NDArray
    item_names: tuple[str, ...]
    # The row in the source of a person's (by place) answer to an item (by name).
    row_of: Callable[[int, str], int]
    id_column: str | None = None
    findings: tuple[Finding, ...] = ()

    def select(self, items: Sequence[int]) -> Answers:
        if list(items) == list(range(len(self.item_names))):
            return self
        codes = self.codes[:, np.array(items, dtype=np.int32)]
        codes.sort_indices()
        return replace(self, codes=codes, item_names=tuple(self.item_names[i] for i in items))

    def noting(self, kind: str, items: Sequence[str], message: str) -> Answers:
        return replace(self, findings=(*self.findings, Finding(kind, tuple(items), message)))


class _Codebook(dict[Any, int]):
    """Numbers the distinct texts from 1 as they come. 0 is for a cell that says nothing."""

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
        codes = np.fromiter(map(self.__getitem__, values), np.int32, len(values))
        codes = codes.astype(np.min_scalar_type(len(self.texts)))
        return codes[place] if place.itemsize == 1 else codes.take(place)  # it widens indices

    def silent(self, codes: NDArray) -> Mask:
        """Under --wrong blank, an empty cell has a code of its own."""
        return (codes == 0) | (codes == self[BLANK])


def code_tokens(codes: Sequence[str]) -> list[str]:
    """The tokens that an option's codes stand for."""
    return [BLANK if token == "blank" else token for token in map(token_of, codes)]


def read_answers(table: Table, options: DataOptions) -> Answers:
    missing = set(code_tokens(options.missing))
    scored = set(code_tokens([*options.wrong, *(options.recode or ())]))
    if both := sorted(missing & scored):
        raise InputError(f"--missing and --wrong or --recode both claim {listed(both)}.")
    absent = (MISSING_TOKENS | missing) - scored
    book = _Codebook("different answers", lambda text: token_of(text) in absent)
    roles = _roles(table, options)
    if columns := _long_columns(table, options, roles):
        answers = _read_long(table, columns, book)
        names = [*answers.item_names, *table.names]
        dropped = set(places("--drop", options.drop, names))
        return answers.select([i for i in range(len(answers.item_names)) if i not in dropped])
    return _read_wide(table, options, _id_column(table, options, roles[0]), book)


def _roles(table: Table, options: DataOptions) -> list[list[int]]:
    """The columns that are named like a person's id, an item and a response."""
    dropped = set(matches(options.drop, table.names))
    names = {i: plain_name(name) for i, name in enumerate(table.names) if i not in dropped}
    tests = (is_person_column, _ITEM.fullmatch, _RESPONSE.fullmatch)
    return [[i for i, name in names.items() if test(name)] for test in tests]


def _long_columns(table: Table, options: DataOptions, roles: list[list[int]]) -> list[int] | None:
    if options.long:
        return places("--long", options.long, table.names)
    if not (roles[1] and roles[2]):
        return None
    if options.id not in (None, "none"):
        roles[0] = places("--id", [options.id], table.names)
    if any(len(role) != 1 for role in roles):
        raise InputError(
            f"This looks like a long table, with the columns {listed(table.names)}. "
            "Name the three to use: --long PERSON,ITEM,RESPONSE"
        )
    return [role[0] for role in roles]


def _id_column(table: Table, options: DataOptions, named: list[int]) -> int | None:
    """The column named like an id; failing that, a first one that tells all persons apart."""
    if options.id == "none":
        return None
    if options.id is not None:
        return places("--id", [options.id], table.names)[0]
    if named:
        return named[0]
    if not table.names or (table.has_header and 0 in matches(options.drop, table.names)):
        return None
    # With --cut, the items too may have a different number in each row.
    measures = options.cut is not None and _all_differ(table, len(table.names) - 1)
    return 0 if _has_row_names(table) or (_all_differ(table, 0) and not measures) else None


def _all_differ(table: Table, column: int) -> bool:
    labels = list(filter(None, table.first.texts(column, SAMPLE_ROWS)))
    return len(set(labels)) == len(labels) >= 10


def _has_row_names(table: Table) -> bool:
    unnamed = bool(table.names) and table.names[0] in (BLANK, "Unnamed: 0")
    return table.row_names or (unnamed and any(table.first.texts(0)))


def _item_columns(table: Table, options: DataOptions, id_column: int | None) -> dict[int, str]:
    columns = [i for i in range(_has_row_names(table), len(table.names)) if i != id_column]
    if table.has_header:
        names = {i: table.names[i] or f"column {i + 1}" for i in columns}
    else:
        names = {i: f"q{number}" for number, i in enumerate(columns, 1)}
    every = [names.get(i, name) for i, name in enumerate(table.names)]
    dropped = {every[i] for i in places("--drop", options.drop, every)}
    names = {i: name for i, name in names.items() if name not in dropped}
    if repeated := [name for name, count in Counter(names.values()).items() if count > 1]:
        raise InputError(
            f"More than one column is named {listed(repeated)}. Give each its own name; "
            "or, if that row is not the header, use --header ROW or --header none."
        )
    return names


def _read_wide(
    table: Table, options: DataOptions, id_column: int | None, book: _Codebook
) -> Answers:
    names = _item_columns(table, options, id_column)
    columns = np.array(list(names), np.intp)
    every_item = np.arange(len(names), dtype=np.min_scalar_type(len(names)))
    parts, ids, n_persons, n_responses = [], [], 0, 0
    for block in table.blocks:
        rows, codes = block.rows, book.encode(block, columns)
        if id_column is not None:
            ids += (labels := block.texts(id_column))
            if not all(labels):
                named = np.array(labels, dtype=object) != BLANK
                _require(named | book.silent(codes).all(axis=1), rows, "id")
                rows, codes = rows[named], codes[named]
        elif book[BLANK]:
            codes[book.silent(codes).all(axis=1)] = 0  # an empty row has omitted nothing
        if (given := codes != 0).all():
            counts, item = np.full(len(rows), len(names)), np.tile(every_item, len(rows))
            parts.append((rows, counts, item, codes.ravel()))
        else:
            item = np.broadcast_to(every_item, codes.shape)[given]
            parts.append((rows, given.sum(axis=1), item, codes[given]))
        check_size("persons", n_persons := n_persons + len(rows))
        check_size("responses", n_responses := n_responses + len(item))
    rows, counts, item, codes = map(np.concatenate, zip(*parts, strict=True))
    offsets = np.concatenate([[0], np.cumsum(counts)]).astype(np.int32)
    id_name = None if id_column is None else table.names[id_column]
    answers = Answers(
        sparse.csr_array((codes, item.astype(np.int32), offsets), shape=(n_persons, len(names))),
        book.texts,
        np.arange(1, n_persons + 1) if id_name is None else _unique_ids(ids, rows, id_name),
        tuple(names.values()),
        lambda person, _: rows[person],
        id_name,
        table.findings,
    )
    return _without_margins(answers, [not table.names[i] for i in names], book[BLANK])


def _without_margins(answers: Answers, unnamed: list[bool], blank: int) -> Answers:
    """A column with neither a name nor a filled cell is no item."""
    if not any(unnamed):
        return answers
    filled = np.zeros(len(unnamed), bool)
    filled[answers.codes.indices[answers.codes.data != blank]] = True
    return answers.select(np.flatnonzero(filled | ~np.array(unnamed)).tolist())


def _require(present: Mask, rows: NDArray, what: str) -> None:
    if not present.all():
        raise InputError(f"Row {rows[present.argmin()]} has no {what}. Fill it in, or delete it.")


def _unique_ids(ids: list[str], rows: NDArray, column: str) -> NDArray:
    ids = list(filter(None, ids))
    labels = np.array(ids, dtype=object)
    hashes = np.sort(np.fromiter(map(hash, ids), np.int64, len(ids)))  # far quicker than a set
    if (hashes[1:] == hashes[:-1]).any() and len(set(ids)) < len(ids):
        label = ids[pd.Index(labels).duplicated().argmax()]
        drop = f" {as_option('--drop', ['q1' if column == '1' else column])}" if column else ""
        first, second = rows[labels == label][:2]
        raise InputError(
            f"Rows {first} and {second} have the same id, {shown(label)}. Give each person one "
            f"row, or number the rows with --id none{drop}. For a table with a "
            "row for each answer, use --long PERSON,ITEM,RESPONSE."
        )
    return labels


def _read_long(table: Table, columns: list[int], book: _Codebook) -> Answers:
    books = (_Codebook("persons", BLANK.__eq__), _Codebook("items", BLANK.__eq__), book)
    parts, n_rows = [], 0
    for block in table.blocks:
        person, item, code = (b.encode(block, c) for b, c in zip(books, columns, strict=True))
        silent = book.silent(code)
        _require((person > 0) | (silent & (item == 0)), block.rows, "person")
        _require((item > 0) | silent, block.rows, "item")
        given = (code > 0) & (item > 0)
        parts.append((block.rows[given].astype(np.int32), person[given], item[given], code[given]))
        check_size("responses", n_rows := n_rows + len(code))
    rows, person, item, code = map(np.concatenate, zip(*parts, strict=True))
    ids, person = _in_order(books[0].texts, person, table.ordered)
    names, item = _in_order(books[1].texts, item, table.ordered)
    codes = sparse.csr_array((code, (person, item)), shape=(len(ids), len(names)))
    if codes.nnz < len(code):
        raise _repeats(pd.DataFrame({"person": person, "item": item, "row": rows}), ids, names)
    answers = Answers(
        codes,
        book.texts,
        np.array(ids, dtype=object),
        tuple(names),
        lambda who, name: rows[(person == who) & (item == names.index(name))][0],
        findings=table.findings,
    )
    spellings = Counter(map(str.casefold, names))
    if alike := [name for name in names if spellings[name.casefold()] > 1]:
        message = (
            f"These differ only in letter case, and count as different items: {listed(alike)}."
        )
        return answers.noting("case", alike, message)
    return answers


def _in_order(texts: list[str], codes: NDArray, keep: bool) -> tuple[list[str], NDArray[np.int32]]:
    """Names sorted with q2 before q10, so that the order of a long table's rows has no effect."""
    order = list(range(1, len(texts)))
    if not keep:
        padded = [re.sub(r"\d+", lambda digits: digits[0].zfill(20), text) for text in texts]
        order.sort(key=lambda code: (padded[code], texts[code]))
    place = np.zeros(len(texts), np.int32)
    place[order] = np.arange(len(order))
    return [texts[code] for code in order], place[codes]


def _repeats(cells: pd.DataFrame, ids: list[str], names: list[str]) -> InputError:
    groups = cells[cells.duplicated(["person", "item"], keep=False)].groupby(["person", "item"])
    examples = [
        f"{shown(ids[person])} and {shown(names[item])} in rows {listed(map(str, rows), 4)}"
        for _, ((person, item), rows) in zip(range(5), groups["row"], strict=False)
    ]
    return InputError(
        f"Person–item pairs come more than once ({groups.ngroups:,} of them): "
        f"{'; '.join(examples)}. Keep one answer for each pair."
    )
