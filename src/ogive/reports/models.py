"""The report of a choice among models, and its tables for a terminal or a notebook."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from ogive.analysis.model_selection.criteria import CLEAR
from ogive.reports.page import Table, render, write_page
from ogive.results.model_choice import ModelChoice
from ogive.results.storage import read_run
from ogive.text import BLANK, number

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def likelihood_table(choice: ModelChoice) -> Table:
    """The 2026 paper's Table 1."""
    rows = [
        [_name(row), number(row.log_likelihood, 1), number(row.parameters, 0)]
        + [number(value, 1) for value in (row.aic, row.bic)]
        + _ratio_test(row)
        for row in choice.table.itertuples()
    ]
    return Table(
        ["model", "log-likelihood", "parameters", "AIC", "BIC", "against", "χ²", "df", "p"], rows
    )


def prediction_table(choice: ModelChoice) -> Table:
    """It has no rows without cross-validation."""
    columns = ("elpd_loo", "elpd_se", "elpd_diff", "elpd_diff_se", "p_loo")
    rows = [
        [_name(row), *(number(getattr(row, column), 1) for column in columns)]
        for row in choice.table.dropna(subset="elpd_loo").itertuples()
    ]
    return Table(["model", "elpd", "SE", "difference", "its SE", "effective parameters"], rows)


def _name(row: Any) -> str:
    return row.model.upper() + (" ✓" if row.chosen else "" if row.converged else " (unconverged)")


def _ratio_test(row: Any) -> list[str]:
    if pd.isna(row.lr_against):
        return [BLANK] * 4
    p_value = "< 0.001" if row.lr_p < 0.001 else number(row.lr_p, 3)
    return [row.lr_against.upper(), number(row.lr_chi2, 1), number(row.lr_df, 0), p_value]


def paper_tables(choice: ModelChoice) -> dict[str, Table]:
    return {"likelihoods": likelihood_table(choice), "predictions": prediction_table(choice)}


def _tables(choice: ModelChoice) -> dict[str, Any]:
    return {"choice": choice, **paper_tables(choice)}


def notebook_view(choice: ModelChoice) -> str:
    return render("notebook_models.html", **_tables(choice))


def write_report(choice: ModelChoice, folder: Path, pdf: bool = False) -> None:
    from ogive.reports.figures import drawing
    from ogive.reports.fit import write_report as write_fit_report

    context: dict[str, Any] = _tables(choice)
    context |= {"record": read_run(folder), "clear": CLEAR, "image": None}
    if context["predictions"].rows:
        with drawing(folder, pdf) as figures:
            description = "Each model's elpd, less the best one's"
            context["image"] = figures.add("elpd", _differences(choice.table), description)
    write_page("models.html", folder, **context)
    for name, fit in choice.fits.items():
        write_fit_report(fit, folder / name)


def _differences(table: pd.DataFrame) -> Figure:
    from ogive.reports.figures import GREY, new_figure

    figure = new_figure(0.7 + 0.35 * len(table))
    axes = figure.subplots()
    axes.axvline(0, color=GREY, linewidth=1)
    names = [_name(row) for row in table.itertuples()]
    axes.errorbar(table["elpd_diff"], names, xerr=CLEAR * table["elpd_diff_se"], fmt="o")
    axes.set(xlabel="elpd, less the best model's", ylim=(len(table) - 0.5, -0.5))
    return figure
