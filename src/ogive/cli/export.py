"""`ogive export`"""

from pathlib import Path
from typing import Annotated

import typer

import ogive
from ogive.cli import shared
from ogive.console import say


def command(
    fit: Annotated[Path, typer.Argument(metavar="FIT_DIR", help="A fit's folder.")],
    out: Annotated[Path, shared.option("out", "FILE.csv", "The file for the parameters.")],
    convention: Annotated[str, shared.option("convention", "NAME", "mirt or bilog.")] = "mirt",
    overwrite: shared.Overwrite = False,
) -> None:
    """Write a fit's item parameters in mirt's or BILOG's convention."""
    from ogive.analysis.conventions import EQUATIONS

    table = ogive.export(fit, convention, out=out, overwrite=overwrite, progress=True)
    say(EQUATIONS[convention.strip().lower()])
    say(f"Wrote {len(table):,} items: {out}")
