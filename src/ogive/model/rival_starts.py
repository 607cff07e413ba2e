"""Starting values from which another set of items could become "the" ability.

When some items share something that the rest lack, the posterior has a mode in which they are
steep and the rest flat, and one the other way round. The items' correlations show such sets.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ogive.data.responses import Responses
from ogive.model.spec import SLOPE, THRESHOLD

type Array = NDArray[np.float64]

# Larger data are sampled: a set of items that can rival the rest shows in a part of them.
_MOST_ITEMS, _MOST_CELLS = 600, 3_000_000
_COMPONENTS = 3
_STEEP, _FLAT = 1.5, 0.1  # normal-ogive slopes
# The limits below were set on benchmarks/modes.py, to pass most one-dimensional tests and no test
# with a second mode. What one factor leaves counts if its largest eigenvalue passes the first,
# and this share of the factor's own.
_LEAST_EIGENVALUE, _LEAST_SHARE = 1.2, 0.15
_LEAST_RESIDUAL, _LEAST_Z = 0.22, 4.0  # of a dependent pair's partial correlation
_MOST_CLUSTERS = 8


@dataclass(frozen=True, eq=False)
class Correlations:
    """Of the `items` most often answered, each pair over the persons who answered both."""

    items: NDArray[np.intp]
    values: Array  # 0 on the diagonal
    counts: Array

    @staticmethod
    def of(responses: Responses) -> Correlations:
        answers = sum(np.bincount(b.item, minlength=responses.n_items) for b in responses.batches())
        items = np.sort(np.argsort(np.negative(answers), kind="stable")[:_MOST_ITEMS])
        share = _MOST_CELLS / (responses.n_persons * len(items))
        if share < 1:
            chosen = np.random.default_rng(0).random(responses.n_persons) < share
            responses = responses.of_persons(chosen)
        # The items left out all go to one spare column.
        column = np.full(responses.n_items, len(items))
        column[items] = np.arange(len(items))
        signs = np.zeros((responses.n_persons, len(items) + 1), np.float32)
        signs[responses.person, column[responses.item]] = 2 * responses.correct - 1
        signs = signs[:, :-1]
        given = np.abs(signs)
        counts = np.maximum(given.T @ given, 1)
        mean = signs.sum(axis=0) / counts.diagonal()
        scores = (signs - given * mean) / np.sqrt(np.maximum(1 - mean**2, 1e-6))
        values = np.clip((scores.T @ scores / counts).astype(float), -1, 1)
        np.fill_diagonal(values, 0)
        return Correlations(items, values, counts.astype(float))

    @cached_property
    def _overlap(self) -> Array:
        """Items that few persons answered together can do little for each other's slopes."""
        answers = np.sqrt(self.counts.diagonal())
        return self.counts / np.outer(answers, answers) * (1 - np.eye(len(answers)))

    @cached_property
    def _eigen(self) -> tuple[Array, Array]:
        values, vectors = np.linalg.eigh(self.values * self._overlap)
        return 1 + values[::-1], vectors[:, ::-1].T

    @cached_property
    def _loadings(self) -> Array:
        """Of one factor, by alternating least squares from the first principal component."""
        values, vectors = self._eigen
        loadings = vectors[0] * np.sqrt(values[0])
        for _ in range(10):
            fitted = (self._overlap * self.values) @ loadings / (self._overlap @ loadings**2 + 1e-9)
            loadings = np.clip((loadings + fitted) / 2, -0.9, 0.9)
        return loadings

    @cached_property
    def _residuals(self) -> Array:
        """Partial correlations, given that factor."""
        unique = np.sqrt(1 - self._loadings**2)
        return (self.values - np.outer(self._loadings, self._loadings)) / np.outer(unique, unique)

    @cached_property
    def clusters(self) -> list[NDArray[np.intp]]:
        """Sets of items that dependent pairs join, the most dependent first."""
        z = self._residuals * np.sqrt(self.counts)
        pairs = np.triu((self._residuals > _LEAST_RESIDUAL) & (z > _LEAST_Z), 1)
        label, strength = np.arange(len(z)), np.zeros(len(z))
        for first, second in np.argwhere(pairs):
            label[label == label[second]] = label[first]
            strength[[first, second]] += z[first, second] ** 2
        totals = np.bincount(label, strength)
        strongest = np.argsort(-totals)[: min(_MOST_CLUSTERS, np.count_nonzero(totals))]
        return [self.items[label == each] for each in strongest]

    @property
    def one_dimensional(self) -> bool:
        """Whether one factor explains them, with nearly all of its loadings on one side."""
        left = 1 + np.linalg.eigvalsh(self._residuals * self._overlap)[-1]
        # Marchenko and Pastur's edge: the largest eigenvalue that noise gives.
        noise = (1 + np.sqrt(len(self.items) / self.counts.diagonal().mean())) ** 2
        sides = sorted(np.sum(np.maximum(sign * self._loadings, 0) ** 2) for sign in (1, -1))
        return bool(
            left < max(noise, _LEAST_EIGENVALUE, _LEAST_SHARE * self._eigen[0][0])
            and sides[0] < _LEAST_SHARE * sides[1]
            and not self.clusters
        )

    def component_starts(self, classical: Array, scale: float) -> list[Array]:
        """For each leading component and sign: steep where the loading is over half the largest."""
        starts = []
        for vector in self._eigen[1][:_COMPONENTS]:
            for loadings in (vector, -vector):
                if loadings.max() > 0.3 * np.abs(loadings).max():
                    slopes = np.where(loadings > loadings.max() / 2, _STEEP, _FLAT)
                    starts.append(with_slopes(classical, self.items, slopes, scale))
        return starts


def with_slopes(items: Array, chosen: NDArray[np.intp], slopes: Array | float, scale: float) -> Array:
    """A copy in which the chosen items have these normal-ogive slopes, and are as hard as before."""
    changed = items.copy()
    changed[chosen, SLOPE] = slopes * scale
    changed[:, THRESHOLD] *= np.hypot(scale, changed[:, SLOPE]) / np.hypot(scale, items[:, SLOPE])
    return changed
