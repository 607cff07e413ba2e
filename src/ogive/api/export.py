"""`ogive.export`: item parameters as other programs write them."""

from __future__ import annotations

import pandas as pd

from ogive.analysis.conventions import EQUATIONS, in_convention
from ogive.api.objects import Fit
from ogive.api.stored import open_fit
from ogive.console import Display
from ogive.errors import InputError
from ogive.files import PathLike, checked_output, write_csv


def export(
    fit: Fit | PathLike,
    convention: str = "mirt",
    *,
    out: PathLike | None = None,
    overwrite: bool = False,
    progress: bool | None = None,
) -> pd.DataFrame:
    """A row an item in mirt's or BILOG's terms, from the mean slope, threshold, guess and slip.

    Items that were not estimated are blank.
    """
    convention, display = str(convention).strip().lower(), Display(progress)
    if convention not in EQUATIONS:
        raise InputError(f"There is no convention {convention!r}. Choose mirt or bilog.")
    path, fit = checked_output(out, overwrite), open_fit(fit, display)
    model, names = fit.problem.model, pd.Index(fit.problem.responses.item_names)
    columns = in_convention(fit.pooled.mean(axis=0), model, convention)
    if "upper_asymptote" in columns:
        display.note(
            "BILOG has no upper asymptote. Without the column upper_asymptote these values "
            "describe other curves: for BILOG itself, fit a 3-parameter model."
        )
    if not model.logistic:
        display.note(
            f"The {model.name.upper()} is a normal ogive, and these are the matching logistic "
            f"curves, which differ by under 0.01. For an exact match, fit the "
            f"{model.n_parameters}PL."
        )
    every_item = pd.Index(fit.record["data"]["items"]["item"], name="item")
    table = pd.DataFrame(columns, names).reindex(every_item).reset_index()
    if path:
        write_csv(table, path)
    return table
