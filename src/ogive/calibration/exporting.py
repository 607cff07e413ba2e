"""`ogive.export`: item parameters as other programs write them."""

from __future__ import annotations

import pandas as pd

from ogive.calibration.stored import open_fit
from ogive.errors import InputError
from ogive.model.spec import LOGISTIC_SCALE
from ogive.reports.terminal import Display
from ogive.results.files import checked_output, write_csv
from ogive.results.fit import Fit
from ogive.results.storage import PathLike

EQUATIONS = {
    "mirt": "P(correct) = g + (u − g)·logistic(a1·ability + d)",
    "bilog": "P(correct) = asymptote + (1 − asymptote)·logistic(1.702·slope·(ability − threshold))",
}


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
    slope, threshold, guess, slip = fit.pooled.mean(axis=0).T
    if convention == "mirt":
        to_logits = LOGISTIC_SCALE / model.scale
        columns = {"a1": to_logits * slope, "d": -to_logits * threshold, "g": guess, "u": 1 - slip}
    else:
        # Not the mean difficulty: this ratio keeps the curve that the means describe.
        columns = {"slope": slope / model.scale, "threshold": threshold / slope, "asymptote": guess}
        if slip.any():
            columns["upper_asymptote"] = 1 - slip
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
