"""The figures that set all samplers side by side."""

import numpy as np
from matplotlib.figure import Figure

from ogive import diagnostics
from ogive.model.spec import PARAMETERS
from ogive.reports.figures import COLORS, GREY, INK, RED, label, log_axis, new_figure
from ogive.results.comparison import Comparison
from ogive.results.fit import Fit
from ogive.text import significant

# R-hat against length follows this many parameters of each sampler: those that end worst.
MOST_FOLLOWED = 100
_MOST_NAMED = 30
_MARKERS = "osD^vP<>X*h"


def colors_of(comparison: Comparison) -> dict[str, str]:
    return {name: COLORS[at % len(COLORS)] for at, name in enumerate(comparison.fits)}


def efficiency(comparison: Comparison) -> Figure | None:
    table, colors = comparison.table, colors_of(comparison)
    table = table[(table["ess_per_s"] > 0) & (table["status"] != "stored")].sort_values("ess_per_s")
    if table.empty:
        return None
    figure = new_figure(0.7 + 0.34 * len(table))
    axes = figure.subplots()
    for height, row in enumerate(table.itertuples()):
        color, ends = colors[row.sampler], [row.ess_per_s_lower, row.ess_per_s_upper]
        fault = "" if comparison.agreement.agrees.get(row.sampler, True) else "disagrees"
        fault = fault or ("" if row.converged else "not converged")
        axes.plot(ends, [height, height], color=color, linewidth=2)
        axes.plot(row.ess_per_s, height, "o", ms=9, color=color, mfc="white" if fault else color)
        axes.annotate(
            significant(row.ess_per_s) + (f"  ({fault})" if fault else ""),
            (np.fmax(row.ess_per_s, ends[1]), height),
            xytext=(9, -3),
            textcoords="offset points",
            bbox={"color": "white", "pad": 1},
        )
    values = table[["ess_per_s", "ess_per_s_lower", "ess_per_s_upper"]].to_numpy(float)
    low, high = np.nanmin(values) / 1.5, np.nanmax(values) * 1.5
    axes.set_yticks(range(len(table)), map(label, table["sampler"]))
    axes.set(xlim=(low, high * (high / low) ** 0.22), ylim=(-0.6, len(table) - 0.4))
    axes.set_xlabel("smallest effective sample size per CPU second (log scale)")
    log_axis(axes)
    axes.grid(axis="x")
    return figure


def differences(comparison: Comparison) -> Figure | None:
    """Each sampler's estimates less the baseline's, a panel a parameter."""
    if comparison.baseline is None or len(comparison.fits) < 2:
        return None
    problem, colors = comparison[comparison.baseline].problem, colors_of(comparison)
    item, kind = np.nonzero(problem.free)
    kinds, crowded = np.unique(kind), problem.n_items > 100
    others = [name for name in comparison.fits if name != comparison.baseline]
    figure = new_figure(1.1 + 1.1 * len(kinds))
    panels = figure.subplots(len(kinds), sharex=True, sharey=True)
    for axes, which in zip(panels, kinds, strict=True):
        axes.axhline(0, color=GREY, linewidth=0.8)
        for place, name in enumerate(others):
            converged, color = comparison[name].converged, colors[name]
            axes.plot(
                item[kind == which] + 1 + 0.5 * ((place + 0.5) / len(others) - 0.5),
                comparison.shifts(name)[kind == which],
                _MARKERS[place % len(_MARKERS)],
                color=color,
                mfc=color if converged else "none",
                ms=1.8 if crowded else 4,
                mew=0.4 if crowded else 0.9,
                rasterized=crowded,
                label=label(name) + ("" if converged else " (not converged)"),
            )
        axes.set_ylabel(PARAMETERS[which])
        axes.grid(axis="y")
    reach = max(0.3, *np.abs(panels[0].get_ylim()))
    panels[0].set_ylim(-reach, reach)
    if problem.n_items <= _MOST_NAMED:
        names = [label(name, 14) for name in problem.responses.item_names]
        upright = max(map(len, names)) * len(names) > 90
        panels[-1].set_xticks(np.arange(len(names)) + 1, names, rotation=90 * upright)
    else:
        panels[-1].set_xlabel("item, counting those that were fitted")
    legend = panels[0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside upper center", ncols=4, markerscale=1 + 1.5 * crowded)
    return figure


def rhat_by_length(comparison: Comparison) -> Figure | None:
    """The 2026 paper's Figure 4, under its rule and under ours."""
    fits = {
        name: fit
        for name, fit in comparison.mcmc.items()
        if min(fit.draws.shape[:2]) >= 2 and fit.draws.shape[1] >= 20
    }
    if not fits:
        return None
    figure, colors = new_figure(3.3), colors_of(comparison)
    panels = figure.subplots(1, 2, sharex=True, sharey=True)
    rules = (
        (diagnostics.rank_rhat, diagnostics.MAX_RHAT, "Rank-normalised split R-hat"),
        (diagnostics.classic_rhat, diagnostics.MAX_CLASSIC_RHAT, "Classic R-hat, as in the papers"),
    )
    for axes, (rhat, limit, title) in zip(panels, rules, strict=True):
        for name, fit in fits.items():
            draws = _followed(fit)
            lengths = np.unique(np.geomspace(10, draws.shape[1], 12).round().astype(int))
            excess = np.array([rhat(draws[:, :length]).max() - 1 for length in lengths])
            iterations = lengths * fit.record["settings"]["thin"]
            axes.plot(
                iterations, excess.clip(0.001, 100), ".-", color=colors[name], label=label(name)
            )
        axes.axhline(limit - 1, color=RED, linestyle="--", linewidth=1)
        axes.set(title=f"{title} (limit {limit})", xlabel="draws a chain after warm-up")
        axes.set_yscale("log")
        log_axis(axes)
        axes.grid()
    top = max(0.3, panels[0].get_ylim()[1])
    ticks = np.array([0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100])
    panels[0].set_yticks(ticks, [f"{1 + tick:g}" for tick in ticks], color=INK)
    panels[0].set(ylim=(0.0008, top), ylabel="largest over the item parameters")
    panels[0].minorticks_off()
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=6)
    return figure


def _followed(fit: Fit) -> np.ndarray:
    worst = np.nan_to_num(np.fmax(fit.summary.rhat, fit.summary.rhat_classic), nan=np.inf)
    item, kind = np.argwhere(fit.problem.free)[np.argsort(-worst)[:MOST_FOLLOWED]].T
    return fit.draws[:, :, item, kind]
