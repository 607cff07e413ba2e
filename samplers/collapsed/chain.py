"""One chain of `collapsed`: its state, and the calls to its kernel."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ogive.arrays import Array
from ogive.kernels.curves import address_of, curves_of
from ogive.kernels.jit import address_for, compile_for, pointer_like
from ogive.kernels.marginal import marginal_log_likelihood
from ogive.kernels.prior import prior_terms
from ogive.kernels.reparametrisation import Parts
from ogive.kernels.simd import aligned, padded, widened
from ogive.likelihood.marginal import MarginalLikelihood, sampling_dtype
from ogive.likelihood.warm import toy_problem
from ogive.model.layout import axes_of
from ogive.model.problem import Problem
from ogive.model.quadrature import Quadrature
from ogive.model.spec import ASYMPTOTES, Model

from ..chunks import chunks
from ..hmc.dual_averaging import DualAveraging
from ..hmc.nuts import Trajectory
from .kernel import NO_JUMPS, SHORT_POWER, STATISTICS, Jumps, Moves, Record, run_collapsed
from .metric import Metric
from .rescaling_choice import rescalings_of
from .surrogate import NO_SURROGATE, Surrogate, surrogate_log_likelihood
from .target import Target, log_density
from .warp import Warp, carry_draws
from .warp_fit import warped

# Gentler than the usual 0.05, as windows are short and each starts near the right size.
_SHRINKAGE = 0.2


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
        surrogate: Surrogate = NO_SURROGATE,
    ) -> None:
        """Go on from the present coordinates, on this quadrature and under this metric."""
        if grid != self._grid:
            dtype = np.dtype(sampling_dtype(problem))
            self.target = _blank_target(problem, grid, dtype, _compiled(dtype))
            self.trajectory, self._grid = Trajectory.of(problem.layout.size), grid
        size = problem.layout.size
        self.target = self.target._replace(
            origin=np.where(problem.free, metric.centre, self.coordinates),
            blocks=metric.blocks * problem.free[..., None],
            inverse_blocks=metric.inverse_blocks * problem.free[..., None],
            directions=widened(metric.directions, padded(size)),
            stretch=metric.stretch,
            warp=warp._replace(parts=aligned(warp.parts.shape)),
            surrogate=surrogate.for_a_thread(),
        )
        plain, _ = warped(warp, self.coordinates[None], 0 * self.coordinates[None], inverse=True)
        self.trajectory.position[0, :size] = metric.whitened(plain)
        self.trajectory.value[0] = np.nan  # for the kernel to work out
        self.steps.restart(step_size)

    def run(self, n_draws: int, moves: Moves, jumps: Jumps) -> Record:
        """No one normal fits chains that jump, so their trajectories are not split."""
        record = _blank_record(self.target, n_draws, moves.adapting)
        trajectory = self.trajectory._replace(split=not len(jumps.shifts))
        for chunk in chunks(n_draws):
            part = Record(*(array[chunk] for array in record))
            self.gradients += run_collapsed(
                self.target, trajectory, self.steps, moves, jumps, self.rescalings, self.rng, part
            )
            self.coordinates = self.target.coordinates.copy()
            self.advance(len(part.items) * moves.thin)
            if moves.adapting and self.hurry():
                return Record(*(array[: chunk.stop] for array in record))
        return record


def _blank_target(
    problem: Problem, grid: Quadrature, dtype: np.dtype, addresses: tuple[int, int, int]
) -> Target:
    """With a chain's own working memory, and no metric yet."""
    model, size, shape = problem.model, problem.layout.size, problem.free.shape
    return Target(
        MarginalLikelihood(problem, grid, dtype).tables,
        prior_terms(problem.priors),
        model.scale,
        size,
        model.increasing,
        problem.responses.top[: problem.n_items * isinstance(model, Model)].copy(),
        model.width,
        problem.layout.roles,
        floors=np.nan_to_num(problem.fixed[:, ASYMPTOTES]).copy(),
        axes=axes_of(problem.free),
        origin=np.zeros(shape),
        blocks=np.zeros((0, 0, 0)),
        inverse_blocks=np.zeros((0, 0, 0)),
        directions=np.zeros((0, 0)),
        stretch=np.zeros(0),
        warp=Warp.none(),
        surrogate=NO_SURROGATE,
        approximate=np.zeros(1, bool),
        error=np.zeros(1),
        vector=aligned(padded(size + 1)),
        proposed=np.zeros(shape),
        coordinates=np.zeros(shape),
        items=np.nan_to_num(problem.fixed),
        parts=np.zeros((problem.n_items, max(len(Parts._fields), 3 * model.n_categories))),
        gradient=np.zeros(shape),
        addresses=addresses,
    )


def _blank_record(target: Target, n_draws: int, adapting: bool) -> Record:
    n_items, width = target.items.shape
    shapes = (n_items, width), (n_items * adapting, width), (target.size * adapting,)
    return Record(*(np.zeros((n_draws, *shape)) for shape in (*shapes, (len(STATISTICS),))))


def compile_chain(problem: Problem) -> None:
    _compiled(dtype := np.dtype(sampling_dtype(problem)))
    for each in (dtype, np.dtype(np.float32)):  # the likelihood's, and the surrogate's
        address_of(curves_of(problem.model), each)


@cache
def _compiled(dtype: np.dtype) -> tuple[int, int, int]:
    """Compile the kernels, and give `Target.addresses`."""
    target = _blank_target(toy_problem(), Quadrature.even(32), dtype, (0, 0, 0))
    state = ChainState(items := target.items, 0.9, np.random.default_rng(0), lambda _: None)
    trajectory, record = Trajectory.of(1), _blank_record(target, 2, True)
    tuning = state.steps, Moves(False), NO_JUMPS, state.rescalings
    compile_for(carry_draws, Warp.none(), *np.zeros((2, 1, 3, 4)), True)
    compile_for(run_collapsed, target, trajectory, *tuning, state.rng, record)
    return (
        address_for(log_density, pointer_like(target), trajectory, 0),
        address_for(marginal_log_likelihood, target.tables, items, items),
        address_for(surrogate_log_likelihood, NO_SURROGATE, items, items),
    )
