"""`ogive.score`: abilities of new persons from a stored fit."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from ogive.analysis.scoring import new_abilities, person_table
from ogive.api.load import open_fit
from ogive.api.objects import Fit
from ogive.api.options import OutputOptions, takes
from ogive.data.dataset import load_for_scoring
from ogive.data.options import DataOptions
from ogive.errors import InputError
from ogive.files import PathLike, write_csv
from ogive.machine import usable_cores
from ogive.sampling.runner import Settings


@takes(to=OutputOptions, reading=DataOptions)
def score(
    fit: Fit | PathLike,
    data: Any,
    *,
    cores: int | None = None,
    to: OutputOptions,
    reading: DataOptions,
) -> pd.DataFrame:
    """A table like `Fit.persons` for new persons, given a fit or its folder.

    Items are matched by name. The fit's key, codes and reversals apply unless the keywords of
    `DataOptions` give others.
    """
    display = to.display
    cores = Settings(cores=cores).cores or usable_cores()
    path = to.file()
    if path and isinstance(data, str | Path) and path.resolve() == Path(data).resolve():
        raise InputError(f"{path} is the data. Give another --out.")
    fit = open_fit(fit, display)
    stored = DataOptions.from_json(fit.record["data"]["options"])
    dataset = load_for_scoring(data, fit.problem.responses.item_names, stored, reading)
    for finding in dataset.findings:
        display.note(finding.message)
    problem = replace(fit.problem, responses=dataset.responses)
    table = person_table(problem, fit.pooled, new_abilities(problem, fit.draws, cores))
    if path:
        write_csv(table, path)
    return table
