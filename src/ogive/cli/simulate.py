"""`ogive simulate`"""

from pathlib import Path
from typing import Annotated

import typer

import ogive
from ogive.cli import shared
from ogive.console import say

_SCENARIO = "educational, psychological, tobacco-alcohol, example, or a file of true values."


def command(
    scenario: Annotated[str, typer.Argument(metavar="SCENARIO", help=_SCENARIO)],
    out: Annotated[Path, shared.option("out", "FILE.csv", "The truth goes to FILE.truth.csv.")],
    persons: Annotated[
        int | None, shared.option("persons", "N", "Default: the scenario's.")
    ] = None,
    model: shared.ModelName = "4pno",
    group: Annotated[
        str | None, shared.option("group", "GROUPS", "With means and SDs: a,b=0.5,c=1:1.2")
    ] = None,
    covariates: Annotated[
        str | None, shared.option("covariates", "LIST", "With coefficients: x=0.3")
    ] = None,
    seed: Annotated[int | None, shared.option("seed", "N", "Default: a new one.")] = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Simulate responses from known item parameters."""
    from ogive.api.simulate import truth_path

    made = ogive.simulate(
        scenario,
        persons,
        seed=seed,
        model=model,
        group=group,
        covariates=covariates,
        out=out,
        overwrite=overwrite,
    )
    size = f"{made.responses.n_persons:,} persons × {made.responses.n_items:,} items"
    say(f"Wrote {size} to {out} (seed {made.seed}), and the true values to {truth_path(out)}.")
