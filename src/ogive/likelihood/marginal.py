"""The likelihood of the items with abilities summed over a grid."""

from collections.abc import Iterable, Iterator
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ogive.arrays import Array
from ogive.data.responses import Responses
from ogive.kernels.curves import address_of, curves_of
from ogive.kernels.marginal import Tables, marginal_log_likelihood, padded_nodes
from ogive.kernels.simd import aligned, padded, widened
from ogive.likelihood.cells import population_cells
from ogive.likelihood.curves import workspace
from ogive.likelihood.factors import Factors, merged_answers, single_answers
from ogive.model.problem import Problem
from ogive.model.quadrature import Quadrature

# A usual pattern of more binary answers than this is too unlikely for a float32 product. Other
# answers count by their bits, and a little more, since their rare categories are rarer.
_LONGEST_PRODUCT = 70
_LONGEST_SORTED = 12
_NO_GRADIENT = np.empty((0, 4))
_merged: WeakKeyDictionary[Responses, Factors] = WeakKeyDictionary()


class MarginalLikelihood:
    """Works in its own memory, so each thread needs its own.

    `chosen` restricts it to some of `problem.patterns`. Merging answers takes as long as about
    five evaluations, and is remembered for the responses.
    """

    def __init__(
        self,
        problem: Problem,
        grid: Quadrature,
        dtype: DTypeLike = np.float64,
        chosen: NDArray[np.integer] | None = None,
        merge: bool = True,
    ) -> None:
        patterns = problem.patterns.responses
        if merge and patterns not in _merged:
            _merged[patterns] = merged_answers(patterns)
        factors = _merged.get(patterns) or single_answers(patterns)
        lengths = np.diff(factors.offsets)
        chosen = np.arange(len(lengths)) if chosen is None else chosen
        self._n_nodes, n_nodes = grid.n_nodes, padded_nodes(grid.n_nodes, dtype)
        nodes = widened(grid.nodes, n_nodes, dtype)
        # Short patterns go by length, so that the CPU predicts the loops' ends. Long ones gain
        # more from being read in the order in which they are stored.
        rank = lengths[chosen].clip(max=_LONGEST_SORTED)
        cells, self._order = population_cells(
            problem, grid, chosen, rank, aligned((2, n_nodes), dtype)
        )
        family, self._shape = problem.model, problem.fixed.shape
        bits = np.log2(1.0 + patterns.top).mean()
        n_rows = family.n_categories * problem.n_items
        table_shape = (n_rows + len(factors.pairs), n_nodes)
        self.tables = Tables(
            address_of(curves_of(family), np.dtype(dtype)),
            family.n_categories,
            problem.spans,
            bool(patterns.answered.max() * bits**1.3 > _LONGEST_PRODUCT),
            nodes,
            cells,
            factors.pairs,
            factors.rows,
            extents=factors.offsets[chosen[self._order, None] + np.arange(2)],
            places=self._order.astype(np.uint32),
            table=aligned(table_shape, dtype),
            expected=aligned(table_shape, dtype),
            curves=workspace(family, problem.n_items, n_nodes, dtype),
            product=aligned(n_nodes, dtype),
            totals=aligned((3, padded(len(self._order)))),
            posteriors=aligned((0, n_nodes), dtype),
            per_probability=aligned((family.n_categories, n_nodes), dtype),
        )
        self.tables.totals[2, : len(chosen)] = problem.patterns.counts[chosen[self._order]]

    def log_likelihood(self, items: Array) -> float:
        return marginal_log_likelihood(self.tables, self._plain(items), _NO_GRADIENT)

    def gradient(self, items: Array) -> tuple[float, Array]:
        """The log-likelihood, and its derivative by each of the items' values."""
        gradient = np.empty(items.shape)
        return marginal_log_likelihood(self.tables, self._plain(items), gradient), gradient

    def by_pattern(self, items: Array) -> Array:
        """The log-likelihood of one person with each pattern."""
        self.log_likelihood(items)
        return self.last_by_pattern()

    def last_by_pattern(self) -> Array:
        """The same for the items that were last evaluated."""
        values = np.empty(len(self._order))
        values[self._order] = self.tables.totals[0, : len(values)]
        return values

    def expected_counts(self, items: Array) -> Array:
        """Each answer's count at each node, (items, categories, nodes)."""
        self.gradient(items)
        counts = self.tables.expected[
            : len(self.tables.curves) * self.tables.n_categories, : self._n_nodes
        ]
        return counts.reshape(len(self.tables.curves), -1, self._n_nodes).copy()

    def last_probabilities(self) -> Array:
        """(items, categories, nodes), for the items that were last evaluated."""
        return self.tables.curves[:, : self.tables.n_categories, : self._n_nodes].copy()

    def posteriors(self, items: Array) -> NDArray[np.floating]:
        """Each pattern's posterior over the nodes."""
        return next(self.each_posteriors([items]))

    def each_posteriors(self, draws: Iterable[Array]) -> Iterator[NDArray[np.floating]]:
        """The same for each draw in turn, in one array: fresh memory costs more than the sums."""
        table = self.tables.table
        posteriors = np.empty((len(self._order), table.shape[1]), table.dtype)
        tables = self.tables._replace(posteriors=posteriors)
        for items in draws:
            marginal_log_likelihood(tables, self._plain(items), _NO_GRADIENT)
            yield posteriors[:, : self._n_nodes]

    def _plain(self, items: Array) -> Array:
        """One array type, so one compiled kernel; and the right shape, which no kernel checks."""
        if np.shape(items) != self._shape:
            raise ValueError(f"Items must have the shape {self._shape}, not {np.shape(items)}.")
        return np.array(items, dtype=np.float64, order="C")


def sampling_dtype(problem: Problem) -> type[np.floating]:
    """float32, twice as quick, unless its rounding could move the log-likelihood by 0.01.

    An item's rounding is shared by all who answered it; a long pattern's adds up along it.
    """
    responses = problem.responses
    shared = responses.n_responses / np.sqrt(responses.n_items) / 4
    own = np.sqrt(np.sum(responses.answered.astype(float) ** 3)) / 8
    return np.float32 if 6e-8 * (shared + own) < 0.01 else np.float64
