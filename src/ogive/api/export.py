"""`ogive.export`: item parameters as other programs write them."""

import pandas as pd

from ogive.analysis.conventions import EQUATIONS, in_convention, unreversed
from ogive.api.load import open_fit
from ogive.api.objects import Fit
from ogive.api.options import OutputOptions, takes
from ogive.errors import InputError
from ogive.files import PathLike, write_csv
from ogive.text import joined


@takes(to=OutputOptions)
def export(fit: Fit | PathLike, convention: str = "mirt", *, to: OutputOptions) -> pd.DataFrame:
    """A row an item in mirt's or BILOG's terms, from the mean slope, threshold, guess and slip.

    Items that were not estimated are blank. A reversed item is given for its original coding.
    """
    convention, display = str(convention).strip().lower(), to.display
    if convention not in EQUATIONS:
        raise InputError(f"There is no convention {convention!r}. Choose mirt or bilog.")
    path, fit = to.file(), open_fit(fit, display)
    model, names = fit.problem.model, pd.Index(fit.problem.responses.item_names)
    turned = names.isin(fit.record["data"]["options"].get("reverse", ()))
    columns = in_convention(
        unreversed(fit.problem.items_of(fit.pooled.mean(axis=0)), turned, model), model, convention
    )
    if turned.any():
        display.note(
            f"Reversed in the fit, and exported with negative slopes for the data as they stand: "
            f"{joined(names[turned].tolist())}."
        )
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
