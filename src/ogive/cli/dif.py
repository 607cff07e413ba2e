"""`ogive dif`"""

from typing import Annotated, Any

import typer

import ogive
from ogive.api.options import FitOptions, OutputOptions, RunOptions
from ogive.cli import shared
from ogive.console import print_table, say
from ogive.data.options import DataOptions

_MOST_ROWS = 40


@shared.takes(OutputOptions, FitOptions, RunOptions, DataOptions)
def command(
    data: shared.Data,
    out: shared.Out,
    model: shared.ModelName = "2pl",
    sampler: Annotated[
        str, shared.option("sampler", "NAME", "See `ogive samplers`.")
    ] = "collapsed",
    **options: Any,
) -> None:
    """Find the items that work differently in different groups.

    It needs --group or --group-by-form, and no list of anchors.
    """
    from ogive.reports.dif import shift_table

    result = ogive.dif(data, model, sampler, out=out, progress=True, **options)
    table = shift_table(result.table.sort_values("shift", key=abs, ascending=False)[:_MOST_ROWS])
    print_table([" ".join(heading.split()) for heading in table.headings], table.rows)
    for statement in result.verdict:
        say(statement, shared.STYLES.get(statement.tone))
    say(f"Report: {result.folder}/report.html")
    raise typer.Exit(0 if result.converged else shared.NOT_TO_BE_TRUSTED)
