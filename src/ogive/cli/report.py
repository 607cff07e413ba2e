"""`ogive report`"""

from pathlib import Path
from typing import Annotated

import typer

import ogive
from ogive.cli.shared import option
from ogive.console import say


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder of results.")],
    figures: Annotated[str, option("figures", "pdf", "Also write DIR/figures/*.pdf.")] = "svg",
    tables: Annotated[str | None, option("tables", "latex", "Write DIR/tables/*.tex.")] = None,
) -> None:
    """Redraw a report from stored results; write figures and tables for a paper."""
    say(f"Report: {ogive.report(folder, figures, tables)}")
    for pattern in ["figures/*.pdf"] * (figures.lower() == "pdf") + ["tables/*.tex"] * bool(tables):
        for path in sorted(folder.expanduser().glob(pattern)):
            say(path)
