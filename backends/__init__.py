"""Adapters to PyMC, nutpie and CmdStan."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ogive.sampling.contract import Sampler, hookimpl

from .approximations import PyMCADVI, StanPathfinder
from .rivals import Nutpie, NutpieMarginal, PyMC, PyMCMarginal, Stan, StanMarginal

if TYPE_CHECKING:
    import pymc as pm

    from ogive.model.problem import Problem


@hookimpl
def ogive_samplers() -> list[Sampler]:
    marginal = PyMCMarginal(), StanMarginal(), NutpieMarginal()
    return [PyMC(), Stan(), Nutpie(), *marginal, StanPathfinder(), PyMCADVI()]


@hookimpl
def ogive_sampler_for(program: Path | Callable[..., Any]) -> Sampler | None:
    from .programs import pymc_program, stan_program

    if callable(program):
        return pymc_program(program)
    return stan_program(program) if program.suffix.lower() == ".stan" else None


def pymc_model(problem: Problem, marginal: bool = False) -> pm.Model:
    """The posterior as a PyMC model; with `marginal`, abilities are summed over `problem.grid`.

    The free variables are `slope`, `threshold`, `guess_share`, `slip_share` and `ability`. The
    shares exist for the items whose asymptote is free: guess = guess_share·(1 − fixed slip), and
    slip = slip_share·(1 − guess). `guess`, `slip` and `difficulty` are deterministic, over `item`.
    """
    from .answers import answers_by_item, pattern_design
    from .pymc_models import build_model

    return build_model(problem, pattern_design(problem) if marginal else answers_by_item(problem))
