"""A table with a row for each person."""

from collections.abc import Callable, Collection

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from ogive.arrays import Mask
from ogive.data import columns
from ogive.data.advice import Cure, Refusal
from ogive.data.answers import Answers, Codebook
from ogive.data.limits import check_size
from ogive.data.options import DataOptions
from ogive.data.readers.blocks import Block
from ogive.data.readers.tables import Table
from ogive.data.strangers import EDGE_ROWS, refuse_labelled_rows, row_cure
from ogive.data.tokens import BLANK, number_of, places, quoted, shown, token_of
from ogive.errors import InputError


def read_wide(
    table: Table,
    options: DataOptions,
    book: Codebook,
    is_silent: Callable[[str], bool],
    known: Collection[str],
) -> Answers:
    """`is_silent` tells the texts that are no answer. `known` are a fit's items, if any."""
    id_column, counts = columns.id_column(table, options, known), _counts_column(table, options)
    about = columns.person_columns(table, options)
    names = columns.item_columns(table, options, [id_column, counts, *about.values()])
    facts = {at: list[NDArray]() for at in about.values()}
    chosen = np.array(list(names), np.intp)
    parts, ids, edges, n_persons, n_responses = [], [], list[tuple[int, str]](), 0, 0
    for block in table.blocks:
        rows, codes, times = block.rows, book.encode(block, chosen), np.ones(1, int)
        labels = [] if id_column is None else block.texts(id_column)
        if not all(labels) or (id_column is None and book[BLANK]) or counts is not None:
            empty = np.array(list(map(is_silent, book.texts)))[codes].all(axis=1)
            times = _times(block, counts, labels, empty, options)
            check_size("persons", n_persons + int(times.sum()))
            check_size("responses", n_responses + int(times @ (codes != 0).sum(axis=1)))
            if id_column is None:
                codes = codes * ~empty[:, None]  # an empty row has omitted nothing
            rows, codes, labels = (
                rows.repeat(times),
                codes.repeat(times, 0),
                list(filter(None, labels)),
            )
        ids += labels
        for at, texts in facts.items():
            texts.append(np.array(block.texts(at), dtype=object).repeat(times))
        edges = _edge_labels(edges, block)
        parts.append((rows, *_filled_cells(codes)))
        check_size("persons", n_persons := n_persons + len(rows))
        check_size("responses", n_responses := n_responses + len(parts[-1][-1]))
    rows, lengths, codes = (np.concatenate([part[at] for part in parts]) for at in (0, 1, 3))
    item = np.concatenate([part[2] for part in parts], dtype=np.int32, casting="unsafe")
    offsets = np.r_[0, np.cumsum(lengths)].astype(np.int32)
    parts.clear()
    answers = Answers(
        sparse.csr_array((codes, item, offsets), shape=(n_persons, len(names))),
        book.texts,
        np.arange(1, n_persons + 1) if id_column is None else np.array(ids, dtype=object),
        tuple(names.values()),
        lambda person, _: rows[person],
        None if id_column is None else table.names[id_column],
        tuple(table.findings),
        [names.get(at, name) for at, name in enumerate(table.names)],
        about={name: np.concatenate(facts[at]) for name, at in about.items()},
        orders=table.orders,
    )
    refuse_labelled_rows(answers, rows, edges, options)
    if id_column is not None:
        _refuse_repeated_ids(ids, rows, table, id_column, options)
    return _without_margins(answers, [not table.names[at] for at in names], book[BLANK])


def _filled_cells(codes: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Each row's number of cells that are not 0, and those cells' columns and codes."""
    (n_rows, width), cells = codes.shape, codes.ravel()
    column = np.tile(np.arange(width, dtype=np.min_scalar_type(width)), n_rows)
    if cells.all():
        return np.full(n_rows, width), column, cells
    held = np.flatnonzero(cells != 0)
    return (
        np.diff(np.searchsorted(held, np.arange(n_rows + 1) * width)),
        column.take(held),
        cells.take(held),
    )


def _counts_column(table: Table, options: DataOptions) -> int | None:
    if options.counts:
        return places("--counts", [options.counts], table.names)[0]
    for at in (
        columns.selected(table.names, options) if table.has_header and not options.items else ()
    ):
        if columns.is_counts_name(name := table.names[at]) and name not in options.covariates:
            numbers = {number_of(token_of(text)) for text in table.top(at) if text}
            if None not in numbers and not numbers <= {0, 1}:
                raise Refusal(
                    f"The column {shown(name)} seems to count the persons with each row's answers.",
                    Cure({"counts": name}),
                )
    return None


def _times(
    block: Block, counts: int | None, ids: list[str], empty: Mask, options: DataOptions
) -> NDArray:
    """How many persons each row stands for."""
    if counts is None:
        named = np.array(ids, dtype=object) != BLANK if ids else np.ones(len(empty), bool)
        if (nameless := np.flatnonzero(~named & ~empty)).size:
            label, row = block.texts(0)[nameless[0]], int(block.rows[nameless[0]])
            about = f", which starts with {quoted(label)}," if label else ""
            reason = f"Row {row}{about} has no id. If it is a person, fill that in."
            raise Refusal(reason, row_cure([row], options))
        return named.astype(int)
    if ids:
        raise InputError("With --counts, a row is no single person. Leave out --id.")
    texts = block.texts(counts)
    for row, text, blank in zip(block.rows, texts, empty, strict=True):
        if not (token_of(text).isdecimal() or (blank and not text)):
            raise InputError(f"Row {row} has the count {quoted(text)}, which is no whole number.")
    return np.array([int(token_of(text) or 0) for text in texts], float).clip(max=1e12).astype(int)


def _edge_labels(edges: list[tuple[int, str]], block: Block) -> list[tuple[int, str]]:
    """The numbers and first cells of the rows at the top and the bottom."""
    order = np.arange(len(block.rows))
    ends = block.only((order < EDGE_ROWS) | (order >= len(order) - EDGE_ROWS))
    edges = [*edges, *zip(ends.rows.tolist(), ends.texts(0), strict=True)]
    return edges[:EDGE_ROWS] + edges[EDGE_ROWS:][-EDGE_ROWS:]


def _without_margins(answers: Answers, unnamed: list[bool], blank: int) -> Answers:
    """A column with neither a name nor a filled cell is no item."""
    if not any(unnamed):
        return answers
    filled = np.zeros(len(unnamed), bool)
    filled[answers.codes.indices[answers.codes.data != blank]] = True
    return answers.select(np.flatnonzero(filled | ~np.array(unnamed)).tolist())


def _refuse_repeated_ids(
    ids: list[str], rows: NDArray, table: Table, column: int, options: DataOptions
) -> None:
    hashes = np.sort(np.fromiter(map(hash, ids), np.int64, len(ids)))  # far quicker than a set
    if not (hashes[1:] == hashes[:-1]).any() or len(set(ids)) == len(ids):
        return
    label = ids[pd.Index(ids).duplicated().argmax()]
    first, second = rows[np.array(ids, dtype=object) == label][:2]
    reason = f"Rows {first} and {second} have the same id, {shown(label)}."
    name = table.names[column] if table.has_header else "q1"
    drop = {"drop": (*options.drop, name)} if name and not options.items else {}
    better = [other for other in table.names if columns.is_other_id(other) and other != name]
    if better and options.id is None:
        raise Refusal(reason, Cure({"id": better[0]} | drop))
    raise Refusal(
        f"{reason} Give each person one row. For a table with a row for each answer, name its "
        "columns with --long.",
        Cure({"id": "none"} | drop, "every row is to count as a person"),
    )
