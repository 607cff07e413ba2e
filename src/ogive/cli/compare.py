"""`ogive compare`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import ogive
from ogive.api.options import FitOptions, OutputOptions, RunOptions
from ogive.cli import shared
from ogive.console import print_table, say
from ogive.data.options import DataOptions
from ogive.sampling.settings import BUDGET
from ogive.text import problem_line

if TYPE_CHECKING:
    from ogive.results.comparison import Comparison

_SAMPLERS = "Names, module:Class or LABEL=NAME, with commas between. Default: the usual five."


@shared.takes(OutputOptions, FitOptions, RunOptions, DataOptions)
def command(
    out: shared.Out,
    data: Annotated[
        Path | None, typer.Argument(metavar="[DATA]", help="Default: a small built-in example.")
    ] = None,
    model: shared.ModelName = "4pno",
    samplers: Annotated[str | None, shared.option("samplers", "LIST", _SAMPLERS)] = None,
    reference: Annotated[
        str | None,
        shared.option("reference", "SAMPLER|DIR", "Judge the rest by this sampler or stored run."),
    ] = None,
    repeats: Annotated[
        int, shared.option("repeats", "N", "Seeds a sampler; two or more give intervals.")
    ] = 1,
    budget: Annotated[
        float, shared.option("budget", "CPU_SECONDS", "For each sampler to converge in.")
    ] = BUDGET,
    keep_abilities: shared.KeepAbilities = False,
    **options: Any,
) -> None:
    """Run samplers on one posterior: who is right, who is fast.

    Without --draws, each goes on until it has converged or has spent its --budget.
    """
    options |= {"reference": reference, "repeats": repeats, "budget": budget, "out": out}
    result = ogive.compare(
        data, model, samplers, keep_abilities=keep_abilities, progress=True, **options
    )
    _show(result)
    if result.agreement.disputes:
        raise typer.Exit(shared.NOT_TO_BE_TRUSTED)
    raise typer.Exit(shared.FAILED if result.failed else 0)


def _show(comparison: "Comparison") -> None:
    from ogive.results.verdicts import brief_table

    say(f"\n{comparison.record['data']['source']}: {problem_line(comparison.record)}")
    print_table(*brief_table(comparison), left=(0, 1, 2))
    for statement in comparison.verdict:
        say(statement, shared.STYLES.get(statement.tone))
    if comparison.folder:
        say(f"Report: {comparison.folder}/report.html")
