"""`ogive models`"""

from typing import Annotated, Any

import typer

import ogive
from ogive.api.options import FitOptions, OutputOptions, RunOptions
from ogive.cli import shared
from ogive.console import print_table, say
from ogive.data.options import DataOptions


@shared.takes(OutputOptions, FitOptions, RunOptions, DataOptions)
def command(
    data: shared.Data,
    out: shared.Out,
    models: Annotated[
        str, shared.option("models", "NAMES", "The models to compare.")
    ] = "2pno,3pno,4pno",
    sampler: Annotated[
        str, shared.option("sampler", "NAME", "With em, AIC decides and it is quicker.")
    ] = "collapsed",
    **options: Any,
) -> None:
    """Choose among models: likelihoods, AIC, BIC and cross-validation."""
    from ogive.reports.models import likelihood_table, prediction_table

    choice = ogive.models(data, models, sampler, out=out, progress=True, **options)
    for table in (likelihood_table(choice), prediction_table(choice)):
        if table.rows:
            print_table(table.headings, table.rows)
    for note in choice.notes:
        say(note, "yellow")
    say(
        choice.verdict,
        "bold red" if not choice.converged else "yellow" if choice.misfit else "green",
    )
    for flag in choice.misfit:
        say(flag, "yellow")
    say(f"Report: {choice.folder}/report.html")
    raise typer.Exit(0 if choice.converged else shared.NOT_TO_BE_TRUSTED)
