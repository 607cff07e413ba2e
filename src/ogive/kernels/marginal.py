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
from ogive.kernels.jit import addressed, inner
from ogive.kernels.population import Cells, add_population_gradient, fill_weights, start_population
from ogive.kernels.simd import (
    BYTES,
    WIDTH,
    broadcast,
    folded,
    largest_of,
    load,
    load_strip,
    padded,
    store,
    sum_of,
    width_of,
    zeros_for,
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
    nodes: NDArray  # padded with nodes of no weight
    cells: Cells  # the nodes' weights
    pairs: NDArray[np.uint32]  # the two rows that make each further row
    rows: NDArray[np.uint32]
    extents: NDArray[np.uint32]  # (patterns, 2): where each starts and stops in `rows`
    places: NDArray[np.uint32]  # the row of `posteriors` for each
    # All below is written by the kernels, so each thread needs its own.
    table: NDArray
    expected: NDArray
    curves: NDArray  # see `ogive.kernels.curves`
    product: NDArray  # (nodes,)
    totals: Array  # (3, padded patterns): likelihood or its log, log scale, and the given count
    posteriors: NDArray  # (patterns or 0, nodes): filled if it has rows
    per_probability: NDArray  # (categories, nodes): one item's ∂ log L / ∂ probability


@inner
def _fill_table(tables: Tables, in_logs: bool) -> None:
    table, curves, n_nodes = tables.table, tables.curves, len(tables.nodes)
    length = tables.n_categories * n_nodes
    for item in range(len(curves)):
        for at in range(0, length, width_of(table)):
            value = load(curves, item * curves.shape[1] * n_nodes + at)
            store(table, item * length + at, log(value) if in_logs else value)
    for pair in range(len(tables.pairs)):
        left, right = tables.pairs[pair, 0] * n_nodes, tables.pairs[pair, 1] * n_nodes
        row = len(curves) * length + pair * n_nodes
        for node in range(0, n_nodes, width_of(table)):
            first, second = load(table, left + node), load(table, right + node)
            store(table, row + node, first + second if in_logs else first * second)


def _e_step_for(in_logs: bool, vectors: int, one_strip: bool = False) -> Any:
    """A pass over the patterns that takes a strip of this many vectors of nodes at a time.
    Unsigned indices spare numba a test for negative ones."""

    def e_step(tables: Tables, chunk: int, with_counts: bool) -> bool:
        """Sum each pattern over the nodes, and share it out among them. False on underflow."""
        table, expected, product, rows = tables.table, tables.expected, tables.product, tables.rows
        cells, width, real = tables.cells, vectors * width_of(table), table.dtype.type
        n_nodes = width if one_strip else len(tables.nodes)
        n_strips = n_nodes // width
        likelihoods, peaks, counts = tables.totals[0], tables.totals[1], tables.totals[2]
        for place in range(np.uintp(cells.starts[chunk]), np.uintp(cells.starts[chunk + 1])):
            first, stop = np.uintp(tables.extents[place, 0]), np.uintp(tables.extents[place, 1])
            own, peak, sums = cells.slot[place] * n_nodes, real(-np.inf), zeros_for(table)
            for strip in range(n_strips):
                node = strip * width
                value = load_strip(cells.weights, 2 * own + in_logs * n_nodes + node, vectors)
                for use in range(first, stop):
                    row = load_strip(table, rows[use] * n_nodes + node, vectors)
                    value = value + row if in_logs else value * row
                if not one_strip:
                    store(product, node, value)
                if in_logs:
                    peak = max(peak, largest_of(value))
                else:
                    sums += folded(value)
            if in_logs:
                for strip in range(n_strips):
                    value = exp(load_strip(product, strip * width, vectors) - peak)
                    store(product, strip * width, value)
                    sums += folded(value)
                peaks[place] = peak
            total = likelihoods[place] = sum_of(sums)
            if total < real(_SMALLEST_PRODUCT):
                return False
            share = (real(counts[place]) if with_counts else real(1)) / total
            for strip in range(n_strips if with_counts or len(tables.posteriors) else 0):
                node = strip * width
                value = value if one_strip else load_strip(product, node, vectors)
                if in_logs and with_counts and largest_of(value) < _NEGLIGIBLE:
                    continue
                value *= share
                if not with_counts:
                    store(tables.posteriors, tables.places[place] * n_nodes + node, value)
                    continue
                if len(cells.mass):
                    store(
                        cells.mass, own + node, load_strip(cells.mass, own + node, vectors) + value
                    )
                for use in range(first, stop):
                    at = rows[use] * n_nodes + node
                    store(expected, at, load_strip(expected, at, vectors) + value)
        return True

    # Cached code is linked by name and argument types, so each variant needs a name of its own.
    e_step.__qualname__ += f"_{in_logs}_{vectors}_{one_strip}"
    return inner(e_step)


# A short test's nodes fit one strip, which then stays in registers.
_e_step_of_2, _e_step_of_3, _e_step_of_4 = (_e_step_for(False, n, True) for n in (2, 3, 4))
_e_step_by_2, _e_step_by_3 = (_e_step_for(False, vectors) for vectors in (2, 3))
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
        elif vectors == 2:
            done = _e_step_of_2(tables, chunk, with_counts)
        elif vectors == 3:
            done = _e_step_of_3(tables, chunk, with_counts)
        elif vectors == 4:
            done = _e_step_of_4(tables, chunk, with_counts)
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
        row = (len(tables.curves) * tables.n_categories + pair) * n_nodes
        for node in range(0, n_nodes, width_of(expected)):
            value = load(expected, row + node)
            store(expected, left + node, load(expected, left + node) + value)
            store(expected, right + node, load(expected, right + node) + value)


@inner
def fill_gradient(tables: Any, gradient: NDArray) -> None:
    """By Fisher's identity, the gradient of the expected complete-data log-likelihood.
    Of `Tables` it needs only the curves, the expected counts and what describes them."""
    curves, counts, n_nodes = tables.curves, tables.expected, len(tables.nodes)
    n_categories, upper = tables.n_categories, (tables.n_categories - 1) * n_nodes
    for item in range(len(curves)):
        first, own = item * curves.shape[1] * n_nodes, item * n_categories * n_nodes
        for node in range(0, n_nodes, width_of(curves)):
            # What a higher category gains, the lowest loses.
            lowest = load(counts, own + node) / load(curves, first + node)
            for at in range(n_nodes + node, tables.spans[item, 0, 1] * n_nodes, n_nodes):
                ratio = load(counts, own + at) / load(curves, first + at)
                store(tables.per_probability, at, ratio - lowest)
        for column in range(gradient.shape[1]):
            total, rates = zeros_for(curves), first + (column + 1) * upper
            start, stop = tables.spans[item, column, 0], tables.spans[item, column, 1]
            for at in range(start * n_nodes, stop * n_nodes, width_of(curves)):
                total += load(tables.per_probability, at) * load(curves, rates + at)
            gradient[item, column] = sum_of(total)


@addressed
def marginal_log_likelihood(tables: Tables, items: NDArray, gradient: NDArray) -> float:
    """The log-likelihood; each pattern's is left in `totals[0]`. An empty `gradient` is skipped."""
    before = flush_denormals()
    with_counts, in_logs = len(gradient) > 0, tables.in_logs
    n_items = len(tables.curves)
    call_curves(tables.family, items[:n_items], tables.nodes, tables.curves)
    while True:
        _fill_table(tables, in_logs)
        if with_counts:
            for at in range(0, tables.expected.size, width_of(tables.expected)):
                store(tables.expected, at, zeros_for(tables.expected))
        if _e_step(tables, items[n_items:], gradient[n_items:], in_logs, with_counts) or in_logs:
            break
        in_logs = True
    if with_counts:
        _unmerge_counts(tables)
        fill_gradient(tables, gradient)
    totals, length, weighted = tables.totals, tables.totals.shape[1], broadcast(0.0)
    for place in range(0, length, WIDTH):
        value = log(load(totals, place))
        value = value + load(totals, length + place) if in_logs else value
        store(totals, place, value)
        weighted += value * load(totals, 2 * length + place)
    restore_denormals(before)
    return sum_of(weighted)
