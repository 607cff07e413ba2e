"""A table with a row for each answer."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from ogive.arrays import Mask
from ogive.data.advice import Cure, Refusal
from ogive.data.answers import Answers, Codebook
from ogive.data.columns import is_item_role, person_columns, selected
from ogive.data.limits import check_size
from ogive.data.options import DataOptions
from ogive.data.readers.blocks import Block
from ogive.data.readers.tables import Table
from ogive.data.tokens import (
    BLANK,
    MISSING_TOKENS,
    code_of,
    is_person_column,
    listed,
    matches,
    natural_key,
    places,
    plain_name,
    shown,
)
from ogive.errors import InputError

_RESPONSE = re.compile(r"resp|response|answer|score|correct|iscorrect|value|result|outcome|y")
# The names of model-evaluation harnesses and of other programs count where those above are absent.
_ALSO = (
    re.compile(r"model(name|id)?|system|agent|llm"),
    re.compile(r"(doc|instance|example|sample|prompt|q)(id|idx|index)"),
    re.compile(r"acc(uracy)?|itemscore|exactmatch|resolved|passed|success"),
)
_MOST_COLUMNS, _FEWEST_ROWS, _ROWS_JUDGED = 20, 30, 20_000  # for a guess from the cells


class LongColumns(NamedTuple):
    person: list[int]
    item: list[int]
    response: list[int]


def long_columns(table: Table, options: DataOptions) -> LongColumns | None:
    """None for a wide table."""
    if options.long:
        return LongColumns(*(_named(part, table.names) for part in options.long))
    if options.transpose or options.counts:
        return None
    dropped = set(matches(options.drop, table.names))
    names = {at: plain_name(name) for at, name in enumerate(table.names) if at not in dropped}
    usual, also = (
        [[at for at, name in names.items() if test(name)] for test in tests]
        for tests in (
            (is_person_column, is_item_role, _RESPONSE.fullmatch),
            (p.fullmatch for p in _ALSO),
        )
    )
    if options.id not in (None, "none"):
        usual[0] = places("--id", [options.id], table.names)
    roles = LongColumns(*(first or second for first, second in zip(usual, also, strict=True)))
    named = bool(roles.item and roles.response)
    scored = (options.key, options.recode, options.cut) != (None,) * 3
    if named and all(len(role) == 1 for role in roles):
        if scored or _holds_scores(table, roles.response[0]) or not also[2]:
            return roles
    elif not named and len(table.names) > _MOST_COLUMNS:
        return None
    reason = f"This looks like a long table, with the columns {listed(table.names)}."
    if guess := _guess(table, roles.person, usual[1] + also[1], usual[2] + also[2], scored):
        raise Refusal(reason, _cure(table, guess))
    if named:
        raise InputError(f"{reason} Name the three to use: --long PERSON,ITEM,RESPONSE")
    return None


def _named(part: str, names: Sequence[str]) -> list[int]:
    whole = matches([part], names)[0] is not None
    return places("--long", [part] if whole else [name.strip() for name in part.split("+")], names)


def _cure(table: Table, columns: LongColumns) -> Cure:
    return Cure({"long": tuple("+".join(table.names[at] for at in role) for role in columns)})


def _holds_scores(table: Table, column: int) -> bool:
    return {*map(code_of, set(table.top(column, _ROWS_JUDGED)))} - MISSING_TOKENS == {"0", "1"}


def _guess(
    table: Table, persons: list[int], items: list[int], responses: list[int], scored: bool
) -> LongColumns | None:
    """The fewest columns that, with the person's, tell the first rows apart."""
    person, every = next(iter(persons), 0), range(len(table.names))
    labels = table.top(person)
    repeats = len(labels) >= _FEWEST_ROWS and (
        len(set(labels)) < len(labels) or _repeat(table, person)
    )
    if not (items and responses) and (not repeats or _holds_scores(table, person)):
        return None
    binary = [at for at in every if at != person and _holds_scores(table, at)]
    fitting = [at for at in responses if (at in binary) != scored] or responses
    if not (candidates := fitting or binary[-1:] * (len(binary) < 3)):
        return None
    others = [at for at in every if at not in (person, *responses, candidates[0])][:_MOST_COLUMNS]
    cells = pd.DataFrame({at: table.top(at, _ROWS_JUDGED) for at in (person, *items, *others)})
    choices = [list(some) for size in (1, 2, 3) for some in combinations(items, size)]
    choices += [list(some) for size in (1, 2) for some in combinations(others, size)]
    for item in choices:
        shared = set(item) <= set(items) or cells.duplicated(item).mean() > 0.5
        if shared and not cells.duplicated([person, *item]).any():
            # A name such as "task" may be constant in the first rows, and matter later.
            item = sorted({*item, *items}) if len(cells) == _ROWS_JUDGED else item
            return LongColumns([person], item, candidates[:1])
    return None


def _repeat(table: Table, column: int) -> bool:
    """Whether its labels come three times each, on average."""
    labels = table.top(column, _ROWS_JUDGED)
    return 3 * len(set(labels)) <= len(labels)


def read_long(
    table: Table,
    columns: LongColumns,
    options: DataOptions,
    book: Codebook,
    is_silent: Callable[[str], bool],
) -> Answers:
    if len(columns.response) > 1:
        raise InputError("--long takes one column of responses.")
    persons, items = Codebook("persons", BLANK.__eq__), Codebook("items", BLANK.__eq__)
    key_column = matches([options.key], table.names)[0] if isinstance(options.key, str) else None
    parts, keys, n_rows = [], set[tuple[int, str]](), 0
    facts = {at: set[tuple[int, str]]() for at in person_columns(table, options).values()}
    for block in table.blocks:
        person, item = (
            _encoded(persons, block, columns.person),
            _encoded(items, block, columns.item),
        )
        code = book.encode(block, columns.response[0])
        if not (person.all() and item.all()):
            silent = np.array(list(map(is_silent, book.texts)))[code]
            _require((person > 0) | (silent & (item == 0)), block.rows, "person")
            _require((item > 0) | silent, block.rows, "item")
        for at, pairs in facts.items():
            pairs.update(zip(person.tolist(), block.texts(at), strict=True))
        if key_column is not None:
            keys.update(zip(item.tolist(), block.texts(key_column), strict=True))
        given = (code > 0) & (item > 0)
        parts.append((block.rows[given].astype(np.int32), person[given], item[given], code[given]))
        check_size("responses", n_rows := n_rows + len(code))
    rows, person, item, code = map(np.concatenate, zip(*parts, strict=True))
    ids, person = _in_order(persons.texts, person, table.ordered)
    names, item = _in_order(items.texts, item, table.ordered)
    codes = sparse.csr_array((code, (person, item)), shape=(len(ids), len(names)))
    if codes.nnz < len(code):
        cells = pd.DataFrame({"person": person, "item": item, "row": rows})
        raise _repeats(cells, ids, names, table, columns)
    answers = Answers(
        codes,
        book.texts,
        np.array(ids, dtype=object),
        tuple(names),
        lambda who, name: rows[(person == who) & (item == names.index(name))][0],
        findings=tuple(table.findings),
        about={
            name: _by_person(name, facts[at], persons.texts, ids)
            for name, at in person_columns(table, options).items()
        },
        key=_one_key([(items.texts[at], choice) for at, choice in sorted(keys) if at and choice]),
    )
    return _noting_case(answers).select(selected(names, options, table.names))


def _encoded(book: Codebook, block: Block, columns: list[int]) -> NDArray:
    if len(columns) == 1:
        return book.encode(block, columns[0])
    joined = (
        "/".join(parts) * any(parts) for parts in zip(*map(block.texts, columns), strict=True)
    )
    return np.fromiter(map(book.__getitem__, joined), np.int32, len(block.rows))


def _by_person(name: str, pairs: set[tuple[int, str]], texts: list[str], ids: list[str]) -> NDArray:
    """A fact may stand in all of a person's rows, or in only some."""
    facts: dict[str, str] = {}
    for person, text in sorted(pairs):
        if text and facts.setdefault(texts[person], text) != text:
            raise InputError(
                f"{shown(texts[person])} has more than one {shown(name)}: "
                f"{listed([facts[texts[person]], text])}. Give each person one."
            )
    return np.array([facts.get(person, BLANK) for person in ids], dtype=object)


def _one_key(pairs: list[tuple[str, str]]) -> dict[str, str]:
    key = dict(pairs)
    if twice := [name for name, choice in pairs if key[name] != choice]:
        raise InputError(f"The key's column has more than one choice for {listed(twice)}.")
    return key


def _noting_case(answers: Answers) -> Answers:
    spellings = Counter(map(str.casefold, answers.item_names))
    alike = [name for name in answers.item_names if spellings[name.casefold()] > 1]
    message = f"These differ only in letter case, and count as different items: {listed(alike)}."
    return answers.noting("case", alike, message) if alike else answers


def _require(present: Mask, rows: NDArray, what: str) -> None:
    if not present.all():
        raise InputError(f"Row {rows[present.argmin()]} has no {what}. Fill it in, or delete it.")


def _in_order(texts: list[str], codes: NDArray, keep: bool) -> tuple[list[str], NDArray[np.int32]]:
    """Names sorted with q2 before q10, so that the order of a long table's rows has no effect."""
    order = list(range(1, len(texts)))
    if not keep:
        order.sort(key=lambda code: natural_key(texts[code]))
    place = np.zeros(len(texts), np.int32)
    place[order] = np.arange(len(order))
    return [texts[code] for code in order], place[codes]


def _repeats(
    cells: pd.DataFrame, ids: list[str], names: list[str], table: Table, columns: LongColumns
) -> InputError:
    groups = cells[cells.duplicated(["person", "item"], keep=False)].groupby(["person", "item"])
    examples = [
        f"{shown(ids[person])} and {shown(names[item])} in rows {listed(map(str, rows), 4)}"
        for _, ((person, item), rows) in zip(range(5), groups["row"], strict=False)
    ]
    reason = f"Person–item pairs come more than once ({groups.ngroups:,} of them): "
    reason += "; ".join(examples) + "."
    used = {at for role in columns for at in role}
    more = [
        at
        for at, name in enumerate(table.names)
        if at not in used and (is_item_role(name) or _ALSO[1].fullmatch(plain_name(name)))
    ]
    if more:
        return Refusal(reason, _cure(table, columns._replace(item=sorted(columns.item + more))))
    return InputError(
        f"{reason} Keep one answer for each pair; or, if it takes two columns to name an item, "
        "join them: --long PERSON,FIRST+SECOND,RESPONSE"
    )
