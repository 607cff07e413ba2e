"""`ogive compare`"""

from pathlib import Path
from typing import Annotated, Any

import typer

import ogive
from ogive.api.options import FitOptions, OutputOptions, RunOptions
from ogive.cli import shared
from ogive.console import print_table, say
from ogive.data.options import DataOptions
from ogive.model.priors import UNNAMED_MODEL
from ogive.sampling.settings import BUDGET
from ogive.text import problem_line

_SAMPLERS = (
    "Names, FILE.stan, FILE.py:FUNCTION, module:Class or LABEL=NAME, with commas between. "
    "Default: the usual five."
)


@shared.takes(OutputOptions, FitOptions, RunOptions, DataOptions)
def command(
    out: shared.Out,
    data: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[DATA]...", help="Default: a small built-in example."),
    ] = None,
    model: shared.ModelOrUsual = None,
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
    add: Annotated[
        bool, typer.Option("--add", help="Enter --samplers into the comparison stored in --out.")
    ] = False,
    **options: Any,
) -> None:
    """Run samplers on one posterior: who is right, who is fast.

    Without --draws, each goes on until it has converged or has spent its --budget.
    """
    options |= {"reference": reference, "repeats": repeats, "budget": budget, "out": out}
    options |= {"keep_abilities": keep_abilities, "add": add, "progress": True}
    source = data[0] if data and len(data) == 1 else data or None
    result = ogive.compare(source, model or UNNAMED_MODEL, samplers, **options)
    _show(result)
    each = getattr(result, "comparisons", {"": result}).values()
    if any(comparison.agreement.disputes for comparison in each):
        raise typer.Exit(shared.NOT_TO_BE_TRUSTED)
    raise typer.Exit(shared.FAILED if any(comparison.failed for comparison in each) else 0)


def _show(result: Any) -> None:
    from ogive.results.verdicts import brief_table

    if isinstance(result, ogive.ComparisonSet):
        headings, rows = result.brief_table()
    else:
        say(f"\n{result.record['data']['source']}: {problem_line(result.record)}")
        headings, rows = brief_table(result)
    print_table(headings, rows, left=(0, 1, 2))
    for statement in result.verdict:
        say(statement, shared.STYLES.get(statement.tone))
    if result.folder:
        say(f"Report: {result.folder}/report.html")
