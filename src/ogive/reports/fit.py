"""The report of one fit."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ogive.analysis.checks import local_dependence, predictive, score_distribution
from ogive.analysis.dif import CLASS_B
from ogive.analysis.information import PRIOR_DECIDES
from ogive.analysis.scoring import UNUSUAL_FIT
from ogive.data.options import texts_of
from ogive.data.tokens import chosen
from ogive.errors import InputError
from ogive.reports import fit_figures
from ogive.reports.figures import category_colors, drawing, house_style
from ogive.reports.item_curves import MOST_CURVES, curve_sheets, fit_panels
from ogive.reports.page import Table, write_page
from ogive.results.fit import Fit
from ogive.results.fit_files import store_tables
from ogive.results.storage import read_run
from ogive.results.tables import brief_parameters
from ogive.text import number, with_spread

_MOST_ROWS = 2000
_FIGURES: dict[str, tuple[Callable[[Fit], Figure | None], str]] = {
    "information": (fit_figures.information_figure, "Information, error and reliability"),
    "map": (fit_figures.map_figure, "Persons and items on one scale"),
    "totals": (fit_figures.totals_figure, "Observed and replicated total scores"),
    "pairs": (fit_figures.pairs_figure, "Residual correlations of pairs of items"),
    "population": (fit_figures.population_figure, "Each group's distribution of ability"),
}
_LIMITS = {
    "level": predictive.LEVEL,
    "misfit": predictive.LEAST_MISFIT,
    "correlation": predictive.LEAST_CORRELATION,
    "pair_persons": local_dependence.LEAST_PERSONS,
    "replicates": score_distribution.N_REPLICATES,
    "person_fit": UNUSUAL_FIT,
    "curves": MOST_CURVES,
    "listed": 12,
}


def write_report(fit: Fit, folder: Path, pdf: bool = False) -> None:
    """Write the report, and any table that the folder still lacks."""
    store_tables(fit, folder)
    table, person_fit = fit.item_table, fit.persons["person_fit"].dropna()
    flagged = table["flags"] != ""
    shown = np.sort(np.argsort(~flagged, kind="stable")[:_MOST_ROWS])
    write_page(
        "fit.html",
        folder,
        fit=fit,
        checks=fit.checks,
        record=read_run(folder),
        limits=_LIMITS,
        class_b=CLASS_B,
        images=_images(fit, folder, pdf),
        parameters=[
            name
            for name in brief_parameters(fit.problem)
            if name.startswith("difficulty") or not fit.problem.model.rasch
        ],
        legend=_legend(fit),
        rows=table.iloc[shown].to_dict("records"),
        flagged=table["item"][flagged].tolist(),
        options=_options(fit, set(table["item"].iloc[shown])),
        population=population_table(fit.population),
        misfits=_misfits(fit).to_dict("records"),
        prior_led=_prior_led(fit),
        n_answering=np.count_nonzero(fit.persons["answered"]),
        n_judged=len(person_fit),
        n_unusual=int((person_fit < UNUSUAL_FIT).sum()),
    )


def _legend(fit: Fit) -> list[tuple[str, str]]:
    """Each category's name and colour, if all items that have several share them."""
    options, responses = fit.record["data"]["options"], fit.problem.responses
    several = [
        name for name, top in zip(responses.item_names, responses.top, strict=True) if top > 1
    ]
    scales = {tuple(options["scales"][name]) for name in several}
    if len(scales) != 1:
        return []
    return list(zip(scale := scales.pop(), category_colors(len(scale) - 1).values(), strict=True))


def paper_tables(fit: Fit) -> dict[str, Table]:
    """Each estimate, and its posterior SD or standard error in brackets."""
    cells = fit.items.assign(text=list(map(with_spread, fit.items["mean"], fit.items["sd"])))
    names = [name for name in fit.item_table if name in set(cells["parameter"])]
    wide = cells.pivot(index="item", columns="parameter", values="text")
    wide = wide.reindex(fit.item_table["item"], columns=names).fillna("")
    items = Table(["item", *names], wide.reset_index().to_numpy().tolist())
    return {"items": items, "population": population_table(fit.population)}


def population_table(rows: pd.DataFrame) -> Table:
    """A coefficient has the decimals that its SD calls for, since its covariate's unit is any."""
    cells = []
    for row in rows.itertuples():
        decimals = max(2, 1 - int(np.floor(np.log10(row.sd)))) if 0 < row.sd < 0.01 else 2
        mean, lower, upper = (number(x, decimals) for x in (row.mean, row.lower, row.upper))
        cells.append(
            [row.group, row.parameter, mean, "fixed" if row.sd == 0 else f"{lower}, {upper}"]
        )
    return Table(["group", "parameter", "estimate", "95% interval"], cells, 2)


def plot(fit: Fit, kind: str, items: Any) -> Figure:
    names = fit.problem.responses.item_names
    if kind != "curves" and kind not in _FIGURES:
        raise InputError(f"There is no plot {kind!r}. Choose from curves, {', '.join(_FIGURES)}.")
    with house_style():
        if kind == "curves":
            return fit_figures.curves_figure(fit, chosen("items", texts_of(items) or ["*"], names))
        if (figure := _FIGURES[kind][0](fit)) is None:
            raise InputError(f"This fit has no plot of its {kind}.")
        return figure


def _images(fit: Fit, folder: Path, pdf: bool) -> dict[str, Any]:
    with drawing(folder, pdf) as figures:
        return {"curves": curve_sheets(fit_panels(fit), figures), **figures.add_each(_FIGURES, fit)}


def _options(fit: Fit, shown: set[str]) -> dict[str, list[dict[str, Any]]]:
    by_item: dict[str, list[dict[str, Any]]] = {}
    for row in fit.distractors.to_dict("records"):
        if row["item"] in shown:
            by_item.setdefault(row["item"], []).append(row)
    return by_item


def _misfits(fit: Fit) -> pd.DataFrame:
    fitted = fit.item_table.query("estimated")
    return fitted[fit.checks.misfitting].sort_values("misfit", ascending=False)


def _prior_led(fit: Fit) -> list[dict[str, Any]]:
    """For each kind of parameter that is estimated, the items for which the prior decides it."""
    return [
        {
            "parameter": parameter,
            "names": shares.index[shares >= PRIOR_DECIDES].tolist(),
            "free": shares.count(),
            "median": shares.median(),
        }
        for parameter, shares in fit.prior_shares.items()
        if shares.count()
    ]
