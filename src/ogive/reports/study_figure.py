"""Box plots of each item's RMSE, bias and posterior SD: the 2026 paper's Figures 2 and 3."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import cbook
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ogive.reports.figures import GREY, INK, colors_of, label, new_figure

_MEASURES = {"rmse": "RMSE", "bias": "Bias", "psd": "Posterior SD"}


def recovery_figure(
    recovery: pd.DataFrame, conditions: Mapping[str, Sequence[str]], samplers: Sequence[str]
) -> Figure | None:
    """`conditions` gives each its lines of axis label. A sampler's place in `samplers` is its
    colour, and its box is hollow if it includes fits that did not converge."""
    rows = recovery[
        (recovery["included"] > 0) & ~recovery["parameter"].str.startswith("difficulty")
    ]
    if rows.empty:
        return None
    colors = colors_of(samplers)
    shown = [name for name in samplers if name in set(rows["sampler"])]
    width, order = 0.8 / len(shown), list(conditions)
    parameters = list(rows["parameter"].unique())
    figure = new_figure(0.8 + 1.7 * len(parameters))
    grid = figure.subplots(len(parameters), len(_MEASURES), sharex=True, squeeze=False)
    for parameter, row_of_axes in zip(parameters, grid, strict=True):
        groups = rows[rows["parameter"] == parameter].groupby(["condition", "sampler"])
        for measure, axes in zip(_MEASURES, row_of_axes, strict=True):
            boxes = [
                cbook.boxplot_stats(values)[0]
                | {"x": order.index(condition) - 0.4 + width * (shown.index(sampler) + 0.5)}
                | {"color": colors[sampler], "hollow": (own["included"] > own["converged"]).any()}
                for (condition, sampler), own in groups
                if len(values := own[measure].dropna().to_numpy())
            ]
            _draw_boxes(axes, boxes, 0.38 * width)
            _dress(axes, measure)
        row_of_axes[0].set_ylabel(parameter)
    for axes, title in zip(grid[0], _MEASURES.values(), strict=True):
        axes.set_title(title)
    for axes in grid[-1]:
        _name_conditions(axes, list(conditions.values()))
    figure.align_ylabels()
    handles = [Patch(color=colors[name]) for name in shown]
    figure.legend(handles, map(label, shown), loc="outside upper center", ncols=min(5, len(shown)))
    return figure


def _draw_boxes(axes: Any, boxes: list[dict[str, Any]], reach: float) -> None:
    """A few collections for all boxes: `Axes.bxp` makes seven artists a box, and takes seconds."""
    if not boxes:
        return
    x, low, first, median, third, high = (
        np.array([box[key] for box in boxes])
        for key in ("x", "whislo", "q1", "med", "q3", "whishi")
    )
    colors = [box["color"] for box in boxes]
    faces = ["white" if box["hollow"] else box["color"] for box in boxes]
    corners = np.array(
        [[x - reach, first], [x + reach, first], [x + reach, third], [x - reach, third]]
    )
    axes.vlines(x, low, high, colors, linewidth=0.9)
    shapes = PolyCollection(list(corners.transpose(2, 0, 1)), facecolors=faces, edgecolors=colors)
    axes.add_collection(shapes).set_zorder(3)
    axes.hlines(median, x - reach, x + reach, INK, linewidth=1, zorder=4)
    counts = [len(box["fliers"]) for box in boxes]
    outliers = np.concatenate([box["fliers"] for box in boxes])
    tints = list(np.repeat(colors, counts))
    axes.scatter(
        np.repeat(x, counts), outliers, 5, tints, linewidths=0, rasterized=len(outliers) > 2000
    )


def _dress(axes: Any, measure: str) -> None:
    axes.locator_params(axis="y", nbins=4)
    axes.grid(axis="y")
    axes.set_axisbelow(True)
    if measure == "bias":
        axes.axhline(0, color=GREY, linewidth=0.8)
    else:
        axes.set_ylim(bottom=0)


def _name_conditions(axes: Any, names: list[Sequence[str]]) -> None:
    crowded = len(names) > 3
    texts = [(", " if crowded else "\n").join(label(line, 16) for line in each) for each in names]
    slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axes.set_xticks(range(len(names)), texts, fontsize=8, **slant)
    axes.set_xlim(-0.5, len(names) - 0.5)
