"""Options that several commands take, and the exit statuses."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

import typer

from ogive.data.options import DataOptions
from ogive.model.priors import PRESETS, UNNAMED
from ogive.model.spec import MODELS

FAILED, BAD_INPUT, NOT_TO_BE_TRUSTED, INTERRUPTED = 1, 2, 3, 130
STYLES = {"loud": "bold white on red", "bad": "red", "warn": "yellow", "good": "green"}


def option(name: str, metavar: str, help: str) -> Any:
    return typer.Option(f"--{name}", metavar=metavar, help=help)


Data = Annotated[Path, typer.Argument(metavar="DATA", help="A file of responses.")]
Out = Annotated[Path, option("out", "DIR", "The folder for the results.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier results in --out.")]
ModelName = Annotated[str, option("model", "NAME", f"One of {', '.join(MODELS)}.")]
PriorsName = Annotated[
    str | None, option("priors", "NAME|FILE", f"TOML, or {', '.join(PRESETS)}, none.")
]
Fix = Annotated[
    list[str] | None, option("fix", "SPEC", "Fix asymptotes: guess=0.25, or a CSV file by item.")
]
Options = Annotated[
    list[str] | None,
    option("option", "SAMPLER.KEY=VALUE", "A sampler's own option, or its warmup, draws or thin."),
]
Chains = Annotated[int, option("chains", "N", "Chains to run.")]
Warmup = Annotated[int | None, option("warmup", "N", "Warm-up a chain. Default: the sampler's.")]
Draws = Annotated[int | None, option("draws", "N", "Draws a chain. Default: the sampler's.")]
Seed = Annotated[int, option("seed", "N", "The same seed gives the same draws.")]
Cores = Annotated[int | None, option("cores", "N", "Cores to use. Default: all.")]
TimeLimit = Annotated[
    float | None, option("time-limit", "SECONDS", "Stop sampling then, and keep the draws so far.")
]
KeepAbilities = Annotated[
    bool, typer.Option("--keep-abilities", help="Store every draw of every ability.")
]


def priors_or_usual(given: str | None) -> str:
    return UNNAMED if given is None else given


def with_data_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command that ends in `**data_options` an option for each field of `DataOptions`.

    Each arrives as text, or as None if it was not given.
    """
    signature = inspect.signature(command, eval_str=True)
    parameters = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
    for field in fields(DataOptions):
        annotation = Annotated[str | None, option(field.name.replace("_", "-"), **field.metadata)]
        parameters.append(
            inspect.Parameter(
                field.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
            )
        )
    command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    return command
