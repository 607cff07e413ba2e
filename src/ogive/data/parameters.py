"""Small tables of item parameters, a row an item: true values, and values to fix."""

import os
from typing import Any

import numpy as np
import pandas as pd

from ogive.data.options import DataOptions
from ogive.data.readers import files
from ogive.data.readers.tables import open_table
from ogive.data.reshaping import without_rows
from ogive.data.tokens import BLANK, MISSING_TOKENS, listed, number_of, quoted, text_of, token_of
from ogive.errors import InputError


def read_parameters(source: Any, wanted: tuple[str, ...]) -> pd.DataFrame:
    """Those of the `wanted` columns that a file or DataFrame has, by item; NaN where blank."""
    is_file = isinstance(source, str | os.PathLike)
    where = os.fspath(source) if is_file else "The table of parameters"
    table = _read(where) if is_file else source
    table = table.rename(columns=lambda name: text_of(name).casefold())
    if {"item", "parameter", "mean"} <= set(table) and not table.duplicated(
        ["item", "parameter"]
    ).any():
        table = table.pivot(
            index="item", columns="parameter", values="mean"
        ).reset_index()  # items.csv
    if "item" not in table and not is_file and not isinstance(table.index, pd.RangeIndex):
        table = table.rename_axis("item").reset_index()
    present = [name for name in wanted if name in table]
    if "item" not in table or not present or table.empty or table.columns.has_duplicates:
        raise InputError(
            f"{where} needs a row for each item, a column `item` and columns among "
            f"{listed(wanted, 14)}, each once. Its columns are {listed(table.columns)}."
        )
    items = pd.Index(map(text_of, table["item"]), name="item")
    if items.has_duplicates:
        raise InputError(f"{where} has more than one row for {listed(items[items.duplicated()])}.")
    values = {
        name: [
            parameter_value(cell, f"{where}, item {quoted(item)}: {name}")
            for item, cell in zip(items, table[name], strict=True)
        ]
        for name in present
    }
    return pd.DataFrame(values, index=items)


def parameter_value(cell: Any, what: str) -> float:
    token = token_of(cell)
    if token in MISSING_TOKENS:
        return np.nan
    if (number := number_of(token)) is None:
        raise InputError(f"{what} must be a number, not {quoted(text_of(cell))}.")
    return number


def _read(path: str) -> pd.DataFrame:
    file = files.existing(path)
    try:
        table = without_rows(open_table(file, DataOptions()), DataOptions())
        table.top(0)
        cells = np.hstack(
            [[block.texts(i) for i in range(len(table.names))] for block in table.blocks]
        ).T
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    # R writes no heading over its row names.
    first = table.names[0] or "item" * ("item" not in map(str.casefold, table.names))
    frame = pd.DataFrame(cells, columns=[first, *table.names[1:]])
    return frame.loc[(cells != BLANK).any(axis=1), frame.columns != BLANK]
