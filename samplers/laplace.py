"""`laplace`: independent draws from the normal approximation at the posterior's mode."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ogive.errors import OgiveError
from ogive.model.features import ALL_FEATURES
from ogive.sampling.contract import Draws, Run, Sampler

if TYPE_CHECKING:
    from ogive.model.problem import Problem


@dataclass(frozen=True)
class Laplace(Sampler):
    """Laplace's approximation, in the coordinates of collapsed."""

    name = "laplace"
    form = "marginal"
    features = ALL_FEATURES
    approximate = "draws"
    default_warmup = 0
    default_draws = 4000

    def unsupported(self, problem: Problem) -> str | None:
        from ogive.likelihood.information import MOST_PARAMETERS

        if problem.layout.size > MOST_PARAMETERS:
            return f"It is limited to {MOST_PARAMETERS:,} parameters. Use the sampler collapsed."
        return None

    def prepare(self, problem: Problem) -> None:
        from ogive.likelihood.laplace import compile_laplace

        compile_laplace()

    def sample(self, problem: Problem, run: Run) -> list[Draws]:
        import numpy as np

        from ogive.likelihood.laplace import items_around, joint_normal
        from ogive.likelihood.mode import find_mode
        from ogive.likelihood.search import search_modes

        [chain] = run.chains
        modes = run.modes() or search_modes(problem)
        mode = find_mode(problem, modes[0].items, advance=chain.advance)
        centre, root = joint_normal(problem, mode, chain.advance)
        if root is None:
            raise OgiveError(
                "The posterior is not curved in every direction at its mode, so no normal fits it. "
                "Use the sampler collapsed, or tighter --priors."
            )
        noise = np.random.default_rng(chain.seed).normal(size=(chain.kept, len(root)))
        items = items_around(problem, centre, noise @ root.T)
        gradients = mode.evaluations + sum(each.evaluations for each in modes)
        return [Draws(items, gradients=gradients, settled=mode.settled)]
