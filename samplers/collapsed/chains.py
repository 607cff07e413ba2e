"""The chains of `collapsed`, which share a quadrature, a metric and a step size."""

import numpy as np

from ogive.likelihood.laplace import item_normals
from ogive.likelihood.mode import Mode
from ogive.likelihood.quadrature import TOLERANCE, initial_quadrature
from ogive.likelihood.search import NEGLIGIBLE, WORTH_A_CHAIN, search_modes, within
from ogive.model.problem import Problem
from ogive.sampling.contract import Chain, Run

from .chain import ChainState
from .kernel import NO_JUMPS, Moves, Record
from .warp import Warp
from .metric import Metric, T

_MOST_MODES = 4


class Chains:
    """They start around the modes that matter, from the normal approximation at each."""

    def __init__(self, problem: Problem, run: Run, target_acceptance: float) -> None:
        self.problem, self.run, self.target_acceptance = problem, run, target_acceptance
        self.modes = within(run.modes() or search_modes(problem), NEGLIGIBLE)[:_MOST_MODES]
        tops = np.array([mode.items for mode in self.modes])
        self.grid, self.grid_error = (
            problem.grid or initial_quadrature(problem, tops, TOLERANCE),
            0.0,
        )
        homes = within(self.modes, WORTH_A_CHAIN)
        self.normals = [Metric.at_mode(problem, x, run.chains[0].advance) for x in self.modes]
        self.metric, self.jumps = self.normals[0], NO_JUMPS
        self.warp, self.spin = Warp.none(), 1.0
        # The best leapfrog on a standard normal falls as dimension^(−1/4) (Beskos and others, 2013).
        self.step_sizes, self.short_time = np.array([1, T("first", 1.5)]) * 0.8 * problem.layout.size**-0.25, T("time", 1.7)
        self.states = [self.state_at(chain.index % len(homes), chain) for chain in run.chains]
        self.states[0].gradients += sum(mode.evaluations for mode in self.modes)

    def state_at(self, mode: int, chain: Chain, *stream: int) -> ChainState:
        rng = np.random.default_rng([chain.seed, *stream])
        [start] = self.normals[mode].at(T("start", 1) * rng.normal(size=(1, self.problem.layout.size)))
        return ChainState(start, self.target_acceptance, rng, chain.advance, chain.hurry)

    def advance(self, n_draws: int, moves: Moves) -> list[Record]:
        def advance_one(state: ChainState) -> Record:
            state.set_target(self.problem, self.grid, self.metric, self.step_sizes, self.warp, self.spin)
            return state.run(n_draws, moves, self.jumps)

        return self.run.map(advance_one, self.states)
