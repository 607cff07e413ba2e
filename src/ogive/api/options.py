"""The options that several verbs share. Keywords and command-line options are made from them."""

# ruff: noqa: RUF009

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, fields
from functools import cached_property, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ogive.console import Display
from ogive.data.options import option
from ogive.errors import InputError
from ogive.files import PathLike, checked_output
from ogive.model.priors import PRESETS, UNNAMED, PriorsLike

if TYPE_CHECKING:
    from ogive.sampling.specs import OptionsLike


@dataclass(frozen=True)
class FitOptions:
    priors: PriorsLike = option("NAME|FILE", f"TOML, or {', '.join(PRESETS)}, none.", UNNAMED)
    fix: Any = option("SPEC", "Fix asymptotes: guess=0.25, or a CSV file by item.", kind=list[str])
    anchor: Any = option("DIR|FILE", "Fix items at an earlier fit's values, or at a bank's.")
    free_anchors: Any = option("ITEMS", "Estimate these anew, though --anchor has them.")
    chains: int = option("N", "Chains to run.", 4, int)


@dataclass(frozen=True)
class LengthOptions:
    options: OptionsLike = option(
        "SAMPLER.KEY=VALUE",
        "A sampler's own option, or its warmup, draws or thin.",
        kind=list[str],
        flag="option",
    )
    warmup: int | None = option("N", "Warm-up a chain. Default: the sampler's.", kind=int)
    draws: int | None = option("N", "Draws a chain. Default: as many as it takes.", kind=int)
    cores: int | None = option("N", "Cores to use. Default: all.", kind=int)
    time_limit: float | None = option("SECONDS", "For the sampling of one run.", kind=float)


@dataclass(frozen=True)
class RunOptions(LengthOptions):
    seed: int = option("N", "The same seed gives the same draws.", 1, int)

    def settings(self) -> dict[str, Any]:
        """Those that are fields of `Settings`."""
        return {name: value for name, value in vars(self).items() if name != "options"}


_SPECS = "In place of the spec's."


@dataclass(frozen=True)
class StudyOptions:
    replications: int | None = option("R", "Data sets a condition. Default: the spec's.", kind=int)
    samplers: Any = option("LIST", "Fit only these; one that the spec lacks is added.")
    only: Any = option(
        "FACTOR=LEVELS", "Fit only these conditions: persons=500,1000", kind=list[str]
    )
    include: str | None = option("RULE", "Fits to measure: converged, classic or all.")
    priors: Any = option("NAME|FILE", _SPECS)
    chains: int | None = option("N", _SPECS, kind=int)
    seed: int | None = option("N", _SPECS, kind=int)
    scheduler: Any = option("ADDRESS", "Run the fits on this Dask scheduler.")
    earlier_fits: str | None = option("keep|refit", "Stored fits whose code has since changed.")
    retry_failed: bool = option("", "Try failed fits again, on the same data.", False, bool)
    collect: bool = option("", "Fit nothing: report on the fits stored so far.", False, bool)


@dataclass(frozen=True)
class OutputOptions:
    out: PathLike | None = None
    progress: bool | None = None  # by default, if someone is watching
    overwrite: bool = option("", "Replace earlier results in --out.", False, bool)

    @cached_property
    def display(self) -> Display:
        return Display(self.progress)

    def folder(self, names: Iterable[str]) -> AbstractContextManager[Any]:
        """The claimed `Output`, or None if nothing is to be written."""
        from ogive.results.storage import claim

        return nullcontext() if self.out is None else claim(self.out, names, self.overwrite)

    def file(self) -> Path | None:
        return checked_output(self.out, self.overwrite)


def takes[Result](**groups: Any) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """Let callers give each field of these dataclasses as a keyword, and show it in `help()`.
    The function itself receives each dataclass under its name here."""

    def decorate(function: Callable[..., Result]) -> Callable[..., Result]:
        signature = inspect.signature(function)
        own = [each for each in signature.parameters.values() if each.name not in groups]
        shared = [
            inspect.Parameter(each.name, inspect.Parameter.KEYWORD_ONLY, default=each.default)
            for group in groups.values()
            for each in fields(group)
        ]
        whole = signature.replace(parameters=own + shared)

        @wraps(function)
        def call(*arguments: Any, **keywords: Any) -> Result:
            if unknown := sorted(keywords.keys() - whole.parameters.keys()):
                cure = " A sampler's own go in `options`." * ("options" in whole.parameters)
                raise InputError(f"There is no setting {unknown[0]!r}.{cure}")
            for name, group in groups.items():
                given = [each.name for each in fields(group) if each.name in keywords]
                keywords[name] = group(**{key: keywords.pop(key) for key in given})
            return function(*arguments, **keywords)

        call.__signature__ = whole  # type: ignore[attr-defined]
        return call

    return decorate
