"""A fit's tables. Every item and person of the data has its row, in the data's order."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from ogive.arrays import Array
from ogive.data.background import EVERYONE
from ogive.diagnostics import summarise
from ogive.model.family import GUESS, REACHABLE, SLOPE, Family
from ogive.model.population import MEAN, SD
from ogive.model.problem import Problem

if TYPE_CHECKING:
    from ogive.results.fit import Fit

MEASURES = ("mean", "sd", "lower", "upper", "mcse", "ess_bulk", "ess_tail", "rhat")


def shown_parameters(family: Family, tops: Iterable[int] = (1,)) -> list[str]:
    """Those that any of the items with these highest scores has."""
    names = dict.fromkeys(name for top in sorted(set(tops)) for name in family.shown(top))
    kinds = ["slope", "threshold", "difficulty", "guess", "slip"]
    return sorted(names, key=lambda name: kinds.index(name.partition("_")[0]))


def brief_parameters(problem: Problem) -> list[str]:
    """With several thresholds, their difficulties alone fill a page."""
    names = shown_parameters(problem.model, problem.responses.top)
    if problem.responses.top.max() == 1:
        return names
    return [name for name in names if not name.startswith("threshold") and name != "difficulty"]


def item_rows(fit: Fit) -> pd.DataFrame:
    """A fixed value has an SD of 0 and no diagnostics; an item that was not fitted is blank."""
    about, family, values = fit.record["data"]["items"], fit.problem.model, fit.reported
    row_of = {name: row for row, name in enumerate(fit.problem.responses.item_names)}
    sizes = about.get("categories") or [2] * len(about["item"])
    shown = {size: family.shown(size - 1) for size in set(sizes)}
    cells = [
        (item, name, row_of.get(item, -1), place)
        for item, size in zip(about["item"], sizes, strict=True)
        for name, place in shown[size].items()
    ]
    item, parameter, row, place = map(list, zip(*cells, strict=True))
    values = np.where(np.less(row, 0)[:, None], np.nan, values[row, place])
    table = pd.DataFrame({"item": item, "parameter": parameter})
    return table.join(pd.DataFrame(values, columns=list(MEASURES)))


def population_rows(fit: Fit) -> pd.DataFrame:
    """Each group's mean and SD, and then each coefficient, per unit of its covariate."""
    persons, values = fit.problem.responses.persons, fit.reported[fit.problem.n_items :]
    groups = persons.group_names[: len(values)]
    labels = [(group, name) for group in groups for name in ("mean", "sd")]
    labels += [(EVERYONE, term.name) for term in persons.terms]
    effects = values[len(groups) :, MEAN].copy()
    effects[:, : MEASURES.index("mcse") + 1] /= np.reshape(
        [term.scale for term in persons.terms], (-1, 1)
    )
    rows = np.concatenate([*values[: len(groups), [MEAN, SD]], effects])
    return pd.DataFrame(labels, columns=["group", "parameter"]).join(
        pd.DataFrame(rows, columns=list(MEASURES))
    )


def reported_measures(fit: Fit) -> Array:
    """`measures_by_item`, with the anchors' uncertainty in the SDs and intervals, and with the
    fixed values."""
    values, problem = measures_by_item(fit), fit.problem
    if fit.link is not None and fit.point_estimate:
        errors = np.hypot(values[..., 1], with_difficulty(fit.link, problem.model).std(axis=0))
        values = wald_measures(fit.pooled[0], errors, problem.model)
    elif fit.link is not None:
        draws = with_difficulty(fit.uncertain_draws, problem.model)
        values[..., 1] = draws.std(axis=0)
        values[..., 2], values[..., 3] = np.quantile(draws, [0.025, 0.975], axis=0)
    fixed = with_difficulty(problem.fixed, problem.model)
    values[known := ~np.isnan(fixed)] = np.nan
    values[known, :4] = np.outer(fixed[known], [1, 0, 1, 1])
    return values


def with_difficulty(items: Array, family: Family) -> Array:
    return np.concatenate([items, items[..., family.thresholds] / items[..., [SLOPE]]], axis=-1)


def measures_by_item(fit: Fit) -> Array:
    """(rows, `Family.reported`, MEASURES). Only MCMC has diagnostics."""
    if fit.point_estimate:
        return wald_measures(fit.pooled[0], fit.standard_errors, fit.problem.model)
    model, free = fit.problem.model, fit.problem.free
    values = np.full((len(free), len(model.reported), len(MEASURES)), np.nan)
    row, step = np.nonzero(
        ~(fit.problem.items_of(fit.problem.fixed)[:, model.thresholds] > REACHABLE)
    )
    thresholds = fit.draws[:, :, row, np.take(model.thresholds, step)]
    difficulty = summarise(thresholds / fit.draws[:, :, row, SLOPE])
    for position, measure in enumerate(MEASURES[:4] if fit.approximate else MEASURES):
        values[:, : free.shape[1], position][free] = getattr(fit.summary, measure)
        values[row, len(model.columns) + step, position] = getattr(difficulty, measure)
    return values


def wald_measures(items: Array, errors: Array | None, family: Family) -> NDArray:
    """Wald intervals, on the log scale for slopes and the logit scale for guesses and slips."""
    estimate = with_difficulty(items, family)
    error = np.full_like(estimate, np.nan) if errors is None else errors
    values = np.full((*estimate.shape, len(MEASURES)), np.nan)
    values[..., 0], values[..., 1] = estimate, error
    centre, reach = estimate[..., None], error[..., None] * special.ndtri([0.025, 0.975])
    asymptotes = np.flatnonzero(np.greater_equal(family.roles, GUESS))
    ends, share = centre + reach, centre[:, asymptotes]
    with np.errstate(all="ignore"):
        ends[:, SLOPE] = centre[:, SLOPE] * np.exp(reach[:, SLOPE] / centre[:, SLOPE])
        logits = special.logit(share) + reach[:, asymptotes] / (share * (1 - share))
        ends[:, asymptotes] = special.expit(logits)
    values[..., 2:4] = ends
    return values


def item_table(fit: Fit) -> pd.DataFrame:
    """The classical statistics, each parameter's estimate and interval, and the checks."""
    table = pd.DataFrame(fit.record["data"]["items"])
    table = table.astype({"proportion_correct": float, "item_rest": float})
    screened = table.pop("flags")
    by_parameter, columns = fit.items.set_index("item").groupby("parameter"), {}
    for parameter in shown_parameters(
        fit.problem.model, table.get("categories", np.array([2])) - 1
    ):
        rows = by_parameter.get_group(parameter).reindex(table["item"])
        columns[parameter] = rows["mean"].to_numpy()
        columns |= {f"{parameter}_{end}": rows[end].to_numpy() for end in ("lower", "upper")}
    table = table.join(pd.DataFrame(columns))
    checked = _checked_items(fit).reindex(table["item"]).reset_index(drop=True)
    checked = checked.fillna({"prior_decides": "", "flags": ""})
    flags = ["; ".join(filter(None, both)) for both in zip(screened, checked["flags"], strict=True)]
    return table.join(checked).assign(flags=flags)


def _checked_items(fit: Fit) -> pd.DataFrame:
    from ogive.analysis.checks.item_fit import mean_squares
    from ogive.analysis.information import PRIOR_DECIDES, mean_curves

    checks, decided = fit.checks, fit.prior_shares >= PRIOR_DECIDES
    paired = decided.index.isin({*checks.dependent["item"], *checks.dependent["other"]})
    drifted = fit.drift.table.query("flagged")["item"] if fit.drift else ()
    flagged = pd.DataFrame({"misfit": checks.misfitting, "dependent": paired}).assign(
        dif=decided.index.isin(checks.differential["item"]), drift=decided.index.isin(drifted)
    )
    columns: dict[str, Any] = {}
    if fit.problem.model.rasch:
        columns = mean_squares(
            checks.counts, mean_curves(fit.problem, fit.pooled, checks.grid.nodes)
        )
    columns |= {
        "misfit": checks.item_fit.size,
        "misfit_p": checks.item_fit.p_value,
        "prior_decides": _true_columns(decided),
        "flags": _true_columns(flagged),
    }
    return pd.DataFrame(columns, decided.index)


def _true_columns(table: pd.DataFrame) -> list[str]:
    names = table.columns.to_numpy()
    return ["; ".join(names[row]) for row in table.to_numpy()]
