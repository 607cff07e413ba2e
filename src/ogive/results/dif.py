"""The result of `ogive dif`, and its folder."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ogive.analysis.dif import CLASS_C, Alignment, Calibration, align
from ogive.files import PathLike, write_csv
from ogive.likelihood.abilities import spaced
from ogive.model.curves import expected_scores
from ogive.model.population import MEAN, SD, Normals
from ogive.results.fit import Fit
from ogive.results.storage import RUN_FILE, Output, read_run, reading
from ogive.text import Statement, counted, joined, number

KIND, DIF_FILES = "dif", ("dif.csv", "population.csv")
ABILITIES = np.linspace(-3, 3, 25)  # at which curves are kept
_DRAWS, _CURVE_DRAWS = 1000, 100
_COLUMNS = (
    "item",
    "group",
    "shift",
    "lower",
    "upper",
    "score_difference",
    "class",
    "flagged",
    "origin",
)


@dataclass(eq=False, repr=False)
class Dif:
    """`record` is what `run.json` holds. Its `groups` begin with the reference."""

    record: dict[str, Any]
    folder: Path | None = None

    @property
    def reference(self) -> str:
        return self.record["groups"][0]["name"]

    @property
    def focal(self) -> list[dict[str, Any]]:
        return self.record["groups"][1:]

    @property
    def converged(self) -> bool:
        return all(group["converged"] for group in self.record["groups"])

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each focal group and item: `dif.csv`."""
        parts = [pd.DataFrame(group["items"]).assign(group=group["name"]) for group in self.focal]
        return pd.concat(parts, ignore_index=True)[list(_COLUMNS)]

    @cached_property
    def population(self) -> pd.DataFrame:
        """Each group's mean and SD on the reference's scale, and by how much DIF changes its
        expected total: `population.csv`."""
        rows = [
            (group["name"], parameter, *values)
            for group in self.record["groups"]
            for parameter, values in group["population"].items()
        ]
        return pd.DataFrame(rows, columns=["group", "parameter", "mean", "sd", "lower", "upper"])

    @cached_property
    def verdict(self) -> list[Statement]:
        said = [
            Statement("bad", f"The fit of {group['name']} did not converge.", group["status"])
            for group in self.record["groups"]
            if not group["converged"]
        ]
        return said + [each for group in self.focal for each in self._statements(group)]

    def _statements(self, group: dict[str, Any]) -> list[Statement]:
        rows = self.table[self.table["group"] == group["name"]]
        flagged = rows[rows["flagged"]].sort_values("shift", key=abs, ascending=False)
        pair, agreeing = f"{group['name']} against {self.reference}", int(rows["origin"].sum())
        named = [
            f"{row['item']} ({'harder' if row['shift'] > 0 else 'easier'}, class {row['class']})"
            for row in flagged.to_dict("records")
        ]
        mean, _, lower, upper = map(number, group["population"]["mean"])
        detail = (
            f"The origin is set by the {agreeing} of {counted(len(rows), 'item')} that agree best. "
            f"By them, the mean of {group['name']} is {mean} ({lower} to {upper})."
        )
        if not group["clear"]:
            headline = f"{pair}: no clear majority of the items agrees."
            detail += (
                " Too few are shown to agree to trust that origin, so only the differences "
                f"between two items' shifts are sure. From this origin, {joined(named) or 'none'} "
                "would be flagged."
            )
            return [Statement("bad", headline, detail)]
        if named:
            return [Statement("warn", f"{pair}: DIF in {joined(named, 12)}.", detail)]
        if (rows["upper"] - rows["lower"]).median() > 2 * CLASS_C:
            return [
                Statement(
                    "plain",
                    f"{pair}: no DIF shows, but the samples are too small to rule it out.",
                    detail,
                )
            ]
        return [Statement("good", f"{pair}: no item shows DIF that matters.", detail)]

    def __repr__(self) -> str:
        return "\n".join(
            [
                f"<DIF in {self.record['data']['source']}>",
                *map(str, self.verdict),
                *self.record["notes"],
            ]
        )


def described(name: str, fit: Fit, reference: Fit) -> dict[str, Any]:
    """A group's entry in the record."""
    own = _calibration(fit, fit.problem.responses.item_names)
    about = {
        "name": name,
        "persons": fit.problem.n_persons,
        "converged": fit.converged,
        "status": fit.status,
    }
    unit, origin, more = np.ones(_DRAWS), np.zeros(_DRAWS), {}
    if fit is not reference:
        shared = set(reference.problem.responses.item_names)
        names = [item for item in fit.problem.responses.item_names if item in shared]
        model = fit.problem.model
        found = align(_calibration(reference, names), _calibration(fit, names), model, model.rasch)
        unit, origin, more = (
            found.unit,
            found.origin,
            {"score_difference": found.score_differences.sum(axis=1)},
        )
        about |= {"clear": found.clear, "items": _rows(names, found)}
    draws = {"mean": unit * own.population.mean + origin, "sd": unit * own.population.sd} | more
    about["population"] = {
        key: [x.mean(), x.std(), *np.quantile(x, [0.025, 0.975])] for key, x in draws.items()
    }
    at = (ABILITIES - origin[:_CURVE_DRAWS, None, None]) / unit[:_CURVE_DRAWS, None, None]
    curves = expected_scores(fit.problem.model, own.items[:_CURVE_DRAWS], at).mean(axis=0)
    curves /= fit.problem.responses.top[:, None]
    return about | {
        "curves": dict(zip(fit.problem.responses.item_names, curves.round(3).tolist(), strict=True))
    }


def _calibration(fit: Fit, names: Any) -> Calibration:
    # Shuffled, since two groups' draws from one seed would otherwise share their noise.
    rng = np.random.default_rng(int(fit.problem.responses.digest[:16], 16))
    draws = rng.permutation(spaced(fit.uncertain_draws, _DRAWS))
    population = Normals(np.zeros(_DRAWS), np.ones(_DRAWS))
    if fit.problem.free_population:
        population = Normals(draws[:, -1, MEAN], draws[:, -1, SD])
    return Calibration(
        draws[:, pd.Index(fit.problem.responses.item_names).get_indexer(names)], population
    )


def _rows(names: list[str], found: Alignment) -> dict[str, list[Any]]:
    columns = found.shifts.mean(axis=0), *found.interval, found.score_differences.mean(axis=0)
    rows = [
        names,
        *(each.tolist() for each in columns),
        found.classes,
        found.flagged.tolist(),
        found.agreeing.tolist(),
    ]
    return dict(zip((_COLUMNS[0], *_COLUMNS[2:]), rows, strict=True))


def store_dif(result: Dif, output: Output) -> None:
    with output.storing(KIND, result.record) as draft:
        for name, table in zip(DIF_FILES, (result.table, result.population), strict=True):
            write_csv(table, draft / name)
    result.folder = output.path


def load_dif[Kind: Dif](folder: PathLike, kind: type[Kind]) -> Kind:
    result = kind(read_run(folder, KIND), Path(folder))
    with reading(Path(folder) / RUN_FILE):
        _ = result.verdict
    return result
