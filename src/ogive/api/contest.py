"""Running the samplers of one comparison, and storing each result as it comes."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

from ogive.api.objects import Comparison, Fit
from ogive.api.steps import Posed, rescued
from ogive.console import Display
from ogive.errors import InputError, OgiveError
from ogive.files import WriteError
from ogive.results.comparison import Entry
from ogive.results.comparison_files import store_comparison
from ogive.results.storage import Output
from ogive.sampling.contract import Sampler
from ogive.sampling.failures import status_of
from ogive.sampling.runner import Settings, run_in_worker
from ogive.sampling.settings import Size, derive_seed, plan_run
from ogive.sampling.specs import SamplerSpec
from ogive.sampling.workers import Worker
from ogive.text import joined, number, significant


@dataclass
class Contest:
    """`entries` are all the table's rows, and `field` the samplers that are to run now."""

    posed: Posed
    field: list[SamplerSpec]
    entries: list[Entry]
    record: dict[str, Any]
    repeats: int

    def __post_init__(self) -> None:
        for entered in self.field:  # refuse now what would not fit in memory
            if isinstance(entered.sampler, Sampler):
                plan_run(entered.sampler, Size.of(self.posed.problem), entered.settings)

    def run(
        self, worker: Worker, display: Display, keep: Callable[[Comparison], None]
    ) -> Comparison:
        """`keep` is called after each run, once there is a result."""
        with closing(self._runs(worker, display)) as runs:
            for _ in runs:
                comparison = Comparison(self.entries, self.record)
                if any(entry.fit and entry.status != "stored" for entry in self._ran):
                    keep(comparison)
        self._refuse_if_none_ran()
        for entry in self._ran:
            for note in entry.fit.notes if entry.fit else ():
                display.note(f"{entry.label}: {note}")
        for statement in () if display.shown else comparison.verdict:
            if statement.tone in ("loud", "bad"):
                display.note(str(statement))
        return comparison

    @property
    def _ran(self) -> list[Entry]:
        by_label = {entry.label: entry for entry in self.entries}
        return [by_label[entered.label] for entered in self.field]

    def _runs(self, worker: Worker, display: Display) -> Generator[None]:
        problem = self.posed.problem
        for entered, entry in zip(self.field, self._ran, strict=True):
            for name, settings in _repeats(entered, self.repeats):
                try:
                    if not isinstance(sampler := entered.sampler, Sampler):
                        raise sampler
                    with display.watching(name) as watch:
                        outcome = run_in_worker(worker, sampler, problem, settings, watch)
                except OgiveError as error:
                    entry.status, entry.reason = status_of(error), str(error)
                    display.say(f"{name}: {entry.status}. {error}", "yellow")
                else:
                    entry.add(
                        Fit.of(outcome, sampler, problem, settings, self.posed.about_with(outcome))
                    )
                    display.say(f"{name}: {_in_brief(entry.runs[-1])}")
                yield
                if entry.status != "ok":
                    break

    def _refuse_if_none_ran(self) -> None:
        if all(entry.status == "skipped" for entry in self._ran):
            labels: dict[str, list[str]] = {}
            for entry in self._ran:
                labels.setdefault(entry.reason, []).append(entry.label)
            reasons = (f"{joined(names)}: {reason}" for reason, names in labels.items())
            raise InputError(" ".join(["No sampler could run.", *reasons]))


def store(comparison: Comparison, output: Output) -> None:
    try:
        store_comparison(comparison, output)
    except WriteError as error:
        for entry in comparison.entries:
            if entry.fit and entry.status != "stored" and entry.label not in output.stored:
                error = rescued(entry.fit, error)
        raise error from None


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
