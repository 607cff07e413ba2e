"""Adapters to PyMC, nutpie and CmdStan."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ogive.sampling.contract import Sampler, hookimpl

from .rivals import Nutpie, NutpieMarginal, PyMC, PyMCMarginal, Stan, StanMarginal

if TYPE_CHECKING:
    import pymc as pm

    from ogive.model.problem import Problem


@hookimpl
def ogive_samplers() -> list[Sampler]:
    return [PyMC(), Stan(), Nutpie(), PyMCMarginal(), StanMarginal(), NutpieMarginal()]


def pymc_model(problem: Problem, marginal: bool = False) -> pm.Model:
    """The posterior as a PyMC model; with `marginal`, abilities are summed over `problem.grid`.

    The free variables are `slope`, `threshold`, `guess_share`, `slip_share` and `ability`. The
    shares exist for the items whose asymptote is free: guess = guess_share·(1 − fixed slip), and
    slip = slip_share·(1 − guess). `guess`, `slip` and `difficulty` are deterministic, over `item`.
    """
    from .pymc_models import build_model, model_data

    return build_model(problem, model_data(problem, marginal))
