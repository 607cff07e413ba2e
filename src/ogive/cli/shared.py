"""Options that several commands take, and the exit statuses."""

import inspect
from collections.abc import Callable
from dataclasses import Field, fields
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from ogive.console import print_table
from ogive.model.spec import CHOICES
from ogive.text import number

_MOST_ROWS = 40
FAILED, BAD_INPUT, NOT_TO_BE_TRUSTED, INTERRUPTED = 1, 2, 3, 130
STYLES = {"loud": "bold white on red", "bad": "red", "warn": "yellow", "good": "green"}


def option(name: str, metavar: str, help: str) -> Any:
    return typer.Option(f"--{name}", metavar=metavar, help=help)


Data = Annotated[Path, typer.Argument(metavar="DATA", help="A file of responses.")]
Out = Annotated[Path, option("out", "DIR", "The folder for the results.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier results in --out.")]
ModelName = Annotated[str, option("model", "NAME", f"One of {CHOICES}.")]
ModelOrUsual = Annotated[str | None, option("model", "NAME", f"One of {CHOICES}. Default: 4pno.")]
Cores = Annotated[int | None, option("cores", "N", "Cores to use. Default: all.")]
KeepAbilities = Annotated[
    bool, typer.Option("--keep-abilities", help="Store every draw of every ability.")
]


def takes(*groups: Any) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command that ends in `**options` an option for each field of these dataclasses."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        signature = inspect.signature(command, eval_str=True)
        own = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
        parameters = own + [_parameter(f) for group in groups for f in fields(group) if f.metadata]

        @wraps(command)
        def call(**given: Any) -> None:
            # An option that was left out is not passed on, so that the API's default holds.
            command(**{name: value for name, value in given.items() if value is not None})

        call.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        call.__annotations__ = {each.name: each.annotation for each in parameters}
        return call

    return decorate


def _parameter(field: Field) -> inspect.Parameter:
    about, kind = field.metadata, field.metadata["kind"]
    flag = option(about["flag"] or field.name.replace("_", "-"), about["metavar"], about["help"])
    return inspect.Parameter(
        field.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=field.default if kind in (int, bool) else None,
        annotation=Annotated[kind | None, flag],
    )


def show_population(rows: Any) -> None:
    if len(rows):
        cells = [
            [r.group, r.parameter, *map(number, (r.mean, r.lower, r.upper))]
            for r in rows.itertuples()
        ]
        print_table(["group", "parameter", "estimate", "2.5%", "97.5%"], cells[:_MOST_ROWS])
