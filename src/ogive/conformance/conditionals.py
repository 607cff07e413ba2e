"""Are the abilities of each draw right for that draw's items?

Given the items, abilities are independent and their distributions are known. So their normal
scores in those distributions must be independent standard normals, whatever the items are.
"""

from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy import integrate, special, stats

from ogive.arrays import Array
from ogive.conformance.departures import Z_LIMIT, Departures
from ogive.conformance.reference_model import cells, indicators, log_probabilities, normals
from ogive.diagnostics import mean_errors
from ogive.model.problem import Problem

_NODES = np.linspace(-6, 6, 161)
_MOST_DRAWS = 400  # of a chain
_FAR = 3.0
# What is said of each statistic, and the error that is allowed for sums over a grid.
_WORDS = {
    "the abilities do not go with the items of the same draw": 0.01,
    "given the items, the persons' abilities depend on each other": 0.02,
    "given the items, the abilities' spread is wrong": 0.01,
    f"the share of abilities beyond ±{_FAR:g} is wrong": 0.08,
    f"the share of abilities over {_FAR:g} SDs from their means is wrong": 0.08,
}


def conditional_departures(items: Array, ability: Array, problem: Problem) -> Departures:
    """`items` and `ability` are by chain and draw."""
    every = -(-items.shape[1] // _MOST_DRAWS)
    items, ability = items[:, ::every], ability[:, ::every]
    mean, sd = normals(problem, items)
    ability, given = (ability - mean) / sd, np.empty((3, *ability.shape))
    for chain, persons in product(range(len(items)), cells(problem)):
        nodes = mean[chain][:, persons[:1]] + sd[chain][:, persons[:1]] * _NODES
        given[:, chain][..., persons] = _given(
            items[chain], ability[chain][:, persons], nodes, problem, persons
        )
    normal, centres, far = given
    moved, n_persons = centres - centres.mean(axis=(0, 1)), problem.n_persons
    statistics = [
        (normal * moved).sum(axis=-1) / max(np.sqrt(n_persons) * moved.std(), 1e-12),
        normal.sum(axis=-1) ** 2 / n_persons - (normal**2).mean(axis=-1),
        (normal**2).mean(axis=-1) - 1,
        ((np.abs(ability) > _FAR) - far).mean(axis=-1) / far.mean(),
        (np.abs(normal) > _FAR).mean(axis=-1) / (2 * special.ndtr(-_FAR)) - 1,
    ]
    series = np.stack(statistics, axis=-1)
    errors = np.hypot(np.nan_to_num(mean_errors(series)), list(_WORDS.values()))
    z = series.mean(axis=(0, 1)) / errors
    return Departures(z, np.abs(z) > Z_LIMIT, lambda at: list(_WORDS)[at])


def _given(items: Array, ability: Array, nodes: Array, problem: Problem, persons: NDArray) -> Array:
    """For each draw and person: the ability's normal score, and its distribution's mean and
    mass beyond ±`_FAR`. The persons share a cell, in whose SDs `ability` is given."""
    answers = indicators(problem)[persons].reshape(len(persons), -1)
    patterns, of_person = np.unique(answers, axis=0, return_inverse=True)
    logs = log_probabilities(problem, items, nodes).reshape(len(items), -1, len(_NODES))
    density = np.exp(patterns.astype(float) @ logs) * stats.norm.pdf(_NODES)
    below = integrate.cumulative_trapezoid(density, axis=-1, initial=0)
    below /= below[..., -1:]

    def distribution(values: Array) -> Array:
        place = np.interp(values, _NODES, np.arange(len(_NODES))).clip(max=len(_NODES) - 1.001)
        at = np.arange(len(items))[:, None], of_person
        first, second = below[*at, place.astype(int)], below[*at, place.astype(int) + 1]
        return first + (second - first) * (place % 1)

    normal = special.ndtri(distribution(ability).clip(1e-9, 1 - 1e-9))
    edge = np.full(ability.shape, _FAR)
    centres = (density @ _NODES / density.sum(axis=-1))[:, of_person]
    return np.array([normal, centres, distribution(-edge) + 1 - distribution(edge)])
