"""Fitting what a study's folder lacks, and writing its tables."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ogive.arrays import Mask
from ogive.console import Display
from ogive.errors import InputError
from ogive.files import PathLike, writing_to
from ogive.results.storage import RUN_FILE, Output, claim, read_run, write_run
from ogive.sampling.usual_priors import weak_instead, without_learned_priors
from ogive.studies import executors
from ogive.studies.design import Cell, Usual
from ogive.studies.spec import Spec
from ogive.studies.store import STORE_FILE, Store
from ogive.studies.tables import TABLES, write_tables
from ogive.studies.trial import Task

EARLIER_FITS = ("keep", "refit")
# For each distinct key, a cell that has it and which of its replications are to be fitted.
type Missing = list[tuple[Cell, Mask]]


def usual_priors(cells: Sequence[Cell]) -> Usual:
    learning = {c.label: c.sampler for c in cells if c.priors and any(c.priors.weights)}
    labels = without_learned_priors(learning)
    return Usual("weak", "weak", weak_instead(labels)) if labels else Usual()


@contextmanager
def claimed(out: PathLike) -> Iterator[Output]:
    """Lock a study's folder, new or resumed. The store is not among `run.json`'s files, so that
    replacing those never touches it."""
    path = Path(out).expanduser()
    with writing_to(path):
        if (path / STORE_FILE).is_file() and not (path / RUN_FILE).exists():
            write_run(path, "study", {"files": TABLES})  # killed between old and new tables
        resumed = (path / RUN_FILE).exists() and bool(read_run(path, "study"))
    with claim(path, TABLES, overwrite=resumed) as output:
        if not resumed:
            write_run(path, "study", {"files": []})
        yield output


def missing_fits(
    cells: Sequence[Cell], store: Store, retry_failed: bool, earlier: str | None, display: Display
) -> Missing:
    """A skipped fit is always tried again: what its sampler lacked may have been installed."""
    final = ("done",) if retry_failed else ("done", "failed", "timed out")
    by_length = sorted(cells, key=lambda cell: cell.replications)
    masks = []
    for cell in {cell.key: cell for cell in by_length if cell.chosen}.values():
        absent, outdated = np.ones(cell.replications, bool), np.zeros(cell.replications, bool)
        for replication, status, code in store.statuses(cell.key, cell.replications):
            absent[replication - 1] = status not in final
            outdated[replication - 1] = status in final and code != cell.code
        masks.append((cell, absent, outdated))
    n_absent, n_outdated = np.sum([(absent.sum(), old.sum()) for _, absent, old in masks], axis=0)
    if n_outdated and earlier is None:
        fact = f"The code has changed since {n_outdated:,} of the stored fits were made."
        earlier = display.ask(f"{fact} Keep them, marked, or refit them?", EARLIER_FITS)
        if earlier is None and n_absent:
            raise InputError(f"{fact} Give --earlier-fits keep, or --earlier-fits refit.")
    return [(cell, absent | (old & (earlier == "refit"))) for cell, absent, old in masks]


def _tasks(missing: Missing, cores: int) -> Iterator[Task]:
    """Replication by replication, so that a study stopped early is a balanced one."""
    for at in range(max(len(absent) for _, absent in missing)):
        missing = [(cell, absent) for cell, absent in missing if at < len(absent)]
        yield from (Task.of(cell, at + 1, cores) for cell, absent in missing if absent[at])


def fit_missing(
    missing: Missing, store: Store, cores: int, scheduler: Any, display: Display
) -> None:
    n_fits = sum(int(absent.sum()) for _, absent in missing)
    n_stored = sum(len(absent) for _, absent in missing) - n_fits
    place = f"on {scheduler}" if scheduler else f"on {cores} core{'s' * (cores > 1)}"
    display.say(f"{n_fits:,} fits to run {place}; {n_stored:,} are stored already.")
    if not n_fits:
        return
    if scheduler:
        site, tasks = executors.on_dask(scheduler, display), _tasks(missing, 1)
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


def write_results(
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
