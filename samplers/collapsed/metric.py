"""The metric of `collapsed`: a block for each item, and a few directions across items.

Both come from the geometric mean of the draws' covariance and the inverse covariance of their
gradients. For a normal posterior that is exact, however little of it the draws have covered.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ogive.arrays import Array, Mask
from ogive.likelihood.laplace import item_normals, joint_normal
from ogive.likelihood.mode import Mode
from ogive.model.problem import Problem

# All were set by trial: see docs/reference/performance.md.
_PRIOR_DRAWS = 5  # how many draws the earlier blocks count for
_RIDGE = 0.15  # and how many more for each dimension, when directions are sought
_MOST_DIRECTIONS = 16
_LEAST_RATIO = 1.25  # a direction whose variance is off by less is not worth its cost
# An item is widened where its whitened variance passes the first, by at most the second.
_NORMAL_VARIANCE, _MOST_WIDENING = 1.2, 2.3
_MOST_EXACT = 1200  # parameters, for which the observed information is worth its cost


@dataclass(frozen=True)
class Metric:
    """A whitened vector z maps to centre + blocks·(z + Σ direction·stretch·(direction·z))."""

    free: Mask
    centre: Array
    blocks: Array  # one for each item; the identity in fixed rows and columns
    directions: Array  # (rank, size)
    stretch: Array
    joint: bool = False  # whether directions have been sought

    @staticmethod
    def of_blocks(centre: Array, covariance: Array, free: Mask) -> Metric:
        blocks = np.linalg.cholesky(_only_free(covariance, free))
        return Metric(free, centre, blocks, np.zeros((0, free.sum())), np.zeros(0))

    @staticmethod
    def at_mode(problem: Problem, mode: Mode, advance: Callable[[int], None]) -> Metric:
        """From the observed information or, failing that, as if abilities were known."""
        free = problem.free
        known = Metric.of_blocks(*item_normals(problem, mode), free)
        root = joint_normal(problem, mode, advance)[1] if free.sum() <= _MOST_EXACT else None
        if root is None:
            return known
        inverse = _spread_out(np.linalg.inv(root), free)
        blocks = np.linalg.inv(_only_free(_scatter(inverse), free))
        metric = Metric.of_blocks(known.centre, blocks, free)
        white = _times(metric.inverse_blocks, _spread_out(root.T, free))[:, free]
        return metric._stretched(np.eye(len(root)), white.T @ white)

    @cached_property
    def inverse_blocks(self) -> Array:
        return np.linalg.inv(self.blocks)

    @property
    def covariances(self) -> Array:
        """Of each item."""
        along = _spread_out(self.directions, self.free).transpose(1, 2, 0)
        extra = along * ((1 + self.stretch) ** 2 - 1) @ along.mT
        return self.blocks @ (np.eye(self.free.shape[1]) + extra) @ self.blocks.mT

    def whitened(self, draws: Array) -> Array:
        """(draws, items, columns) coordinates as (draws, size) positions."""
        white = _times(self.inverse_blocks, draws - self.centre)[:, self.free]
        return self._power(white, -1)

    def at(self, white: Array) -> Array:
        """The inverse of `whitened`."""
        return self.centre + _times(self.blocks, _spread_out(self._power(white, 1), self.free))

    def coordinate_gradients(self, white: Array) -> Array:
        """(draws, size) gradients in z as (draws, items, columns) ones in the coordinates."""
        return _times(self.inverse_blocks.mT, _spread_out(self._power(white, -1), self.free))

    def _white_gradients(self, gradients: Array) -> Array:
        return self._power(_times(self.blocks.mT, gradients)[:, self.free], 1)

    def _power(self, white: Array, power: int) -> Array:
        return (
            white + white @ self.directions.T * ((1 + self.stretch) ** power - 1) @ self.directions
        )

    def refitted(self, draws: Array, gradients: Array) -> Metric:
        """From (draws, items, columns) coordinates and the log density's gradients at them."""
        free, pull = self.free, gradients.mean(axis=0)
        metric, gradients = replace(self, centre=draws.mean(axis=0)), gradients - pull
        scatters = (
            _scatter(_spread_out(part, free)) + _PRIOR_DRAWS * np.eye(free.shape[1])
            for part in (metric.whitened(draws), metric._white_gradients(gradients))
        )
        correction = np.linalg.cholesky(_only_free(_geometric_mean(*scatters), free))
        metric = replace(metric, blocks=self.blocks @ correction)._with_directions(draws, gradients)
        # A Newton step takes out the mean's error, all of it if the posterior is normal.
        centre = metric.at(metric._white_gradients(pull[None]))[0]
        widening = _only_free(_widening(_spread_out(metric.whitened(draws), free)), free)
        return replace(metric, centre=centre, blocks=metric.blocks @ widening)

    def _with_directions(self, draws: Array, gradients: Array) -> Metric:
        """The fewer draws for each dimension, the more the present directions count."""
        draws = self._power(self.whitened(draws), 1)
        gradients = self._power(self._white_gradients(gradients), -1)
        (n_draws, size), spanned = draws.shape, np.r_[draws, gradients, self.directions]
        basis = np.eye(size) if size <= 2 * n_draws else np.linalg.qr(spanned.T)[0].T
        scatters = (
            (own := part @ basis.T).T @ own
            + (_PRIOR_DRAWS + _RIDGE * size) * self._power(basis, power) @ basis.T
            for part, power in ((draws, 2), (gradients, -2))
        )
        return self._stretched(basis, _geometric_mean(*scatters))

    def _stretched(self, basis: Array, covariance: Array) -> Metric:
        """Along the directions in which the variance is furthest from 1."""
        ratios, vectors = np.linalg.eigh(covariance)
        distance = np.abs(np.log(ratios := ratios.clip(min=1e-12)))
        kept = np.argsort(-distance)[:_MOST_DIRECTIONS]
        kept = kept[distance[kept] > np.log(_LEAST_RATIO)]
        directions, stretch = vectors[:, kept].T @ basis, ratios[kept] ** 0.5 - 1
        return replace(self, directions=directions, stretch=stretch, joint=True)


def _widening(white: Array) -> Array:
    """A whitened variance above 1 marks a long tail, which a lighter mass crosses sooner."""
    values, vectors = np.linalg.eigh(_scatter(white) / len(white))
    return vectors * np.clip(values / _NORMAL_VARIANCE, 1, _MOST_WIDENING)[:, None, :] @ vectors.mT


def _spread_out(vectors: Array, free: Mask) -> Array:
    full = np.zeros((len(vectors), *free.shape))
    full[:, free] = vectors
    return full


def _scatter(vectors: Array) -> Array:
    """Each item's sum of outer products."""
    return vectors.transpose(1, 2, 0) @ vectors.transpose(1, 0, 2)


def _geometric_mean(of_draws: Array, of_gradients: Array) -> Array:
    """The Σ with Σ·of_gradients·Σ = of_draws."""
    root = np.linalg.cholesky(of_gradients)
    values, vectors = np.linalg.eigh(root.mT @ of_draws @ root)
    half = np.linalg.solve(root.mT, vectors * np.maximum(values, 1e-12)[..., None, :] ** 0.25)
    return half @ half.mT


def _only_free(blocks: Array, free: Mask) -> Array:
    return np.where(free[:, :, None] & free[:, None, :], blocks, np.eye(free.shape[1]))


def _times(blocks: Array, vectors: Array) -> Array:
    return (vectors.transpose(1, 0, 2) @ blocks.mT).transpose(1, 0, 2)
