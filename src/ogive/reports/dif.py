"""The report of `ogive dif`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ogive.analysis.dif import CLASS_B, CLASS_C
from ogive.model.spec import Model, Ordered
from ogive.reports.figures import GREY, colors_of, drawing, label, new_figure
from ogive.reports.fit import population_table
from ogive.reports.item_curves import MOST_CURVES, curve_sheets, points
from ogive.reports.page import Table, render, write_page
from ogive.results.dif import ABILITIES, Dif
from ogive.results.storage import read_run
from ogive.text import number

_MOST_PLOTTED = 120  # rows


def write_report(result: Dif, folder: Path, pdf: bool = False) -> None:
    colors = colors_of(group["name"] for group in result.record["groups"])
    with drawing(folder, pdf) as figures:
        shifts = figures.add("shifts", _shift_figure(result, colors), "Each item's shift")
        sheets = curve_sheets(_panels(result, colors), figures)
    rows = result.table.sort_values("flagged", ascending=False, kind="stable")[:MOST_CURVES]
    tables = paper_tables(result) | {"dif": shift_table(rows)}
    context: dict[str, Any] = {"shifts": shifts, "sheets": sheets, "colors": colors}
    context["limits"] = CLASS_B, CLASS_C
    context["ordered"] = isinstance(Model.named(result.record["model"]), Ordered)
    write_page("dif.html", folder, result=result, record=read_run(folder), tables=tables, **context)


def notebook_view(result: Dif) -> str:
    table = shift_table(result.table[result.table["flagged"]])
    return render("notebook_comparison.html", title="DIF", comparison=result, table=table[:2])


def paper_tables(result: Dif) -> dict[str, Table]:
    return {"dif": shift_table(result.table), "population": population_table(result.population)}


def shift_table(rows: pd.DataFrame) -> Table:
    cells = [
        [
            *(row["item"], row["group"], number(row["shift"])),
            f"{number(row['lower'])}, {number(row['upper'])}",
            *(number(row["score_difference"], 3), row["class"], "yes" * row["origin"]),
        ]
        for row in rows.to_dict("records")
    ]
    headings = [
        "item",
        "group",
        "shift",
        "95% interval",
        "score\ndifference",
        "class",
        "sets the\norigin",
    ]
    return Table(headings, cells, 2)


def _shift_figure(result: Dif, colors: dict[str, str]) -> Figure:
    """If there are too many items, those with the largest shifts."""
    table, n_groups = result.table, len(result.focal)
    size = table["shift"].abs().groupby(table["item"], sort=False).max()
    names = size.index[
        size.rank(ascending=False, method="first") <= max(1, _MOST_PLOTTED // n_groups)
    ]
    figure = new_figure(1.0 + len(names) * (0.1 + 0.08 * n_groups))
    axes = figure.subplots()
    axes.axvspan(-CLASS_B, CLASS_B, color=GREY, alpha=0.18, linewidth=0)
    axes.axvline(0, color=GREY, linewidth=0.8)
    for at, (group, rows) in enumerate(
        table[table["item"].isin(names)].groupby("group", sort=False)
    ):
        places, color = (
            names.get_indexer(rows["item"]) + 0.7 * ((at + 0.5) / n_groups - 0.5),
            colors[group],
        )
        axes.hlines(places, rows["lower"], rows["upper"], color, label=label(group))
        faces = np.where(rows["flagged"], color, "#ffffff")
        axes.scatter(rows["shift"], places, 20, faces, edgecolors=color, zorder=3)
    axes.set_yticks(range(len(names)), map(label, names))
    axes.set(
        xlabel=f"logits harder than for {label(result.reference)}", ylim=(len(names) - 0.4, -0.6)
    )
    figure.legend(
        axes.collections[::2],
        [label(group["name"]) for group in result.focal],
        loc="outside upper center",
        ncols=6,
    )
    return figure


def _panels(result: Dif, colors: dict[str, str]) -> Iterator[dict[str, Any]]:
    flagged = result.table.groupby("item", sort=False)["flagged"].any()
    for item in flagged.sort_values(ascending=False, kind="stable").index[:MOST_CURVES]:
        lines = [
            (points(ABILITIES, np.array(group["curves"][item])), colors[group["name"]])
            for group in result.record["groups"]
            if item in group["curves"]
        ]
        yield {
            "name": label(item, 22),
            "flagged": flagged[item],
            "lines": lines,
            "bands": [],
            "dots": [],
        }
