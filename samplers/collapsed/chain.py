"""One chain of `collapsed`: its state, and the calls to its kernel."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ogive.kernels.jit import compile_for
from ogive.kernels.prior import prior_terms
from ogive.kernels.simd import aligned, padded
from ogive.likelihood.marginal import MarginalLikelihood
from ogive.model.family import GUESS
from ogive.model.layout import axes_of
from ogive.model.problem import Problem

from ..chunks import chunks
from ..hmc.dual_averaging import DualAveraging
from ..hmc.nuts import Trajectory
from .jumps import NO_JUMPS
from .kernel import STATISTICS, Jumps, Moves, Record, Target, run_collapsed
from .metric import Metric
from .reparametrisation import Parts
from .rescaling_choice import rescalings_of

# Gentler than the usual 0.05, as windows are short and each starts near the right size.
_SHRINKAGE = 0.2


class ChainState:
    def __init__(
        self,
        coordinates: NDArray[np.float64],
        target_acceptance: float,
        rng: np.random.Generator,
        advance: Callable[[int], None],
        hurry: Callable[[], bool] = lambda: False,
    ) -> None:
        self.coordinates, self.rng, self.advance, self.hurry = coordinates, rng, advance, hurry
        self.steps = DualAveraging.of(np.zeros(1), target_acceptance, _SHRINKAGE)
        self.rescalings = rescalings_of([], np.zeros(0))
        self.gradients = 0.0

    def set_target(self, problem: Problem, metric: Metric, step_size: float, dtype: type) -> None:
        """Go on from the present coordinates, on this problem's grid and under this metric."""
        assert problem.grid is not None
        size, shape = int(problem.free.sum()), problem.free.shape
        directions = aligned((len(metric.stretch), padded(size)))
        directions[:, :size] = metric.directions
        self.target = Target(
            MarginalLikelihood(problem, problem.grid, dtype).tables,
            prior_terms(problem.priors),
            problem.model.scale,
            size,
            problem.binary,
            problem.model.n_parameters,
            problem.layout.roles,
            floors=np.nan_to_num(problem.fixed[:, GUESS:]).copy(),
            axes=axes_of(problem.free),
            origin=self.coordinates.copy(),
            blocks=metric.blocks * problem.free[..., None],
            directions=directions,
            stretch=metric.stretch,
            vector=aligned(padded(size + 1)),
            last_origin=np.zeros(shape),
            coordinates=np.zeros(shape),
            items=np.nan_to_num(problem.fixed),
            parts=np.zeros((problem.n_items, len(Parts._fields))),
            gradient=np.zeros(shape),
        )
        self.trajectory = Trajectory.of(size)
        self.steps.restart(step_size)

    def run(self, n_draws: int, moves: Moves, jumps: Jumps) -> Record:
        record = self._record(n_draws, moves.adapting)
        for chunk in chunks(n_draws):
            part = Record(*(array[chunk] for array in record))
            run_collapsed(
                self.target,
                self.trajectory,
                self.steps,
                moves,
                jumps,
                self.rescalings,
                self.rng,
                part,
            )
            self.coordinates = self.target.coordinates.copy()
            self.advance(len(part.items) * moves.thin)
            if moves.adapting and self.hurry():
                record = Record(*(array[: chunk.stop] for array in record))
                break
        self.gradients += record.statistics[:, STATISTICS.index("n_steps")].sum()
        return record

    def compile(self) -> None:
        arguments = (
            self.target,
            self.trajectory,
            self.steps,
            Moves(False),
            NO_JUMPS,
            self.rescalings,
            self.rng,
            self._record(2, True),
        )
        compile_for(run_collapsed, *arguments)

    def _record(self, n_draws: int, adapting: bool) -> Record:
        (n_items, width), size = self.coordinates.shape, self.target.size
        shapes = (
            (n_items, width),
            (n_items * adapting, width),
            (size * adapting,),
            (len(STATISTICS),),
        )
        return Record(*(np.zeros((n_draws, *shape)) for shape in shapes))
