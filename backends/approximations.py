"""Stan's Pathfinder and PyMC's ADVI, on the model and coordinates of the marginal rivals."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ogive.sampling.contract import Draws, MarginalSampler, Run

from . import cmdstan
from .rivals import Rival, pymc_unavailable

if TYPE_CHECKING:
    from ogive.model.problem import Problem


@dataclass(frozen=True)
class StanPathfinder(MarginalSampler, Rival):
    """CmdStan's Pathfinder: normal fits along four optimisers' paths, resampled by importance."""

    name = "stan-pathfinder"
    approximate = "draws"
    default_warmup = 0

    def unavailable(self) -> str | None:
        return cmdstan.why_unavailable()

    def prepare(self, problem: Problem) -> None:
        from .stan_model import executable

        executable()
        super().prepare(problem)

    def sample_on_grid(self, problem: Problem, run: Run) -> Sequence[Draws]:
        from .coordinates import Whitened
        from .stan_model import BuiltInModel

        return [BuiltInModel(problem, Whitened(problem, run)).pathfinder(run.chains[0])]


@dataclass(frozen=True)
class PyMCADVI(MarginalSampler, Rival):
    """PyMC's mean-field ADVI. Its warm-up is the optimiser's steps."""

    name = "pymc-advi"
    approximate = "draws"
    least_warmup = 4
    default_warmup = 2000
    default_draws = 4000

    def unavailable(self) -> str | None:
        return pymc_unavailable()

    def prepare(self, problem: Problem) -> None:
        self._compiled(problem)
        super().prepare(problem)

    def sample_on_grid(self, problem: Problem, run: Run) -> Sequence[Draws]:
        from .coordinates import Whitened

        return [self._compiled(problem).fit(problem, Whitened(problem, run), run.chains[0])]

    def _compiled(self, problem: Problem) -> Any:
        from .pymc_advi import compiled
        from .pymc_models import Structure

        return compiled(Structure.of(problem, True))
