"""The positions on which the Stan and PyMC models are sampled.

Items come first, a column of their array at a time: slopes, thresholds, free guesses, free slips,
and any later thresholds. A free population's SDs follow the slopes, and its means and coefficients
the first thresholds.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from ogive.arrays import Array
from ogive.kernels.reparametrisation import PROBIT_TO_LOGIT, unconstrain
from ogive.likelihood.laplace import item_normals, items_around, joint_normal
from ogive.likelihood.search import WORTH_A_CHAIN, search_modes, within
from ogive.model.family import GUESS, SLIP, SLOPE, THRESHOLD
from ogive.model.problem import Problem
from ogive.sampling.contract import Chain, Run

from .steps import Steps

# With more parameters, a dense whitening costs more than it saves, so they are only scaled.
MOST_ROTATED = 1200
_WIDEST = 2.0  # a scale above this comes from a flat spot at the mode, not from a wide posterior


class Coordinates:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.known = problem, np.nan_to_num(problem.items_of(problem.fixed))
        self.slope_items, self.threshold_items, self.guess_items, self.slip_items = map(
            np.flatnonzero, problem.items_of(problem.free).T[: SLIP + 1]
        )
        self.sd_groups, self.effect_rows = map(
            np.flatnonzero, problem.free[problem.n_items :, :GUESS].T
        )
        self.ends = np.cumsum(problem.free.sum(axis=0)[: SLIP + 1])
        self.steps = Steps(problem)

    @property
    def known_steps(self) -> Array:
        """The steps' coordinates in the marginal form. Only the anchors' are used."""
        return unconstrain(self.problem, self.problem.start())[self.steps.item, self.steps.column]

    @property
    def known_logits(self) -> Array:
        """The anchors' coordinates t of `ogive.kernels.reparametrisation`."""
        slope, threshold = self.known[:, :GUESS].T
        return -threshold * PROBIT_TO_LOGIT / np.hypot(self.problem.model.scale, slope)

    def start(self, chain: Chain) -> Array:
        raise NotImplementedError

    def split(self, position: NDArray) -> tuple[NDArray, NDArray]:
        """The items' array and the abilities at a position."""
        raise NotImplementedError


class Shares(Coordinates):
    """The joint form's: log slopes, thresholds, logits of shares, and then abilities.

    A free guess is a share of the room that a fixed slip leaves, and a free slip is a share of
    1 − guess. So guess + slip < 1 everywhere, and no trajectory diverges at that boundary. A
    graded item's later thresholds are given by the logs of their gaps.
    """

    @property
    def known_steps(self) -> Array:
        return self._with_gaps(self.problem.start())[self.steps.item, self.steps.column]

    def _with_gaps(self, items: NDArray) -> Array:
        items, steps = items.copy(), self.steps
        if self.problem.model.increasing:
            gaps = np.diff(items[steps.item, steps.column])[steps.later - 1]
            items[steps.item[steps.later], steps.column[steps.later]] = np.log(gaps.clip(min=1e-9))
        return items

    @property
    def guess_room(self) -> Array:
        return 1 - self.known[self.guess_items, SLIP]

    def start(self, chain: Chain) -> Array:
        return np.concatenate([self.position(chain.start_items), chain.start_ability])

    def position(self, items: NDArray) -> Array:
        guess_share = items[self.guess_items, GUESS] / self.guess_room
        slip_share = items[self.slip_items, SLIP] / (1 - items[self.slip_items, GUESS])
        free = self.problem.free
        line = np.log(items[free[:, SLOPE], SLOPE]), items[free[:, THRESHOLD], THRESHOLD]
        later = self._with_gaps(items).T[SLIP + 1 :][free.T[SLIP + 1 :]]
        return np.concatenate([*line, logit(guess_share), logit(slip_share), later])

    def split(self, position: NDArray) -> tuple[NDArray, NDArray]:
        ends = [*self.ends, self.problem.layout.size]
        log_slope, threshold, for_guess, for_slip, later, ability = np.split(position, ends)
        items, free = self.problem.fixed.copy(), self.problem.free
        items[free[:, SLOPE], SLOPE], items[free[:, THRESHOLD], THRESHOLD] = (
            np.exp(log_slope),
            threshold,
        )
        items[self.guess_items, GUESS] = expit(for_guess) * self.guess_room
        items[self.slip_items, SLIP] = expit(for_slip) * (1 - items[self.slip_items, GUESS])
        graded, steps = self.problem.model.increasing, self.steps
        items.T[SLIP + 1 :][free.T[SLIP + 1 :]] = np.exp(later) if graded else later
        if graded:
            at = steps.item[steps.free], steps.column[steps.free]
            items[at] = (steps.up_to @ items[steps.item, steps.column])[steps.free]
        return items, ability


class Whitened(Coordinates):
    """The marginal form's: those of `collapsed` are centre + root·position, where centre and root
    are Laplace's approximation at the main mode. `root` is a vector if it only scales."""

    def __init__(self, problem: Problem, run: Run) -> None:
        super().__init__(problem)
        mode, *_ = homes = within(run.modes() or search_modes(problem), WORTH_A_CHAIN)
        self._homes = [home.items for home in homes]
        self._order = np.argsort(np.nonzero(problem.free)[1], kind="stable")
        self._centre, covariance = item_normals(problem, mode)
        self.centre = self._centre[problem.free][self._order]
        self.root = np.sqrt(covariance.diagonal(0, 1, 2))[problem.free][self._order]
        self.root = np.minimum(self.root, _WIDEST)
        if self.rotates(problem):
            root = joint_normal(problem, mode, run.chains[0].advance)[1]
            self.root = np.diag(self.root) if root is None else root[self._order]

    @staticmethod
    def rotates(problem: Problem) -> bool:
        return problem.layout.size <= MOST_ROTATED

    def start(self, chain: Chain) -> Array:
        """A draw from the approximation. Chains take turns among the modes that matter."""
        noise = np.random.default_rng(chain.seed).normal(size=len(self.centre))
        home = chain.index % len(self._homes)
        return noise + (self.position(self._homes[home]) if home else 0)

    def position(self, items: NDArray) -> Array:
        gap = unconstrain(self.problem, items)[self.problem.free][self._order] - self.centre
        return np.linalg.solve(self.root, gap) if self.root.ndim == 2 else gap / self.root

    def split(self, position: NDArray) -> tuple[NDArray, NDArray]:
        """For one position, or for a row each of several."""
        offsets = np.empty(position.shape)
        offsets[..., self._order] = (
            position @ self.root.T if self.root.ndim == 2 else position * self.root
        )
        return items_around(self.problem, self._centre, offsets), np.empty(0)


def coordinates_for(problem: Problem, run: Run, marginal: bool) -> Any:
    """Chains that go on keep theirs."""
    if state := run.chains[0].resume:
        return state.coordinates
    return Whitened(problem, run) if marginal else Shares(problem)
