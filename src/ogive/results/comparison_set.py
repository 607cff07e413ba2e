"""The same samplers compared on several data sets, and the folder that holds them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ogive.files import PathLike, write_csv
from ogive.results.comparison import Comparison
from ogive.results.comparison_files import load_comparison
from ogive.results.fit import Fit
from ogive.results.storage import RUN_FILE, Output, inside, read_run, reading
from ogive.results.verdicts import outcome_of, ranking
from ogive.text import Statement, joined, number, significant

KIND, SET_FILES = "comparison set", ("comparison.csv",)


@dataclass(eq=False, repr=False)
class ComparisonSet:
    """`comparisons` has each data set's, by its name."""

    comparisons: dict[str, Comparison]
    folder: Path | None = None

    def __getitem__(self, name: str) -> Comparison:
        return self.comparisons[name]

    @property
    def table(self) -> pd.DataFrame:
        """Each comparison's rows, after a column `data`: `comparison.csv`."""
        tables = {name: each.table for name, each in self.comparisons.items()}
        return pd.concat(tables, names=["data"]).reset_index(0).reset_index(drop=True)

    @property
    def verdict(self) -> list[Statement]:
        """All that is amiss on any data set, and who is fastest where."""
        said, winners = [], dict[str, list[str]]()
        for name, comparison in self.comparisons.items():
            amiss = (each for each in comparison.verdict if each.tone in ("loud", "bad", "warn"))
            said += [each._replace(headline=f"{name}: {each.headline}") for each in amiss]
            if len(ranked := ranking(comparison)) > 1:
                winners.setdefault(ranked[0].sampler, []).append(name)
        if all(
            each.agreement.agrees and not each.agreement.disputes
            for each in self.comparisons.values()
        ):
            said.append(Statement("good", "On every data set, the converged samplers agree."))
        said += [
            Statement("good", f"{who} is fastest on {joined(where)}.")
            for who, where in winners.items()
        ]
        return sorted(said, key=lambda statement: statement.tone != "loud")

    def brief_table(self) -> tuple[list[str], list[list[str]]]:
        headings = ["data", "sampler", "status", "CPU s", "ESS/s", "error of means"]
        rows = [
            [
                *(row.data, row.sampler, outcome_of(row), significant(row.cpu_s, 2)),
                *(significant(row.ess_per_s), number(row.mean_error)),
            ]
            for row in self.table.itertuples()
        ]
        return headings, rows

    def __repr__(self) -> str:
        return "\n".join(
            [f"<Comparisons on {joined(list(self.comparisons))}>", *map(str, self.verdict)]
        )


def store_set(result: ComparisonSet, output: Output) -> None:
    """Its table, and a folder for each comparison, which stores itself there."""
    with output.storing(KIND, {"data_sets": list(result.comparisons)}) as draft:
        for name in result.comparisons.keys() - output.stored:
            (draft / name).mkdir()
        write_csv(result.table, draft / "comparison.csv")
    result.folder = output.path


def load_set[Kind: ComparisonSet](
    folder: PathLike, kind: type[Kind], comparison_kind: Any, fit_kind: type[Fit]
) -> Kind:
    record, folder = read_run(folder, KIND), Path(folder)
    with reading(folder / RUN_FILE):
        places = {name: inside(folder, name) for name in record["data_sets"]}
    # The last one's folder is empty if the run was killed just after making it.
    stored = {
        name: place for name, place in places.items() if (place / RUN_FILE).exists()
    } or places
    return kind(
        {n: load_comparison(p, comparison_kind, fit_kind) for n, p in stored.items()}, folder
    )
