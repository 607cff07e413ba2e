"""Figures of what each sampler costs, and of what an approximation gives up for its speed."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ogive.reports.figures import MARKERS, colors_of, label, log_axis, new_figure
from ogive.results.comparison import Comparison
from ogive.results.comparison_set import ComparisonSet
from ogive.text import significant

_SPEEDS = {"converged_s": "CPU seconds to converge", "ess_per_s": "smallest ESS per CPU second"}
_ERRORS = {"mean_error": "Means", "sd_error": "SDs", "interval_error": "Ends of 95% intervals"}
_ERROR_AXIS = "error, in posterior SDs"
_PANELS_A_ROW = 4


def efficiency(comparison: Comparison) -> Figure | None:
    table, colors = _timed(comparison.table), colors_of(comparison.fits)
    table = table[table["ess_per_s"] > 0]
    table = table.sort_values(["converged_s", "ess_per_s"], ascending=[True, False])
    if table.empty:
        return None
    figure = new_figure(0.7 + 0.34 * len(table))
    panels = figure.subplots(1, 2, sharey=True)
    for axes, (name, title) in zip(panels, _SPEEDS.items(), strict=True):
        values = _speeds(table, name)
        for height, (row, (value, *ends)) in enumerate(
            zip(table.itertuples(), values, strict=True)
        ):
            color, fault = colors[row.sampler], _fault(row)
            axes.plot(ends, [height, height], color=color, linewidth=2)
            axes.plot(value, height, "o", ms=8, color=color, mfc="white" if fault else color)
            text = (
                f"> {significant(value, 2)}"
                if name == "converged_s" and not row.converged
                else significant(value, 2)
            )
            place = {"xytext": (8, -3), "textcoords": "offset points"}
            axes.annotate(
                text, (np.fmax(value, ends[1]), height), **place, bbox={"color": "white", "pad": 1}
            )
        low, high = np.nanmin(values) / 1.5, np.nanmax(values) * 1.5
        axes.set(xlim=(low, high * (high / low) ** 0.22), xlabel=title)
        log_axis(axes, dense_to=30)
        axes.grid(axis="x")
    names = [label(row.sampler) + _fault(row) for row in table.itertuples()]
    panels[0].set_yticks(range(len(table)), names)
    panels[0].set_ylim(len(table) - 0.4, -0.6)
    return figure


def accuracy(comparison: Comparison) -> Figure | None:
    table = _timed(comparison.table).dropna(subset="mean_error")
    if len(table) < 2:
        return None
    figure, styles = new_figure(3.0), _styles(comparison.fits)
    panels = figure.subplots(1, len(_ERRORS), sharex=True, sharey=True)
    for axes, (name, title) in zip(panels, _ERRORS.items(), strict=True):
        _error_against_time(axes, table, name, styles, title)
    return _finished(figure, panels, styles, table)


def efficiency_of_set(result: ComparisonSet) -> Figure | None:
    table = _timed(result.table)
    if table.empty:
        return None
    places, styles = list(result.comparisons), _styles(table["sampler"].unique())
    figure = new_figure(1.2 + len(places) * (0.2 + 0.07 * len(styles)))
    panels = figure.subplots(1, 2, sharey=True)
    nudges = dict(
        zip(styles, 0.7 * ((np.arange(len(styles)) + 0.5) / len(styles) - 0.5), strict=True)
    )
    for axes, (name, title) in zip(panels, _SPEEDS.items(), strict=True):
        for row, (value, *ends) in zip(table.itertuples(), _speeds(table, name), strict=True):
            height = places.index(row.data) + nudges[row.sampler]
            axes.plot(ends, [height, height], color=styles[row.sampler]["color"])
            _mark(axes, value, height, row, styles)
        axes.set(xlabel=title, xscale="log")
        axes.set_yticks(np.arange(len(places) - 1) + 0.5, minor=True)
        axes.tick_params(axis="y", which="both", length=0)
        log_axis(axes, dense_to=30)
        axes.grid(axis="x")
        axes.grid(axis="y", which="minor")
    panels[0].set_yticks(range(len(places)), map(label, places))
    panels[0].set_ylim(len(places) - 0.5, -0.5)
    return _with_legend(figure, styles, table)


def accuracy_of_set(result: ComparisonSet) -> Figure | None:
    styles = _styles((table := _timed(result.table))["sampler"].unique())
    groups = (table := table.dropna(subset="mean_error")).groupby("data", sort=False)
    if table["sampler"].nunique() < 2:
        return None
    n_rows = -(-len(groups) // _PANELS_A_ROW)
    figure = new_figure(0.8 + 2.2 * n_rows)
    grid = figure.subplots(
        n_rows, -(-len(groups) // n_rows), sharex=True, sharey=True, squeeze=False
    )
    for axes, (name, rows) in zip(grid.flat, groups, strict=False):
        _error_against_time(axes, rows, "mean_error", styles, label(name))
    for axes in grid.flat[len(groups) :]:
        axes.set_axis_off()
    _finished(figure, grid[0], styles, table)
    grid[0, 0].set_ylabel("error of means, in posterior SDs")
    return figure


def _timed(table: pd.DataFrame) -> pd.DataFrame:
    return table[(table["status"] != "stored") & table["cpu_s"].notna()]


def _speeds(table: pd.DataFrame, name: str) -> np.ndarray:
    """Each row's value and interval. One that has not converged stands at the time that it took."""
    values = table[[name, f"{name}_lower", f"{name}_upper"]]
    return values.fillna({"converged_s": table["cpu_s"]}).to_numpy(float)


def _fault(row: Any) -> str:
    if not pd.isna(row.agrees) and not row.agrees:
        return " (disagrees)"
    return "" if row.converged else " (not converged)"


def _styles(names: Any) -> dict[str, dict[str, Any]]:
    """Shapes differ too, for print in grey."""
    pairs = zip(colors_of(names).items(), cycle(MARKERS), strict=False)
    return {
        name: {"color": color, "marker": shape, "ls": "", "ms": 6} for (name, color), shape in pairs
    }


def _mark(axes: Any, x: float, y: float, row: Any, styles: Mapping[str, Any]) -> None:
    """Only an exact result is filled."""
    exact = row.kind == "MCMC" and not _fault(row)
    axes.plot(x, y, **styles[row.sampler], mfc=None if exact else "white", mew=1.2)


def _error_against_time(
    axes: Any, table: pd.DataFrame, name: str, styles: Mapping[str, Any], title: str
) -> None:
    for row in table.itertuples():
        _mark(axes, row.cpu_s, getattr(row, name), row, styles)
    axes.set(title=title, xlabel="CPU seconds", xscale="log", yscale="log")
    axes.margins(0.12)
    axes.grid()


def _finished(
    figure: Figure, panels: Any, styles: Mapping[str, Any], table: pd.DataFrame
) -> Figure:
    log_axis(panels[0], dense_to=15)
    log_axis(panels[0], "y")
    panels[0].set_ylabel(_ERROR_AXIS)
    return _with_legend(figure, styles, table)


def _with_legend(figure: Figure, styles: Mapping[str, Any], table: pd.DataFrame) -> Figure:
    kinds = dict(zip(table["sampler"], table["kind"], strict=True))
    keys = [
        Line2D([], [], **styles[name], mfc=None if kind == "MCMC" else "white", mew=1.2)
        for name, kind in kinds.items()
    ]
    n_columns = -(-len(keys) // -(-len(keys) // 4))
    figure.legend(keys, map(label, kinds), loc="outside upper center", ncols=n_columns)
    return figure
