"""Sorting patterns into the cells of `ogive.kernels.population`."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ogive.kernels.population import CHUNK, KEPT_ROWS, Cells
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
        by_rank = np.argsort(rank, kind="stable")
        cell[by_rank] = (
            pd.factorize(persons.keys[chosen[by_rank]])[0] if problem.responses.background else 0
        )
        first = chosen[np.unique(cell, return_index=True)[1]]
        n_slots, n_groups = min(CHUNK, len(first)), len(persons.group_names)
    order = np.argsort(cell // CHUNK * (1 + rank.max(initial=0)) + rank, kind="stable")
    weights = aligned((n_slots, *axis.shape), axis.dtype)
    axis[1] = weights[:, 1] = _NO_WEIGHT
    axis[:, : grid.n_nodes] = grid.nodes, np.log(grid.widths / np.sqrt(2 * np.pi))
    weights[:, :, : grid.n_nodes] = grid.weights, np.log(grid.weights)
    covariates = np.zeros((n_chunks := -(-len(first) // CHUNK), CHUNK, len(persons.terms)))
    covariates.reshape(n_chunks * CHUNK, len(persons.terms))[: len(first)] = persons.covariates[
        first
    ]
    cells = Cells(
        persons.group[first].astype(np.uint32),
        covariates.transpose(0, 2, 1).copy(),
        np.r_[0, np.cumsum(np.bincount(cell // CHUNK))],
        (cell[order] % CHUNK).astype(np.uint32),
        axis,
        grid.least_sd,
        weights,
        mass=aligned((n_slots * problem.free_population, axis.shape[1]), axis.dtype),
        means=aligned(CHUNK),
        kept=aligned(
            (n_kept := KEPT_ROWS if len(first) > KEPT_ROWS else 1, axis.shape[1]), axis.dtype
        ),
        tags=np.zeros(n_kept),
        scales=np.zeros((n_groups, 4)),
    )
    return cells, order
