"""`ogive.compare`: several samplers, one after another, on one posterior."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from ogive.api.contest import Contest, store
from ogive.api.entries import Request, named_data_sets
from ogive.api.load import load
from ogive.api.objects import Comparison, ComparisonSet, Fit
from ogive.api.options import FitOptions, OutputOptions, RunOptions, takes
from ogive.console import Display
from ogive.data.options import DataOptions
from ogive.errors import InputError
from ogive.files import PathLike, if_unwritten
from ogive.model.priors import UNNAMED_MODEL
from ogive.model.spec import Model
from ogive.results.comparison_files import COMPARISON_FILES
from ogive.results.comparison_set import SET_FILES, store_set
from ogive.results.storage import Output, read_run, reopened
from ogive.sampling.registry import SamplerLike
from ogive.sampling.settings import BUDGET, Settings, whole_number
from ogive.sampling.specs import SamplersLike
from ogive.sampling.workers import Worker

MAX_REPEATS = 1000


@takes(to=OutputOptions, fitting=FitOptions, run=RunOptions, reading=DataOptions)
def compare(
    data: Any = None,
    model: str | Model = UNNAMED_MODEL,
    samplers: SamplersLike | None = None,
    *,
    reference: SamplerLike | PathLike | Fit | None = None,
    repeats: int = 1,
    budget: float = BUDGET,
    keep_abilities: bool = False,
    add: bool = False,
    to: OutputOptions,
    fitting: FitOptions,
    run: RunOptions,
    reading: DataOptions,
) -> Comparison | ComparisonSet:
    """Run samplers on one posterior, and judge their convergence, agreement and efficiency.

    `samplers` is a list, or a mapping from labels; `options` maps a label to that sampler's own.
    `reference` is a sampler, a `Fit`, or the folder of a fit or comparison of the same posterior.
    Without `draws`, each runs until it has converged or has spent `budget` CPU seconds.
    A list or mapping of data sets gives a `ComparisonSet`. `add` enters the samplers into what is
    stored in `out`. A sampler that fails costs its own row. Other arguments are as in `fit`.
    """
    settings = Settings(fitting.chains, keep_abilities=keep_abilities, **run.settings())
    settings = replace(settings, until_converged=not run.draws, budget=budget, keep_partial=True)
    repeats = whole_number("repeats", repeats, 1, MAX_REPEATS)
    asked = Request(
        model, samplers, reference, run.options, settings, repeats, fitting, reading, to
    )
    data_sets = named_data_sets(data)
    if add:
        return _add(asked, data, data_sets)
    field, stored, judge = asked.field()
    if data_sets:
        with to.folder([*SET_FILES, *data_sets]) as output:
            contests = {n: asked.contest(d, field, stored, judge) for n, d in data_sets.items()}
            return _run_set(contests, ComparisonSet({}), output, {}, to.display)
    labels = [each.label for each in field] + [each.label for each in stored]
    with to.folder([*COMPARISON_FILES, *labels]) as output:
        return _run(asked.contest(_or_example(data), field, stored, judge), output, to.display)


def _or_example(data: Any) -> Any:
    from ogive.api.simulate import example

    return example() if data is None else data


def _add(asked: Request, data: Any, data_sets: dict[str, Any] | None) -> Comparison | ComparisonSet:
    if asked.to.out is None:
        raise InputError("--add needs the stored comparison's folder as --out.")
    with reopened(asked.to.out) as output:
        if isinstance(stored := load(output.path), Comparison) and not data_sets:
            return _run(
                _rejoined(asked.addition(data, stored, output), output), output, asked.to.display
            )
        if not isinstance(stored, ComparisonSet | Comparison):
            raise InputError(
                f"{output.path} holds a {read_run(output.path)['kind']}, not a comparison."
            )
        if isinstance(stored, Comparison) or (
            data is not None and list(data_sets or ()) != list(stored.comparisons)
        ):
            raise InputError("--add runs on the stored comparison's own data. Leave out DATA.")
        inner = {
            name: Output(output.path / name, [], set(each.record["files"]))
            for name, each in stored.comparisons.items()
        }
        contests = {
            name: asked.addition((data_sets or {}).get(name), stored[name], inner[name])
            for name in inner
        }
        contests = {name: _rejoined(each, inner[name]) for name, each in contests.items()}
        return _run_set(contests, stored, output, inner, asked.to.display)


def _rejoined(contest: Contest, output: Output) -> Contest:
    """A row that is run again has its folder written again."""
    output.stored -= {entered.label for entered in contest.field}
    return contest


def _run(contest: Contest, output: Output | None, display: Display) -> Comparison:
    with Worker() as worker, _told_if_interrupted(output, display):
        result = contest.run(
            worker, display, lambda so_far: store(so_far, output) if output else None
        )
    # Failures alone are no reason to give up an earlier run's results.
    if output and (output.stored or not output.stale):
        from ogive.reports.comparison import write_report

        store(result, output)
        with _drawing(display):
            write_report(result, output.path)
    return result


def _run_set(
    contests: dict[str, Contest],
    result: ComparisonSet,
    output: Output | None,
    inner: dict[str, Output],
    display: Display,
) -> ComparisonSet:
    def keep(name: str, comparison: Any) -> None:
        result.comparisons[name] = comparison
        if output:
            store_set(result, output)
            store(comparison, inner.setdefault(name, Output(output.path / name, [])))

    with Worker() as worker, _told_if_interrupted(output, display):
        for name, contest in contests.items():
            display.say(f"{name}:", "bold")
            result.comparisons[name] = contest.run(worker, display, partial(keep, name))
    if output and (output.stored or not output.stale):
        from ogive.reports.comparison_set import write_report

        for name, comparison in result.comparisons.items():
            keep(name, comparison)
        with _drawing(display):
            write_report(result, output.path)
    return result


@contextmanager
def _told_if_interrupted(output: Output | None, display: Display) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        if output and output.stored:
            display.say(f"What had finished is in {output.path}; `ogive report` draws it.")
        raise


def _drawing(display: Display) -> Any:
    display.say("Drawing the report.")
    return if_unwritten("The draws are stored: `ogive report` writes the rest.")
