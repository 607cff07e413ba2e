"""`ogive.score`: abilities of new persons from a stored fit."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ogive.calibration.persons import person_table
from ogive.calibration.stored import open_fit
from ogive.calibration.weighing import grid_for
from ogive.data.dataset import load_for_scoring
from ogive.data.options import DataOptions
from ogive.data.responses import Responses
from ogive.errors import InputError
from ogive.fitting import checked_options
from ogive.likelihood.abilities import ITEM_DRAWS, at_most, summarise_abilities
from ogive.model.problem import Problem
from ogive.reports.terminal import Display
from ogive.results.files import checked_output, write_csv
from ogive.results.fit import Fit
from ogive.results.storage import PathLike
from ogive.sampling.contract import Abilities
from ogive.sampling.machine import blas_threads, usable_cores
from ogive.sampling.runner import Settings

_BATCH_RESPONSES = 200_000


def score(
    fit: Fit | PathLike,
    data: Any,
    *,
    cores: int | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    progress: bool | None = None,
    **data_options: Any,
) -> pd.DataFrame:
    """A table like `Fit.persons` for new persons, given a fit or its folder.

    Items are matched by name. The fit's key, codes and reversals apply unless the keywords of
    `DataOptions` give others.
    """
    options, display = checked_options(data_options), Display(progress)
    cores = Settings(cores=cores).cores or usable_cores()
    path = checked_output(out, overwrite)
    if path and isinstance(data, str | Path) and path.resolve() == Path(data).resolve():
        raise InputError(f"{path} is the data. Give another --out.")
    fit = open_fit(fit, display)
    stored = DataOptions.from_json(fit.record["data"]["options"])
    dataset = load_for_scoring(data, fit.problem.responses.item_names, stored, options)
    for finding in dataset.findings:
        display.note(finding.message)
    problem = replace(fit.problem, responses=dataset.responses)
    table = person_table(problem, fit.pooled, _abilities(problem, fit, cores))
    if path:
        write_csv(table, path)
    return table


def _abilities(problem: Problem, fit: Fit, cores: int) -> Abilities:
    """The new persons do not move the items, so batches of them are independent jobs."""
    problem = problem.on_grid(grid_for(problem, fit.pooled))
    # The draws behind the fit's own scores, so that the same answers get the same score.
    draws = np.concatenate([at_most(chain, ITEM_DRAWS) for chain in fit.draws])

    def summarise(batch: Responses) -> Abilities:
        part = replace(problem, responses=batch)
        return summarise_abilities(
            part, draws, np.random.default_rng(0), n_values=0, n_averaged=len(draws)
        )

    size = max(_BATCH_RESPONSES, 200 * problem.n_items)
    with blas_threads(1), ThreadPoolExecutor(cores) as pool:
        parts = list(pool.map(summarise, problem.responses.batches(size)))
    mean, sd = np.concatenate([(part.mean, part.sd) for part in parts], axis=1)
    return Abilities(mean, sd, np.empty((0, problem.n_persons)))
