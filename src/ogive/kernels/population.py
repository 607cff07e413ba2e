"""A free population in the likelihood engine: its weights at the nodes, and its gradient.

A *cell* is the persons with one group and one set of covariates. Cells are taken a chunk at a
time, so that their weights stay in the processor's cache even if each person is a cell.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive.arrays import Array
from ogive.kernels.jit import inlined, inner
from ogive.kernels.simd import WIDTH, broadcast, load, store, sum_of, width_of, zeros_for
from ogive.kernels.special import exp
from ogive.model.population import MEAN, SD

CHUNK = 32
# An exp for each person and node would cost as much as the rest of a gradient. So weights are kept
# for means that are whole steps of this many SDs, and a short series carries them to the exact
# mean, within 1e-11.
_STEP, KEPT_ROWS = 1 / 128, 1024


class Cells(NamedTuple):
    """For standard normal abilities there are no cells, and one chunk with one slot."""

    group: NDArray[np.uint32]
    covariates: Array  # (chunks, covariates, CHUNK), padded with 0
    starts: NDArray[np.int64]  # where each chunk's patterns start among the chosen ones
    slot: NDArray[np.uint32]  # each chosen pattern's cell, within its chunk
    axis: NDArray  # (2, nodes): the nodes, then log(width / √2π)
    least_sd: float
    # All below is written by the kernels.
    weights: NDArray  # (slots, 2, nodes): the weights, then their logs
    mass: NDArray  # (slots or 0, nodes): the persons at each node, given their answers
    means: Array  # (CHUNK,): each slot's mean, and later the gradient by it
    kept: NDArray  # (a power of 2, nodes)
    tags: Array  # which step and group each kept row is for
    scales: Array  # (groups, 4): 1 / sd, its log, a step, and 1 / sd again, but 0 at `least_sd`


@inner
def start_population(cells: Cells, population: NDArray, gradient: NDArray) -> None:
    for group in range(len(cells.scales)):
        sd = max(population[group, SD], cells.least_sd)
        cells.scales[group, 0], cells.scales[group, 1] = 1 / sd, -math.log(sd)
        cells.scales[group, 2], cells.scales[group, 3] = _STEP * sd, (sd > cells.least_sd) / sd
    for at in range(0, cells.mass.size, width_of(cells.mass)):  # an underflow may have left some
        store(cells.mass, at, zeros_for(cells.mass))
    for row in range(len(cells.tags)):
        cells.tags[row] = math.nan
    for row in range(len(gradient)):
        for column in range(gradient.shape[1]):
            gradient[row, column] = 0.0


@inlined
def _log_weights(cells: Cells, group: int, mean: float, node: int) -> Any:
    z = (load(cells.axis, node) - mean) * cells.scales[group, 0]
    return load(cells.axis, cells.axis.shape[1] + node) + cells.scales[group, 1] - z * z * 0.5


@inlined
def _fill_row(cells: Cells, group: int, mean: float, at: int) -> None:
    precision, n_nodes = cells.scales[group, 0], cells.axis.shape[1]
    steps = np.rint(mean * precision * (1 / _STEP))
    near, tag = steps * cells.scales[group, 2], steps * len(cells.scales) + group
    row = np.intp(tag) & (len(cells.tags) - 1)
    if cells.tags[row] != tag:
        cells.tags[row] = tag
        for node in range(0, n_nodes, width_of(cells.axis)):
            store(cells.kept, row * n_nodes + node, exp(_log_weights(cells, group, near, node)))
    rate, axis, kept, weights = (
        (mean - near) * precision * precision,
        cells.axis,
        cells.kept,
        cells.weights,
    )
    offset = -0.5 * (mean + near) * rate
    for node in range(0, n_nodes, width_of(cells.axis)):
        x = load(axis, node) * rate + offset
        series = (((x * (1 / 24) + 1 / 6) * x + 0.5) * x + 1.0) * x + 1.0
        store(weights, at + node, load(kept, row * n_nodes + node) * series)


@inner
def fill_weights(cells: Cells, chunk: int, population: NDArray, in_logs: bool) -> None:
    first, n_groups, n_nodes = chunk * CHUNK, len(cells.scales), cells.axis.shape[1]
    n_terms = cells.covariates.shape[1]
    for slot in range(0, CHUNK, WIDTH):
        total = broadcast(0.0)
        for term in range(n_terms):
            values = load(cells.covariates, (chunk * n_terms + term) * CHUNK + slot)
            total += values * population[n_groups + term, MEAN]
        store(cells.means, slot, total)
    for slot in range(min(CHUNK, len(cells.group) - first)):
        group = cells.group[first + slot]
        mean = cells.means[slot] = cells.means[slot] + population[group, MEAN]
        if in_logs:
            for node in range(0, n_nodes, width_of(cells.axis)):
                store(
                    cells.weights,
                    (2 * slot + 1) * n_nodes + node,
                    _log_weights(cells, group, mean, node),
                )
        else:
            _fill_row(cells, group, mean, 2 * slot * n_nodes)


@inner
def add_population_gradient(cells: Cells, chunk: int, gradient: NDArray) -> None:
    """With z = (ability − mean) / sd, a person adds E z / sd and (E z² − 1) / sd."""
    first, n_groups, n_nodes = chunk * CHUNK, len(cells.scales), cells.axis.shape[1]
    for slot in range(min(CHUNK, len(cells.group) - first)):
        group, mean = cells.group[first + slot], cells.means[slot]
        precision, linear = cells.scales[group, 0], zeros_for(cells.mass)
        quadratic = linear
        for node in range(0, n_nodes, width_of(cells.axis)):
            z = (load(cells.axis, node) - mean) * precision
            mass = load(cells.mass, slot * n_nodes + node)
            store(cells.mass, slot * n_nodes + node, zeros_for(cells.mass))
            linear, quadratic = linear + mass * z, quadratic + mass * (z * z - 1.0)
        by_mean = cells.means[slot] = sum_of(linear) * precision
        gradient[group, SD] += sum_of(quadratic) * cells.scales[group, 3]
        gradient[group, MEAN] += by_mean
    n_terms = cells.covariates.shape[1]
    for term in range(n_terms):
        total = broadcast(0.0)
        for slot in range(0, CHUNK, WIDTH):
            total += load(cells.covariates, (chunk * n_terms + term) * CHUNK + slot) * load(
                cells.means, slot
            )
        gradient[n_groups + term, MEAN] += sum_of(total)
