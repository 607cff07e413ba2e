"""One chain of a joint sampler: its items and abilities, its tuning, and its kernel."""

from typing import Any, ClassVar

import numpy as np

from ogive.arrays import Array
from ogive.kernels.cells import Rows, person_and_item_rows
from ogive.kernels.jit import compile_for
from ogive.kernels.prior import prior_terms
from ogive.kernels.simd import aligned
from ogive.model.problem import Problem

from ..hmc.dual_averaging import DualAveraging
from ..hmc.nuts import Trajectory
from . import gibbs, metropolis, mmnuts
from .state import Record, State


def rows_of(problem: Problem) -> tuple[Rows, Rows]:
    """Answers' probabilities are float32, whose rounding averages out; parameters are float64."""
    return person_and_item_rows(problem.responses, problem.model.logistic, np.float32)


class Sweeper:
    """`items` and `ability` are updated in place, and may be written to between sweeps."""

    kernel: ClassVar[Any]
    tallies: ClassVar[tuple[str, ...]] = ()
    tuning: Any

    def __init__(
        self, problem: Problem, rng: np.random.Generator, rows: tuple[Rows, Rows] | None = None
    ) -> None:
        by_person, by_item = rows or rows_of(problem)
        self.problem, self.rng = problem, rng
        self.items, self.ability = np.zeros(problem.free.shape), np.zeros(problem.n_persons)
        self.state = State(
            by_person.for_own_thread(),
            by_item.for_own_thread(),
            prior_terms(problem.priors),
            problem.free,
            problem.layout.roles,
            self.items,
            self.ability.reshape(-1, 1),
        )

    def sweep(self, n_draws: int = 1, thin: int = 1, adapting: bool = False) -> Record:
        record = self._record(n_draws, thin)
        type(self).kernel(self.state, self.tuning, adapting, self.rng, record)
        return record

    def retune(self, item_draws: Array) -> None:
        """Learn the items' shapes from a window of the warm-up."""

    def fix_steps(self, factor: float = 1.0) -> None:
        """End the adaptation of any step sizes, and multiply them by `factor`."""

    def compile(self) -> None:
        arguments = self.state, self.tuning, False, self.rng, self._record(2, 1)
        compile_for(type(self).kernel, *arguments)

    def _record(self, n_draws: int, thin: int) -> Record:
        shapes = self.items.shape, self.ability.shape, (len(self.tallies),)
        return Record(thin, *(np.zeros((n_draws, *shape)) for shape in shapes))


class GibbsSweeper(Sweeper):
    kernel = gibbs.run_gibbs

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        latent, side, lost = aligned((3, self.state.by_item.packed.shape[1]), np.float32)
        sums = np.zeros((2, self.problem.n_persons), np.float32)
        self.tuning = gibbs.Workspace(latent, latent.view(np.uint64), side, lost, *sums)


class _BlockSweeper(Sweeper):
    """Has a step size for each person and item, and a 4 × 4 shape for each item."""

    def fix_steps(self, factor: float = 1.0) -> None:
        for steps in (self.tuning.person_steps, self.tuning.item_steps):
            steps.restart(factor * steps.settled())

    def _blocks(self, covariance: Array) -> Array:
        """Square roots whose first columns move the free parameters, and the rest nothing."""
        free = self.problem.free
        both = free[:, :, None] & free[:, None, :]
        roots = np.linalg.cholesky(self.problem.layout.invertible(covariance)) * both
        order = np.argsort(~free, axis=1, kind="stable")
        return np.take_along_axis(roots, order[:, None, :], axis=2).reshape(-1, 4)

    def _reshape(self, draws: Array, step_sizes: Array | float) -> None:
        if len(draws) >= 20:
            centred = (draws - draws.mean(axis=0)).transpose(1, 0, 2)
            covariance = centred.mT @ centred / len(draws)
            # A short window overstates correlations, and a stuck block has no spread at all.
            covariance += np.eye(4) * (covariance * (0.01 + 5 / len(draws)) + 1e-8)
            self.tuning.blocks[:] = self._blocks(covariance)
            self.tuning.item_steps.restart(step_sizes)


class MMNUTSSweeper(_BlockSweeper):
    kernel, tallies = mmnuts.run_mmnuts, mmnuts.TALLIES

    def __init__(
        self, *arguments: Any, target_acceptance: float = 0.8, identity_metric: bool = False
    ) -> None:
        super().__init__(*arguments)
        self.identity_metric = identity_metric
        self.tuning = mmnuts.Tuning(
            DualAveraging.of(np.zeros(self.problem.n_persons), target_acceptance),
            DualAveraging.of(np.zeros(self.problem.n_items), target_acceptance),
            self._blocks(np.eye(4)),
            Trajectory.of(1),
            Trajectory.of(4),
        )

    def retune(self, item_draws: Array) -> None:
        if not self.identity_metric:
            self._reshape(self.problem.layout.to_standard(item_draws), 0.0)


class MetropolisSweeper(_BlockSweeper):
    kernel, tallies = metropolis.run_metropolis, metropolis.TALLIES

    def __init__(self, *arguments: Any, adapt: bool = True) -> None:
        """The first proposals are the paper's; it gives none for the asymptotes."""
        super().__init__(*arguments)
        self.adapt = adapt
        self.tuning = metropolis.Tuning(
            DualAveraging.of(np.full(self.problem.n_persons, 1.1), 0.44, shrinkage=0.5),
            DualAveraging.of(np.ones(self.problem.n_items), 0.3, shrinkage=0.2),
            self._blocks(np.diag([0.3, 0.3, 0.05, 0.05]) ** 2),
            not adapt,
            self.state.by_item.for_own_thread(2),
            pairs=np.zeros((self.problem.n_persons, 2)),
            gains=np.zeros(self.problem.n_persons, np.float32),
            item_gains=aligned(self.state.by_item.packed.shape[1], np.float32),
        )

    def sweep(self, n_draws: int = 1, thin: int = 1, adapting: bool = False) -> Record:
        return super().sweep(n_draws, thin, adapting and self.adapt)

    def retune(self, item_draws: Array) -> None:
        if self.adapt:
            self._reshape(item_draws, 1.0)
