"""The metric of `collapsed`: a block for each item, and a few directions across items.

Both come from the geometric mean of the draws' covariance and the inverse covariance of their
gradients. For a normal posterior that is exact, however little of it the draws have covered.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array, Mask
from ogive.likelihood.laplace import item_normals
from ogive.likelihood.mode import Mode
from ogive.model.problem import Problem

# All were tuned on benchmarks/efficiency.py.
_PRIOR_DRAWS = 5  # how many draws the earlier blocks count for
_RIDGE = 0.15  # and how many more for each dimension, when directions are sought
_MOST_DIRECTIONS = 12
_LEAST_RATIO = 1.5  # a direction whose variance is off by less is not worth its cost
# An item is widened where its whitened variance passes the first, by at most the second.
_NORMAL_VARIANCE, _MOST_WIDENING = 1.2, 2.3


@dataclass(frozen=True)
class Metric:
    """A whitened vector z maps to blocks·(z + Σ direction·stretch·(direction·z))."""

    free: Mask
    blocks: Array  # one for each item; the identity in fixed rows and columns
    directions: Array  # (rank, size)
    stretch: Array

    @staticmethod
    def of_blocks(covariance: Array, free: Mask) -> Metric:
        blocks = np.linalg.cholesky(_only_free(covariance, free))
        return Metric(free, blocks, np.zeros((0, free.sum())), np.zeros(0))

    @staticmethod
    def at_mode(problem: Problem, mode: Mode) -> Metric:
        return Metric.of_blocks(item_normals(problem, mode)[1], problem.free)

    def coordinate_gradients(self, white: Array) -> Array:
        """(draws, size) gradients in z as (draws, items, columns) ones in the coordinates."""
        shrunk = (
            white + (white @ self.directions.T * (1 / (1 + self.stretch) - 1)) @ self.directions
        )
        full = np.zeros((len(white), *self.free.shape))
        full[:, self.free] = shrunk
        return _times(np.linalg.inv(self.blocks).mT, full)

    def refitted(self, draws: Array, gradients: Array) -> Metric:
        """From (draws, items, columns) coordinates and the log density's gradients at them."""
        draws, gradients = draws - draws.mean(axis=0), gradients - gradients.mean(axis=0)

        def whitened(blocks: Array) -> tuple[Array, Array]:
            return _times(np.linalg.inv(blocks), draws), _times(blocks.mT, gradients)

        scatters = (
            part.transpose(1, 2, 0) @ part.transpose(1, 0, 2) + _PRIOR_DRAWS * np.eye(part.shape[2])
            for part in whitened(self.blocks)
        )
        correction = _only_free(_geometric_mean(*scatters), self.free)
        blocks = self.blocks @ np.linalg.cholesky(correction)
        directions, ratios = _directions(*(part[:, self.free] for part in whitened(blocks)))
        blocks = blocks @ _only_free(_widening(whitened(blocks)[0]), self.free)
        return Metric(self.free, blocks, directions, np.sqrt(ratios) - 1)


def _widening(white: Array) -> Array:
    """A whitened variance above 1 marks a long tail, which a lighter mass crosses sooner."""
    by_item = white.transpose(1, 0, 2)
    values, vectors = np.linalg.eigh(by_item.mT @ by_item / len(white))
    return vectors * np.clip(values / _NORMAL_VARIANCE, 1, _MOST_WIDENING)[:, None, :] @ vectors.mT


def _directions(draws: Array, gradients: Array) -> tuple[Array, Array]:
    """Where the variance is furthest from 1, and what it is there."""
    n_draws, size = draws.shape
    basis = np.eye(size) if size <= 2 * n_draws else np.linalg.qr(np.r_[draws, gradients].T)[0]
    # The fewer draws for each dimension, the more of their scatter is noise.
    ridge = (_PRIOR_DRAWS + _RIDGE * size) * np.eye(basis.shape[1])
    draws, gradients = draws @ basis, gradients @ basis
    covariance = _geometric_mean(draws.T @ draws + ridge, gradients.T @ gradients + ridge)
    ratios, vectors = np.linalg.eigh(covariance)
    distance = np.abs(np.log(ratios))
    kept = np.argsort(-distance)[:_MOST_DIRECTIONS]
    kept = kept[distance[kept] > np.log(_LEAST_RATIO)]
    return (basis @ vectors[:, kept]).T, ratios[kept]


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
