"""Tables that are not yet a row a person and a column an item, and what makes them so."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ogive.data.advice import Cure, Refusal
from ogive.data.columns import is_counts_name, is_item_label, is_item_role, person_columns
from ogive.data.options import DataOptions
from ogive.data.readers.blocks import Block, ValueBlock, value_blocks
from ogive.data.readers.tables import Table
from ogive.data.tokens import Finding, is_person_column, listed, matches, quoted, text_of
from ogive.errors import InputError
from ogive.text import counted

_MOST_SYMBOLS = 8  # in strings of answers; ids have ten digits or more letters
_LEAST_PACKED = 4  # answers in a string


def reshaped(table: Table, options: DataOptions, strict: bool = True) -> Table:
    """Without `strict`, --drop-rows may name rows that this table has not."""
    table = without_rows(table, options, strict)
    table.top(0, 1)
    if options.transpose:
        return _transposed(table)
    return table if options.long else _unpacked(table, {*person_columns(table, options).values()})


def without_rows(table: Table, options: DataOptions, strict: bool = True) -> Table:
    """Also refuses a row of another length, since there is no telling which cell is lost."""
    numbers = {text for text in options.drop_rows if re.fullmatch(r"[1-9][0-9]*", text)}
    labels = {text.casefold() for text in options.drop_rows} - numbers
    named = [at for at, name in enumerate(table.names) if is_person_column(name)]
    columns = {0, *named[:1], *filter(None, matches([options.id or ""], table.names))}

    def kept() -> Iterator[Block]:
        unmet, dropped = numbers | labels, list[str]()
        for block in table.blocks:
            if options.drop_rows:
                names = [
                    list(map(str, block.rows)),
                    *(block.texts(c) for c in columns if c < block.width),
                ]
                hits = [
                    ({number} & numbers) | ({text.casefold() for text in texts} & labels)
                    for number, *texts in zip(*names, strict=True)
                ]
                dropped += [
                    f"{names[0][at]} ({names[1][at]})" for at, hit in enumerate(hits) if hit
                ]
                unmet.difference_update(*hits)
                block = block.only(np.array([not hit for hit in hits]))
            if len(block.rows):
                _check_width(block, len(table.names))
                yield block
        if unmet and strict:
            raise InputError(
                f"--drop-rows names {listed(sorted(unmet))}, but no row of data is that."
            )
        findings.extend([Finding("rows", (), f"Rows left out: {listed(dropped)}.")] * bool(dropped))

    findings = list(table.findings)
    return replace(table, blocks=kept(), findings=findings)


def _check_width(block: Block, width: int) -> None:
    if block.width != width:
        row, count = block.rows[0], block.width
        raise InputError(
            f"Row {row}, which starts with {quoted(block.texts(0, 1)[0])}, has "
            f"{counted(count, 'cell')}, but the table has {width} columns. Mend it: a missing "
            f"answer needs a cell too, such as NA. If it is no person, use --drop-rows {row}."
        )


def refuse_if_sideways(table: Table, options: DataOptions) -> None:
    """If the rows are labelled like items, and the columns are not."""
    if (
        options.transpose
        or options.id
        or options.items
        or not table.has_header
        or len(table.names) < 4
    ):
        return
    labels, (corner, *names) = list(filter(None, table.top(0))), table.names
    if len(set(labels)) < len(labels) or is_person_column(corner) or _mostly_item_labels(names):
        return
    if is_item_role(corner) or _mostly_item_labels(labels):
        raise Refusal(
            f"The table seems to lie on its side: its rows are {listed(labels, 3)}, "
            f"and its columns {listed(names, 3)}.",
            Cure({"transpose": True}, "the rows are items"),
            Cure({"id": corner}, "they are persons"),
        )


def _mostly_item_labels(names: Sequence[str]) -> bool:
    return sum(map(is_item_label, names)) > 0.5 * len(names)


def _transposed(table: Table) -> Table:
    """The first column names the items, unless it holds answers; the header names the persons."""
    labels = list(filter(None, table.top(0)))
    named = len(set(labels)) == len(labels)
    cells = np.concatenate([_cells(block) for block in table.blocks])
    cells = cells[(cells != "").any(axis=1)]
    names = cells[:, 0].tolist() if named else [f"q{n + 1}" for n in range(len(cells))]
    cells = cells[:, named:].T
    if table.has_header:
        names, cells = (
            ["id", *names],
            np.column_stack([np.array(table.names[named:], object), cells]),
        )
    # Messages then give a person's column as their row.
    block = ValueBlock(named + 1 + np.arange(len(cells)), cells)
    return Table(names, iter([block]), findings=table.findings)


def _cells(block: Block) -> NDArray:
    values, place = block.distinct(np.arange(block.width))
    return np.array(list(map(text_of, values)), object)[place]


def _unpacked(table: Table, others: set[int]) -> Table:
    """A last column that holds each person's answers as one string becomes a column an item."""
    columns = [
        at for at, name in enumerate(table.names) if not is_counts_name(name) and at not in others
    ]
    if not 0 < len(columns) <= 3:
        return table
    at = columns[-1]
    if is_person_column(table.names[at]) or is_item_role(table.names[at]):
        return table
    strings = list(filter(None, table.top(at)))
    length, symbols = max(map(len, strings), default=0), set("".join(strings))
    packed = length >= _LEAST_PACKED and len(symbols) <= _MOST_SYMBOLS
    if not packed or not _are_strings_of_answers(strings):
        return table

    def rows() -> Iterator[tuple[int, list[str]]]:
        for block in table.blocks:
            texts = zip(*map(block.texts, range(block.width)), strict=True)
            for number, (*cells,) in zip(block.rows.tolist(), texts, strict=True):
                if len(string := cells.pop(at)) not in (0, length):
                    raise InputError(
                        f"Row {number} has {len(string)} answers in {quoted(string)}, and others "
                        f"have {length}. Were leading zeros lost? Save that column as text."
                    )
                yield number, [*cells, *string.ljust(length)]

    names = [name if table.has_header else "id" for name in np.delete(table.names, at).tolist()]
    names += [f"q{number + 1}" for number in range(length)]
    return replace(table, names=names, blocks=value_blocks(rows(), len(names)), has_header=True)


def _are_strings_of_answers(strings: list[str]) -> bool:
    """Not numbers with decimals, nor the few words of a long table's responses."""
    if any(
        re.fullmatch(r"-?\d+[.,]\d+(e[+-]\d+)?", string, re.IGNORECASE) for string in strings[:3]
    ):
        return False
    is_binary = set("".join(strings)) <= set("01")
    return is_binary or len(set(strings)) > min(len(strings) / 2, 6) > 1
