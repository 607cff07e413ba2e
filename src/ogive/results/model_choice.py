"""The result of `ogive.models`, and its folder."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ogive.analysis.model_selection import criteria
from ogive.files import PathLike, write_csv
from ogive.machine import usable_cores
from ogive.results.fit import Fit
from ogive.results.fit_files import load_fit, store_draws, store_tables
from ogive.results.storage import RUN_FILE, Output, inside, read_run, reading

KIND = "model choice"


@dataclass(eq=False, repr=False)
class ModelChoice:
    """`table` is `models.csv`, and `fits` holds each model's fit by name."""

    table: pd.DataFrame
    fits: Mapping[str, Fit]
    folder: Path | None = None

    @property
    def best(self) -> str | None:
        """The chosen model's name; None if no fit converged."""
        return next(iter(self.table["model"][self.table["chosen"]]), None)

    @property
    def converged(self) -> bool:
        return bool(self.table["converged"].all())

    @property
    def verdict(self) -> str:
        return criteria.verdict(self.table, bool(self.misfit))

    @property
    def misfit(self) -> list[str]:
        """What the checks found wrong with the chosen model, which may be the best of bad ones."""
        return self.fits[self.best].checks.flags if self.best else []

    @property
    def notes(self) -> list[str]:
        return criteria.cautions(self.table)

    def __repr__(self) -> str:
        shown = self.table[list(criteria.COLUMNS[:9])].round(1).to_string(index=False)
        return "\n".join([self.verdict, *self.misfit, shown, *self.notes])


def store_fits(fits: Mapping[str, Fit], table: pd.DataFrame | None, output: Output) -> None:
    """Store the fits not yet there and, once there is one, the table."""
    new = {name: fit for name, fit in fits.items() if name not in output.stored}
    rows = None if table is None else table.to_dict("list")
    record: dict[str, Any] = {"models": list(fits), "table": rows}
    first = next(iter(fits.values())).record
    record |= {"sampler": first["sampler"], "data": first["data"]}
    with output.storing(KIND, record) as draft:
        for name, fit in new.items():
            (draft / name).mkdir()
            store_draws(fit, Output(draft / name, []))
            store_tables(fit, draft / name)
        if table is not None:
            write_csv(table, draft / "models.csv")
    for name, fit in new.items():
        fit.folder = output.path / name


def load_choice[Kind: ModelChoice](folder: PathLike, kind: type[Kind], fit_kind: type[Fit]) -> Kind:
    """A run that was cut short has fits but no table, which is then worked out from them."""
    record, folder = read_run(folder, KIND), Path(folder)
    with reading(folder / RUN_FILE):
        fits = {name: load_fit(inside(folder, name), fit_kind) for name in record["models"]}
        if record["table"] is None:
            return kind(criteria.criteria_table(fits, usable_cores()), fits, folder)
        table = pd.DataFrame(record["table"])[list(criteria.COLUMNS)]
        blank = table.columns[table.isna().all()]
        return kind(table.astype(dict.fromkeys(blank, float)), fits, folder)
