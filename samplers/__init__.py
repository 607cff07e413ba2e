"""The native samplers. Listing them loads no numerical library."""

from typing import Any

from ogive.sampling.contract import Sampler, hookimpl

from .collapsed import Collapsed
from .em import EM
from .joint import MMNUTS, Gibbs, Metropolis
from .laplace import Laplace


@hookimpl
def ogive_samplers() -> list[Sampler]:
    return [Collapsed(), MMNUTS(), Gibbs(), Metropolis(), EM(), Laplace()]


def __getattr__(name: str) -> Any:
    """The PyMC step methods load PyMC, so they load on use."""
    if name not in ("MMNUTSStep", "GibbsStep"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .joint import pymc_steps

    return getattr(pymc_steps, name)
