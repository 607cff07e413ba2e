"""The page of a conformance check, with ArviZ's rank plots."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from ogive.conformance.result import Check
from ogive.conformance.sbc import N_ITEMS, N_PERSONS
from ogive.model.spec import PARAMETERS
from ogive.reports.figures import COLORS, RED, WIDTH, drawing
from ogive.reports.page import Table, write_page
from ogive.results.storage import read_run
from ogive.text import number

_PANELS = [*PARAMETERS, "ability", "log-likelihood"]


def write_report(result: Check, folder: Path, pdf: bool = False) -> None:
    plots = {}
    with drawing(folder, pdf) as figures:
        for model, ranks in pd.DataFrame(result.ranks).groupby("model") if result.ranks else ():
            if len(ranks) >= result.settings["replications"]:
                figure = _rank_plot(ranks.filter(_PANELS).dropna(axis=1))
                plots[model] = figures.add(f"ranks-{model}", figure, f"Rank plots, {model}")
    sizes = {"n_items": N_ITEMS, "n_persons": N_PERSONS}
    write_page("check.html", folder, record=read_run(folder), result=result, plots=plots, **sizes)


def paper_tables(result: Check) -> dict[str, Table]:
    rows = [[f.check, f.case, f.status, number(f.resolution)] for f in result.findings]
    return {"checks": Table(["check", "case", "result", "bias seen\n(SDs)"], rows, 3)}


def _rank_plot(ranks: pd.DataFrame) -> Figure:
    import xarray as xr
    from arviz_plots import plot_ecdf_pit
    from matplotlib import pyplot

    data = xr.Dataset({name: ("replication", ranks[name].to_numpy()) for name in ranks})
    collection = plot_ecdf_pit(
        xr.DataTree.from_dict({"prior_sbc": data}),
        sample_dims=["replication"],
        envelope_prob=0.99,
        backend="matplotlib",
        col_wrap=len(ranks.columns),
        figure_kwargs={"figsize": (WIDTH, 1.9), "layout": "constrained"},
        visuals={
            "ecdf_lines": {"color": COLORS[0]},
            "suspicious_points": {"color": RED},
            "xlabel": {"text": "rank"},
        },
    )
    figure = collection.viz["figure"].item()
    figure.axes[0].set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
    pyplot.close(figure)
    return figure
