"""A comparison's rows as tables for reading, on one data set or on several."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from ogive.reports.page import Table
from ogive.results.verdicts import outcome_of
from ogive.text import number, significant


def _time(row: Any) -> str:
    if row.agrees is False:
        return "disagrees"
    return _with_interval(row, "converged_s", 2) if row.converged else outcome_of(row)


def _with_interval(row: Any, name: str, digits: int) -> str:
    value, lower, upper = (getattr(row, name + end) for end in ("", "_lower", "_upper"))
    ends = f" ({significant(lower, 2)}–{significant(upper, 2)})" if lower > 0 else ""
    return significant(value, digits) + ends


_EFFICIENCY: dict[str, Callable[[Any], str]] = {
    "CPU s to\nconverge": _time,
    "warm-up\nCPU s": lambda row: significant(row.warmup_s, 2),
    "ESS per 100\ngradients": lambda row: significant(100 * row.ess_per_gradient, 2),
    "µs per\ngradient": lambda row: significant(1e6 * row.s_per_gradient, 2),
    "ESS per\nCPU s": lambda row: _with_interval(row, "ess_per_s", 3),
}
_ACCURACY: dict[str, Callable[[Any], str]] = {
    "CPU s": lambda row: significant(row.cpu_s, 2),
    "error of\nmeans": lambda row: number(row.mean_error),
    "error of\nSDs": lambda row: number(row.sd_error),
    "error of\nintervals": lambda row: number(row.interval_error),
}
_SETTINGS: dict[str, Callable[[Any], str]] = {
    "chains": lambda row: number(row.chains, 0),
    "warm-up": lambda row: number(row.warmup, 0),
    "draws": lambda row: number(row.draws, 0),
    "smallest\nESS": lambda row: number(row.min_ess, 0),
    "largest\nR-hat": lambda row: number(row.max_rhat, 3),
    "divergences": lambda row: number(row.divergences, 0),
}


def paper_tables_of(rows: pd.DataFrame) -> dict[str, Table]:
    """`comparison` has everyone. The other tables have those to whom they apply."""
    rows = rows[rows["status"] != "stored"].astype({"agrees": object})
    mcmc, rate = rows[rows["kind"] == "MCMC"], "ESS per\nCPU s"
    overview = {"status": _status, "CPU s": _ACCURACY["CPU s"], rate: _EFFICIENCY[rate]}
    return {
        "comparison": _table(rows, overview | _ACCURACY, n_text=1),
        "efficiency": _table(mcmc, _EFFICIENCY),
        "convergence": _table(mcmc, _SETTINGS),
    }


def _status(row: Any) -> str:
    return "disagrees" if row.agrees is False else outcome_of(row)


def _table(
    rows: pd.DataFrame, columns: Mapping[str, Callable[[Any], str]], n_text: int = 0
) -> Table:
    keys = [key for key in ("data", "sampler") if key in rows]
    named = rows[keys].copy()
    if "data" in rows:
        named.loc[named["data"].duplicated(), "data"] = ""
    cells = [
        [*names, *(cell(row) for cell in columns.values())]
        for names, row in zip(named.to_numpy().tolist(), rows.itertuples(), strict=True)
    ]
    return Table([*keys, *columns], cells, len(keys) + n_text)
