"""The papers' samplers of the joint posterior of items and abilities."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

from ogive.errors import InputError
from ogive.model.features import LEARNED_PRIORS
from ogive.sampling.contract import Chain, Draws, Run, Sampler

if TYPE_CHECKING:
    from ogive.model.problem import Problem

    from .sweepers import Sweeper


@dataclass(frozen=True)
class _JointSampler(Sampler):
    sweeper_name: ClassVar[str]  # a class in `sweepers`, which loads numba and so loads late
    features = (LEARNED_PRIORS,)
    continues = True

    def sweeper(self, problem: Problem, seed: int, rows: Any = None) -> Sweeper:
        import numpy as np

        from . import sweepers

        rng = np.random.Generator(np.random.SFC64(seed))
        return getattr(sweepers, self.sweeper_name)(problem, rng, rows, **self._tuning())

    def _tuning(self) -> dict[str, Any]:
        return asdict(self)

    def prepare(self, problem: Problem) -> None:
        from ogive.likelihood.warm import toy_problem

        self.sweeper(toy_problem(), 0).compile()

    def sample(self, problem: Problem, run: Run) -> Sequence[Draws]:
        from .chain import run_chain
        from .sweepers import rows_of

        rows = None if run.chains[0].resume else rows_of(problem)

        def sample_chain(chain: Chain) -> Draws:
            draws = run_chain(chain.resume or self.sweeper(problem, chain.seed, rows), chain)
            return replace(draws, info=self.info())

        return run.map(sample_chain, run.chains)

    def info(self) -> dict[str, str]:
        return {}


@dataclass(frozen=True)
class MMNUTS(_JointSampler):
    """Mixture-modelling NUTS: a NUTS update for each ability, then for each item."""

    name = "mmnuts"
    sweeper_name = "MMNUTSSweeper"
    default_rank = 2

    target_acceptance: float = 0.8
    identity_metric: bool = False  # the paper's, instead of a mass matrix for each item

    def __post_init__(self) -> None:
        if not 0 < self.target_acceptance < 1:
            raise InputError("mmnuts.target_acceptance must lie between 0 and 1.")

    def info(self) -> dict[str, str]:
        return {"metric": "identity" if self.identity_metric else "a mass matrix for each item"}


@dataclass(frozen=True)
class Gibbs(_JointSampler):
    """Gibbs-within-Gibbs on latent responses, for the normal ogive."""

    name = "gibbs"
    sweeper_name = "GibbsSweeper"
    default_warmup = 10_000
    default_draws = 20_000
    default_kept = 2000
    default_rank = 3

    def unsupported(self, problem: Problem) -> str | None:
        if problem.model.logistic:
            return f"Gibbs needs the normal ogive. Use the model {problem.model.n_parameters}pno."
        return None


@dataclass(frozen=True)
class Metropolis(_JointSampler):
    """Random-walk Metropolis within Gibbs."""

    name = "metropolis"
    sweeper_name = "MetropolisSweeper"
    default_warmup = 2000
    default_draws = 3000
    default_kept = 1000

    adapt: bool = True  # False keeps the 2008 paper's fixed proposals
    paper_start: bool = False  # slope 1, difficulty 0 and ability 0, in place of dispersed values

    def _tuning(self) -> dict[str, Any]:
        return {"adapt": self.adapt}

    def sample(self, problem: Problem, run: Run) -> Sequence[Draws]:
        def restarted(chain: Chain) -> Chain:
            items = chain.start_items.copy()
            items[:, :2] = 1, 0
            return replace(chain, start_items=items, start_ability=0 * chain.start_ability)

        chains = list(map(restarted, run.chains)) if self.paper_start else run.chains
        return super().sample(problem, replace(run, chains=chains))

    def info(self) -> dict[str, str]:
        return {"proposals": "adapted in warm-up" if self.adapt else "fixed"}
