"""`ogive.score`: abilities of new persons from a stored fit."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ogive.analysis.scoring import for_new_persons, new_abilities, person_table
from ogive.api.anchors import bank_of, is_bank
from ogive.api.load import open_fit
from ogive.api.objects import Fit
from ogive.api.options import OutputOptions, takes
from ogive.console import Display
from ogive.data.dataset import Dataset, load_for_scoring
from ogive.data.forms import form_names_like
from ogive.data.options import DataOptions
from ogive.data.person_facts import background_like
from ogive.data.responses import Responses
from ogive.data.tokens import matches
from ogive.errors import InputError
from ogive.files import PathLike, write_csv
from ogive.machine import usable_cores
from ogive.model.priors import UNNAMED_MODEL
from ogive.model.problem import Problem
from ogive.model.spec import Model
from ogive.sampling.runner import Settings
from ogive.text import counted


@takes(to=OutputOptions, reading=DataOptions)
def score(
    fit: Fit | PathLike | pd.DataFrame,
    data: Any,
    *,
    model: str | Model = UNNAMED_MODEL,
    cores: int | None = None,
    to: OutputOptions,
    reading: DataOptions,
) -> pd.DataFrame:
    """A table like `Fit.persons` for new persons, given a fit, its folder or a bank's table.

    Items are matched by name. The fit's key, codes and reversals apply unless the keywords of
    `DataOptions` give others. Only a bank in ogive's own columns needs `model`.
    """
    display = to.display
    cores = Settings(cores=cores).cores or usable_cores()
    path = to.file()
    source = Path(data).expanduser() if isinstance(data, str | os.PathLike) else None
    if path and source and path.resolve() == source.resolve():
        raise InputError(f"{path} is the data. Give another --out.")
    if is_bank(fit):
        bank, falling = bank_of(fit, model)
        sizes = bank.model.tops(bank.values) + 1
        nobody = Responses.from_matrix(np.zeros((1, len(sizes))), None, bank.names, sizes)
        known, chains = Problem(nobody, bank.model, None, bank.values), bank.values[None, None]
        stored = DataOptions(reverse=falling, scales=bank.categories if known.ordered else None)
    else:
        known, chains = (fit := open_fit(fit, display)).problem, fit.draws
        stored = DataOptions.from_json(fit.record["data"]["options"])
    dataset = load_for_scoring(data, known.responses.item_names, stored, reading)
    for finding in dataset.findings:
        display.note(finding.message)
    problem, some = for_new_persons(known, chains, _placed(dataset, known, stored, display))
    table = person_table(problem, np.concatenate(chains), new_abilities(problem, some, cores))
    if path:
        write_csv(table, path)
    return table


def _placed(dataset: Dataset, known: Problem, stored: DataOptions, display: Display) -> Responses:
    """The new persons' responses, with their groups and covariates in the fit's terms."""
    responses, about = dataset.responses, dataset.about
    if not known.free_population:
        return responses
    groups = (
        about.get(dataset.options.group)
        if stored.group
        else np.full(responses.n_persons, "", object)
    )
    if stored.group_by_form and groups is not None:
        forms = form_names_like(known.responses, responses)
        groups = groups + ", " + forms if stored.group else forms
    grouped = len(known.responses.persons.group_names) > 1
    paired = _paired(stored.covariates, dataset.options.covariates)
    columns = {name: about[given] for name, given in paired.items()}
    background = background_like(
        known.responses.persons, groups if grouped else None, columns, responses.n_persons
    )
    if unknown := int(np.sum(background.group == len(background.group_names) - 1)):
        display.note(
            f"The group or covariates of {counted(unknown, 'person')} are not known, so they are "
            "scored as members of the fit's whole population."
        )
    return replace(responses, background=background)


def _paired(fitted: Sequence[str], given: Sequence[str]) -> dict[str, str]:
    """The new data's column for each of the fit's covariates: by name, and the rest in order."""
    found = dict(zip(fitted, matches(fitted, given), strict=True))
    named = {name: given[at] for name, at in found.items() if at is not None}
    unmatched = [name for name in fitted if name not in named]
    spare = [name for name in given if name not in named.values()]
    return named | dict(zip(unmatched, spare, strict=False))
