"""Sheets of item curves. They come from an SVG template, since hundreds of axes draw slowly."""

from collections.abc import Iterable, Iterator
from itertools import batched
from typing import Any

import numpy as np
from markupsafe import Markup

from ogive.analysis.information import item_curves
from ogive.arrays import Array
from ogive.reports.figures import GREY, INK, RED, Figures, category_colors, label
from ogive.reports.page import render
from ogive.results.fit import Fit

MOST_CURVES = 2000
_COLUMNS, _ROWS = 5, 4
# A panel's drawing area, in the units of the template.
_WIDTH, _HEIGHT, _REACH = 146, 96, 3.0
_LINE = np.linspace(-_REACH, _REACH, 49)
_BINS = np.linspace(-_REACH, _REACH, 13)
_LEAST_ANSWERS, _LEAST_SHARE = 5, 0.02


def curve_sheets(every: Iterable[dict[str, Any]], figures: Figures) -> list[Markup]:
    """A panel has a name, whether it is flagged, and lines, bands and dots with their colours."""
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
    band = item_curves(fit.problem.model, fit.pooled, shown, _LINE)
    answers, abilities, proportions = _observed(fit)
    for item, median, lower, upper in zip(shown, *band, strict=True):
        enough = answers[item] >= _LEAST_ANSWERS
        radius = 1.2 + 1.8 * np.sqrt(answers[item] / max(answers[item].max(), 1))
        top = fit.problem.responses.top[item]
        colors, dots = category_colors(top), []
        for k, color in colors.items():
            # Of several categories, one that nobody here chose would only blot the axis.
            seen = enough & ((proportions[item, k] > _LEAST_SHARE) | (top == 1))
            places = [
                *_placed(abilities[item], proportions[item, k]),
                radius * min(1, 1.6 / top**0.5),
            ]
            dots.append(
                (np.column_stack(places)[seen].round(1).tolist(), INK if top == 1 else color)
            )
        yield {
            "name": label(names[item], 22),
            "flagged": bool(flags[item]),
            "lines": [(points(_LINE, median[k]), color) for k, color in colors.items()],
            "bands": [
                (f"{points(_LINE, lower[k])} {points(_LINE[::-1], upper[k, ::-1])}", color)
                for k, color in colors.items()
            ],
            "dots": dots,
        }


def _observed(fit: Fit) -> tuple[Array, Array, Array]:
    """For each item and bin of ability: the answers, their mean ability, and the share of each
    category. Persons are spread over their posteriors: sorting them by score instead would flatten
    the dots in a short test."""
    nodes, counts = fit.checks.grid.nodes, fit.checks.counts
    in_bin = (nodes[:, None] >= _BINS[:-1]) & (nodes[:, None] < _BINS[1:])
    at_nodes = counts.sum(axis=1)
    answers = at_nodes @ in_bin + 1e-300
    return answers, (at_nodes * nodes) @ in_bin / answers, counts @ in_bin / answers[:, None]


def _placed(abilities: Array, predicted: Array) -> tuple[Array, Array]:
    return (abilities + _REACH) * _WIDTH / (2 * _REACH), (1 - predicted) * _HEIGHT


def points(abilities: Array, predicted: Array) -> str:
    return " ".join(
        map(str, np.column_stack(_placed(abilities, predicted)).round(1).ravel().tolist())
    )
