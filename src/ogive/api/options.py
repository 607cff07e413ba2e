"""The options that several verbs share. Keywords and command-line options are made from them."""

# ruff: noqa: RUF009

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from typing import TYPE_CHECKING, Any

from ogive.data.options import option
from ogive.errors import InputError
from ogive.model.priors import PRESETS, UNNAMED, PriorsLike

if TYPE_CHECKING:
    from ogive.sampling.specs import OptionsLike


@dataclass(frozen=True)
class FitOptions:
    priors: PriorsLike = option("NAME|FILE", f"TOML, or {', '.join(PRESETS)}, none.", UNNAMED)
    fix: Any = option("SPEC", "Fix asymptotes: guess=0.25, or a CSV file by item.", kind=list[str])
    chains: int = option("N", "Chains to run.", 4, int)


@dataclass(frozen=True)
class RunOptions:
    options: OptionsLike = option(
        "SAMPLER.KEY=VALUE",
        "A sampler's own option, or its warmup, draws or thin.",
        kind=list[str],
        flag="option",
    )
    warmup: int | None = option("N", "Warm-up a chain. Default: the sampler's.", kind=int)
    draws: int | None = option("N", "Draws a chain. Default: as many as it takes.", kind=int)
    seed: int = option("N", "The same seed gives the same draws.", 1, int)
    cores: int | None = option("N", "Cores to use. Default: all.", kind=int)
    time_limit: float | None = option("SECONDS", "For the sampling of one run.", kind=float)

    def settings(self) -> dict[str, Any]:
        """Those that are fields of `Settings`."""
        return {name: value for name, value in vars(self).items() if name != "options"}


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
