"""Sorting patterns into the cells of `ogive.kernels.population`."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ogive.kernels.population import CHUNK, Cells
from ogive.kernels.simd import aligned
from ogive.model.problem import Problem
from ogive.model.quadrature import Quadrature

_NO_WEIGHT = -1e30  # its log, for the nodes that pad a row


def population_cells(
    problem: Problem, grid: Quadrature, chosen: NDArray, rank: NDArray, axis: NDArray
) -> tuple[Cells, NDArray[np.intp]]:
    """And the order of the `chosen` patterns: by chunk, and then by `rank`. `axis` is filled."""
    persons, cell = problem.patterns.responses.persons, np.zeros(len(chosen), np.intp)
    first, n_slots, n_groups = chosen[:0], 1, 0
    if problem.free_population:
        cell = pd.factorize(persons.keys[chosen])[0] if problem.responses.background else cell
        first = chosen[np.unique(cell, return_index=True)[1]]
        n_slots, n_groups = min(CHUNK, len(first)), len(persons.group_names)
    order = np.argsort(cell // CHUNK * (1 + rank.max(initial=0)) + rank, kind="stable")
    weights = aligned((n_slots, *axis.shape), axis.dtype)
    axis[1] = weights[:, 1] = _NO_WEIGHT
    axis[:, : grid.n_nodes] = grid.nodes, np.log(grid.widths / np.sqrt(2 * np.pi))
    weights[:, :, : grid.n_nodes] = grid.weights, np.log(grid.weights)
    cells = Cells(
        persons.group[first].astype(np.uint32),
        np.ascontiguousarray(persons.covariates[first]),
        np.r_[0, np.cumsum(np.bincount(cell // CHUNK))],
        (cell[order] % CHUNK).astype(np.uint32),
        axis,
        weights,
        mass=aligned((n_slots * problem.free_population, axis.shape[1]), axis.dtype),
        means=np.zeros(n_slots),
        scales=np.zeros((n_groups, 2)),
    )
    return cells, order
