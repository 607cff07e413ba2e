"""The report of a comparison: the verdict, then the evidence for it."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup

from ogive import diagnostics
from ogive.files import WriteError
from ogive.model.spec import Model
from ogive.reports import comparison_figures as side_by_side
from ogive.reports import fit as fit_report
from ogive.reports import speed_figures as speed
from ogive.reports.comparison_tables import paper_tables_of
from ogive.reports.figures import Figures, colors_of, drawing
from ogive.reports.page import Table, write_page
from ogive.results.agreement import z_scores
from ogive.results.comparison import Comparison
from ogive.results.storage import read_run
from ogive.results.verdicts import yes_or_no
from ogive.sampling.failures import describe
from ogive.text import with_spread

# A longer test shows this many items, those on which the samplers differ most, and folds the rest.
MOST_SHOWN, SHOWN_OF_MANY = 30, 12
_MOST_FOLDED = 1000


class Cell(NamedTuple):
    text: str
    disputed: bool = False


def write_report(comparison: Comparison, folder: Path, pdf: bool = False) -> None:
    with drawing(folder, pdf) as figures:
        images, traces = _overview(comparison, figures), _mixing(comparison, figures)
    unfinished = _complete_folders(comparison, folder)
    write_page(
        "comparison.html",
        folder,
        comparison=comparison,
        record=read_run(folder),
        model=Model.named(comparison.record["model"]),
        rows=comparison.table.astype({"divergences": float}).to_dict("records"),
        pairs=sorted(comparison.agreement.pairs, key=lambda pair: -pair.z),
        images=images | {"forest": traces.pop("", None)},
        traces=traces,
        unfinished=unfinished,
        rules=diagnostics,
        most_followed=side_by_side.MOST_FOLLOWED,
        tables=paper_tables(comparison),
        yes_or_no=yes_or_no,
        **_estimates(comparison),
    )


def paper_tables(comparison: Comparison) -> dict[str, Table]:
    return paper_tables_of(comparison.table)


def _complete_folders(comparison: Comparison, folder: Path) -> dict[str, str]:
    """Each sampler's own tables and report, and why any has none: wild draws can defeat them."""
    unfinished = {}
    for label, fit in comparison.fits.items():
        try:
            if not (folder / label / "report.html").exists():
                fit_report.write_report(fit, folder / label)
        except WriteError:
            raise
        except Exception as error:
            unfinished[label] = describe(error)
    return unfinished


def _overview(comparison: Comparison, figures: Figures) -> dict[str, Markup | None]:
    plots = {
        "efficiency": (speed.efficiency, "Each sampler's time to converge, and its efficiency"),
        "accuracy": (speed.accuracy, "Each result's error against its time"),
        "differences": (side_by_side.differences, "Differences between the samplers' estimates"),
        "rhat": (side_by_side.rhat_by_length, "R-hat against chain length"),
    }
    return figures.add_each(plots, comparison)


def _mixing(comparison: Comparison, figures: Figures) -> dict[str, Markup]:
    """Each sampler's traces by its label, and the forest plot under no label."""
    if not (fits := side_by_side.worth_plotting(comparison)):
        return {}
    from ogive.reports.mixing_figures import forest, traces_and_ranks

    images = {
        label: figures.add(f"chains-{label}", traces_and_ranks(fit), f"Traces and ranks of {label}")
        for label, fit in fits.items()
    }
    intervals = forest(comparison, colors_of(comparison.fits))
    return images | {
        "": figures.add("forest", intervals, "Intervals of the worst-mixing parameters")
    }


def _estimates(comparison: Comparison) -> dict[str, Any]:
    """For each parameter, a row an item and a cell a sampler. `shown` says which items those are,
    unless they are all."""
    if not comparison.fits:
        return {"estimates": {}, "all_estimates": {}, "shown": ""}
    problem = next(iter(comparison.fits.values())).problem
    everything = _estimate_tables(comparison)
    if problem.n_items <= MOST_SHOWN:
        return {"estimates": everything, "all_estimates": {}, "shown": ""}
    distance = np.zeros(problem.free.shape)
    trusted = [label for label, fit in comparison.mcmc.items() if fit.converged]
    for label in trusted if len(trusted) > 1 else comparison.fits:
        distance[problem.free] = np.fmax(distance[problem.free], np.abs(comparison.shifts(label)))
    names, distance = problem.responses.item_names, problem.items_of(distance)
    chosen = {names[at] for at in np.argsort(-distance.max(axis=1), kind="stable")[:SHOWN_OF_MANY]}
    chosen.update(problem.row_names[problem.n_items :])
    some = {key: [row for row in rows if row[0] in chosen] for key, rows in everything.items()}
    shown = f"the first {SHOWN_OF_MANY} items"
    if distance.any():  # it takes a baseline and another sampler
        shown = f"the {SHOWN_OF_MANY} items on which the samplers differ most"
    folded = everything if len(names) <= _MOST_FOLDED else {}
    return {"estimates": some, "all_estimates": folded, "shown": shown}


def _estimate_tables(comparison: Comparison) -> dict[str, list[tuple[str, list[Cell]]]]:
    disputed, tables = _disputed(comparison), {}
    estimates = comparison.estimates
    for parameter, rows in estimates.groupby("parameter", sort=False):
        if str(parameter).startswith("difficulty") or (
            parameter == "slope" and Model.named(comparison.record["model"]).rasch
        ):
            continue
        decimals = 3 if parameter in ("guess", "slip") else 2
        columns = [
            [
                Cell(with_spread(mean, sd, decimals), (label, item, parameter) in disputed)
                for item, mean, sd in rows[["item", f"{label}_mean", f"{label}_sd"]].to_numpy()
            ]
            for label in comparison.fits
        ]
        tables[parameter] = [
            (item, cells) for item, *cells in zip(rows["item"], *columns, strict=True)
        ]
    return tables


def _disputed(comparison: Comparison) -> set[tuple[str, str, str]]:
    """The (sampler, item, parameter) that lie beyond chance, for samplers that do not agree."""
    found = set()
    for pair in comparison.agreement.disputes:
        first, second = comparison[pair.first], comparison[pair.second]
        beyond = (np.abs(z_scores(first.summary, second.summary)) > pair.limit).any(axis=0)
        for label in (pair.first, pair.second):
            if not comparison.agreement.agrees[label]:
                found |= {(label, *first.free_parameters[at]) for at in np.flatnonzero(beyond)}
    return found
