"""The figures of a fit's report. Their margins are fixed, since a layout pass doubles the time."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ogive.analysis.information import item_curves, mean_information
from ogive.errors import InputError
from ogive.model.population import MEAN, SD, pooled_normal
from ogive.reports.figures import COLORS, GREY, INK, RED, category_colors, label, new_figure
from ogive.results.fit import Fit

_REACH = 4.0
_ABILITIES = np.linspace(-_REACH, _REACH, 81)
_LONGEST_LINE, _MOST_CELLS, _MOST_PANELS = 85, 300, 100


def _figure(height: float) -> Figure:
    figure = new_figure(height, layout="none")
    figure.subplots_adjust(0.075, 0.5 / height, 0.99, 1 - 0.12 / height, wspace=0.27, hspace=0.0)
    return figure


def information_figure(fit: Fit) -> Figure:
    band = np.array(mean_information(fit.problem, fit.pooled, _ABILITIES))
    precision = pooled_normal(fit.problem.responses, fit.pooled.mean(axis=0)).sd ** -2
    panels = {
        "information": band,
        "standard error": 1 / np.sqrt(precision + band),
        "reliability": band / (precision + band),
    }
    figure = _figure(2.5)
    for axes, (name, (line, *ends)) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        axes.fill_between(_ABILITIES, *ends, alpha=0.22, linewidth=0)
        axes.plot(_ABILITIES, line)
        top = {"information": None, "reliability": 1}.get(name, precision**-0.5)
        axes.set(xlabel="ability", ylabel=name, xlim=(-_REACH, _REACH), ylim=(0, top))
        axes.set_xticks([-4, -2, 0, 2, 4])
        axes.grid(axis="y")
    return figure


def curves_figure(fit: Fit, items: list[int]) -> Figure:
    if len(items) > _MOST_PANELS:
        raise InputError(f"A plot holds {_MOST_PANELS} curves. Choose some with `items`.")
    n_columns = min(len(items), 5)
    n_rows = -(-len(items) // n_columns)
    figure = new_figure(0.5 + 1.5 * n_rows, 0.8 + 1.65 * n_columns)
    band = item_curves(fit.problem.model, fit.pooled, np.array(items), _ABILITIES)
    for place, (item, line, lower, upper) in enumerate(zip(items, *band, strict=True), 1):
        axes = figure.add_subplot(n_rows, n_columns, place, ylim=(0, 1), xlim=(-_REACH, _REACH))
        for k, color in category_colors(fit.problem.responses.top[item]).items():
            axes.fill_between(_ABILITIES, lower[k], upper[k], color=color, alpha=0.22, linewidth=0)
            axes.plot(_ABILITIES, line[k], color=color)
        axes.set_title(label(fit.problem.responses.item_names[item], 20))
    figure.supxlabel("ability", size=9)
    figure.supylabel(
        f"chance of {'a right answer' if fit.problem.binary else 'each category'}", size=9
    )
    return figure


def population_figure(fit: Fit) -> Figure | None:
    """Each group's mean with its interval, over a bar of ± 1 SD."""
    names = fit.problem.responses.persons.group_names
    if not 1 < len(names) <= _MOST_PANELS:
        return None
    rows = fit.reported[fit.problem.n_items :][: len(names)]
    (mean, _, lower, upper), sd, places = rows[:, MEAN, :4].T, rows[:, SD, 0], range(len(names))
    figure = new_figure(0.8 + 0.22 * len(names))
    axes = figure.subplots()
    axes.use_sticky_edges = False
    axes.barh(places, 2 * sd, 0.6, mean - sd, alpha=0.25)
    axes.hlines(places, lower, upper, INK)
    axes.plot(mean, places, "o", color=INK, markersize=3.5)
    axes.set_yticks(places, map(label, names))
    axes.set(xlabel="ability", ylim=(len(names) - 0.4, -0.6))
    return figure


def map_figure(fit: Fit) -> Figure:
    """Persons and items on one upright scale, which leaves room for a short test's names."""
    table = fit.item_table.query("estimated")
    locations = table.filter(regex=r"^difficulty(_\d+)?$").mean(axis=1)
    difficulty = locations.clip(-_REACH, _REACH).to_numpy()
    step = 0.25
    abilities = fit.persons["ability"].dropna().clip(-_REACH, _REACH)
    reach = np.ceil(max(np.abs(difficulty).max(), abilities.abs().max(), 2))
    edges = np.arange(-reach - step / 2, reach + step, step)
    figure = _figure(1.1 * reach + 0.9)
    figure.subplots_adjust(wspace=0.02)
    persons, items = figure.subplots(1, 2, width_ratios=[1, 2.6])
    lying = {"orientation": "horizontal", "fill": True}
    persons.stairs(np.histogram(abilities, edges)[0], edges, alpha=0.55, **lying)
    persons.set(xlabel="persons", ylabel="ability and difficulty", ylim=edges[[0, -1]])
    persons.invert_xaxis()
    persons.locator_params(axis="x", nbins=3)
    items.set(xlabel="items", ylim=edges[[0, -1]], yticks=[])
    names = table["item"].map(lambda name: label(name, 24))
    lines = names.groupby(np.rint(difficulty / step) * step).agg(" · ".join)
    if lines.str.len().max() > _LONGEST_LINE:
        items.stairs(np.histogram(difficulty, edges)[0], edges, color=COLORS[1], **lying)
        items.xaxis.set_major_locator(MaxNLocator(integer=True, prune="lower"))
        return figure
    items.set_xticks([])
    for level, line in lines.items():
        items.text(0.015, level, line, size=8, verticalalignment="center")
    return figure


def totals_figure(fit: Fit) -> Figure | None:
    if fit.checks.targeted:
        return None
    totals = fit.checks.totals
    edges = totals.width * np.arange(len(totals.observed) + 1) - 0.5
    middles = (edges[1:] + edges[:-1]) / 2
    lower, upper = np.quantile(totals.replicated, [0.025, 0.975], axis=0)
    outside = (totals.observed < lower) | (totals.observed > upper)
    figure = _figure(2.7)
    axes = figure.subplots()
    axes.stairs(upper, edges, baseline=lower, fill=True, alpha=0.25, label="95% of replicates")
    axes.stairs(totals.replicated.mean(axis=0), edges, baseline=None, color=COLORS[0])
    for which, color, marker, name in ((~outside, INK, "o", "observed"), (outside, RED, "D", None)):
        dots = middles[which], totals.observed[which]
        axes.plot(*dots, marker, color=color, markersize=4, label=name, clip_on=False)
    top = 1.2 * max(upper.max(), totals.observed.max())
    axes.set(
        xlabel="right answers" if fit.problem.binary else "total score, from 0",
        ylabel="persons",
        xlim=edges[[0, -1]],
        ylim=(0, top),
    )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.legend(loc="upper center", ncols=2, borderaxespad=0)
    return figure


def pairs_figure(fit: Fit) -> Figure | None:
    """None when the cells would be too small to see, or all blank."""
    pairs = fit.checks.pairs
    size = len(pairs.items)
    if size > _MOST_CELLS or not len(pairs.first):
        return None
    cells = np.full((size, size), np.nan)
    first, second = np.searchsorted(pairs.items, [pairs.first, pairs.second])
    cells[first, second] = cells[second, first] = pairs.correlation
    side = float(np.clip(0.16 * size, 1.8, 4.6))
    ticks = np.arange(0, size, -(-size // 30))
    names = [label(fit.checks.item_names[item], 14) for item in pairs.items[ticks]]
    below = 0.2 + 0.07 * max(map(len, names))
    figure = new_figure(side + below + 0.1, layout="none")
    width, height = figure.get_size_inches()
    left, bottom = (width - side) / 2 / width, below / height
    axes = figure.add_axes((left, bottom, side / width, side / height), facecolor="#b4bbc3")
    image = axes.imshow(cells, cmap="RdBu_r", vmin=-0.3, vmax=0.3, interpolation="nearest")
    axes.set_xticks(ticks, names, rotation=90, size=7)
    axes.set_yticks(ticks, names, size=7)
    axes.spines[:].set(visible=True, color=GREY)
    scale = figure.add_axes((left + (side + 0.2) / width, bottom, 0.014, side / height))
    figure.colorbar(image, scale, ticks=[-0.3, 0, 0.3], label="residual correlation")
    return figure
