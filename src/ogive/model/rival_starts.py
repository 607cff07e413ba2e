"""Starting values from which another set of items could become "the" ability.

When some items share something that the rest lack, the posterior has a mode in which they are
steep and the rest flat, and one the other way round. The items' correlations show such sets.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ogive.arrays import Array, Mask
from ogive.data.covariances import Covariances, as_correlations
from ogive.data.responses import Responses
from ogive.model.curves import score_moments
from ogive.model.family import SLIP, SLOPE
from ogive.model.problem import Problem
from ogive.model.spec import ASYMPTOTES, Model
from ogive.model.starts import classical_items

# The starts' values were set on benchmarks/modes.py.
_COMPONENTS = 2
_STEEP, _FLAT = 2.5, 0.1  # normal-ogive slopes
_STEP_SLOPE, _STAIR, _STEP_HEIGHT = 4.0, 0.6, 0.7
# The limits below were set on benchmarks/modes.py, to pass most one-dimensional tests and no test
# with a second mode. What a fit leaves counts if its largest eigenvalue passes the first, and
# this share of the largest that the fit explains.
_LEAST_EIGENVALUE, _LEAST_SHARE = 1.2, 0.2
_LEAST_RESIDUAL, _LEAST_Z = 0.15, 4.0  # of a dependent pair's partial correlation
_MOST_CLUSTERS = 8
# So many answers pin a person's ability down. No small cluster can then move it, and a rival must
# be nearly as strong as what the fit explains.
_LONG_TEST, _LEAST_SHARE_IF_LONG = 100, 0.4


@dataclass(frozen=True, eq=False)
class Correlations:
    """Of the `items` most often answered, each pair over the persons who answered both."""

    items: NDArray[np.intp]
    values: Array  # 0 on the diagonal
    residuals: Array  # partial correlations, given the ability of a first fit
    counts: Array

    @staticmethod
    def of(responses: Responses, curves: Array, weights: Array) -> Correlations:
        """`curves` are the first fit's (categories, items, nodes), at nodes with these weights."""
        observed, (mean, variance) = Covariances.of(responses), score_moments(curves)
        left = observed.values - observed.predicted(mean, weights)
        residuals = as_correlations(left, (variance @ weights)[observed.items])
        counts = np.maximum(observed.counts, 1)
        return Correlations(observed.items, observed.correlations, residuals, counts)

    @cached_property
    def _overlap(self) -> Array:
        """Items that few persons answered together can do little for each other's slopes."""
        answers = np.sqrt(self.counts.diagonal())
        return self.counts / np.outer(answers, answers)

    @property
    def _long(self) -> bool:
        return bool(self.counts.sum() > _LONG_TEST * self.counts.trace())

    @cached_property
    def clusters(self) -> list[NDArray[np.intp]]:
        """Sets of items that dependent pairs join, the most dependent first."""
        if self._long:
            return []
        z = self.residuals * np.sqrt(self.counts)
        pairs = np.triu((self.residuals > _LEAST_RESIDUAL) & (z > _LEAST_Z), 1)
        label, strength = np.arange(len(z)), np.zeros(len(z))
        for first, second in np.argwhere(pairs):
            label[label == label[second]] = label[first]
            strength[[first, second]] += z[first, second] ** 2
        totals = np.bincount(label, strength)
        strongest = np.argsort(-totals)[: min(_MOST_CLUSTERS, np.count_nonzero(totals))]
        return [self.items[label == each] for each in strongest]

    @cached_property
    def explained(self) -> bool:
        """Whether the first fit leaves too little for another mode to live on."""
        whole, left = (
            1 + np.linalg.eigvalsh(each * self._overlap)[-1]
            for each in (self.values, self.residuals)
        )
        # Marchenko and Pastur's edge: the largest eigenvalue that noise gives.
        noise = (1 + np.sqrt(len(self.items) / self.counts.diagonal().mean())) ** 2
        share = _LEAST_SHARE_IF_LONG if self._long else _LEAST_SHARE
        return left < max(noise, _LEAST_EIGENVALUE, share * whole) and not self.clusters

    def rival_starts(self, problem: Problem) -> list[Array]:
        """Steep on one set of items and flat on the rest. The sets are the first clusters and, for
        each leading component and sign, the items whose loading is over half the largest."""
        classical = classical_items(problem)
        sets = [np.isin(self.items, cluster) for cluster in self.clusters[:_COMPONENTS]]
        sets += _component_sets(self.residuals * self._overlap)
        splits = np.unique(sets[:_COMPONENTS], axis=0) if problem.layout.asymptotes.any() else ()
        sets += _component_sets(self.values * self._overlap)
        starts = [
            with_slopes(classical, self.items, np.where(steep, _STEEP, _FLAT), problem.model)
            for steep in np.unique(sets, axis=0)
        ]
        return starts + [
            _staircase(problem, self.items[upper]) for split in splits for upper in (split, ~split)
        ]


def _component_sets(matrix: Array) -> list[Mask]:
    vectors = np.linalg.eigh(matrix)[1].T[::-1][:_COMPONENTS]
    sides = [sign * vector for vector in vectors for sign in (1, -1)]
    return [side > side.max() / 2 for side in sides if side.max() > -0.3 * side.min()]


def _staircase(problem: Problem, upper: NDArray[np.intp]) -> Array:
    """With asymptotes, one ability can stand in for two: every item is a step, the `upper` ones
    higher up than the rest, and guesses and slips make up each proportion correct."""
    difficulty = np.where(np.isin(np.arange(problem.n_items), upper), _STAIR, -_STAIR)
    above, right = special.ndtr(-difficulty), problem.responses.classical.proportion
    span = _STEP_HEIGHT * np.minimum(right / above, (1 - right) / (1 - above))
    asymptotes = np.column_stack([right - span * above, 1 - right - span * (1 - above)])
    room = 1 - np.nansum(problem.fixed[:, ASYMPTOTES], axis=1, keepdims=True)
    slope = np.full(problem.n_items, _STEP_SLOPE * problem.model.scale)
    items, two = classical_items(problem), problem.responses.top == 1
    items[two, : SLIP + 1] = np.column_stack([slope, slope * difficulty, room * asymptotes])[two]
    return np.where(problem.free, items, problem.fixed)


def with_slopes(
    items: Array, chosen: NDArray[np.intp], slopes: Array | float, model: Model
) -> Array:
    """A copy in which the chosen items have these normal-ogive slopes, but are as hard."""
    changed, scale = items.copy(), model.scale
    changed[chosen, SLOPE] = slopes * scale
    growth = np.hypot(scale, changed[:, [SLOPE]]) / np.hypot(scale, items[:, [SLOPE]])
    changed[:, model.thresholds] *= growth
    return changed
