"""`ogive fit`"""

from typing import TYPE_CHECKING, Annotated, Any

import typer

import ogive
from ogive.api.options import FitOptions, OutputOptions, RunOptions
from ogive.cli import shared
from ogive.console import print_table, say
from ogive.data.options import DataOptions
from ogive.model.priors import UNNAMED_MODEL
from ogive.text import number, problem_line, significant

if TYPE_CHECKING:
    from ogive.results.fit import Fit

_MOST_ITEMS = 40


@shared.takes(OutputOptions, FitOptions, RunOptions, DataOptions)
def command(
    data: shared.Data,
    out: shared.Out,
    model: shared.ModelOrUsual = None,
    sampler: Annotated[
        str, shared.option("sampler", "NAME", "See `ogive samplers`; or module:Class.")
    ] = "collapsed",
    keep_abilities: shared.KeepAbilities = False,
    knew: Annotated[
        bool, typer.Option("--knew", help="Write each answer's probability of having been known.")
    ] = False,
    **options: Any,
) -> None:
    """Calibrate a test: item parameters, abilities and a report.

    Without --draws, a sampler that can go on drawing does so until it has converged.
    """
    options |= {"keep_abilities": keep_abilities, "knew": knew}
    result = ogive.fit(data, model or UNNAMED_MODEL, sampler, out=out, progress=True, **options)
    _show(result)
    raise typer.Exit(0 if result.converged else shared.NOT_TO_BE_TRUSTED)


def _show(fit: "Fit") -> None:
    from ogive.results.tables import brief_parameters

    for statement in fit.checks.structure.statements:
        say(statement, shared.STYLES.get(statement.tone))
    seconds = significant(fit.record["clocks"]["wall_s"], 2)
    say(f"{problem_line(fit.record)}, by {fit.sampler} in {seconds} s")
    say(fit.problem.model.equation)
    cells: dict[str, dict[str, str]] = {}
    names = brief_parameters(fit.problem)
    for row in fit.items.itertuples():
        spread = f" ({number(row.sd)})" if row.sd > 0 else ""
        name = row.parameter if row.parameter in names else f"{row.parameter}_1"
        cells.setdefault(row.item, {})[name] = number(row.mean) + spread
    rows = [[item, *(own.get(name, "") for name in names)] for item, own in cells.items()]
    print_table(["item", *(f"{name} (SD)" for name in names)], rows[:_MOST_ITEMS])
    if len(rows) > _MOST_ITEMS:
        say(f"The other {len(rows) - _MOST_ITEMS:,} items are in item_table.csv.")
    shared.show_population(fit.population)
    for flag in fit.checks.detail_flags:
        say(flag, "yellow")
    if fit.converged:
        faults = fit.checks.structure.faults
        say(fit.status, None if faults else "green")
        for statement in faults:
            say(statement.headline, shared.STYLES[statement.tone])
    else:
        say("Not converged: do not rely on these estimates.", "bold red")
    say(f"Report: {fit.folder}/report.html")
