"""The figures that set all samplers' estimates and R-hats side by side."""

import numpy as np
from matplotlib.figure import Figure

from ogive import diagnostics
from ogive.reports.figures import GREY, INK, MARKERS, RED, colors_of, label, log_axis, new_figure
from ogive.results.comparison import Comparison
from ogive.results.fit import Fit

# R-hat against length follows this many parameters of each sampler: those that end worst.
MOST_FOLLOWED = 100
_MOST_NAMED, _FEWEST_DRAWS = 30, 20


def worth_plotting(comparison: Comparison) -> dict[str, Fit]:
    """The MCMC fits with enough chains and draws to show how they mix."""
    return {
        name: fit
        for name, fit in comparison.mcmc.items()
        if len(fit.draws) > 1 and fit.draws.shape[1] >= _FEWEST_DRAWS
    }


def differences(comparison: Comparison) -> Figure | None:
    """Each sampler's estimates less the baseline's, a panel a parameter."""
    if comparison.baseline is None or len(comparison.fits) < 2:
        return None
    problem, colors = comparison[comparison.baseline].problem, colors_of(comparison.fits)
    item, kind = np.nonzero(problem.free)
    kind[item >= problem.n_items] = -1  # the population's are in the tables
    kinds, crowded = np.unique(kind[kind >= 0]), problem.n_items > 100
    if not len(kinds):
        return None
    others = [name for name in comparison.fits if name != comparison.baseline]
    figure = new_figure(1.1 + 1.1 * len(kinds))
    panels = figure.subplots(len(kinds), sharex=True, sharey=True, squeeze=False)[:, 0]
    for axes, which in zip(panels, kinds, strict=True):
        axes.axhline(0, color=GREY, linewidth=0.8)
        for place, name in enumerate(others):
            converged, color = comparison[name].converged, colors[name]
            axes.plot(
                item[kind == which] + 1 + 0.5 * ((place + 0.5) / len(others) - 0.5),
                comparison.shifts(name)[kind == which],
                MARKERS[place % len(MARKERS)],
                color=color,
                mfc=color if converged else "none",
                ms=1.8 if crowded else 4,
                mew=0.4 if crowded else 0.9,
                rasterized=crowded,
                label=label(name) + ("" if converged else " (not converged)"),
            )
        axes.set_ylabel(problem.model.columns[which])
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
    if not (fits := worth_plotting(comparison)):
        return None
    figure, colors = new_figure(3.3), colors_of(comparison.fits)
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
