"""The steps that `fit`, `compare`, `models` and `dif` have in common."""

import tempfile
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from ogive.console import Display, OnProgress
from ogive.data.dataset import Dataset, load_dataset
from ogive.data.fixes import resolve_fixes
from ogive.data.options import DataOptions
from ogive.data.tokens import Finding
from ogive.errors import InputError
from ogive.files import WriteError
from ogive.machine import blas_threads
from ogive.model.anchors import Anchors
from ogive.model.problem import Problem
from ogive.model.spec import Model, Ordered
from ogive.results.fit import Fit
from ogive.results.fit_files import store_draws
from ogive.results.storage import claim
from ogive.sampling.contract import Sampler
from ogive.sampling.failures import SamplerError
from ogive.sampling.registry import SamplerLike
from ogive.sampling.runner import Outcome, Settings, run_in_worker, run_sampler
from ogive.sampling.specs import OptionsLike, sampler_specs
from ogive.sampling.usual_priors import Chosen
from ogive.sampling.workers import Worker


def sole_sampler(
    sampler: SamplerLike, options: OptionsLike, settings: Settings
) -> tuple[str, Sampler, Settings]:
    """Its label, itself with its options, and settings that let it run until it converges."""
    [entered] = sampler_specs([sampler], options, settings)
    if isinstance(entered.sampler, SamplerError):
        raise entered.sampler
    settings = replace(entered.settings, until_converged=entered.settings.draws is None)
    return entered.label, entered.sampler, replace(settings, keep_partial=True)


class Posed(NamedTuple):
    problem: Problem
    about: dict[str, Any]  # what `run.json` keeps about the data
    dataset: Dataset | None = None

    def about_with(self, outcome: Outcome) -> dict[str, Any]:
        """`about` plus the table of options chosen, which needs the fitted abilities."""
        return self.about | (
            self.dataset.distractors(outcome.abilities.mean) if self.dataset else {}
        )


def pose_problem(
    data: Any,
    model: Model,
    chosen: Chosen,
    fix: Any,
    options: DataOptions,
    display: Display,
    anchors: Anchors | None = None,
) -> Posed:
    """Read and screen the data."""
    if options.categories and not isinstance(model, Ordered):
        raise InputError("--categories needs --model graded, gpcm or pcm.")
    with blas_threads(1):
        ordered = isinstance(model, Ordered)
        dataset = load_dataset(
            data, options, anchors=anchors.categories if anchors else None, ordered=ordered
        )
        about_data = dataset.to_json()
    if chosen.note:
        about_data["findings"].append(Finding("priors", (), chosen.note)._asdict())
    for finding in about_data["findings"]:
        display.note(finding["message"])
    problem = Problem.build(
        dataset.responses, model, chosen.priors, resolve_fixes(fix, dataset), anchors
    )
    chosen.check(problem.layout.roles)
    return Posed(problem, about_data, dataset if dataset.choices else None)


def run_once(
    sampler: Sampler, problem: Problem, settings: Settings, progress: OnProgress | None
) -> Outcome:
    """A worker costs a second of imports, but only a process can be stopped on time for sure."""
    if settings.time_limit is None:
        return run_sampler(sampler, problem, settings, progress)
    with Worker() as worker:
        return run_in_worker(worker, sampler, problem, settings, progress)


def rescued(result: Fit, error: WriteError) -> WriteError:
    """A disk that fills up during a run should not cost its draws: try the temporary folder."""
    with suppress(OSError, WriteError), claim(tempfile.mkdtemp(prefix="ogive-fit-")) as spare:
        store_draws(result, spare)
        return WriteError(f"{error} The fit by {result.sampler} was saved in {spare.path} instead.")
    return error
