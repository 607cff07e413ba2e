"""The chains of `collapsed`, which share a grid, a metric and a step size."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ogive.likelihood.grid import TOLERANCE, choose_grid, grid_error, sketch_grid
from ogive.likelihood.marginal import sampling_dtype
from ogive.likelihood.mode import Mode, climb
from ogive.likelihood.warm import toy_problem
from ogive.model.problem import Problem
from ogive.model.spec import GUESS, SLOPE
from ogive.model.starts import classical_items
from ogive.sampling.contract import Chain, Draws, Run

from .kernels.collapsed import STATISTICS, Moves, Record
from .kernels.nuts import MAX_DEPTH
from .kernels.straight import straighten
from .metric import Metric
from .walker import Walker
from .windows import COLLAPSED_WINDOWS, window_lengths

_MOST_FITTED_DRAWS = 1000
_STAGES, _LEAST_STAGE = 5, 200
# A white normal is half-way round at time π/2 and slower directions need longer, so a short
# trajectory lasts this long, or this share of the warm-up's last trees if that is more.
_SHORT_TIME, _SHORT_SHARE_OF_TREE = 2.4, 0.5
# A mode with a smaller share of the best one's mass is not worth a chain.
_NEGLIGIBLE = np.log(0.002)


def compile_walker(problem: Problem) -> None:
    toy = toy_problem()
    walker = Walker(np.zeros((3, 4)), 0.9, np.random.default_rng(0), lambda _: None)
    metric = Metric.of_blocks(np.tile(np.eye(4), (3, 1, 1)), toy.free)
    walker.aim(toy, metric, 1.0, sampling_dtype(problem))
    walker.compile()


class Ensemble:
    def __init__(
        self, problem: Problem, run: Run, target_acceptance: float, short_share: float
    ) -> None:
        """Each chain climbs from its own start, so that a second mode is found if it matters."""
        self.problem, self.run, self.dtype = problem, run, sampling_dtype(problem)
        self.grid = problem.grid or sketch_grid(problem, classical_items(problem), TOLERANCE)
        modes = run.map(self._climb, run.chains)
        masses = np.array([mode.log_mass for mode in modes])
        best = modes[masses.argmax()]
        self.metric = Metric.of_blocks(_straight_covariance(problem, best), problem.free)
        self.step_size = 0.8 * float(problem.free.sum()) ** -0.25
        self.short_share, self.short_time = short_share, _SHORT_TIME
        self.grid_error = 0.0
        self.walkers = []
        for chain, mode, mass in zip(run.chains, modes, masses, strict=True):
            rng = np.random.default_rng(chain.seed)
            top = straighten(problem, (mode if mass > masses.max() + _NEGLIGIBLE else best).items)
            noise = (self.metric.blocks @ rng.normal(size=(problem.n_items, 4, 1)))[..., 0]
            walker = Walker(top + noise * problem.free, target_acceptance, rng, chain.advance)
            walker.gradients = mode.evaluations
            self.walkers.append(walker)
        if problem.grid is None:
            self.grid = sketch_grid(problem, best.items, TOLERANCE)

    def _climb(self, chain: Chain) -> Mode:
        mode = climb(self.problem, self.grid, chain.start_items, 0.03, chain.advance)
        # A mode on the edge guess + slip = 1 lies infinitely far out in straight coordinates.
        free = self.problem.free[:, GUESS:] * mode.items[:, GUESS:]
        room = 0.9 * (1 - np.nansum(self.problem.fixed[:, GUESS:], axis=1))
        mode.items[:, GUESS:] -= free * (1 - room / np.maximum(free.sum(axis=1), room))[:, None]
        return mode

    def warm_up(self, iterations: int) -> None:
        lengths = window_lengths(iterations, COLLAPSED_WINDOWS)
        seen: list[tuple[NDArray, NDArray, NDArray]] = []
        for window, length in enumerate(lengths):
            if length == 0:
                continue
            thin = 1 + length // _MOST_FITTED_DRAWS
            record = _joined(self.walk(length // thin, Moves(True, thin)))
            sizes = [walker.steps.settled()[0] for walker in self.walkers]
            self.step_size = float(np.exp(np.mean(np.log(sizes))))
            n_steps = record.statistics[:, STATISTICS.index("n_steps")].mean() / thin
            self.short_time = max(_SHORT_TIME, _SHORT_SHARE_OF_TREE * n_steps * self.step_size)
            if window < len(lengths) - 1:
                gradients = self.metric.coordinate_gradients(record.gradients)
                seen = [*seen[-1:], (record.items, record.coordinates, gradients)]
                items, coordinates, gradients = map(np.concatenate, zip(*seen, strict=True))
                every = 1 + len(items) // _MOST_FITTED_DRAWS
                self.metric = self.metric.refitted(coordinates[::every], gradients[::every])
                if window in (1, len(lengths) - 2):
                    self._follow(items)

    def _follow(self, items: NDArray[np.float64]) -> None:
        """Keep the grid ahead of the draws, with room for those that are yet to come."""
        if self.problem.grid is None:
            self.grid = choose_grid(self.problem, items, TOLERANCE / 3)
        elif grid_error(self.problem, self.grid, items) > TOLERANCE:
            self.grid = choose_grid(self.problem, items, TOLERANCE / 3, self.grid.n_nodes + 1)

    def walk(self, n_draws: int, moves: Moves) -> list[Record]:
        problem = self.problem.on_grid(self.grid)

        def walk_one(walker: Walker) -> Record:
            walker.aim(problem, self.metric, self.step_size, self.dtype)
            return walker.walk(n_draws, moves)

        return self.run.map(walk_one, self.walkers)

    def draw(self, n_kept: int, earlier: Sequence[Draws] = ()) -> Sequence[Draws]:
        """Each chain's further draws, after its earlier ones.

        The grid is checked after each stage, since the warm-up can miss a slope's long tail and
        a failure at the end would cost every draw. A finer grid changes the posterior too little
        to need another warm-up.
        """
        chains, done, squared_error = earlier, 0, 0.0
        while done < n_kept:
            more = min(n_kept - done, max(n_kept // _STAGES + 1, _LEAST_STAGE))
            longer = self._stage(more, chains)
            items = np.concatenate([chain.items[-more:] for chain in longer])
            error = grid_error(self.problem, self.grid, items)
            if (total := squared_error + error**2 * more / n_kept) <= TOLERANCE**2:
                chains, done, squared_error = longer, done + more, total
            else:
                self.run.extend(more * self.run.chains[0].thin)
            if done < n_kept and (error > TOLERANCE or chains is not longer):
                self.grid = choose_grid(self.problem, items, TOLERANCE / 2, self.grid.n_nodes + 1)
        self.grid_error = max(self.grid_error, squared_error**0.5)
        return chains

    def _stage(self, n_kept: int, earlier: Sequence[Draws]) -> list[Draws]:
        thin, chains = self.run.chains[0].thin, []
        short_steps = min(self.short_time / self.step_size, 2.0 ** (MAX_DEPTH - 1))
        moves = Moves(False, thin, float(self.short_share), float(short_steps))
        for index, record in enumerate(self.walk(n_kept, moves)):
            items, stats = record.items, _statistics(record)
            if earlier:
                items = np.concatenate([earlier[index].items, items])
                stats = {n: np.concatenate([earlier[index].stats[n], stats[n]]) for n in stats}
            gradients = self.walkers[index].gradients
            chains.append(Draws(items, stats, gradients=gradients))
        return chains


def _statistics(record: Record) -> dict[str, NDArray]:
    stats = dict(zip(STATISTICS, record.statistics.T, strict=True))
    stats |= {name: stats[name].astype(int) for name in ("n_steps", "tree_depth")}
    stats["diverging"] = stats["diverging"] > 0
    return stats | {"reached_max_treedepth": stats["tree_depth"] >= MAX_DEPTH}


def _joined(records: Sequence[Record]) -> Record:
    return Record(*map(np.concatenate, zip(*records, strict=True)))


def _straight_covariance(problem: Problem, mode: Mode) -> NDArray[np.float64]:
    """The mode's covariance, carried from the standard coordinates by finite differences."""
    step = 1e-5
    nudged = mode.items + step * np.eye(4)[:, None, :] * _rates(mode.items)
    jacobian = (straighten(problem, nudged) - straighten(problem, mode.items)) / step
    jacobian = jacobian.transpose(1, 2, 0)
    return jacobian @ mode.covariance @ jacobian.mT + 1e-12 * np.eye(4)


def _rates(items: NDArray[np.float64]) -> NDArray[np.float64]:
    """How fast each parameter moves with its standard coordinate."""
    rates = np.ones_like(items)
    rates[:, SLOPE], rates[:, GUESS:] = items[:, SLOPE], items[:, GUESS:] * (1 - items[:, GUESS:])
    return rates
