"""Abilities given draws of the items, so that they carry the items' uncertainty."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ogive.arrays import Array
from ogive.kernels.nodes import draw_nodes
from ogive.likelihood.marginal import MarginalLikelihood
from ogive.likelihood.quadrature import choose_quadrature
from ogive.model.abilities import PLAUSIBLE_VALUES, Abilities
from ogive.model.problem import Problem
from ogive.model.quadrature import Quadrature

# Means and SDs average over this many item draws. Their Monte Carlo error is then a seventh of
# the part of the posterior SD that is owed to the items, and less over several chains.
ITEM_DRAWS = 50


def summarise_abilities(
    problem: Problem,
    item_draws: Array,
    rng: np.random.Generator,
    keep_all: bool = False,
    n_values: int = PLAUSIBLE_VALUES,
    n_averaged: int = ITEM_DRAWS,
) -> Abilities:
    """Mean, SD and `n_values` plausible values, or with `keep_all` one for every item draw.

    A single draw, such as an estimate, gives EAP scores.
    """
    draws = item_draws.reshape(-1, *problem.fixed.shape)
    averaged = at_most(draws, n_averaged)
    valued = draws if keep_all else spaced(draws, n_values)
    mean, sd = np.empty((2, problem.n_persons))
    values = np.empty((len(valued), problem.n_persons), np.float32)
    first = 0
    for batch in problem.responses.batches():
        part, persons = replace(problem, responses=batch), slice(first, first + batch.n_persons)
        grid = problem.grid or choose_quadrature(part, averaged[:: -(-len(averaged) // 6)])
        likelihood = MarginalLikelihood(part, grid, merge=len(averaged) > 5)
        of_person = part.patterns.of_person
        moments, squares = np.zeros((2, len(part.patterns.counts))), grid.nodes**2
        for posteriors in likelihood.each_posteriors(averaged):
            moments[0] += posteriors @ grid.nodes
            moments[1] += posteriors @ squares
        moments = moments.T / len(averaged)
        mean[persons], sd[persons] = (column[of_person] for column in _mean_and_sd(moments))
        for value, items in zip(values, valued, strict=True):
            posteriors = likelihood.posteriors(items) if len(draws) > 1 else posteriors
            value[persons] = _plausible(posteriors, of_person, grid, rng)
        first += batch.n_persons
    return Abilities(mean, sd, values)


def spaced(draws: NDArray, count: int) -> NDArray:
    """Exactly `count` of the draws, evenly spaced; some repeat if there are fewer."""
    return draws[((np.arange(count) + 0.5) * len(draws) / max(count, 1)).astype(int)]


def spaced_unless_one(draws: Array, count: int) -> Array:
    return spaced(draws, count) if len(draws) > 1 else draws


def at_most(draws: NDArray, count: int) -> NDArray:
    return spaced(draws, min(count, len(draws)))


def _mean_and_sd(moments: Array) -> tuple[Array, Array]:
    return moments[:, 0], np.sqrt(np.maximum(moments[:, 1] - moments[:, 0] ** 2, 0))


def _plausible(
    posteriors: NDArray, of_person: NDArray, grid: Quadrature, rng: np.random.Generator
) -> Array:
    """Draw a node and a point in its cell, then undo the spread that the cells add."""
    node = np.empty_like(of_person)
    draw_nodes(np.ascontiguousarray(posteriors), of_person, rng.random(len(node)), node)
    cell = np.gradient(grid.nodes)
    sums = posteriors @ np.column_stack([grid.nodes, grid.nodes**2, cell**2 / 12])
    mean, sd = _mean_and_sd(sums)
    shrink = sd / np.sqrt(sd**2 + sums[:, 2])
    point = grid.nodes[node] + cell[node] * rng.uniform(-0.5, 0.5, len(node))
    return mean[of_person] + shrink[of_person] * (point - mean[of_person])
