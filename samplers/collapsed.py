"""`collapsed`: NUTS on the items alone, abilities being summed over a grid."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ogive.errors import InputError
from ogive.model.features import LEARNED_PRIORS
from ogive.sampling.contract import Draws, Run, Sampler

if TYPE_CHECKING:
    from ogive.model.problem import Problem

    from .ensemble import Ensemble


@dataclass(frozen=True)
class Collapsed(Sampler):
    """NUTS on straightened item parameters, with abilities summed out."""

    name = "collapsed"
    form = "marginal"
    features = (LEARNED_PRIORS,)
    default_warmup = 150
    default_draws = 2000
    default_rank = 1

    target_acceptance: float = 0.9
    short_share: float = 0.85  # of draws made by a short trajectory; 0 leaves only NUTS

    def __post_init__(self) -> None:
        if not 0 < self.target_acceptance < 1:
            raise InputError("collapsed.target_acceptance must lie between 0 and 1.")
        if not 0 <= self.short_share <= 1:
            raise InputError("collapsed.short_share must lie between 0 and 1.")

    def prepare(self, problem: Problem) -> None:
        from .ensemble import compile_walker

        compile_walker(problem)

    def sample(self, problem: Problem, run: Run) -> Sequence[Draws]:
        from ogive.sampling.gridded import finish_on_grid

        from .ensemble import Ensemble

        ensemble = Ensemble(problem, run, self.target_acceptance, self.short_share)
        ensemble.warm_up(run.chains[0].warmup)
        chains = _draw_until_converged(ensemble, run)
        return finish_on_grid(problem, run, chains, ensemble.grid, ensemble.grid_error)


def _draw_until_converged(ensemble: Ensemble, run: Run) -> Sequence[Draws]:
    from ogive.results.diagnostics import MAX_DIVERGENT_SHARE

    first = run.chains[0]
    chains, budget = ensemble.draw(first.kept), run.max_draws // first.thin - first.kept
    while run.converged is not None and not run.converged(chains):
        kept = len(chains[0].items)
        divergent = sum(chain.stats["diverging"].mean() for chain in chains) / len(chains)
        if divergent > MAX_DIVERGENT_SHARE and budget >= first.kept:
            # More draws cannot cure divergences; shorter steps can.
            ensemble.step_size *= 0.7
            chains, more = [], first.kept
        elif (more := min(max(first.kept, kept // 2), budget)) <= 0:
            return [replace(chains[0], notes=_second_modes(ensemble.problem, chains)), *chains[1:]]
        run.extend(more * first.thin)
        chains, budget = ensemble.draw(more, chains), budget - more
    return chains


def _second_modes(problem: Problem, chains: Sequence[Draws]) -> list[str]:
    """Name the unconverged items that mix far worse than most, as those with two modes do."""
    import numpy as np

    from ogive.results.diagnostics import MAX_RHAT, MIN_ESS, summarise
    from ogive.results.wording import joined

    summary = summarise(np.stack([chain.items[:, problem.free] for chain in chains]))
    ess = np.minimum(summary.ess_bulk, summary.ess_tail)
    apart = ((ess < MIN_ESS) | (summary.rhat > MAX_RHAT)) & (ess < np.median(ess) / 20)
    items = np.unique(np.nonzero(problem.free)[0][apart])
    if not items.size:
        return []
    names = joined([problem.responses.item_names[item] for item in items], 20)
    return [
        f"The chains seem to pass only rarely between different modes of {names}. Drop what is "
        "named, fix its asymptotes, or fit a model with fewer parameters."
    ]
