"""Sheets of item curves. They come from an SVG template, since hundreds of axes draw slowly."""

from collections.abc import Iterable, Iterator
from itertools import batched
from typing import Any

import numpy as np
from markupsafe import Markup

from ogive.analysis.information import item_curves
from ogive.arrays import Array
from ogive.reports.figures import COLORS, GREY, INK, RED, Figures, label
from ogive.reports.page import render
from ogive.results.fit import Fit

MOST_CURVES = 2000
_COLUMNS, _ROWS = 5, 4
# A panel's drawing area, in the units of the template.
_WIDTH, _HEIGHT, _REACH = 146, 96, 3.0
_LINE = np.linspace(-_REACH, _REACH, 49)
_BINS = np.linspace(-_REACH, _REACH, 13)
_LEAST_ANSWERS = 5


def curve_sheets(every: Iterable[dict[str, Any]], figures: Figures) -> list[Markup]:
    """A panel has a name, whether it is flagged, lines with their colours, a band and dots."""
    colors = {"ink": INK, "grey": GREY, "red": RED}
    sheets = []
    for number, panels in enumerate(batched(every, _COLUMNS * _ROWS), 1):
        rows = list(batched(panels, _COLUMNS))
        image = render("curves.svg", rows=rows, width=_WIDTH, height=_HEIGHT, **colors)
        description = f"Curves of the items {panels[0]['name']} to {panels[-1]['name']}"
        sheets.append(figures.add_svg(f"curves-{number:02}", image.encode(), description))
    return sheets


def fit_panels(fit: Fit) -> Iterator[dict[str, Any]]:
    names = fit.problem.responses.item_names
    flags = fit.item_table.query("estimated")["flags"].to_numpy()
    shown = np.sort(np.argsort(flags == "", kind="stable")[:MOST_CURVES])
    band = item_curves(fit.pooled, shown, _LINE, fit.problem.model.logistic)
    answers, abilities, proportions = _observed(fit)
    for item, median, lower, upper in zip(shown, *band, strict=True):
        enough = answers[item] >= _LEAST_ANSWERS
        radius = 1.2 + 1.8 * np.sqrt(answers[item] / max(answers[item].max(), 1))
        dots = np.column_stack([*_placed(abilities[item], proportions[item]), radius])[enough]
        yield {
            "name": label(names[item], 22),
            "flagged": bool(flags[item]),
            "lines": [(points(_LINE, median), COLORS[0])],
            "band": f"{points(_LINE, lower)} {points(_LINE[::-1], upper[::-1])}",
            "dots": dots.round(1).tolist(),
        }


def _observed(fit: Fit) -> tuple[Array, Array, Array]:
    """For each item and bin of ability: the answers, their mean ability, and the share of right
    ones. Persons are spread over their posteriors: sorting them by score instead would flatten
    the dots in a short test."""
    nodes, counts = fit.checks.grid.nodes, fit.checks.counts
    in_bin = (nodes[:, None] >= _BINS[:-1]) & (nodes[:, None] < _BINS[1:])
    at_nodes = counts.sum(axis=1)
    answers = at_nodes @ in_bin + 1e-300
    return answers, (at_nodes * nodes) @ in_bin / answers, counts[:, 1] @ in_bin / answers


def _placed(abilities: Array, predicted: Array) -> tuple[Array, Array]:
    return (abilities + _REACH) * _WIDTH / (2 * _REACH), (1 - predicted) * _HEIGHT


def points(abilities: Array, predicted: Array) -> str:
    return " ".join(
        map(str, np.column_stack(_placed(abilities, predicted)).round(1).ravel().tolist())
    )
