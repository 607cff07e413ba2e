"""`ogive score`"""

from pathlib import Path
from typing import Annotated, Any

import typer

import ogive
from ogive.api.options import OutputOptions
from ogive.cli import shared
from ogive.console import say
from ogive.data.options import DataOptions
from ogive.model.priors import UNNAMED_MODEL


@shared.takes(OutputOptions, DataOptions)
def command(
    fit: Annotated[
        Path, typer.Argument(metavar="FIT_DIR|FILE", help="A fit's folder, or a bank of items.")
    ],
    data: shared.Data,
    out: Annotated[Path, shared.option("out", "FILE.csv", "The file for the scores.")],
    model: Annotated[
        str | None, shared.option("model", "NAME", "Of a bank in ogive's columns.")
    ] = None,
    cores: shared.Cores = None,
    **data_options: Any,
) -> None:
    """Score new persons with a stored fit, or a bank's table.

    Items are matched by name, and the fit's key, codes and reversals are reused.
    """
    table = ogive.score(
        fit, data, model=model or UNNAMED_MODEL, cores=cores, out=out, progress=True, **data_options
    )
    say(f"Scored {table['ability'].count():,} of {len(table):,} persons: {out}")
