"""A study's CSV files, streamed from its store, so that memory does not grow with its fits."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ogive.files import write_csv, write_csv_parts
from ogive.results.tables import shown_parameters
from ogive.studies.design import Cell, priors_name
from ogive.studies.recovery import VALUES, Tally, losses, mean_over_items
from ogive.studies.store import Store
from ogive.studies.trial import Trial

TABLES = ("estimates.csv", "fits.csv", "recovery.csv", "summary.csv", "cells.csv")
_VERDICTS = ("status", "converged", "converged_classic", "included")
_DIAGNOSTICS = ("max_rhat", "max_rhat_classic", "max_chain_sd", "min_ess", "divergences")
_COSTS = ("gradients", "prepare_s", "wall_s", "cpu_s")
_ORIGIN = ("host", "seed", "data_hash", "reason", "notes", "earlier_code")
_FACTS = (*_VERDICTS, *_DIAGNOSTICS, *_COSTS, *_ORIGIN)
_ROWS_AT_ONCE = 10_000
_FITS_AT_ONCE = 500


def write_tables(cells: Sequence[Cell], store: Store, include: str, folder: Path) -> None:
    def trials(cell: Cell) -> Iterator[Trial]:
        for trial in store.trials(cell.key, cell.replications, cell.recipe.n_items):
            trial.facts["included"] = _included(trial.facts, include)
            trial.facts["earlier_code"] = trial.facts.get("code") != cell.code
            yield trial

    estimates = (part for cell in cells for part in _estimates(cell, trials(cell)))
    write_csv_parts(estimates, folder / "estimates.csv")
    write_csv_parts((part for c in cells for part in _fits(c, trials(c))), folder / "fits.csv")
    measured = [_measure(cell, trials(cell)) for cell in cells]
    for name, parts in zip(TABLES[2:], zip(*measured, strict=True), strict=True):
        write_csv(pd.concat(parts), folder / name)


def _included(facts: Mapping[str, Any], rule: str) -> bool:
    if facts["status"] != "done":
        return False
    return rule == "all" or facts["converged" if rule == "converged" else "converged_classic"]


def _names(cell: Cell) -> dict[str, str]:
    return {"condition": cell.factors.name, "sampler": cell.label}


def _shown(cell: Cell) -> tuple[list[str], list[int]]:
    """The model's parameters, and their places in a trial's values."""
    names = shown_parameters(cell.model, cell.recipe.tops)
    places = {k: at for top in set(cell.recipe.tops) for k, at in cell.model.shown(top).items()}
    return names, [places[name] for name in names]


def _had(cell: Cell) -> np.ndarray:
    """(items, parameters): which item has which."""
    names = _shown(cell)[0]
    own = {top: np.isin(names, list(cell.model.shown(top))) for top in set(cell.recipe.tops)}
    return np.array([own[top] for top in cell.recipe.tops])


def _item_rows(cell: Cell, times: int = 1) -> dict[str, list[str]]:
    parameters, items = _shown(cell)[0], cell.recipe.item_names
    return {
        "item": [item for item in items for _ in parameters] * times,
        "parameter": parameters * len(items) * times,
    }


def _estimates(cell: Cell, trials: Iterable[Trial]) -> Iterator[pd.DataFrame]:
    places = _shown(cell)[1]
    size = len(places) * cell.recipe.n_items
    for batch in batched(trials, max(1, _ROWS_AT_ONCE // size)):
        values = np.concatenate([each.values[:, places] for each in batch]).reshape(-1, len(VALUES))
        yield pd.DataFrame(
            {
                "condition": cell.factors.name,
                "replication": np.repeat([each.replication for each in batch], size),
                "sampler": cell.label,
                **_item_rows(cell, len(batch)),
                **dict(zip(VALUES, values.T, strict=True)),
                "status": np.repeat([each.facts["status"] for each in batch], size),
                **{
                    fact: np.repeat([each.facts.get(fact, False) for each in batch], size)
                    for fact in ("converged", "included", "earlier_code")
                },
            }
        )[np.tile(_had(cell).ravel(), len(batch))]


def _fits(cell: Cell, trials: Iterable[Trial]) -> Iterator[pd.DataFrame]:
    names, unjudged = _names(cell), {"converged": False, "converged_classic": False}
    rows = (names | unjudged | {"replication": each.replication} | each.facts for each in trials)
    for batch in batched(rows, _FITS_AT_ONCE):
        yield pd.DataFrame(batch, columns=["condition", "replication", "sampler", *_FACTS])


def _measure(cell: Cell, trials: Iterable[Trial]) -> tuple[pd.DataFrame, ...]:
    """A cell's rows of recovery.csv, summary.csv and cells.csv."""
    (parameters, places), had = _shown(cell), _had(cell)
    by_item, overall = Tally(cell.recipe.n_items, len(places)), Tally(len(places) + 1)
    totals: Counter[str] = Counter()
    truth, reason = np.zeros((cell.recipe.n_items, len(places))), ""
    for trial in trials:
        facts, values = trial.facts, np.where(had[..., None], trial.values[:, places], np.nan)
        _count(totals, facts)
        truth += values[..., 0]
        if facts["status"] != "done":
            reason = reason or facts["reason"]
        if facts["included"]:
            by_item.add(loss := losses(values))
            overall.add(np.vstack([mean_over_items(loss), facts["ability"]]))
    counted = ("attempted", "failed", "converged", "converged_classic", "included")
    counts = {name: totals[name] for name in counted}
    with np.errstate(invalid="ignore"):
        mean_truth = {"truth": truth.ravel() / (totals["attempted"] + totals["skipped"])}
    items = _names(cell) | _item_rows(cell) | counts | by_item.columns() | mean_truth
    summary = _names(cell) | {"parameter": [*parameters, "ability"]} | counts | overall.columns()
    about = _described(cell) | counts | _costs(totals) | {"reason": reason}
    about["earlier_code"] = totals["earlier_code"]
    return pd.DataFrame(items)[had.ravel()], pd.DataFrame(summary), pd.DataFrame([about])


def _count(totals: Counter[str], facts: Mapping[str, Any]) -> None:
    status = facts["status"]
    totals["skipped" if status == "skipped" else "attempted"] += 1
    totals["earlier_code"] += facts["earlier_code"]
    totals["failed"] += status in ("failed", "timed out")
    if status == "done":
        totals["done"] += 1
        for name in ("converged", "converged_classic", "included", "cpu_s", "wall_s"):
            totals[name] += facts[name]
        totals["min_ess"] += facts.get("min_ess", np.nan)


def _costs(totals: Counter[str]) -> dict[str, Any]:
    """Means over the fits that ended, converged or not."""
    done = totals["done"] or np.nan
    means = {name: totals[name] / done for name in ("cpu_s", "wall_s", "min_ess")}
    efficiency = means["min_ess"] / (means["cpu_s"] or np.nan)
    return {"skipped": totals["skipped"], **means, "ess_per_s": efficiency}


def _described(cell: Cell) -> dict[str, Any]:
    who, mcmc = cell.method["sampler"], not cell.sampler.approximate
    return {
        **_names(cell),
        **cell.factors._asdict(),
        "hold": " ".join(cell.recipe.hold),
        "method": who["name"],
        "version": who["version"],
        "options": " ".join(f"{key}={value}" for key, value in who["options"].items()),
        "sampler_priors": priors_name(cell.priors),
        **{
            key: cell.method[key] if mcmc else np.nan
            for key in ("chains", "warmup", "draws", "thin")
        },
        "planned": cell.replications,
    }
