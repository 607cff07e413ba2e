"""`ogive.study`: fit what a spec asks for and the folder lacks, then write its tables."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive.errors import InputError
from ogive.reports.terminal import Display
from ogive.results.files import if_unwritten, writing_to
from ogive.results.storage import RUN_FILE, Output, PathLike, claim, read_run, write_run
from ogive.sampling.entrants import OptionsLike
from ogive.sampling.machine import usable_cores
from ogive.sampling.settings import Settings
from ogive.sampling.usual_priors import weak_instead, without_learned_priors
from ogive.studies import executors
from ogive.studies.design import Cell, Factors, Request, Usual, lay_out
from ogive.studies.result import Study, load_study
from ogive.studies.spec import Lengths, Spec, SpecLike, read_spec, validated
from ogive.studies.store import STORE_FILE, Store, opened
from ogive.studies.tables import TABLES, write_tables
from ogive.studies.trial import Task

# For each distinct key, a cell that has it and which of its replications are to be fitted.
type Missing = list[tuple[Cell, NDArray[np.bool_]]]


def study(
    spec: SpecLike,
    *,
    out: PathLike,
    replications: int | None = None,
    samplers: Any = None,
    only: Mapping[str, Any] | Sequence[str] | str | None = None,
    include: str | None = None,
    priors: Any = None,
    options: OptionsLike = None,
    chains: int | None = None,
    warmup: int | None = None,
    draws: int | None = None,
    seed: int | None = None,
    time_limit: float | None = None,
    cores: int | None = None,
    scheduler: Any = None,
    retry_failed: bool = False,
    collect: bool = False,
    progress: bool | None = None,
) -> Study:
    """Run a recovery study, or go on with the one in `out`.

    `spec` is a TOML file, a ready-made name, or a mapping in the file's form. `samplers` and `only`
    choose what is fitted now; a sampler that the spec lacks is added to it. `scheduler` is a Dask
    address or cluster. `collect` fits nothing, and reports on what is stored.
    """
    described, folder = read_spec(spec)
    lengths = {"chains": chains, "warmup": warmup, "draws": draws, "time_limit": time_limit}
    given = _given(samplers, replications=replications, include=include, seed=seed, **lengths)
    described = described.model_copy(
        update=given.model_dump(include={"include", "seed"}, exclude_unset=True)
    )
    request = Request(
        given.samplers, _levels(only), given.given(Lengths), options, replications, priors
    )
    cells = lay_out(described, folder, request)
    n_cores, display = Settings(cores=cores).cores or usable_cores(), Display(progress)
    with _claimed(out) as output, opened(output.path) as store:
        usual = store.usual_priors(_usual_priors(cells))
        if usual != request.usual:
            before, cells = cells, lay_out(described, folder, replace(request, usual=usual))
            if [cell.key for cell in before] == [cell.key for cell in cells]:
                usual = request.usual  # every prior is named, so there is nothing to tell
        if usual.note:
            display.note(usual.note)
        if not collect:
            _fit(_missing(cells, store, retry_failed), store, n_cores, scheduler, display)
        from ogive.reports.study import write_report

        with if_unwritten("The fits are stored: the same command writes the rest."):
            _write(described, cells, usual, store, output, display)
            result = load_study(output.path)
            write_report(result, output.path)
    return result


def _usual_priors(cells: Sequence[Cell]) -> Usual:
    learning = {c.label: c.sampler for c in cells if c.priors and any(c.priors.weights)}
    labels = without_learned_priors(learning)
    return Usual("weak", "weak", weak_instead(labels)) if labels else Usual()


def _given(samplers: Any, **settings: Any) -> Spec:
    """The command's settings, judged by the rules of a spec's."""
    if isinstance(samplers, str):
        samplers = [name.strip() for name in samplers.split(",")]
    settings["samplers"] = samplers
    written = {key: value for key, value in settings.items() if value is not None}
    return validated(Spec, written, "Settings")


def _levels(only: Mapping[str, Any] | Sequence[str] | str | None) -> dict[str, list[str]]:
    """From ["persons=500,1000"] or {"persons": [500, 1000]}."""
    pairs: Iterable[Sequence[Any]]
    if isinstance(only, Mapping):
        pairs = only.items()
    else:
        pairs = [
            text.partition("=")[::2] for text in ([only] if isinstance(only, str) else only or ())
        ]
    levels: dict[str, list[str]] = {}
    for factor, values in pairs:
        if factor not in Factors._fields:
            raise InputError(
                f"--only takes FACTOR=LEVEL,… with one of {', '.join(Factors._fields)}, "
                f"not {factor!r}."
            )
        listed = values if isinstance(values, list | tuple | range) else str(values).split(",")
        levels.setdefault(factor, []).extend(str(each).strip() for each in listed)
    return levels


@contextmanager
def _claimed(out: PathLike) -> Iterator[Output]:
    """The store is not among `run.json`'s files, so that replacing those never touches it."""
    path = Path(out).expanduser()
    with writing_to(path):
        if (path / STORE_FILE).is_file() and not (path / RUN_FILE).exists():
            write_run(path, "study", {"files": TABLES})  # killed between old and new tables
        resumed = (path / RUN_FILE).exists() and bool(read_run(path, "study"))
    with claim(path, TABLES, overwrite=resumed) as output:
        if not resumed:
            write_run(path, "study", {"files": []})
        yield output


def _missing(cells: Sequence[Cell], store: Store, retry_failed: bool) -> Missing:
    """A skipped fit is always tried again: what its sampler lacked may have been installed."""
    final = ("done",) if retry_failed else ("done", "failed", "timed out")
    longest = {
        cell.key: cell for cell in sorted(cells, key=lambda cell: cell.replications) if cell.chosen
    }
    missing = []
    for cell in longest.values():
        absent = np.ones(cell.replications, bool)
        for replication, status in store.statuses(cell.key, cell.replications):
            absent[replication - 1] = status not in final
        missing.append((cell, absent))
    return missing


def _tasks(missing: Missing, cores: int) -> Iterator[Task]:
    """Replication by replication, so that a study stopped early is a balanced one."""
    for at in range(max(len(absent) for _, absent in missing)):
        missing = [(cell, absent) for cell, absent in missing if at < len(absent)]
        yield from (Task.of(cell, at + 1, cores) for cell, absent in missing if absent[at])


def _fit(missing: Missing, store: Store, cores: int, scheduler: Any, display: Display) -> None:
    n_fits = sum(int(absent.sum()) for _, absent in missing)
    n_stored = sum(len(absent) for _, absent in missing) - n_fits
    place = f"on {scheduler}" if scheduler else f"on {cores} core{'s' * (cores > 1)}"
    display.say(f"{n_fits:,} fits to run {place}; {n_stored:,} are stored already.")
    if not n_fits:
        return
    if scheduler:
        site, tasks = executors.on_dask(scheduler), _tasks(missing, 1)
    else:
        site, tasks = executors.on_this_machine(cores), _tasks(missing, max(1, cores // n_fits))
    labels, troubled = {cell.key: cell.label for cell, _ in missing}, set()
    try:
        with site as running, display.bars() as bars:
            bar = bars.add_task("fits", total=n_fits)
            for count, trial in enumerate(executors.results(running, tasks), 1):
                store.add(trial)
                bars.advance(bar)
                if bars.disable and count % max(10, n_fits // 20) == 0:  # a batch job's log
                    display.say(f"{count:,} of {n_fits:,} fits")
                label, status = labels[trial.key], trial.facts["status"]
                if status != "done" and label not in troubled:
                    troubled.add(label)
                    display.note(f"A fit by {label}: {status}. {trial.facts['reason']}")
    except KeyboardInterrupt:
        display.say("Stopped. Finished fits are stored, and the same command resumes.")
        raise


def _write(
    spec: Spec, cells: list[Cell], usual: Usual, store: Store, output: Output, display: Display
) -> None:
    reach = {cell.key: cell.replications for cell in sorted(cells, key=lambda c: c.replications)}
    n_used = sum(1 for key, count in reach.items() for _ in store.statuses(key, count))
    if not n_used:
        raise InputError(f"{output.path} holds no fit of this study. Leave out --collect.")
    if n_other := len(store) - n_used:
        display.say(
            f"{n_other:,} stored fits have other settings or later replications. "
            "They are kept, and left out of the tables."
        )
    record: dict[str, Any] = {"title": spec.title, "seed": spec.seed, "include": spec.include}
    record["cells"] = [
        {"condition": cell.factors.name, "label": cell.label, "key": cell.key, **cell.method}
        for cell in cells
    ]
    record |= {"distributions": spec.distributions, "notes": [usual.note] if usual.note else []}
    with output.storing("study", record) as draft:
        write_tables(cells, store, spec.include, draft)
        record["bytes"] = {name: (draft / name).stat().st_size for name in TABLES}
