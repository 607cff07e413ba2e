"""The report of one fit."""

from __future__ import annotations

from pathlib import Path

from ogive.reports.page import write_page
from ogive.results.fit import Fit
from ogive.results.storage import read_run
from ogive.results.wording import number


def write_report(fit: Fit, folder: Path) -> None:
    parameters = list(fit.items["parameter"].unique())
    rows = [
        [row["item"], *(number(row[parameter]) for parameter in parameters)]
        for row in fit.item_table.to_dict("records")
    ]
    headings = ["item", *parameters]
    write_page("fit.html", folder, fit=fit, record=read_run(folder), headings=headings, rows=rows)
