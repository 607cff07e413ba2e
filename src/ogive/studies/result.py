"""A study's results, read from its folder when they are first asked for."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd

from ogive.errors import InputError
from ogive.results.storage import RUN_FILE, read_run, reading

_TEXT = ("condition", "sampler", "item", "experiment", "scenario", "priors", "sampler_priors")
_NOTES = ("hold", "method", "version", "options", "host", "data_hash", "reason", "notes")


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """Each table is the CSV file of its name."""

    folder: Path
    record: dict[str, Any]

    @classmethod
    def load(cls, folder: Path) -> Self:
        record = read_run(folder, "study")
        with reading(folder / RUN_FILE):
            if not record["files"]:
                raise InputError(
                    f"The study in {folder} has no tables yet. Its command resumes it or, with "
                    "--collect, reports on the fits stored so far."
                )
        return cls(folder, record)

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """A row for each condition, replication, sampler, item and parameter, with the truth."""
        return self._read("estimates.csv")

    @cached_property
    def fits(self) -> pd.DataFrame:
        """A row a fit: its status and reason, diagnostics, times and host."""
        return self._read("fits.csv")

    @cached_property
    def recovery(self) -> pd.DataFrame:
        """The measures for each condition, sampler, item and parameter."""
        return self._read("recovery.csv")

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The measures over all items, and over all persons."""
        return self._read("summary.csv")

    @cached_property
    def cells(self) -> pd.DataFrame:
        """A row for each condition and sampler: factors, settings, counts and costs."""
        cells = self._read("cells.csv")
        usual = {"ability": "normal", "missing": 0.0, "fit_model": cells["model"]}  # in format 1
        return cells.assign(**{name: x for name, x in usual.items() if name not in cells})

    @property
    def failed(self) -> int:
        return int(self.cells["failed"].sum())

    def __repr__(self) -> str:
        return f"<Study {self.record['title']!r}: {self.cells['attempted'].sum():,} fits>"

    def _read(self, name: str) -> pd.DataFrame:
        text = dict.fromkeys((*_TEXT, *_NOTES), "str")
        with reading(path := self.folder / name):
            if path.stat().st_size < self.record["bytes"][name]:
                raise ValueError("cut short")
            # An item may be called NA.
            table = pd.read_csv(path, dtype=text, keep_default_na=False, na_values=[""])
        return table.fillna({column: "" for column in text if column in table})
