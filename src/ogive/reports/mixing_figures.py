"""ArviZ's trace, rank and forest plots of the parameters that mix worst."""

from typing import Any

import arviz_plots
import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ogive.reports.figures import COLORS, GREY, WIDTH, label, new_figure
from ogive.results.comparison import Comparison
from ogive.results.fit import Fit
from ogive.text import number

MOST_DRAWS = 500  # of a chain: a panel is no wider than this
MOST_CHAINS = 8
_N_TRACED, _N_IN_FOREST = 3, 6


def worst_mixing(fit: Fit) -> np.ndarray:
    """The free parameters' numbers, smallest ESS first."""
    return np.argsort(np.nan_to_num(np.minimum(fit.summary.ess_bulk, fit.summary.ess_tail)))


def traces_and_ranks(fit: Fit) -> Figure:
    chosen = worst_mixing(fit)[:_N_TRACED]
    step = -(-fit.draws.shape[1] // MOST_DRAWS)
    draws = _draws_of(fit, chosen)[:MOST_CHAINS, ::step]
    iterations = 1 + np.arange(draws.shape[1]) * step * fit.record["settings"]["thin"]
    posterior = xr.Dataset(
        {f"p{at}": (("chain", "draw"), draws[..., at]) for at in range(len(chosen))},
        coords={"chain": np.arange(len(draws)), "draw": iterations},
    )
    tree = xr.DataTree.from_dict({"posterior": posterior})
    figure = new_figure(3.1, layout=None)
    margins = {"left": 0.095, "right": 0.985, "top": 0.87, "bottom": 0.13}
    above, below = figure.subplots(
        2, len(chosen), gridspec_kw=margins | {"hspace": 0.55, "wspace": 0.27}
    )
    bare: dict[Any, Any] = {"title": False, "xlabel": False}
    arviz_plots.plot_trace(
        tree,
        plot_collection=_collection(posterior, above),
        visuals=bare | {"trace": {"width": 0.5, "alpha": 0.75}, "ticklabels": False},
    )
    # ArviZ's envelope needs independent draws, and thinning a slow chain so far leaves no picture.
    untested: dict[Any, Any] = {"credible_interval": False, "remove_axis": False}
    untested["ecdf_lines"] = {"width": 0.9}
    arviz_plots.plot_rank(
        tree,
        method="envelope",
        thin=False,
        stats={"ecdf_pit": {"n_simulations": 1}},
        plot_collection=_collection(posterior, below),
        visuals=bare | untested,
    )
    for at, trace, rank in zip(chosen, above, below, strict=True):
        ess = np.minimum(fit.summary.ess_bulk[at], fit.summary.ess_tail[at])
        figures = f"ESS {number(ess, 0)}, R-hat {number(fit.summary.rhat[at], 3)}"
        trace.set_title(f"{_name(fit, at)}\n{figures}")
        trace.locator_params(nbins=4)
        rank.locator_params(nbins=4, steps=[1, 2, 5, 10])
        rank.axhline(0, color=GREY, linewidth=0.8, zorder=0)
        rank.set_xlabel("fractional rank")
    above[0].set_ylabel("trace")
    below[0].set_ylabel("Δ ECDF")
    return figure


def _collection(posterior: xr.Dataset, panels: np.ndarray) -> Any:
    """Our own axes, in the form in which ArviZ draws on them."""
    plots = {
        name: np.array(axes, dtype=object) for name, axes in zip(posterior, panels, strict=True)
    }
    canvas = xr.Dataset({"figure": np.array(panels[0].figure, dtype=object)})
    return arviz_plots.PlotCollection(
        posterior,
        xr.DataTree.from_dict({"/": canvas, "plot": xr.Dataset(plots)}),
        aes={"color": ["chain"], "overlay": ["chain"]},
        backend="matplotlib",
        color=list(COLORS),
    )


def forest(comparison: Comparison, colors: dict[str, str]) -> Figure:
    """On the baseline's scale, so that parameters of any size share one axis."""
    from matplotlib import pyplot

    assert comparison.baseline is not None
    baseline, fits = comparison[comparison.baseline], comparison.mcmc
    free = baseline.free_parameters
    facts = [pair.fact[:2] for pair in comparison.agreement.disputes]
    disputed = [free.index(fact) for fact in facts if fact in free]
    by_turns = np.stack([worst_mixing(fit)[:_N_IN_FOREST] for fit in fits.values()]).T.ravel()
    chosen = np.array(list(dict.fromkeys([*disputed, *by_turns]))[:_N_IN_FOREST])
    # ArviZ needs as many draws of each sampler: evenly spaced quantiles stand in for them.
    levels, spread = np.linspace(0, 1, 401), baseline.summary.sd[chosen]
    values = np.stack(
        [np.quantile(_draws_of(fit, chosen), levels, axis=(0, 1)) for fit in fits.values()]
    )
    values = (values - baseline.summary.mean[chosen]) / np.where(spread > 0, spread, 1)
    posterior = xr.Dataset(
        {"value": (("model", "chain", "draw", "parameter"), values[:, None])},
        coords={"model": list(fits), "parameter": [f"{at}" for at in chosen]},
    )
    with pyplot.ioff():
        plot = arviz_plots.plot_forest(
            xr.DataTree.from_dict({"posterior": posterior}),
            combined=True,
            point_estimate="median",
            ci_kind="eti",
            ci_probs=(0.5, 0.95),
            labels=["parameter"],
            backend="matplotlib",
            color=[colors[name] for name in fits],
            figure_kwargs={
                "figsize": (WIDTH, 1 + len(chosen) * (0.12 + 0.12 * len(fits))),
                "layout": "constrained",
            },
        )
    figure = plot.viz["figure"].item()
    pyplot.close(figure)
    names, intervals = figure.axes
    for text, at in zip(names.texts, chosen, strict=True):
        text.set(text=_name(baseline, at), fontsize=9)
    names.set_axis_off()
    intervals.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    intervals.set_xlabel(f"posterior SDs from {label(comparison.baseline)}'s mean")
    keys = [Line2D([], [], color=colors[name], linewidth=3) for name in fits]
    figure.legend(keys, map(label, fits), loc="outside upper center", ncols=6)
    return figure


def _draws_of(fit: Fit, chosen: np.ndarray) -> np.ndarray:
    item, kind = np.argwhere(fit.problem.free)[chosen].T
    return fit.draws[:, :, item, kind]


def _name(fit: Fit, at: int) -> str:
    item, parameter = fit.free_parameters[at]
    return f"{parameter} of {label(item, 18)}"
