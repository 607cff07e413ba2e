"""The chains of `collapsed`, which share all that the warm-up tunes."""

import numpy as np

from ogive.likelihood.quadrature import TOLERANCE, initial_quadrature
from ogive.likelihood.search import NEGLIGIBLE, WORTH_A_CHAIN, search_modes, within
from ogive.model.problem import Problem
from ogive.sampling.contract import Chain, Run

from .chain import ChainState
from .kernel import NO_JUMPS, Moves, Record
from .metric import Metric
from .surrogate import NO_SURROGATE
from .warp import Warp

_MOST_MODES = 4
# On a standard normal, a quarter period of π/2 gives an independent draw. Rejections and long tails
# call for a little more, and plain leapfrogs for more still. Set by trial.
_SPLIT_TIME, _PLAIN_TIME = 1.7, 2.4
# Metropolis proposals cost about this share of a trajectory's gradients.
_PROPOSAL_SHARE = 0.3


class Chains:
    """They start around the modes that matter, from the normal approximation at each."""

    def __init__(
        self, problem: Problem, run: Run, target_acceptance: float, short_share: float
    ) -> None:
        self.problem, self.run = problem, run
        self.target_acceptance, self.short_share = target_acceptance, float(short_share)
        self.modes = within(run.modes() or search_modes(problem), NEGLIGIBLE)[:_MOST_MODES]
        tops = np.array([mode.items for mode in self.modes])
        self.grid = problem.grid or initial_quadrature(problem, tops, TOLERANCE)
        self.normals = [Metric.at_mode(problem, each, run.chains[0].advance) for each in self.modes]
        self.metric, self.warp, self.jumps = self.normals[0], Warp.none(), NO_JUMPS
        self.surrogate = NO_SURROGATE
        # A leapfrog's best step falls as dimension^(−1/4) (Beskos and others, 2013).
        self.step_size, self.grid_error = 1.5 * problem.layout.size**-0.25, 0.0
        n_homes = len(within(self.modes, WORTH_A_CHAIN))
        self.states = [self.state_at(chain.index % n_homes, chain) for chain in run.chains]
        self.states[0].gradients += sum(mode.evaluations for mode in self.modes)

    @property
    def jumping(self) -> bool:
        return len(self.jumps.shifts) > 0

    def state_at(self, mode: int, chain: Chain, *stream: int) -> ChainState:
        rng = np.random.default_rng([chain.seed, *stream])
        [start] = self.normals[mode].at(rng.normal(size=(1, self.problem.layout.size)))
        return ChainState(start, self.target_acceptance, rng, chain.advance, chain.hurry)

    def moves(self, adapting: bool, thin: int = 1) -> Moves:
        time = _PLAIN_TIME if self.jumping else _SPLIT_TIME
        n_proposals = len(self.states[0].rescalings.kinds) + self.jumping
        rounds = _PROPOSAL_SHARE * max(time / self.step_size, 1) / max(n_proposals, 1)
        rounds = max(rounds, self.jumping)
        surrogate = self.surrogate is not NO_SURROGATE
        return Moves(adapting, thin, self.short_share, time, float(rounds), surrogate)

    def advance(self, n_draws: int, moves: Moves) -> list[Record]:
        def advance_one(state: ChainState) -> Record:
            tuning = self.metric, self.warp, self.step_size, self.surrogate
            state.set_target(self.problem, self.grid, *tuning)
            return state.run(n_draws, moves, self.jumps)

        return self.run.map(advance_one, self.states)
