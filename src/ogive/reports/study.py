"""A study's report: for each group of conditions, box plots over the items and summary tables."""

from collections.abc import Iterator
from itertools import batched
from pathlib import Path
from typing import Any

import pandas as pd

from ogive.model.spec import Model
from ogive.reports.figures import Figures, drawing
from ogive.reports.page import Table, write_page
from ogive.reports.study_figure import recovery_figure
from ogive.studies.result import Study
from ogive.studies.wording import findings
from ogive.text import joined, number, significant

_MEASURES = {
    "abse": "Mean absolute error (ABSE)",
    "rmse": "RMSE",
    "bias": "Bias",
    "psd": "Mean posterior SD",
    "coverage": "Coverage of 95% intervals",
}
_FORMS = {"persons": "{:,} persons", "items": "{:,} items", "priors": "{}"}
_FORMS |= {"ability": "{} ability", "missing": "{:.0%} missing", "fit_model": "fitted as {}"}
_MOST_COLUMNS = 7
_MOST_SECTIONS = 24


def write_report(study: Study, folder: Path, pdf: bool = False) -> None:
    cells = study.cells[study.cells["attempted"] > 0]
    groups = list(_groups(cells))
    with drawing(folder, pdf) as figures:
        sections = [
            _section(study, group, figures, f"recovery-{position}")
            for position, group in enumerate(groups[:_MOST_SECTIONS], 1)
        ]
    write_page(
        "study.html",
        folder,
        record=study.record,
        cells=study.cells,
        findings=findings(study),
        sections=sections,
        n_unshown=len(groups) - len(sections),
        settings=_settings(cells),
    )


def paper_tables(study: Study) -> dict[str, Table]:
    """Each measure of each group of conditions, numbered like the figures."""
    tables = {}
    for position, cells in enumerate(_groups(study.cells[study.cells["attempted"] > 0]), 1):
        columns, summary = _columns(cells), study.summary.merge(cells[["condition", "sampler"]])
        headings = ["parameter", "sampler", *("\n".join(parts) for parts in columns.values())]
        for measure in _MEASURES:
            rows = [
                [
                    parameter,
                    sampler,
                    *(f"{x}{'*' * marked} {error}" for x, error, marked in entries),
                ]
                for parameter, own in _measure_rows(summary, measure, list(columns)).items()
                for sampler, entries in own.items()
            ]
            tables[f"{measure}-{position}"] = Table(headings, rows, 2)
    return tables


def _groups(cells: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Conditions that belong side by side. Experiments of one condition share a group."""
    several = cells.groupby("experiment")["condition"].transform("nunique") > 1
    keys = [cells["experiment"].where(several, ""), "scenario", "model"]
    for _, group in cells.groupby(keys, sort=False):
        for conditions in batched(group["condition"].unique(), _MOST_COLUMNS):
            yield group[group["condition"].isin(conditions)]


def _section(study: Study, cells: pd.DataFrame, figures: Figures, name: str) -> dict[str, Any]:
    columns = _columns(cells)
    summary, recovery = (
        table.merge(cells[["condition", "sampler"]]) for table in (study.summary, study.recovery)
    )
    heading = _heading(cells)
    figure = recovery_figure(recovery, columns, list(study.cells["sampler"].unique()))
    return {
        "heading": heading,
        "model": Model.named(cells["fit_model"].iloc[0]),
        "image": figure and figures.add(name, figure, f"RMSE, bias and posterior SD: {heading}"),
        "columns": [", ".join(parts) for parts in columns.values()],
        "tables": {
            title: _measure_rows(summary, measure, list(columns))
            for measure, title in _MEASURES.items()
        },
        "marked": bool((cells["included"] > cells["converged"]).any()),
        "costs": [
            _cost_row(cell, ", ".join(columns[cell.condition])) for cell in cells.itertuples()
        ],
    }


def _heading(cells: pd.DataFrame) -> str:
    first, experiments = cells.iloc[0], [name for name in cells["experiment"].unique() if name]
    parts = [first["scenario"], first["model"].upper()]
    usual = {"ability": "normal", "missing": 0, "fit_model": first["model"]}
    parts += [
        _FORMS[factor].format(first[factor])
        for factor, level in usual.items()
        if cells[factor].nunique() == 1 and first[factor] != level
    ]
    parts += [
        f"{first[size]:,} {size}" for size in ("persons", "items") if cells[size].nunique() == 1
    ]
    plural = "s" * (len(experiments) > 1)
    return (f"Experiment{plural} {joined(experiments)}: " if experiments else "") + ", ".join(parts)


def _columns(cells: pd.DataFrame) -> dict[str, list[str]]:
    """Each condition, named by what sets it apart from the others of its group."""
    forms = dict(_FORMS)
    varied = [factor for factor in forms if cells[factor].nunique() > 1] or ["persons"]
    if cells["experiment"].nunique() > 1:
        varied.insert(0, "experiment")
    forms["experiment"] = "exp. {}"
    return {
        cell["condition"]: [forms[factor].format(cell[factor]) for factor in varied]
        for cell in cells.to_dict("records")
    }


def _measure_rows(summary: pd.DataFrame, measure: str, conditions: list[str]) -> dict[str, Any]:
    """parameter -> sampler -> for each condition, its value, error and mark."""
    rows: dict[str, dict[str, list[tuple[str, str, bool]]]] = {}
    for row in summary.to_dict("records"):
        by_sampler = rows.setdefault(row["parameter"], {})
        entries = by_sampler.setdefault(row["sampler"], [("", "", False)] * len(conditions))
        error = row[f"{measure}_mcse"]
        entries[conditions.index(row["condition"])] = (
            number(row[measure], 3),
            "" if pd.isna(error) else f"({number(error, 3)})",
            row["included"] > row["converged"],
        )
    return rows


def _cost_row(cell: Any, condition: str) -> list[str]:
    counts = cell.attempted, cell.failed, cell.converged, cell.converged_classic, cell.included
    costs = cell.cpu_s, cell.wall_s, cell.min_ess, cell.ess_per_s
    return [condition, cell.sampler, *(f"{n:,}" for n in counts), *map(significant, costs)]


def _settings(cells: pd.DataFrame) -> list[list[str]]:
    rows = (
        (
            cell.sampler,
            f"{cell.method}, version {cell.version}",
            cell.sampler_priors,
            "not MCMC"
            if pd.isna(cell.chains)
            else f"{cell.chains:,.0f} × ({cell.warmup:,.0f} + {cell.draws:,.0f})",
            cell.options,
        )
        for cell in cells.itertuples()
    )
    return [list(row) for row in dict.fromkeys(rows)]
