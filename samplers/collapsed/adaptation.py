"""The chains of `collapsed`, which share a grid, a metric and a step size."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce

import numpy as np
from numpy.typing import NDArray

from ogive.likelihood.marginal import sampling_dtype
from ogive.likelihood.mode import Mode
from ogive.likelihood.quadrature import TOLERANCE, choose_quadrature, grid_error, initial_quadrature
from ogive.likelihood.search import (
    NEGLIGIBLE,
    WORTH_A_CHAIN,
    differing_items,
    nearest_modes,
    search_modes,
    within,
)
from ogive.likelihood.warm import toy_problem
from ogive.model.problem import Problem
from ogive.sampling.contract import Draws, Run
from ogive.sampling.joining import joined
from ogive.sampling.quadrature import grid_event, with_grid

from ..hmc.nuts import MAX_DEPTH
from ..hmc.windows import COLLAPSED_WINDOWS, window_lengths
from . import rescaling_choice as rescalings
from .chain import ChainState
from .jumps import NO_JUMPS, Basin, jumps_between
from .kernel import STATISTICS, Moves, Record
from .laplace import normal_at
from .metric import Metric

_MOST_FITTED_DRAWS = 1000
_STAGES, _LEAST_STAGE = 5, 500
# A white normal is half-way round at time π/2 and slower directions need longer, so a short
# trajectory lasts this long, or this share of the warm-up's last trees if that is more.
_SHORT_TIME, _SHORT_SHARE_OF_TREE = 2.4, 0.5
_MOST_MODES = 4
_MOVED = 1.0  # an item jumps if it differs between two modes by this many posterior SDs
# Proposals are repeated until they cost about this share of a trajectory's gradients.
_PROPOSAL_SHARE = 0.3
# A pilot chain fits a normal to each mode's surroundings: so many iterations, after half as many
# to settle. If it leaves within the least, chains cross by themselves and need no jump.
_PILOT, _LEAST_PILOT = 200, 30


def compile_chain(problem: Problem) -> None:
    toy = toy_problem()
    state = ChainState(np.zeros((3, 4)), 0.9, np.random.default_rng(0), lambda _: None)
    metric = Metric.of_blocks(np.tile(np.eye(4), (3, 1, 1)), toy.free)
    state.set_target(toy, metric, 1.0, sampling_dtype(problem))
    state.compile()


class PooledAdaptation:
    def __init__(
        self, problem: Problem, run: Run, target_acceptance: float, short_share: float
    ) -> None:
        self.problem, self.run, self.dtype = problem, run, sampling_dtype(problem)
        self.modes = within(run.modes() or search_modes(problem), NEGLIGIBLE)[:_MOST_MODES]
        tops = np.array([mode.items for mode in self.modes])
        self.grid = problem.grid or initial_quadrature(problem, tops, TOLERANCE)
        self.target_acceptance, self.jumps = target_acceptance, NO_JUMPS
        self.metric = normal_at(problem, self.modes[0])[1]
        self.step_size = 0.8 * float(problem.free.sum()) ** -0.25
        self.short_share, self.short_time = short_share, _SHORT_TIME
        self.grid_error = 0.0
        homes = within(self.modes, WORTH_A_CHAIN)
        self.states = [
            self._state_at(homes[chain.index % len(homes)], [chain.seed]) for chain in run.chains
        ]
        self.states[0].gradients += sum(mode.evaluations for mode in self.modes)

    def _state_at(self, mode: Mode, seed: list[int]) -> ChainState:
        rng, chain = np.random.default_rng(seed), self.run.chains[0]
        top, metric = normal_at(self.problem, mode)
        noise = (metric.blocks @ rng.normal(size=(*top.shape, 1)))[..., 0]
        start = top + noise * self.problem.free
        return ChainState(start, self.target_acceptance, rng, chain.advance, chain.hurry)

    def _survey(self, place: int, state: ChainState) -> Basin | None:
        mode, problem = self.modes[place], self.problem.on_grid(self.grid)
        state.advance = lambda _: self.run.chains[0].advance(0)  # the progress bar counts chains
        metric = normal_at(problem, mode)[1]
        for length in (_PILOT // 2, _PILOT):
            state.set_target(
                problem, metric, state.steps.settled()[0] or self.step_size, self.dtype
            )
            record = state.run(length, Moves(True), self.jumps)
            inside = nearest_modes(self.modes, record.items, problem) == place
            if inside.sum() < _LEAST_PILOT:
                return None
            draws = record.coordinates[inside]
            metric = metric.refitted(draws, metric.coordinate_gradients(record.gradients[inside]))
        root = np.linalg.cholesky(metric.blocks @ metric.blocks.mT)
        moved = differing_items(mode, self.modes[0], problem, _MOVED)
        return Basin(draws.mean(axis=0), root, moved)

    def _plan_jumps(self) -> None:
        seed = self.run.chains[0].seed
        pilots = [self._state_at(mode, [seed, at + 1]) for at, mode in enumerate(self.modes)]
        main, *others = self.run.map(lambda pair: self._survey(*pair), enumerate(pilots))
        self.states[0].gradients += sum(pilot.gradients for pilot in pilots)
        if main and any(others):
            self.jumps = jumps_between(main, list(filter(None, others)))

    def warm_up(self, iterations: int) -> None:
        if iterations and len(self.modes) > 1:
            self._plan_jumps()
        for state in self.states:
            state.rescalings = rescalings.candidates(self.problem)
        self._adapt(iterations)
        kept = rescalings.useful(self.problem, [state.rescalings for state in self.states])
        for state in self.states:
            state.rescalings = kept

    def _adapt(self, iterations: int) -> None:
        lengths = window_lengths(iterations, COLLAPSED_WINDOWS)
        seen: list[tuple[NDArray, NDArray, NDArray]] = []
        for window, length in enumerate(lengths):
            if length == 0:
                continue
            thin = 1 + length // _MOST_FITTED_DRAWS
            record = _joined(self._run_chains(length // thin, Moves(True, thin)))
            sizes = [state.steps.settled()[0] for state in self.states]
            self.step_size = float(np.exp(np.mean(np.log(sizes))))
            n_steps = record.statistics[:, STATISTICS.index("n_steps")].mean() / thin
            n_steps -= len(self.states[0].rescalings.kinds)
            self.short_time = max(_SHORT_TIME, _SHORT_SHARE_OF_TREE * n_steps * self.step_size)
            if self.run.chains[0].hurry():
                return
            if window < len(lengths) - 1:
                gradients = self.metric.coordinate_gradients(record.gradients)
                seen = [*seen[-1:], (record.items, record.coordinates, gradients)]
                items, coordinates, gradients = map(np.concatenate, zip(*seen, strict=True))
                every = 1 + len(items) // _MOST_FITTED_DRAWS
                coordinates = self._within_modes(items[::every], coordinates[::every])
                self.metric = self.metric.refitted(coordinates, gradients[::every])
                if window in (1, len(lengths) - 2):
                    self._follow(items)

    def _within_modes(self, items: NDArray, coordinates: NDArray) -> NDArray[np.float64]:
        """The metric is for moving inside a mode, so the distances between modes are taken out."""
        if not len(self.jumps.log_jacobians):
            return coordinates
        labels, centred = nearest_modes(self.modes, items, self.problem), coordinates.copy()
        for label in np.unique(labels):
            centred[labels == label] -= coordinates[labels == label].mean(axis=0)
        return centred

    def _follow(self, items: NDArray[np.float64]) -> None:
        """Keep the grid ahead of the draws, with room for those that are yet to come."""
        if self.problem.grid is None:
            self.grid = choose_quadrature(self.problem, items, TOLERANCE / 3)
        elif grid_error(self.problem, self.grid, items) > TOLERANCE:
            self.grid = choose_quadrature(self.problem, items, TOLERANCE / 3, self.grid.n_nodes + 1)

    def _run_chains(self, n_draws: int, moves: Moves) -> list[Record]:
        problem = self.problem.on_grid(self.grid)

        def run_one(state: ChainState) -> Record:
            state.set_target(problem, self.metric, self.step_size, self.dtype)
            return state.run(n_draws, moves, self.jumps)

        return self.run.map(run_one, self.states)

    def draw(self, n_kept: int, thin: int) -> list[Draws]:
        """Each chain's next draws, with the gradients spent since the last ones.

        The grid is checked after each stage, since the warm-up can miss a slope's long tail and
        a failure at the end would cost every draw. A stage that fails is repeated from its start
        with the same random numbers: going on afresh would select against steep slopes.
        """
        stages: list[list[Draws]] = []
        done, squared_error = 0, 0.0
        while done < n_kept:
            more = min(n_kept - done, max(n_kept // _STAGES + 1, _LEAST_STAGE))
            starts = [(each.coordinates, each.rng.bit_generator.state) for each in self.states]
            chains = self._stage(more, thin)
            items = np.concatenate([chain.items for chain in chains])
            error = grid_error(self.problem, self.grid, items)
            passed = (total := squared_error + error**2 * more / n_kept) <= TOLERANCE**2
            if passed:
                stages, done, squared_error = [*stages, chains], done + more, total
            else:
                self.run.record(grid_event(self.grid, chains, thin))
                for state, start in zip(self.states, starts, strict=True):
                    state.coordinates, state.rng.bit_generator.state = start
            if error > TOLERANCE or not passed:
                self.grid = choose_quadrature(
                    self.problem, items, TOLERANCE / 2, self.grid.n_nodes + 1
                )
        self.grid_error = max(self.grid_error, squared_error**0.5)
        chains = []
        for state, parts in zip(self.states, zip(*stages, strict=True), strict=True):
            whole = reduce(partial(joined, keep_abilities=False), parts)
            chains.append(replace(whole, gradients=state.gradients, state=self))
            state.gradients = 0.0
        return with_grid(chains, self.grid, self.grid_error)

    def _stage(self, n_kept: int, thin: int) -> list[Draws]:
        short_steps = min(self.short_time / self.step_size, 2.0 ** (MAX_DEPTH - 1))
        n_proposals = len(self.states[0].rescalings.kinds) + 1
        rounds = max(1, round(_PROPOSAL_SHARE * short_steps / n_proposals))
        moves = Moves(False, thin, float(self.short_share), float(short_steps), rounds)
        return [
            Draws(record.items, _statistics(record)) for record in self._run_chains(n_kept, moves)
        ]


def _statistics(record: Record) -> dict[str, NDArray]:
    stats = dict(zip(STATISTICS, record.statistics.T, strict=True))
    stats |= {name: stats[name].astype(int) for name in ("n_steps", "tree_depth")}
    stats["diverging"] = stats["diverging"] > 0
    return stats | {"reached_max_treedepth": stats["tree_depth"] >= MAX_DEPTH}


def _joined(records: Sequence[Record]) -> Record:
    return Record(*map(np.concatenate, zip(*records, strict=True)))
