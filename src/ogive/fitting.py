"""`ogive.fit`: from a data file to a calibration."""

from __future__ import annotations

import tempfile
from contextlib import nullcontext, suppress
from dataclasses import replace
from typing import Any

from ogive.data.options import DataOptions
from ogive.data.tokens import Finding
from ogive.errors import InputError
from ogive.model.priors import UNNAMED, PriorsLike
from ogive.model.problem import Problem
from ogive.model.spec import Model
from ogive.reports.terminal import Display
from ogive.results.files import WriteError
from ogive.results.fit import Fit
from ogive.results.fit_files import fit_files, store_draws, store_fit
from ogive.results.storage import Output, PathLike, claim
from ogive.sampling.contract import Sampler
from ogive.sampling.entrants import OptionsLike, entrants
from ogive.sampling.failures import SamplerError
from ogive.sampling.machine import blas_threads
from ogive.sampling.monitor import OnProgress
from ogive.sampling.registry import SamplerLike
from ogive.sampling.runner import Outcome, Settings, run_in_worker, run_sampler
from ogive.sampling.usual_priors import Chosen, choose_priors
from ogive.sampling.workers import Worker


def fit(
    data: Any,
    model: str | Model = "4pno",
    sampler: SamplerLike = "collapsed",
    *,
    priors: PriorsLike = UNNAMED,
    fix: Any = None,
    options: OptionsLike = None,
    chains: int = 4,
    warmup: int | None = None,
    draws: int | None = None,
    seed: int = 1,
    cores: int | None = None,
    time_limit: float | None = None,
    keep_abilities: bool = False,
    knew: bool = False,
    out: PathLike | None = None,
    overwrite: bool = False,
    progress: bool | None = None,
    **data_options: Any,
) -> Fit:
    """Fit one model to a path, a DataFrame or an array.

    Without `draws`, a sampler that can go on drawing does so until it has converged. `options` are
    the sampler's own; other keywords are those of `DataOptions`. `progress` shows bars and notes,
    by default in a terminal or a notebook; without it, the notes are warnings. `knew` adds
    `knew.csv` to `out`.
    """
    settings = Settings(chains, warmup, draws, seed, cores, time_limit, None, keep_abilities)
    label, sampler, settings = sole_sampler(sampler, options, settings)
    display, model = Display(progress), Model.named(model)
    chosen = choose_priors(priors, model, {label: sampler})
    with nullcontext() if out is None else claim(out, fit_files(knew), overwrite) as output:
        problem, about_data = pose_problem(data, model, chosen, fix, data_options, display)
        with display.watching(label) as on_progress:
            outcome = run_once(sampler, problem, settings, on_progress)
        result = Fit.of(outcome, sampler, problem, settings, about_data)
        for note in result.notes:
            display.note(note)
        if output:
            _store_or_rescue(result, output, knew)
    if not result.converged:
        display.note(result.status)
    return result


def sole_sampler(
    sampler: SamplerLike, options: OptionsLike, settings: Settings
) -> tuple[str, Sampler, Settings]:
    """Its label, itself with its options, and settings that let it run until it converges."""
    [entrant] = entrants([sampler], options, settings)
    if isinstance(entrant.sampler, SamplerError):
        raise entrant.sampler
    settings = replace(entrant.settings, until_converged=entrant.settings.draws is None)
    return entrant.label, entrant.sampler, replace(settings, keep_partial=True)


def pose_problem(
    data: Any,
    model: Model,
    chosen: Chosen,
    fix: Any,
    data_options: dict[str, Any],
    display: Display,
) -> tuple[Problem, dict[str, Any]]:
    """Read and screen the data. Returns the problem, and what `run.json` keeps about the data."""
    options = checked_options(data_options)
    from ogive.data.dataset import load_dataset
    from ogive.data.fixes import resolve_fixes

    with blas_threads(1):
        dataset = load_dataset(data, options)
        about_data = dataset.to_json()
    if chosen.note:
        about_data["findings"].append(Finding("priors", (), chosen.note)._asdict())
    for finding in about_data["findings"]:
        display.note(finding["message"])
    problem = Problem.build(dataset.responses, model, chosen.priors, resolve_fixes(fix, dataset))
    return problem, about_data


def checked_options(data_options: dict[str, Any]) -> DataOptions:
    if unknown := sorted(data_options.keys() - DataOptions.__dataclass_fields__.keys()):
        raise InputError(f"There is no setting {unknown[0]!r}. A sampler's own go in `options`.")
    return DataOptions(**data_options)


def run_once(
    sampler: Sampler, problem: Problem, settings: Settings, progress: OnProgress | None
) -> Outcome:
    """A worker costs a second of imports, but only a process can be stopped on time for sure."""
    if settings.time_limit is None:
        return run_sampler(sampler, problem, settings, progress)
    with Worker() as worker:
        return run_in_worker(worker, sampler, problem, settings, progress)


def _store_or_rescue(result: Fit, output: Output, knew: bool) -> None:
    try:
        store_fit(result, output, knew=knew)
    except WriteError as error:
        if result.folder is None:
            raise rescued(result, error) from None
        raise WriteError(f"{error} The draws are stored: `ogive report` writes the rest.") from None


def rescued(result: Fit, error: WriteError) -> WriteError:
    """A disk that fills up during a run should not cost its draws: try the temporary folder."""
    with suppress(OSError, WriteError), claim(tempfile.mkdtemp(prefix="ogive-fit-")) as spare:
        store_draws(result, spare)
        return WriteError(f"{error} The fit by {result.sampler} was saved in {spare.path} instead.")
    return error
