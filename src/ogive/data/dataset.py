"""A user's data, read, scored and screened."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ogive.arrays import Array, Mask
from ogive.data.advice import with_advice
from ogive.data.answers import Answers
from ogive.data.classical import item_rest
from ogive.data.columns import refuse_repeats, selected
from ogive.data.distractors import Choices
from ogive.data.grouping import check_design, needs_groups, with_background
from ogive.data.marking import mark
from ogive.data.options import DataOptions
from ogive.data.rating import Known, rate, size_of
from ogive.data.readers.files import is_file
from ogive.data.readers.tables import open_table
from ogive.data.reading import read_answers, refuse_open_cells
from ogive.data.reshaping import reshaped
from ogive.data.responses import Responses
from ogive.data.screening import find_faults
from ogive.data.tokens import (
    BLANK,
    Finding,
    chosen,
    code_tokens,
    listed,
    matches,
    matching,
    places,
    shown,
)
from ogive.errors import InputError

_QUICKLY_READ = 100_000_000  # bytes or cells


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Responses, with all that is needed to give every person and item its place in the output.

    `responses` is what gets fitted: every person, and the items that can be estimated.
    `all_responses` has the other items too. `options` repeat the scoring without the key's file.
    """

    source: str
    options: DataOptions
    all_responses: Responses
    responses: Responses
    findings: tuple[Finding, ...] = ()
    choices: Choices | None = None  # under a key, of `all_responses`
    about: Mapping[str, NDArray] = field(default_factory=dict)  # new persons' group and covariates

    @property
    def item_names(self) -> tuple[str, ...]:
        return self.all_responses.item_names

    @cached_property
    def estimated(self) -> Mask:
        """Which of `item_names` are in `responses`."""
        fitted = set(self.responses.item_names)
        return np.array([name in fitted for name in self.item_names])

    def item_table(self) -> pd.DataFrame:
        """Classical statistics of all items, and the kinds of finding that name each."""
        return pd.DataFrame(self._item_columns)

    @cached_property
    def _item_columns(self) -> dict[str, list[Any]]:
        tally = self.all_responses.tally
        flags = defaultdict(list)
        for finding in self.findings:
            for name in finding.items:
                flags[name].append(finding.kind)
        return {
            "item": list(self.item_names),
            "answers": tally.answers.tolist(),
            "proportion_correct": np.where(tally.answers, tally.proportion, np.nan).tolist(),
            **({"categories": (tally.top + 1).tolist()} if self.options.scales else {}),
            "item_rest": item_rest(self.all_responses, tally.varies)[0].tolist(),
            "estimated": self.estimated.tolist(),
            "flags": ["; ".join(flags[name]) for name in self.item_names],
        }

    def to_json(self) -> dict[str, Any]:
        return {
            "source": self.source,
            "options": self.options.to_json(),
            "findings": [finding._asdict() for finding in self.findings],
            "items": {
                name: [value if value == value else None for value in column]  # JSON has no NaN
                for name, column in self._item_columns.items()
            },
        }

    def distractors(self, ability: Array) -> dict[str, Any]:
        """What a fit with these abilities adds to `to_json()`."""
        return (
            {"options_chosen": self.choices.table(self.all_responses, ability)}
            if self.choices
            else {}
        )

    def __repr__(self) -> str:
        size = f"{self.responses.n_persons:,} persons × {len(self.item_names):,} items"
        messages = (finding.message for finding in self.findings)
        return "\n".join([f"<Dataset {shown(self.source)}: {size}>", *messages])


def load_dataset(
    data: Any,
    options: DataOptions | None = None,
    screen: bool = True,
    anchors: Known | None = None,
    ordered: bool = False,
) -> Dataset:
    """Read a file, DataFrame or array. Without `screen`, every item is fitted as it is.
    `anchors` are the items whose parameters are known. With `ordered`, or with `categories` among
    the options, answers are ratings or points."""
    options = options or DataOptions()
    if isinstance(data, Dataset):
        if options != DataOptions():
            raise InputError("This Dataset is read already. Give the options to `load_dataset`.")
        return data
    if (options.group or options.covariates) and _scored(data):
        data = getattr(data, "data", data)  # a simulation's table has those columns

    def read(options: DataOptions) -> Dataset:
        if (answers := _scored_answers(data, options)) is None:
            answers = read_answers(table := reshaped(open_table(data, options), options), options)
            refuse_open_cells(answers, table, options)
        responses, answers, options, choices = (
            rate(answers, options, anchors or {}, fitting=True)
            if ordered or options.categories or getattr(_scored(data), "n_categories", 2) > 2
            else mark(answers, options, fitting=True)
        )
        _refuse_nulls(responses)
        options = replace(options, id=options.id or answers.id_column or None)
        known = [
            responses.item_names[at]
            for at in matches(anchors or (), responses.item_names)
            if at is not None
        ]
        if not (options.group or options.equivalent_groups) and needs_groups(responses, known):
            options = replace(options, group_by_form=True)
        responses = replace(responses, background=getattr(_scored(data), "background", None))
        responses, findings = with_background(responses, answers.about, options)
        fitted, findings = responses, [*answers.findings, *findings]
        if screen:
            usable = responses.tally.varies | (
                np.isin(responses.item_names, known) & (responses.tally.answers > 0)
            )
            findings += find_faults(responses, options, choices, usable)
            check_design(fitted := responses.of_items(usable), options, known)
        findings += _empty_persons(fitted)
        return Dataset(source, options, responses, fitted, tuple(findings), choices)

    with _naming(data) as source:
        return with_advice(read, options, _can_read_again(data))


def load_for_scoring(
    data: Any, item_names: Sequence[str], stored: DataOptions, options: DataOptions | None = None
) -> Dataset:
    """New persons' responses to a fit's items, in the fit's order, scored as the fit's were.

    The data may hold the items in any order, only some of them, and other columns too.
    `options` say how this file is laid out, and override the `stored` ways of scoring.
    """

    def read(options: DataOptions) -> Dataset:
        table = None
        if (answers := _scored_answers(data, options)) is None:
            _check_new_cuts(options, stored)
            table = open_table(data, options := _inherited_codes(options, stored))
            table = reshaped(table, options, strict=False)
            answers = read_answers(
                table, options := _inherited(options, stored, table.names), item_names
            )
        found = matches(item_names, answers.item_names)
        present = [name for name, i in zip(item_names, found, strict=True) if i is not None]
        if not present:
            raise InputError(
                f"None of the fit's items ({listed(item_names)}) is among "
                f"{listed(answers.item_names)}. Items are matched by name."
            )
        refuse_repeats(list(filter(set(present).__contains__, answers.item_names)))
        answers = replace(
            _only_fitted(answers, found, item_names, stored), item_names=tuple(present)
        )
        if table:
            refuse_open_cells(answers, table, options)
        turned = chosen("--reverse", options.reverse, item_names)
        reverse = {item_names[i] for i in turned} if turned else _stored_reversals(data, stored)
        options = replace(options, reverse=[n for n in present if n in reverse], items=("*",))
        if stored.scales:
            known = {} if table is None else stored.scales
            responses, answers, options, _ = rate(answers, options, known, fitting=False)
        else:
            responses, answers, options, _ = mark(answers, options, fitting=False)
        responses = _widened(responses, tuple(item_names), stored.scales)
        findings = (*answers.findings, *_empty_persons(responses))
        return Dataset(source, options, responses, responses, findings, about=answers.about)

    with _naming(data) as source:
        return with_advice(read, options or DataOptions(), _can_read_again(data))


def _can_read_again(data: Any) -> bool:
    """A pipe cannot be, and a huge file would keep its user waiting."""
    if not isinstance(data, str | os.PathLike):
        return bool(np.prod(getattr(data, "shape", 0)) < _QUICKLY_READ)
    return is_file(data) and 0 < Path(data).expanduser().stat().st_size < _QUICKLY_READ


@contextmanager
def _naming(data: Any) -> Iterator[str]:
    """The data's name, which is also put before any error about a file."""
    if not isinstance(data, str | os.PathLike):
        yield data.source if isinstance(data, Dataset) else "data"
        return
    try:
        yield Path(data).name
    except InputError as error:
        if not is_file(data):
            raise
        raise InputError(f"{shown(Path(data).name)}: {error}") from None


def _refuse_nulls(responses: Responses) -> None:
    """netCDF cannot hold them, and finding that out after sampling would cost the draws."""
    ids = responses.person_ids.tolist() if responses.person_ids.dtype.kind in "OU" else []
    if "\0" in "".join(names := [*responses.item_names, *map(str, ids)]):
        name = next(name for name in names if "\0" in name)
        raise InputError(f"The name {shown(name)} holds a null character. Remove it.")


def _scored(data: Any) -> Responses | None:
    """The responses in an object of our own, such as a Dataset or a Simulation."""
    inside = (data, getattr(data, "all_responses", None), getattr(data, "responses", None))
    return next((part for part in inside if isinstance(part, Responses)), None)


def _scored_answers(data: Any, options: DataOptions) -> Answers | None:
    if (responses := _scored(data)) is None:
        return None
    usable = {
        "items",
        "drop",
        "reverse",
        "keep",
        "group_by_form",
        "equivalent_groups",
        "reference_group",
    }
    if unused := sorted(options.to_json().keys() - usable):
        flag = unused[0].replace("_", "-")
        raise InputError(f"These responses are scored already, so --{flag} does not apply.")
    names, ids = responses.item_names, responses.person_ids
    codes = list(map(str, range(responses.n_categories)))
    orders = {name: codes[: top + 1] for name, top in zip(names, responses.top, strict=True)}
    answers = Answers(
        responses.plus_one, [BLANK, *codes], ids, names, lambda row, _: row + 1, orders=orders
    )
    return answers.select(selected(names, options))


def _widened(responses: Responses, names: tuple[str, ...], scales: Known | None) -> Responses:
    """With all of a fit's items, and their categories."""
    place = np.array(places("The data", responses.item_names, names), np.int32)
    top = np.array([size_of(scales[name]) - 1 if scales else 1 for name in names])
    if unlike := np.array(responses.item_names)[responses.top > top[place]].tolist():
        raise InputError(f"These have more categories than in the fit: {listed(unlike)}.")
    if responses.item_names != names:
        responses = replace(responses, item=place[responses.item], item_names=names)
    return responses.with_tops(top)


def _check_new_cuts(options: DataOptions, stored: DataOptions) -> None:
    """Refuse what takes the whole scale, which a few new persons need not show."""
    if options.cut is not None and stored.cut is not None and stored.reverse:
        raise InputError(
            f"The fit's cuts are mirrored for its reversed items ({listed(stored.reverse)}), and "
            "apply here as they are. Leave out --cut."
        )
    if set(options.reverse) - set(stored.reverse) and (options.cut, stored.cut) != (None, None):
        raise InputError(
            "New persons' ratings may not show the whole scale, which --reverse would mirror. "
            "Leave it out: the fit's own reversals apply."
        )
    if "max" in (options.cut.values() if isinstance(options.cut, dict) else [options.cut]):
        raise InputError("New persons may not reach the highest score. Give --cut a number.")


def _inherited_codes(options: DataOptions, stored: DataOptions) -> DataOptions:
    """New codes add to the fit's, or move one from missing to wrong or back."""
    given = set(code_tokens([*options.missing, *options.wrong]))
    changes: dict[str, Any] = {
        name: (
            *getattr(options, name),
            *(c for c in getattr(stored, name) if code_tokens([c])[0] not in given),
        )
        for name in ("missing", "wrong")
    }
    ways = ("key", "recode", "cut")
    if all(getattr(options, name) is None for name in ways):
        changes |= {name: getattr(stored, name) for name in ways}
    # A row's number means nothing in another file.
    changes["drop_rows"] = (*options.drop_rows, *(x for x in stored.drop_rows if not x.isdecimal()))
    return replace(options, blocks=stored.blocks, **changes)


def _inherited(options: DataOptions, stored: DataOptions, columns: list[str]) -> DataOptions:
    changes: dict[str, Any] = {}
    if not options.items:
        changes["items"] = [pattern for pattern in stored.items if matching(pattern, columns)]
    if options.counts is None and stored.counts in columns:
        changes["counts"] = stored.counts
    if options.group is None and None not in matches([stored.group or ""], columns):
        changes["group"] = stored.group
    if not options.covariates and None not in matches(stored.covariates, columns):
        changes["covariates"] = stored.covariates
    if options.id is None and stored.id in columns:
        changes["id"] = stored.id
    if not options.long and all(
        part in columns or set(part.split("+")) <= set(columns) for part in stored.long
    ):
        changes["long"] = stored.long
    # A column that the fit dropped is no id either.
    changes["drop"] = (*options.drop, *(name for name in stored.drop if name in columns))
    return replace(options, **changes)


def _stored_reversals(data: Any, stored: DataOptions) -> set[str]:
    """A Dataset's items have been turned the right way already."""
    return set() if isinstance(data, Dataset) else set(stored.reverse)


def _only_fitted(
    answers: Answers, found: list[int | None], item_names: Sequence[str], stored: DataOptions
) -> Answers:
    columns = [place for place in found if place is not None]
    expected = {answers.item_names[place] for place in columns} | set(stored.drop)
    if ignored := [name for name in answers.item_names if name not in expected]:
        message = f"Ignored, as the fit has no estimates for them: {listed(ignored)}."
        answers = answers.noting("ignored", ignored, message)
    if absent := [name for name, place in zip(item_names, found, strict=True) if place is None]:
        message = f"Items of the fit that are not in the data: {listed(absent)}."
        answers = answers.noting("absent", absent, message)
    return answers.select(columns)


def _empty_persons(responses: Responses) -> Iterator[Finding]:
    if len(empty := responses.person_ids[responses.answered == 0]):
        names = listed(map(str, empty), 5)
        yield Finding("no answers", (), f"Persons with no answers, who get no ability: {names}.")
