"""`ogive study`"""

from typing import TYPE_CHECKING, Annotated

import typer

import ogive
from ogive.cli import shared
from ogive.cli.shared import option

if TYPE_CHECKING:
    from ogive.studies.result import Study

_SPEC = "A TOML file, or quick, 2026-educational, 2026-psychological or 2008."
_MOST_ROWS = 60


def command(
    spec: Annotated[str, typer.Argument(metavar="SPEC", help=_SPEC)],
    out: shared.Out,
    replications: Annotated[
        int | None, option("replications", "R", "Data sets a condition. Default: the spec's.")
    ] = None,
    samplers: Annotated[
        str | None, option("samplers", "LIST", "Fit only these; one that the spec lacks is added.")
    ] = None,
    only: Annotated[
        list[str] | None,
        option("only", "FACTOR=LEVELS", "Fit only these conditions, as in persons=500,1000."),
    ] = None,
    include: Annotated[
        str | None, option("include", "RULE", "Fits to measure: converged, classic or all.")
    ] = None,
    scheduler: Annotated[
        str | None, option("scheduler", "ADDRESS", "Run the fits on this Dask scheduler.")
    ] = None,
    priors: Annotated[str | None, option("priors", "NAME|FILE", "In place of the spec's.")] = None,
    options: Annotated[
        list[str] | None, option("option", "SAMPLER.KEY=VALUE", "As in `ogive fit`.")
    ] = None,
    chains: Annotated[int | None, option("chains", "N", "In place of the spec's.")] = None,
    warmup: Annotated[int | None, option("warmup", "N", "In place of the spec's.")] = None,
    draws: Annotated[int | None, option("draws", "N", "In place of the spec's.")] = None,
    seed: Annotated[int | None, option("seed", "N", "In place of the spec's.")] = None,
    cores: shared.Cores = None,
    time_limit: Annotated[float | None, option("time-limit", "SECONDS", "For one fit.")] = None,
    retry_failed: Annotated[
        bool, typer.Option("--retry-failed", help="Try failed fits again, on the same data.")
    ] = False,
    collect: Annotated[
        bool, typer.Option("--collect", help="Fit nothing: report on the fits stored so far.")
    ] = False,
) -> None:
    """Run a parameter-recovery study; the same command resumes it."""
    result = ogive.study(
        spec,
        out=out,
        replications=replications,
        samplers=samplers,
        only=only,
        include=include,
        priors=priors,
        options=options,
        chains=chains,
        warmup=warmup,
        draws=draws,
        seed=seed,
        time_limit=time_limit,
        cores=cores,
        scheduler=scheduler,
        retry_failed=retry_failed,
        collect=collect,
        progress=True,
    )
    _show(result)
    raise typer.Exit(shared.FAILED if result.failed else 0)


def _show(study: "Study") -> None:
    from ogive.console import print_table, say
    from ogive.studies.wording import brief_table, findings

    say(f"\n{study.record['title']}")
    headings, rows = brief_table(study)
    print_table(headings, rows[:_MOST_ROWS], left=range(headings.index("converged")))
    if len(rows) > _MOST_ROWS:
        say(f"The other {len(rows) - _MOST_ROWS:,} rows are in summary.csv and cells.csv.")
    for tone, text in findings(study):
        say(text, shared.STYLES.get(tone))
    say(f"Report: {study.folder}/report.html")
