"""`ogive check`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import ogive
from ogive.api.options import OutputOptions, RunOptions
from ogive.cli import shared
from ogive.console import say
from ogive.model.priors import UNNAMED, UNNAMED_MODEL

if TYPE_CHECKING:
    from ogive.conformance.result import Finding

_STYLES = {"passed": "green", "failed": "bold red", "inconclusive": "yellow", "declined": "dim"}
_EXIT_STATUS = {"passed": 0, "failed": shared.FAILED, "inconclusive": shared.NOT_TO_BE_TRUSTED}


@shared.takes(OutputOptions, RunOptions)
def command(
    sampler: Annotated[
        str,
        typer.Argument(
            metavar="SAMPLER", help="A name, FILE.stan, FILE.py:FUNCTION or module:Class."
        ),
    ],
    model: shared.ModelOrUsual = None,
    priors: Annotated[
        str | None,
        shared.option("priors", "NAME|FILE", "With --model: check that posterior alone."),
    ] = None,
    fix: Annotated[
        list[str] | None, shared.option("fix", "SPEC", "Its fixed asymptotes: guess=0.25.")
    ] = None,
    thorough: Annotated[
        bool, typer.Option("--thorough", help="Longer runs, and simulation-based calibration.")
    ] = False,
    replications: Annotated[
        int | None, shared.option("replications", "N", "Data sets a model for --thorough: 100.")
    ] = None,
    out: Annotated[
        Path | None, shared.option("out", "DIR", "Write a report here, with the rank plots.")
    ] = None,
    **options: Any,
) -> None:
    """Find out whether a sampler is right, against exactly known posteriors.

    Runs start at --draws and grow as needed, to a tenth of --time-limit, which is 300 by default.
    Exit status: 0 passed; 1 failed; 3 no fault seen, but too slow to be judged.
    """
    options |= {"thorough": thorough, "replications": replications}
    options |= {"model": model or UNNAMED_MODEL, "priors": priors or UNNAMED, "fix": fix}
    result = ogive.check(sampler, out=out, progress=True, on_finding=_show, **options)
    say(f"\n{result.verdict}", _STYLES[result.status])
    if out is not None:
        say(f"Report: {out}/report.html")
    elif result.ranks:
        say("For the rank plots, add --out DIR.")
    raise typer.Exit(_EXIT_STATUS[result.status])


def _show(finding: "Finding") -> None:
    say(finding.heading, _STYLES[finding.status])
    say(f"    {finding.message}")
