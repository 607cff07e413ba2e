"""`ogive.compare`: several samplers, one after another, on one posterior."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import asdict, replace
from typing import Any

from ogive.api.objects import Comparison, Fit
from ogive.api.options import FitOptions, OutputOptions, RunOptions, takes
from ogive.api.reference import check_same_posterior, is_folder, stored_reference
from ogive.api.steps import pose_problem, rescued
from ogive.console import Display
from ogive.data.options import DataOptions
from ogive.errors import InputError, OgiveError
from ogive.files import PathLike, WriteError, if_unwritten
from ogive.model.problem import Problem
from ogive.model.spec import Model
from ogive.results.comparison import Entry
from ogive.results.comparison_files import COMPARISON_FILES, store_comparison
from ogive.results.fit import describe_problem
from ogive.results.storage import Output
from ogive.sampling.contract import Sampler
from ogive.sampling.failures import status_of
from ogive.sampling.registry import SamplerLike, default_samplers
from ogive.sampling.runner import Settings, run_in_worker
from ogive.sampling.settings import BUDGET, derive_seed, plan_run, whole_number
from ogive.sampling.specs import (
    OptionsLike,
    SamplersLike,
    SamplerSpec,
    sampler_specs,
    with_reference,
)
from ogive.sampling.usual_priors import choose_priors
from ogive.sampling.workers import Worker
from ogive.text import joined, number, significant

MAX_REPEATS = 1000
_STORED = "reference"  # the label of a reference that is not run again


@takes(to=OutputOptions, fitting=FitOptions, run=RunOptions, reading=DataOptions)
def compare(
    data: Any = None,
    model: str | Model = "4pno",
    samplers: SamplersLike | None = None,
    *,
    reference: SamplerLike | PathLike | Fit | None = None,
    repeats: int = 1,
    budget: float = BUDGET,
    keep_abilities: bool = False,
    to: OutputOptions,
    fitting: FitOptions,
    run: RunOptions,
    reading: DataOptions,
) -> Comparison:
    """Run samplers from the same starts, and judge their convergence, agreement and efficiency.

    `samplers` is a list, or a mapping from labels; `options` maps a label to that sampler's own.
    `reference` is a sampler, a `Fit`, or the folder of a fit or comparison of the same posterior.
    Without `draws`, each runs until it has converged or has spent `budget` CPU seconds.
    A sampler that fails costs its own row. Other arguments are as in `fit`.
    """
    settings = Settings(fitting.chains, keep_abilities=keep_abilities, **run.settings())
    settings = replace(settings, until_converged=not run.draws, budget=budget, keep_partial=True)
    repeats = whole_number("repeats", repeats, 1, MAX_REPEATS)
    field, stored, judge = _field(samplers, reference, run.options, settings)
    entries, display = [Entry(entered.label) for entered in field], to.display
    names = [*COMPARISON_FILES, *(entry.label for entry in entries + stored)]
    model, theirs = Model.named(model), next((e.fit.problem.priors for e in stored if e.fit), None)
    chosen = choose_priors(
        fitting.priors, model, {each.label: each.sampler for each in field}, theirs
    )
    with to.folder(names) as output:
        problem, about = pose_problem(
            _or_example(data), model, chosen, fitting.fix, reading, display
        )
        _refuse_early(field, stored, problem)
        record: dict[str, Any] = {"reference": judge, **describe_problem(problem, about)}
        record["settings"] = asdict(settings) | {"repeats": repeats}
        with closing(_runs(field, entries, problem, about, repeats, display)) as runs:
            try:
                for _ in runs:
                    comparison = Comparison(entries + stored, record)
                    if output and any(entry.fit for entry in entries):
                        _store(comparison, output)
            except KeyboardInterrupt:
                if output and output.stored:
                    display.say(f"What had finished is in {output.path}; `ogive report` draws it.")
                raise
        _finish(comparison, output, display)
    return comparison


def _field(
    samplers: SamplersLike | None, reference: Any, options: OptionsLike, settings: Settings
) -> tuple[list[SamplerSpec], list[Entry], str | None]:
    """Those to run, a stored reference if there is one, and the reference's label."""
    samplers = default_samplers() if samplers is None else samplers
    if isinstance(reference, Fit) or is_folder(reference):
        entry = Entry(_STORED)
        entry.add(fit := stored_reference(reference))
        entry.status, entry.reason = "stored", f"By {fit.sampler}, in an earlier run."
        return sampler_specs(samplers, options, settings, ["figures", _STORED]), [entry], _STORED
    label = None
    if reference is not None:
        samplers, label = with_reference(samplers, reference, ["figures"])
    field = sampler_specs(samplers, options, settings, ["figures"])
    if any(each.label == label and getattr(each.sampler, "approximate", 0) for each in field):
        raise InputError(f"{label} is not MCMC, so it cannot be the reference.")
    return field, [], label


def _or_example(data: Any) -> Any:
    from ogive.api.simulate import example

    return example() if data is None else data


def _refuse_early(field: list[SamplerSpec], stored: list[Entry], problem: Problem) -> None:
    for entered in field:
        if isinstance(entered.sampler, Sampler):
            plan_run(entered.sampler, problem, entered.settings)
    for entry in stored:
        assert entry.fit is not None
        check_same_posterior(entry.fit, problem)


def _runs(
    field: list[SamplerSpec],
    entries: list[Entry],
    problem: Problem,
    about_data: dict[str, Any],
    repeats: int,
    display: Display,
) -> Generator[None]:
    """Fill in the entries, pausing after each run so that it can be stored."""
    with Worker() as worker:
        for entered, entry in zip(field, entries, strict=True):
            for name, settings in _repeats(entered, repeats):
                try:
                    if not isinstance(entered.sampler, Sampler):
                        raise entered.sampler
                    with display.watching(name) as watch:
                        outcome = run_in_worker(worker, entered.sampler, problem, settings, watch)
                except OgiveError as error:
                    entry.status, entry.reason = status_of(error), str(error)
                    display.say(f"{name}: {entry.status}. {error}", "yellow")
                else:
                    entry.add(Fit.of(outcome, entered.sampler, problem, settings, about_data))
                    display.say(f"{name}: {_in_brief(entry.runs[-1])}")
                yield
                if entry.status != "ok":
                    break


def _repeats(entered: SamplerSpec, repeats: int) -> Iterator[tuple[str, Settings]]:
    """The first has the seed itself, so that it is the run that `fit` would make."""
    for repeat in range(repeats):
        seed = entered.settings.seed
        name = entered.label + (f" ({repeat + 1} of {repeats})" if repeats > 1 else "")
        settings = replace(entered.settings, until_converged=entered.settings.draws is None)
        yield name, replace(settings, seed=derive_seed(seed, repeat) if repeat else seed)


def _in_brief(run: dict[str, Any]) -> str:
    text = f"{'' if run['converged'] else 'not '}converged in {significant(run['wall_s'], 2)} s"
    if "min_ess" not in run:
        return text
    return (
        f"{text}; R-hat {number(run['max_rhat'], 3)}, smallest ESS {number(run['min_ess'], 0)}, "
        f"{significant(run['ess_per_s'])} per CPU second"
    )


def _store(comparison: Comparison, output: Output) -> None:
    try:
        store_comparison(comparison, output)
    except WriteError as error:
        for entry in comparison.entries:
            if entry.fit and entry.status != "stored" and entry.label not in output.stored:
                error = rescued(entry.fit, error)
        raise error from None


def _finish(comparison: Comparison, output: Output | None, display: Display) -> None:
    ran = [entry for entry in comparison.entries if entry.status != "stored"]
    if all(entry.status == "skipped" for entry in ran):
        labels: dict[str, list[str]] = {}
        for entry in ran:
            labels.setdefault(entry.reason, []).append(entry.label)
        reasons = (f"{joined(names)}: {reason}" for reason, names in labels.items())
        raise InputError(" ".join(["No sampler could run.", *reasons]))
    for label, fit in comparison.fits.items():
        for note in fit.notes:
            display.note(f"{label}: {note}")
    if not display.shown:
        for statement in comparison.verdict:
            if statement.tone in ("loud", "bad"):
                display.note(str(statement))
    # Failures alone are no reason to give up an earlier run's results.
    if output and (output.stored or not output.stale):
        from ogive.reports.comparison import write_report

        _store(comparison, output)
        display.say("Drawing the report.")
        with if_unwritten("The draws are stored: `ogive report` writes the rest."):
            write_report(comparison, output.path)
