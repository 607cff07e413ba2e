"""One chain of `collapsed`: its state, and the calls to its kernel."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.kernels.curves import address_of, curves_of
from ogive.kernels.jit import address_for, compile_for
from ogive.kernels.marginal import marginal_log_likelihood
from ogive.kernels.prior import prior_terms
from ogive.kernels.reparametrisation import Parts
from ogive.kernels.simd import aligned, padded
from ogive.likelihood.marginal import MarginalLikelihood, sampling_dtype
from ogive.likelihood.warm import toy_problem
from ogive.model.layout import axes_of
from ogive.model.problem import Problem
from ogive.model.quadrature import Quadrature
from ogive.model.spec import ASYMPTOTES, Model

from ..chunks import chunks
from ..hmc.dual_averaging import DualAveraging
from ..hmc.nuts import Trajectory
from .kernel import (
    NO_JUMPS,
    SHORT_POWER,
    STATISTICS,
    Jumps,
    Moves,
    Record,
    Target,
    log_density,
    run_collapsed,
)
from .metric import Metric
from .rescaling_choice import rescalings_of
from .warp import Warp, carry_draws
from .warp_fit import warped

# Gentler than the usual 0.05, as windows are short and each starts near the right size.
_SHRINKAGE = 0.2
_addresses: dict[np.dtype, tuple[int, int]] = {}


class ChainState:
    def __init__(
        self,
        coordinates: Array,
        target_acceptance: float,
        rng: np.random.Generator,
        advance: Callable[[int], None],
        hurry: Callable[[], bool] = lambda: False,
    ) -> None:
        self.coordinates, self.rng, self.advance, self.hurry = coordinates, rng, advance, hurry
        self.steps = DualAveraging.of(np.zeros(1), target_acceptance**SHORT_POWER, _SHRINKAGE)
        self.rescalings = rescalings_of([], np.zeros(0))
        self.gradients, self._grid = 0.0, Quadrature(0)

    def set_target(
        self,
        problem: Problem,
        grid: Quadrature,
        metric: Metric,
        warp: Warp,
        step_size: float,
        dtype: Any = None,
    ) -> None:
        """Go on from the present coordinates, on this quadrature and under this metric."""
        if grid != self._grid:
            self._likelihood = MarginalLikelihood(problem, grid, dtype or sampling_dtype(problem))
            self.trajectory, self._grid = Trajectory.of(problem.layout.size), grid
        size, shape = int(problem.free.sum()), problem.free.shape
        directions = aligned((len(metric.stretch), padded(size)))
        directions[:, :size] = metric.directions
        self.target = Target(
            self._likelihood.tables,
            prior_terms(problem.priors),
            problem.model.scale,
            size,
            problem.model.increasing,
            problem.responses.top[: problem.n_items * isinstance(problem.model, Model)].copy(),
            problem.model.width,
            problem.layout.roles,
            floors=np.nan_to_num(problem.fixed[:, ASYMPTOTES]).copy(),
            axes=axes_of(problem.free),
            origin=np.where(problem.free, metric.centre, self.coordinates),
            blocks=metric.blocks * problem.free[..., None],
            inverse_blocks=metric.inverse_blocks * problem.free[..., None],
            directions=directions,
            stretch=metric.stretch,
            warp=warp._replace(parts=aligned(warp.parts.shape)),
            vector=aligned(padded(size + 1)),
            proposed=np.zeros(shape),
            coordinates=np.zeros(shape),
            items=np.nan_to_num(problem.fixed),
            parts=np.zeros(
                (problem.n_items, max(len(Parts._fields), 3 * problem.model.n_categories))
            ),
            gradient=np.zeros(shape),
        )
        self.target = _with_addresses(self.target, self.trajectory)
        plain, _ = warped(warp, self.coordinates[None], np.zeros((1, *shape)), inverse=True)
        self.trajectory.position[0, :size] = metric.whitened(plain)
        self.steps.restart(step_size)

    def run(self, n_draws: int, moves: Moves, jumps: Jumps) -> Record:
        record = self.record(n_draws, moves.adapting)
        for chunk in chunks(n_draws):
            part = Record(*(array[chunk] for array in record))
            run_collapsed(*self.arguments(moves, jumps), part)
            self.coordinates = self.target.coordinates.copy()
            self.advance(len(part.items) * moves.thin)
            if moves.adapting and self.hurry():
                record = Record(*(array[: chunk.stop] for array in record))
                break
        self.gradients += record.statistics[:, STATISTICS.index("n_steps")].sum()
        return record

    def arguments(self, moves: Moves, jumps: Jumps) -> tuple:
        trajectory = self.trajectory._replace(split=moves.split)
        return self.target, trajectory, self.steps, moves, jumps, self.rescalings, self.rng

    def record(self, n_draws: int, adapting: bool) -> Record:
        (n_items, width), size = self.coordinates.shape, self.target.size
        shapes = (n_items, width), (n_items * adapting, width), (size * adapting,)
        return Record(*(np.zeros((n_draws, *shape)) for shape in (*shapes, (len(STATISTICS),))))


def _with_addresses(target: Target, trajectory: Trajectory) -> Target:
    tables, items = target.tables, target.items
    if (dtype := tables.table.dtype) not in _addresses:
        _addresses[dtype] = (
            address_for(log_density, target, trajectory, 0),
            address_for(marginal_log_likelihood, tables, items, items),
        )
    return target._replace(addresses=_addresses[dtype])


def compile_chain(problem: Problem) -> None:
    address_of(curves_of(problem.model), dtype := np.dtype(sampling_dtype(problem)))
    _compile_for(dtype)


@cache
def _compile_for(dtype: np.dtype) -> None:
    toy = toy_problem()
    state = ChainState(np.zeros((3, 4)), 0.9, np.random.default_rng(0), lambda _: None)
    metric = Metric.of_blocks(state.coordinates, np.tile(np.eye(4), (3, 1, 1)), toy.free)
    state.set_target(toy, Quadrature.even(32), metric, Warp.none(), 1.0, dtype)
    compile_for(carry_draws, Warp.none(), *np.zeros((2, 1, 3, 4)), True)
    compile_for(run_collapsed, *state.arguments(Moves(False), NO_JUMPS), state.record(2, True))
