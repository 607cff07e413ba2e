"""A stored run as the yardstick of a comparison."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ogive.api.objects import Comparison, Fit
from ogive.errors import InputError
from ogive.files import PathLike
from ogive.model.problem import Problem
from ogive.results import fit as results
from ogive.results.comparison_files import load_comparison
from ogive.results.fit_files import load_fit
from ogive.results.storage import RUN_FILE, read_run
from ogive.sampling.registry import is_program_file


def is_folder(reference: Any) -> bool:
    """Whether it names stored results, and not a sampler."""
    if not isinstance(reference, str):
        return isinstance(reference, os.PathLike) and not is_program_file(str(reference))
    if is_program_file(reference.rpartition(":")[0] or reference):
        return False
    return os.sep in reference or (Path(reference) / RUN_FILE).exists()


def stored_reference(source: Fit | PathLike) -> Fit:
    """A fit, or the one that a stored comparison trusted most."""
    if isinstance(source, Fit):
        fit = replace(source)
    elif read_run(folder := Path(source).expanduser())["kind"] != "comparison":
        fit = load_fit(folder, Fit)
    else:
        comparison = load_comparison(folder, Comparison, Fit)
        if comparison.baseline is None or not comparison.agreement.agrees.get(
            comparison.baseline, True
        ):
            raise InputError(
                f"The comparison in {folder} has no undisputed MCMC sampler. "
                "To choose one all the same, name its own folder."
            )
        fit = load_fit(folder / comparison.baseline, Fit)
    if fit.approximate:
        raise InputError(f"The reference is by {fit.sampler}, which is not MCMC.")
    if not fit.converged:
        raise InputError(f"The reference cannot be used. {fit.status}")
    return fit


def check_same_posterior(reference: results.Fit, problem: Problem, what: str) -> None:
    theirs = reference.problem
    tables = [each.priors and each.priors.to_table() for each in (theirs, problem)]
    if theirs.responses.digest != problem.responses.digest:
        difference = f"other responses, groups or covariates ({reference.record['data']['source']})"
    elif theirs.model != problem.model:
        difference = f"--model {theirs.model.name}"
    elif tables[0] != tables[1]:
        difference = f"--priors {theirs.priors.name if theirs.priors else 'none'}"
    elif not np.array_equal(theirs.fixed, problem.fixed, equal_nan=True):
        difference = "other fixed values (--fix or --anchor)"
    else:
        return
    raise InputError(f"{what} is of another posterior: it was fitted with {difference}.")
