"""How to read and score a data file. The command line's options are made from these fields."""

# ruff: noqa: RUF009

from __future__ import annotations

import csv
import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from ogive.data.tokens import code_of, text_of
from ogive.errors import InputError


def option(metavar: str, help: str, default: Any = None, kind: Any = str, flag: str = "") -> Any:
    """A field that is also a command-line option: of this `kind`, and named `flag` if not alike."""
    about = {"metavar": metavar, "help": help, "kind": kind, "flag": flag}
    return field(default=default, metadata=about)


@dataclass(frozen=True)
class DataOptions:
    """Each field takes the command line's text or a natural Python value; None is "not given".

    Once built, lists are tuples of text, `recode` is a dict, and `key` is a path or a dict.
    """

    id: Any = option("COLUMN", "The column of person ids, or 'none'. Default: found by its name.")
    items: Any = option("COLUMNS", "Only these are items; * is any text: 'q*,Points*'", ())
    drop: Any = option("COLUMNS", "Columns or items to leave out: total,age", ())
    drop_rows: Any = option("ROWS", "Rows to leave out, by first cell, id or number: KEY,3", ())
    transpose: Any = option("", "The rows are items, and the columns persons.", False, bool)
    counts: Any = option("COLUMN", "How many persons gave each row's answers.")
    missing: Any = option("CODES", "Codes for an item that was not presented: 9,99", ())
    wrong: Any = option("CODES", "Codes to score as wrong; 'blank' is an empty cell.", ())
    key: Any = option("KEY", "The right choices: a file, C,A,B or CAB, or a long table's column.")
    recode: Any = option("MAP", "Score another coding: 1=0,2=1 or never=0,other=1")
    cut: Any = option("NUMBER", "The least that scores 1: 2, max, or by item as in 'cr*=2'.")
    categories: Any = option("CODES", "An ordered scale, lowest first: never,rarely,often", ())
    reverse: Any = option("ITEMS", "Items that are scored the other way round.", ())
    keep: Any = option("ITEMS", "Fit these items, or 'all', though they oppose the rest.", ())
    group: Any = option("COLUMN", "Give each group in this column its own mean and SD.")
    reference_group: Any = option("VALUE", "The group that sets the scale. Default: the first.")
    group_by_form: Any = option("", "Group persons by the items that they were given.", False, bool)
    equivalent_groups: Any = option("", "Forms were assigned at random.", False, bool)
    covariates: Any = option("COLUMNS", "Regress ability on these columns: age,school", ())
    long: Any = option("COLUMNS", "A long table's person, item (or a+b) and response.", ())
    layout: Any = option("SPANS", "Fixed-width text, by character: id=1-4,responses=7-14")
    header: Any = option("ROW", "The row of column names, or 'none'. Default: found.")
    sheet: Any = option("NAME", "The sheet, or the R object. Default: the only table.")
    encoding: Any = option("NAME", "The encoding of a text file. Default: UTF-8.")
    # Runs of items that booklets hold together. A fit keeps them, to score new persons alike.
    blocks: Any = None
    scales: Any = None  # and, under a model of ordered categories, each item's codes

    def __post_init__(self) -> None:
        if (
            hasattr(self.group, "shape")
            or isinstance(self.group, list)
            or hasattr(self.covariates, "shape")
        ):
            raise InputError("group and covariates take names. Add their columns to the data.")
        tidy: dict[str, Any] = {}
        for name in (each.name for each in fields(self) if each.default == ()):
            tidy[name] = texts_of(getattr(self, name))
        parsers = {"key": _key, "recode": _recode, "cut": _cut, "layout": _layout}
        parsers |= {"id": _id, "header": _header, "sheet": text_of, "encoding": text_of}
        parsers |= dict.fromkeys(("counts", "group", "reference_group"), text_of)
        for name, parse in parsers.items():
            if getattr(self, name) is not None:
                tidy[name] = parse(getattr(self, name))
        for name, value in tidy.items():
            object.__setattr__(self, name, value)
        self._check()

    def _check(self) -> None:
        ways = [f"--{name}" for name in ("key", "recode", "cut") if getattr(self, name) is not None]
        if len(ways) > 1:
            raise InputError(f"Give one way to score the answers, not {' and '.join(ways)}.")
        if self.reference_group is not None and not (self.group or self.group_by_form):
            raise InputError("--reference-group needs --group or --group-by-form.")
        if self.group_by_form and self.equivalent_groups:
            raise InputError("Give --group-by-form or --equivalent-groups, not both.")
        if self.categories and not 1 < len({*map(code_of, self.categories)}) == len(
            self.categories
        ):
            raise InputError("--categories takes two or more codes, each once.")
        if self.counts and self.long:
            raise InputError("--counts is for a wide table of patterns, so leave out --long.")
        if self.long and len(set(self.long)) != 3:
            raise InputError("--long takes three columns: the person, the item and the response.")

    def to_json(self) -> dict[str, Any]:
        """The options that were given, as plain lists, dicts, text and numbers."""
        given = ((each.name, getattr(self, each.name)) for each in fields(self))
        return {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in given
            if value is not None and value is not False and value != ()
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> DataOptions:
        return cls(**stored)


def texts_of(value: Any) -> tuple[str, ...]:
    """Text is a comma-separated list, in which a name that holds a comma is quoted."""
    if value is None:
        return ()
    if isinstance(value, str):
        value = next(csv.reader([value.replace("\n", " ")], skipinitialspace=True), [])
    return tuple(map(text_of, value if isinstance(value, Iterable) else [value]))


def _pairs(value: Any, usage: str) -> dict[str, Any]:
    if hasattr(value, "items"):
        return {text_of(left): right for left, right in value.items()}
    parts = [part.rpartition("=") for part in texts_of(value)]
    pairs = {left.strip(): right.strip() for left, _, right in parts}
    if not parts or len(pairs) < len(parts) or not all(equals for _, equals, _ in parts):
        raise InputError(f"Cannot read {value!r}. Write {usage}.")
    return pairs


def _id(value: Any) -> str:
    return "none" if value is False else text_of(value)


def _key(value: Any) -> str | dict[str, str] | tuple[str, ...]:
    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    if hasattr(value, "items"):
        return {text_of(item): _choices(choice) for item, choice in value.items()}
    return tuple(map(_choices, value if isinstance(value, Iterable) else [value]))


def _choices(value: Any) -> str:
    several = isinstance(value, list | tuple | set)
    return "|".join(sorted(map(text_of, value))) if several else text_of(value)


def _recode(value: Any) -> dict[str, int]:
    scores = {"0": 0, "1": 1, "0.0": 0, "1.0": 1, "False": 0, "True": 1}
    pairs = _pairs(value, "--recode 1=0,2=1, with each code once")
    for code, score in pairs.items():
        if text_of(score) not in scores:
            raise InputError(
                f"--recode maps a code to 0 or 1, not {code!r} to {score!r}. "
                "For answers that are missing, use --missing."
            )
    return {code: scores[text_of(score)] for code, score in pairs.items()}


def _cut(value: Any) -> float | str | dict[str, float | str]:
    if hasattr(value, "items") or isinstance(value, tuple | list) or "=" in text_of(value):
        return {item: _one_cut(cut) for item, cut in _pairs(value, "--cut 'cr*=2,essay=3'").items()}
    return _one_cut(value)


def _one_cut(value: Any) -> float | str:
    if text_of(value).lower() == "max":
        return "max"
    try:
        if math.isfinite(cut := float(value)):
            return cut
    except (TypeError, ValueError):
        pass
    raise InputError(f"--cut takes a number or max, not {value!r}.")


def _header(value: Any) -> int:
    """The header's row counted from 1, or 0 for a table without one."""
    text = {"none": "0", "false": "0", "true": "1"}.get(text_of(value).lower(), text_of(value))
    if not text.isdecimal():
        raise InputError(f"--header takes a row number or 'none', not {value!r}.")
    return int(text)


def _layout(value: Any) -> dict[str, list[int]]:
    """First and last character, counted from 1, of the `responses` and perhaps the `id`."""
    usage = "--layout id=1-4,responses=7-14, counting characters from 1"
    spans = {}
    for name, span in _pairs(value, usage).items():
        ends = [text_of(end) for end in (span if isinstance(span, list | tuple) else _ends(span))]
        if len(ends) == 2 and all(map(str.isdecimal, ends)) and 0 < int(ends[0]) <= int(ends[1]):
            spans[name.lower()] = [int(end) for end in ends]
        else:
            raise InputError(f"Cannot read the span {span!r}. Write {usage}.")
    if set(spans) - {"id"} != {"responses"}:
        raise InputError(f"A layout has `responses` and may have `id`. Write {usage}.")
    return spans


def _ends(span: Any) -> list[str]:
    first, dash, last = text_of(span).partition("-")
    return [first, last if dash else first]
