"""`ogive score`"""

from pathlib import Path
from typing import Annotated, Any

import typer

import ogive
from ogive.api.options import OutputOptions
from ogive.cli import shared
from ogive.console import say
from ogive.data.options import DataOptions


@shared.takes(OutputOptions, DataOptions)
def command(
    fit: Annotated[Path, typer.Argument(metavar="FIT_DIR", help="A fit's folder.")],
    data: shared.Data,
    out: Annotated[Path, shared.option("out", "FILE.csv", "The file for the scores.")],
    cores: shared.Cores = None,
    **data_options: Any,
) -> None:
    """Score new persons with a stored fit.

    Items are matched by name, and the fit's key, codes and reversals are reused.
    """
    table = ogive.score(fit, data, cores=cores, out=out, progress=True, **data_options)
    say(f"Scored {table['ability'].count():,} of {len(table):,} persons: {out}")
