"""Does each item's curve have the right shape?

Each answer is predicted from the person's other answers. Given those, the answers to one item are
independent draws, whoever saw which items. So Pearson's statistic over groups of similar
ability is χ² in replicated data, and no data need be simulated.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ogive.analysis.e_step import Batch
from ogive.arrays import Array
from ogive.model.curves import score_moments
from ogive.model.quadrature import Quadrature

_BINS, _REACH = 60, 3.0
# A group holds this much binomial variance at the least, so that χ² describes its far tail.
_MOST_GROUPS, _LEAST_VARIANCE = 10, 8.0


class ItemFit(NamedTuple):
    p_value: Array
    size: Array  # RMS gap between observed and predicted scores beyond chance, over their range


class ItemResiduals:
    """Sums by item draw, item and narrow bin of the ability that the other answers show."""

    def __init__(self, n_draws: int, top: NDArray, grid: Quadrature) -> None:
        self.nodes, self.top, n_items = grid.nodes, top, len(top)
        self.answers = np.zeros(n_items * _BINS)
        self.excess, self.variance = np.zeros((2, n_draws, n_items * _BINS))

    def sort(self, batch: Batch, posteriors: Array, probabilities: Array) -> None:
        """Put a batch's answers into bins, before its draws are added."""
        ability, total = (
            batch.expect(posteriors, each / probabilities) for each in (self.nodes, 1)
        )
        bins = np.clip((ability / total + _REACH) * _BINS / (2 * _REACH), 0, _BINS - 1).astype(int)
        self._cell = batch.responses.item * _BINS + bins
        self.answers += np.bincount(self._cell, minlength=len(self.answers))

    def add(self, draw: int, batch: Batch, posteriors: Array, probabilities: Array) -> None:
        excess, variance = batch.surprises(posteriors, probabilities)
        self.excess[draw] += np.bincount(self._cell, excess, len(self.answers))
        self.variance[draw] += np.bincount(self._cell, variance, len(self.answers))

    def judge(self) -> ItemFit:
        group = _groups(self.variance.mean(axis=0).reshape(-1, _BINS))
        answers = _by_group(self.answers, group)
        excess = np.array([_by_group(each, group) for each in self.excess])
        variance = np.array([_by_group(each, group) for each in self.variance])
        # The floor on the variance keeps one unlikely answer from flagging an item with few.
        pearson = (excess**2 / np.maximum(variance, 1)).sum(axis=2)
        p_value = special.chdtrc(np.maximum((answers > 0).sum(axis=1), 1), pearson).mean(axis=0)
        squares = (excess.mean(axis=0) ** 2 - variance.mean(axis=0)) / np.maximum(answers, 1)
        size = np.sqrt(np.maximum(squares.sum(axis=1), 0) / np.maximum(answers.sum(axis=1), 1))
        return ItemFit(p_value, size / self.top)


def _groups(variance: Array) -> NDArray[np.intp]:
    """Join each item's bins into groups of about equal variance, numbered across all items."""
    total = variance.sum(axis=1, keepdims=True) + 1e-9
    n_groups = np.clip(total // _LEAST_VARIANCE, 1, _MOST_GROUPS)
    middle = variance.cumsum(axis=1) - variance / 2
    within = (middle / total * n_groups).astype(int)
    return (within + _MOST_GROUPS * np.arange(len(variance))[:, None]).ravel()


def _by_group(values: Array, group: NDArray[np.intp]) -> Array:
    return np.bincount(group, values, len(group) // _BINS * _MOST_GROUPS).reshape(-1, _MOST_GROUPS)


def mean_squares(counts: Array, curves: Array) -> dict[str, Array]:
    """Rasch's infit and outfit, from (items, categories, nodes) counts and `category_curves`.
    Taken over each person's posterior, and not at an estimate, both are 1 under the model."""
    (mean, variance), scores = score_moments(curves), np.arange(len(curves))[:, None]
    squares = (counts * (scores - mean[:, None]) ** 2).sum(axis=1)
    answers, variance = counts.sum(axis=1), np.maximum(variance, 1e-12)
    return {
        "infit": squares.sum(axis=1) / (answers * variance).sum(axis=1),
        "outfit": (squares / variance).sum(axis=1) / answers.sum(axis=1),
    }
