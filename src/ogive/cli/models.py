"""`ogive models`"""

from typing import Annotated, Any

import typer

import ogive
from ogive.cli import shared


@shared.with_data_options
def command(
    data: shared.Data,
    out: shared.Out,
    models: Annotated[
        str, shared.option("models", "NAMES", "The models to compare.")
    ] = "2pno,3pno,4pno",
    sampler: Annotated[
        str, shared.option("sampler", "NAME", "With em, AIC decides and it is quicker.")
    ] = "collapsed",
    priors: shared.PriorsName = None,
    fix: shared.Fix = None,
    options: shared.Options = None,
    chains: shared.Chains = 4,
    warmup: shared.Warmup = None,
    draws: shared.Draws = None,
    seed: shared.Seed = 1,
    cores: shared.Cores = None,
    time_limit: shared.TimeLimit = None,
    overwrite: shared.Overwrite = False,
    **data_options: Any,
) -> None:
    """Choose among models: likelihoods, AIC, BIC and cross-validation."""
    from ogive.reports.models import likelihood_table, prediction_table
    from ogive.reports.terminal import print_table, say

    choice = ogive.models(
        data,
        models,
        sampler,
        priors=shared.priors_or_usual(priors),
        fix=fix,
        options=options,
        chains=chains,
        warmup=warmup,
        draws=draws,
        seed=seed,
        cores=cores,
        time_limit=time_limit,
        out=out,
        overwrite=overwrite,
        progress=True,
        **data_options,
    )
    for table in (likelihood_table(choice), prediction_table(choice)):
        if table.rows:
            print_table(*table)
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
