"""A free population in the likelihood engine: its weights at the nodes, and its gradient.

A *cell* is the persons with one group and one set of covariates. Cells are taken a chunk at a
time, so that their weights stay in the processor's cache even if each person is a cell.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive.arrays import Array
from ogive.kernels.jit import inner
from ogive.kernels.simd import load, store, sum_of, width_of, zeros_for
from ogive.kernels.special import exp
from ogive.model.population import MEAN, SD

CHUNK = 32


class Cells(NamedTuple):
    """For standard normal abilities there are no cells, and one chunk with one slot."""

    group: NDArray[np.uint32]
    covariates: Array
    starts: NDArray[np.int64]  # where each chunk's patterns start among the chosen ones
    slot: NDArray[np.uint32]  # each chosen pattern's cell, within its chunk
    axis: NDArray  # (2, nodes): the nodes, then log(width / √2π)
    # All below is written by the kernels.
    weights: NDArray  # (slots, 2, nodes): the weights, then their logs
    mass: NDArray  # (slots or 0, nodes): the persons at each node, given their answers
    means: Array  # (slots,)
    scales: Array  # (groups, 2): 1 / sd, and its log


@inner
def start_population(cells: Cells, population: NDArray, gradient: NDArray) -> None:
    for group in range(len(cells.scales)):
        cells.scales[group, 0] = 1 / population[group, SD]
        cells.scales[group, 1] = -math.log(population[group, SD])
    for row in range(len(gradient)):
        for column in range(gradient.shape[1]):
            gradient[row, column] = 0.0


@inner
def fill_weights(cells: Cells, chunk: int, population: NDArray, in_logs: bool) -> None:
    first, n_groups, n_nodes = chunk * CHUNK, len(cells.scales), cells.axis.shape[1]
    n_slots = min(CHUNK, len(cells.group) - first)
    for slot in range(n_slots):
        mean = population[cells.group[first + slot], MEAN]
        for term in range(cells.covariates.shape[1]):
            mean += cells.covariates[first + slot, term] * population[n_groups + term, MEAN]
        cells.means[slot] = mean
    for slot in range(n_slots):
        group, mean = cells.group[first + slot], cells.means[slot]
        precision, log_precision = cells.scales[group, 0], cells.scales[group, 1]
        for node in range(0, n_nodes, width_of(cells.axis)):
            z = (load(cells.axis, node) - mean) * precision
            value = load(cells.axis, n_nodes + node) + log_precision - z * z * 0.5
            at = (2 * slot + in_logs) * n_nodes + node
            store(cells.weights, at, value if in_logs else exp(value))
            store(cells.mass, slot * n_nodes + node, zeros_for(cells.mass))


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
            linear, quadratic = linear + mass * z, quadratic + mass * (z * z - 1.0)
        by_mean = sum_of(linear) * precision
        gradient[group, SD] += sum_of(quadratic) * precision
        gradient[group, MEAN] += by_mean
        for term in range(cells.covariates.shape[1]):
            gradient[n_groups + term, MEAN] += cells.covariates[first + slot, term] * by_mean
