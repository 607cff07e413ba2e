"""The table of `models.csv`, and the choice that it supports."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Protocol

import numpy as np
import pandas as pd
from scipy import special

from ogive.analysis.model_selection.loo import leave_persons_out
from ogive.analysis.model_selection.mle import is_nested, maximum_likelihoods
from ogive.likelihood.mode import Mode
from ogive.machine import blas_threads
from ogive.model.problem import Problem
from ogive.text import joined, number
from ogive.threads import Map, thread_map

# A larger model must predict better by this many standard errors to be worth its parameters.
CLEAR = 2.0
COLUMNS = (
    *("model", "log_likelihood", "parameters", "aic", "bic"),
    *("elpd_loo", "elpd_se", "elpd_diff", "elpd_diff_se", "p_loo", "high_pareto_k"),
    *("lr_against", "lr_chi2", "lr_df", "lr_p", "capped_slopes", "settled", "converged", "chosen"),
)


class Fit(Protocol):
    """What is needed of a fitted model."""

    problem: Problem
    draws: np.ndarray

    @property
    def pooled(self) -> np.ndarray: ...
    @property
    def converged(self) -> bool: ...
    @property
    def approximate(self) -> bool: ...


def criteria_table(fits: Mapping[str, Fit], cores: int) -> pd.DataFrame:
    problems = {name: fit.problem for name, fit in fits.items()}
    hints = {name: np.mean(fit.pooled, axis=0) for name, fit in fits.items()}
    each = partial(thread_map, cores=cores)
    with blas_threads(1):
        modes = maximum_likelihoods(problems, hints, each)
        rows = [_maximum(name, fits, modes) | _ratio_test(name, fits, modes) for name in fits]
        table = pd.DataFrame(rows)
        if not any(fit.approximate for fit in fits.values()):
            table = table.join(_cross_validation(fits, each))
    table = table.reindex(columns=COLUMNS)
    return table.assign(chosen=table["model"] == _chosen(table))


def _maximum(name: str, fits: Mapping[str, Fit], modes: Mapping[str, Mode]) -> dict[str, Any]:
    problem, mode = fits[name].problem, modes[name]
    parameters, deviance = int(problem.free.sum()), -2 * mode.log_likelihood
    return {
        "model": name,
        "log_likelihood": mode.log_likelihood,
        "parameters": parameters,
        "aic": deviance + 2 * parameters,
        "bic": deviance + np.log(np.count_nonzero(problem.responses.answered)) * parameters,
        "capped_slopes": int(mode.capped.sum()),
        "settled": mode.settled,
        "converged": fits[name].converged,
    }


def _ratio_test(name: str, fits: Mapping[str, Fit], modes: Mapping[str, Mode]) -> dict[str, Any]:
    """Against the largest model that is nested in this one."""
    sizes = {other: int(fit.problem.free.sum()) for other, fit in fits.items()}
    nested = [other for other in fits if is_nested(fits[other].problem, fits[name].problem)]
    if not nested:
        return {}
    other = max(nested, key=sizes.__getitem__)
    chi2 = 2 * (modes[name].log_likelihood - modes[other].log_likelihood)
    df = sizes[name] - sizes[other]
    return {"lr_against": other, "lr_chi2": chi2, "lr_df": df, "lr_p": special.chdtrc(df, chi2)}


def _cross_validation(fits: Mapping[str, Fit], each: Map) -> pd.DataFrame:
    """Differences are from the best of the fits that converged."""
    loos = {name: leave_persons_out(fit.problem, fit.draws, each) for name, fit in fits.items()}
    elpds = {name: np.nan_to_num(loo.elpd.sum(), nan=-np.inf) for name, loo in loos.items()}
    best = loos[max(fits, key=lambda name: (fits[name].converged, elpds[name]))]
    root_n = np.sqrt(len(best.elpd))
    return pd.DataFrame(
        {
            "elpd_loo": loo.elpd.sum(),
            "elpd_se": root_n * loo.elpd.std(),
            "elpd_diff": np.sum(loo.elpd - best.elpd),
            "elpd_diff_se": root_n * np.std(loo.elpd - best.elpd),
            "p_loo": loo.penalty.sum(),
            "high_pareto_k": int(np.sum(loo.pareto_k > loo.good_k)),
        }
        for loo in loos.values()
    )


def _chosen(table: pd.DataFrame) -> str | None:
    """The smallest model that is not clearly worse than the best; without draws, the best by AIC.
    A fit that did not converge wins nothing."""
    rows = table[table["converged"]]
    if rows.empty:
        return None
    if rows["elpd_loo"].isna().all():
        return rows["model"][rows["aic"].idxmin()]
    rows = rows[rows["elpd_diff"] >= -CLEAR * rows["elpd_diff_se"]]
    return rows.sort_values(["parameters", "elpd_loo"], ascending=[True, False])["model"].iloc[0]


def verdict(table: pd.DataFrame, misfits: bool) -> str:
    """`misfits` says that the chosen model fails a check."""
    table = table.set_index(table["model"].str.upper())
    if not table["chosen"].any():
        return "No model can be chosen, since no fit converged."
    name = table["chosen"].idxmax()
    choice = (
        f"None of these models fits well. The {name} does best" if misfits else f"Use the {name}"
    )
    clauses = [f"{choice}: {_reason(table[table['converged']], name)}"]
    if lost := table.index[~table["converged"]].tolist():
        clauses.append(f"the {joined(lost)} did not converge, so the choice is provisional")
    favourites = {criterion: table[criterion.lower()].idxmin() for criterion in ("AIC", "BIC")}
    if others := [f"{by} prefers the {best}" for by, best in favourites.items() if best != name]:
        clauses.append(joined(others))
    elif table["elpd_loo"].notna().any():
        clauses.append("AIC and BIC agree")
    return "; ".join(clauses) + "."


def _reason(rows: pd.DataFrame, name: str) -> str:
    if len(rows) == 1:
        return "it alone converged"
    if rows["elpd_loo"].isna().all():
        return "it has the lowest AIC"
    rival = rows["elpd_loo"].drop(name).idxmax()
    ahead = rows["elpd_loo"][name] >= rows["elpd_loo"][rival]
    gap, error = rows.loc[rival if ahead else name, ["elpd_diff", "elpd_diff_se"]]
    margin = f"{number(-gap, 1)} ± {number(error, 1)} in elpd"
    if not ahead:
        return f"the larger {rival} predicts new persons no better than chance allows ({margin})"
    if -gap < CLEAR * error:
        return f"it predicts new persons at least as well as the {rival} (ahead by {margin})"
    return f"it predicts new persons best, ahead of the {rival} by {margin}"


def cautions(table: pd.DataFrame) -> list[str]:
    """What makes some of the numbers less sure than they look."""
    notes = []
    for row in table.itertuples():
        model = row.model.upper()
        if row.high_pareto_k > 0:
            notes.append(
                f"{model}: elpd is unreliable for {row.high_pareto_k:,.0f} of the persons, who "
                "each sway the fit too much (a high Pareto k)."
            )
        if row.capped_slopes:
            notes.append(
                f"{model}: the likelihood has no finite maximum, so {row.capped_slopes:,} of the "
                "slopes stopped at a bound. AIC, BIC and the test are rough; elpd is unaffected."
            )
        if not row.settled:
            notes.append(f"{model}: the search for the maximum stopped short of its tolerance.")
    return notes
