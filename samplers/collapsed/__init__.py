"""`collapsed`: Hamiltonian Monte Carlo on the items alone, abilities being summed over a grid."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ogive.errors import InputError
from ogive.model.features import ALL_FEATURES
from ogive.sampling.contract import Draws, Run, Sampler

if TYPE_CHECKING:
    from ogive.model.problem import Problem


@dataclass(frozen=True)
class Collapsed(Sampler):
    """Split HMC and NUTS on the items, with abilities summed out."""

    name = "collapsed"
    form = "marginal"
    features = ALL_FEATURES
    continues = True
    default_warmup = 120
    default_draws = 2000
    first_look = 0.125
    default_rank = 1

    target_acceptance: float = 0.9
    short_share: float = 0.94  # of draws made by a short trajectory; 0 leaves only NUTS

    def __post_init__(self) -> None:
        if not 0 < self.target_acceptance < 1:
            raise InputError("collapsed.target_acceptance must lie between 0 and 1.")
        if not 0 <= self.short_share <= 1:
            raise InputError("collapsed.short_share must lie between 0 and 1.")

    def prepare(self, problem: Problem) -> None:
        from ogive.likelihood.laplace import compile_laplace

        from .chain import compile_chain

        compile_laplace()
        compile_chain(problem)

    def sample(self, problem: Problem, run: Run) -> Sequence[Draws]:
        from .adaptation import warm_up
        from .chains import Chains
        from .drawing import draw

        first = run.chains[0]
        if (chains := first.resume) is None:
            chains = Chains(problem, run, self.target_acceptance, self.short_share)
            warm_up(chains, first.warmup)
        chains.step_size *= first.step_factor
        return draw(chains, first.kept, first.thin)
