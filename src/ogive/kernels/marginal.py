"""The marginal likelihood and its gradient, with no exp for each response.

`table` has a row of one value a node for each item and category, and then for each
frequent pair of earlier rows. A pattern's likelihood is the product of a few rows. Its posterior
goes back the same way by additions alone, into `expected`, whose first rows end up as Bock and
Aitkin's expected counts. Long tests keep logs in the table, since their products underflow.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ogive.arrays import Array
from ogive.kernels.curves import call_curves
from ogive.kernels.denormals import flush_denormals, restore_denormals
from ogive.kernels.jit import inner, kernel
from ogive.kernels.population import Cells, add_population_gradient, fill_weights, start_population
from ogive.kernels.simd import (
    BYTES,
    WIDTH,
    broadcast,
    largest_of,
    load,
    load_strip,
    padded,
    store,
    sum_of,
    width_of,
)
from ogive.kernels.special import exp, log

# Below this likelihood, a float32 product may have lost terms that matter.
_SMALLEST_PRODUCT = 1e-30
# Nodes with a smaller share of a pattern's posterior than this add nothing to the counts.
_NEGLIGIBLE = 1e-13


class Tables(NamedTuple):
    family: int  # the address of its compiled curves
    n_categories: int
    spans: NDArray[np.int64]  # see `Problem.spans`
    in_logs: bool
    nodes: Array  # padded with nodes of no weight
    cells: Cells  # the nodes' weights
    pairs: NDArray[np.uint32]  # the two rows that make each further row
    offsets: NDArray[np.uint32]  # where each pattern starts in `rows`
    rows: NDArray[np.uint32]
    counts: Array
    chosen: NDArray[np.uint32]  # the patterns to work on, and their order
    places: NDArray[np.uint32]  # the row of `posteriors` for each
    # All below is written by the kernels, so each thread needs its own.
    table: NDArray
    expected: NDArray
    curves: Array  # see `ogive.kernels.curves`
    product: NDArray  # (nodes,)
    totals: Array  # (3, padded chosen): likelihood or its log, log scale, count
    posteriors: NDArray  # (chosen or 0, nodes): filled if it has rows
    counts_at_nodes: Array  # (items · categories, nodes)
    per_probability: Array  # (categories, nodes): one item's ∂ log L / ∂ probability


@inner
def _fill_table(tables: Tables, in_logs: bool) -> None:
    table, curves, n_nodes = tables.table, tables.curves, len(tables.nodes)
    length = tables.n_categories * n_nodes
    for item in range(len(curves)):
        for at in range(0, length, WIDTH):
            value = load(curves, item * curves.shape[1] * n_nodes + at)
            store(table, item * length + at, log(value) if in_logs else value)
    for pair in range(len(tables.pairs)):
        left, right = tables.pairs[pair, 0] * n_nodes, tables.pairs[pair, 1] * n_nodes
        row = (len(tables.counts_at_nodes) + pair) * n_nodes
        for node in range(0, n_nodes, width_of(table)):
            first, second = load(table, left + node), load(table, right + node)
            store(table, row + node, first + second if in_logs else first * second)


def _e_step_for(in_logs: bool, vectors: int) -> Any:
    """A pass over the patterns that takes this many vectors of nodes at a time."""

    def e_step(tables: Tables, chunk: int, with_counts: bool) -> bool:
        """Sum each pattern over the nodes, and share it out among them. False on underflow."""
        table, expected, product, rows = tables.table, tables.expected, tables.product, tables.rows
        n_nodes, width, real = len(tables.nodes), vectors * width_of(table), table.dtype.type
        cells = tables.cells
        for place in range(cells.starts[chunk], cells.starts[chunk + 1]):
            pattern, slot = tables.chosen[place], np.intp(cells.slot[place])
            first, stop = tables.offsets[pattern], tables.offsets[pattern + 1]
            total, peak = real(0), real(-np.inf if in_logs else 0)
            for node in range(0, n_nodes, width):
                value = load_strip(cells.weights, (2 * slot + in_logs) * n_nodes + node, vectors)
                for use in range(first, stop):
                    row = load_strip(table, rows[use] * n_nodes + node, vectors)
                    value = value + row if in_logs else value * row
                store(product, node, value)
                if in_logs:
                    peak = max(peak, largest_of(value))
                else:
                    total += sum_of(value)
            if in_logs:
                for node in range(0, n_nodes, width):
                    value = exp(load_strip(product, node, vectors) - peak)
                    store(product, node, value)
                    total += sum_of(value)
            elif total < _SMALLEST_PRODUCT:
                return False
            tables.totals[0, place], tables.totals[1, place] = total, peak
            tables.totals[2, place] = tables.counts[pattern]
            if with_counts:
                share = real(tables.counts[pattern]) / total
                for node in range(0, n_nodes, width):
                    value = load_strip(product, node, vectors)
                    if in_logs and largest_of(value) < _NEGLIGIBLE:
                        continue
                    value *= share
                    if len(cells.mass):
                        own = slot * n_nodes + node
                        store(cells.mass, own, load_strip(cells.mass, own, vectors) + value)
                    for use in range(first, stop):
                        at = rows[use] * n_nodes + node
                        store(expected, at, load_strip(expected, at, vectors) + value)
            elif len(tables.posteriors):
                for node in range(0, n_nodes, width):
                    value = load_strip(product, node, vectors) / total
                    store(tables.posteriors, tables.places[place] * n_nodes + node, value)
        return True

    # Cached code is linked by name and argument types, so each variant needs a name of its own.
    e_step.__qualname__ += f"_{'logs' if in_logs else 'products'}_by_{vectors}"
    return inner(e_step)


# A short test's grid fits one strip, which leaves a single short loop for each pattern.
_e_step_by_2, _e_step_by_3, _e_step_by_4 = (_e_step_for(False, vectors) for vectors in (2, 3, 4))
_e_step_logs_by_2, _e_step_logs_by_3 = (_e_step_for(True, vectors) for vectors in (2, 3))


def padded_nodes(n_nodes: int, dtype: DTypeLike) -> int:
    """Rows hold a whole number of strips."""
    width = BYTES // np.dtype(dtype).itemsize
    return min(padded(n_nodes, 2 * width), padded(n_nodes, 3 * width))


@inner
def _e_step(
    tables: Tables, population: NDArray, gradient: NDArray, in_logs: bool, with_counts: bool
) -> bool:
    cells, vectors = tables.cells, len(tables.nodes) // width_of(tables.table)
    start_population(cells, population, gradient)
    for chunk in range(len(cells.starts) - 1):
        fill_weights(cells, chunk, population, in_logs)
        if in_logs and vectors % 2 == 0:
            done = _e_step_logs_by_2(tables, chunk, with_counts)
        elif in_logs:
            done = _e_step_logs_by_3(tables, chunk, with_counts)
        elif vectors % 4 == 0:
            done = _e_step_by_4(tables, chunk, with_counts)
        elif vectors % 3 == 0:
            done = _e_step_by_3(tables, chunk, with_counts)
        else:
            done = _e_step_by_2(tables, chunk, with_counts)
        if not done:
            return False
        if with_counts:
            add_population_gradient(cells, chunk, gradient)
    return True


@inner
def _unmerge_counts(tables: Tables) -> None:
    expected, n_nodes = tables.expected, len(tables.nodes)
    for pair in range(len(tables.pairs) - 1, -1, -1):
        left, right = tables.pairs[pair, 0] * n_nodes, tables.pairs[pair, 1] * n_nodes
        row = (len(tables.counts_at_nodes) + pair) * n_nodes
        for node in range(0, n_nodes, width_of(expected)):
            value = load(expected, row + node)
            store(expected, left + node, load(expected, left + node) + value)
            store(expected, right + node, load(expected, right + node) + value)
    for row in range(len(tables.counts_at_nodes)):
        for node in range(n_nodes):
            tables.counts_at_nodes[row, node] = expected[row, node]


@inner
def _fill_gradient(tables: Tables, gradient: NDArray) -> None:
    """By Fisher's identity, the gradient of the expected complete-data log-likelihood."""
    curves, counts, n_nodes = tables.curves, tables.counts_at_nodes, len(tables.nodes)
    n_categories, upper = tables.n_categories, (tables.n_categories - 1) * n_nodes
    for item in range(len(curves)):
        first, own = item * curves.shape[1] * n_nodes, item * n_categories * n_nodes
        for node in range(0, n_nodes, WIDTH):
            # What a higher category gains, the lowest loses.
            lowest = load(counts, own + node) / load(curves, first + node)
            for at in range(n_nodes + node, tables.spans[item, 0, 1] * n_nodes, n_nodes):
                ratio = load(counts, own + at) / load(curves, first + at)
                store(tables.per_probability, at, ratio - lowest)
        for column in range(gradient.shape[1]):
            total, rates = broadcast(0.0), first + (column + 1) * upper
            start, stop = tables.spans[item, column, 0], tables.spans[item, column, 1]
            for at in range(start * n_nodes, stop * n_nodes, WIDTH):
                total += load(tables.per_probability, at) * load(curves, rates + at)
            gradient[item, column] = sum_of(total)


@inner
def evaluate(tables: Tables, items: NDArray, gradient: NDArray) -> float:
    """The log-likelihood; each pattern's is left in `totals[0]`. An empty `gradient` is skipped."""
    before = flush_denormals()
    with_counts, in_logs = len(gradient) > 0, tables.in_logs
    n_items = len(tables.curves)
    call_curves(tables.family, items[:n_items], tables.nodes, tables.curves)
    while True:
        _fill_table(tables, in_logs)
        if with_counts:
            for at in range(0, tables.expected.size, width_of(tables.expected)):
                store(tables.expected, at, broadcast(tables.expected.dtype.type(0)))
        if _e_step(tables, items[n_items:], gradient[n_items:], in_logs, with_counts) or in_logs:
            break
        in_logs = True
    if with_counts:
        _unmerge_counts(tables)
        _fill_gradient(tables, gradient)
    totals, length, weighted = tables.totals, tables.totals.shape[1], broadcast(0.0)
    for place in range(0, length, WIDTH):
        value = log(load(totals, place)) + load(totals, length + place)
        store(totals, place, value)
        weighted += value * load(totals, 2 * length + place)
    restore_denormals(before)
    return sum_of(weighted)


@kernel
def marginal_log_likelihood(tables: Tables, items: NDArray, gradient: NDArray) -> float:
    return evaluate(tables, items, gradient)
