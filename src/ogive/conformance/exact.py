"""Moments of a small posterior by numerical integration, with the integration's own error.

Abilities are summed by the trapezoid rule. Items are integrated by scrambled Sobol points over
the priors' normal scores, moved and stretched to where a pilot run found the posterior.
"""

from __future__ import annotations

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, special, stats

from ogive.arrays import Array
from ogive.cache import cache_folder
from ogive.conformance.cases import Case
from ogive.conformance.reference_model import (
    NODES,
    WEIGHTS,
    cells,
    items_at,
    normals,
    person_masses,
    probabilities,
)
from ogive.files import whole_file
from ogive.model.problem import Problem

type Tilt = Callable[[Array], Array]
type Start = tuple[Array, Array]

_SCRAMBLES = 8
# Each pilot's points, and the least variance that it gives the next. The later ones are for a
# posterior far narrower than its priors, and end once this share of the points is effective.
_PILOTS = [(2**12, 0.12)] * 2
_LATER_PILOTS = [(2**13, 0.05), (2**14, 0.02), (2**14, 0.01), (2**15, 0.01), (2**15, 0.01)]
_GOOD_SHARE = 0.02
_BATCH, _WIDER = 2**8, 1.8
# Points are logistic, with SD 1. Their tails outlast the priors', so the weights are bounded.
_LOGISTIC_UNIT = np.sqrt(3) / np.pi


@dataclass(frozen=True, eq=False)
class Exact:
    """The variables are the free item parameters, item by item, and then the abilities.

    Each array has a row for each scramble. The rows are independent, so their spread is the error.
    """

    means: Array  # (scrambles, variables)
    squares: Array  # (scrambles, variables)
    points: list[tuple[NDArray, Array]]  # the free item parameters' values, and their weights
    starts: list[Start]  # a draw of items and abilities from each scramble

    @property
    def mean(self) -> Array:
        return self.means.mean(axis=0)

    @property
    def sd(self) -> Array:
        return np.sqrt(self.squares.mean(axis=0) - self.mean**2)

    def reordered(self, order: NDArray[np.intp]) -> Exact:
        """With the free item parameters in another order."""
        every = np.concatenate([order, np.arange(len(order), len(self.mean))])
        points = [(values[:, order], weights) for values, weights in self.points]
        return Exact(self.means[:, every], self.squares[:, every], points, [])

    def quantiles(self, levels: Array) -> Array:
        """(levels, free item parameters)"""
        values, weights = map(np.concatenate, zip(*self.points, strict=True))
        return np.quantile(values, levels, axis=0, weights=weights, method="inverted_cdf")


class _Points(NamedTuple):
    scores: Array
    items: Array
    weights: Array
    ability: Array  # (points, patterns, 2): the first two moments, given the items
    of_person: NDArray[np.intp]


def exact_posterior(case: Case, points: int) -> Exact:
    """Kept in the user's cache, since it takes longer than a quick sampler's runs."""
    package = Path(__file__).parents[1]
    sources = sorted([*package.glob("conformance/*.py"), *package.glob("model/*.py")])
    key = repr((case, points, np.__version__)).encode() + b"".join(map(Path.read_bytes, sources))
    path = cache_folder("exact") / hashlib.sha256(key).hexdigest()[:16]
    with suppress(OSError, EOFError, pickle.UnpicklingError):
        return pickle.loads(path.read_bytes())
    exact = integrate(case.problem(), points)
    with whole_file(path) as draft:
        draft.write_bytes(pickle.dumps(exact))
    return exact


def integrate(
    problem: Problem, points: int, tilt: Tilt | None = None, rough: bool = False
) -> Exact:
    """`points` is a power of 2, for each scramble. `tilt(items)` multiplies the density. `rough`
    leaves out the later pilots."""
    rng = np.random.default_rng(1970)
    size = int(problem.free.sum())
    centre, root = np.zeros(size), np.eye(size)
    for place, (count, floor) in enumerate(_PILOTS + _LATER_PILOTS * (not rough)):
        pilot = _weighted_points(problem, centre, root, count, tilt, rng)
        if place >= len(_PILOTS) and 1 / (pilot.weights @ pilot.weights) > _GOOD_SHARE * count:
            break
        centre, narrow = pilot.weights @ pilot.scores, place >= len(_PILOTS)
        spread = np.cov(pilot.scores.T, aweights=pilot.weights, ddof=0)
        # A proposal wider than the posterior keeps the weights tame.
        root = linalg.sqrtm(1.2 * spread + floor * np.eye(size))
    rows, kept, starts = [], [], []
    for _ in range(_SCRAMBLES):
        found = _weighted_points(
            problem, centre, root, points * (1 + 3 * narrow), tilt, rng, narrow
        )
        rows.append(_moments(problem, found))
        kept.append((found.items[:, problem.free].astype(np.float32), found.weights))
        starts.append(_start(problem, found, rng))
    means, squares = map(np.array, zip(*rows, strict=True))
    return Exact(means, squares, kept, starts)


def _weighted_points(
    problem: Problem,
    centre: Array,
    root: Array,
    count: int,
    tilt: Tilt | None,
    rng: np.random.Generator,
    mixed: bool = False,
) -> _Points:
    """If `mixed`, half of the points are spread wider, to reach into a funnel."""
    uniform = stats.qmc.Sobol(len(centre), bits=52, rng=rng).random(count)
    widths = np.array([1, _WIDER][: 1 + mixed])
    logits = special.logit(uniform) * widths.repeat(count // len(widths))[:, None]
    scores = centre + _LOGISTIC_UNIT * logits @ root.T
    each = [stats.logistic.logpdf(logits, scale=width).sum(axis=1) for width in widths]
    log_proposal = special.logsumexp(each, axis=0)
    items, inside = items_at(problem, scores)
    log_likelihood, ability, of_person = _over_abilities(problem, items[inside])
    log_weights = log_likelihood - ((scores**2).sum(axis=1) / 2 + log_proposal)[inside]
    weights = special.softmax(log_weights) * (tilt(items[inside]) if tilt else 1)
    return _Points(scores[inside], items[inside], weights / weights.sum(), ability, of_person)


def _over_abilities(problem: Problem, items: Array) -> tuple[Array, Array, NDArray[np.intp]]:
    """The marginal log-likelihood at each point, each pattern's moments, and who gave which."""
    answers = np.nan_to_num(problem.responses.to_matrix(), nan=-1).astype(int)
    log_likelihood, of_person = np.zeros(len(items)), np.zeros(len(answers), np.intp)
    moments: list[Array] = []
    for persons in cells(problem):
        patterns, own, counts = np.unique(
            answers[persons], axis=0, return_inverse=True, return_counts=True
        )
        batches = np.array_split(items, max(1, len(items) // _BATCH))
        sums = np.concatenate([_node_sums(problem, each, patterns, persons[0]) for each in batches])
        sums[..., 0] = np.maximum(sums[..., 0], 1e-300)
        log_likelihood += np.log(sums[..., 0]) @ counts
        of_person[persons] = own + sum(each.shape[1] for each in moments)
        moments.append(sums[..., 1:] / sums[..., :1])
    return log_likelihood, np.concatenate(moments, axis=1), of_person


def _node_sums(problem: Problem, items: Array, patterns: NDArray, person: int) -> Array:
    """∫ P(pattern | ability)·ability^k for k = 0, 1, 2, over the distribution of this person's
    cell. In a pattern, −1 stands for missing."""
    mean, sd = (part[:, [person]] for part in normals(problem, items))
    nodes = mean + sd * NODES
    factors = probabilities(problem.model, problem.items_of(items), nodes)
    factors = np.concatenate([factors, np.ones_like(factors[:, :, :1])], axis=2)
    mass = factors[:, 0, patterns[:, 0]]
    for item in range(1, problem.n_items):
        mass *= factors[:, item, patterns[:, item]]
    return mass @ (
        WEIGHTS[:, None] * np.stack([np.ones_like(nodes), nodes, nodes * nodes], axis=-1)
    )


def _moments(problem: Problem, points: _Points) -> tuple[Array, Array]:
    free = points.items[:, problem.free]
    ability = np.tensordot(points.weights, points.ability, 1)[points.of_person]
    means = np.concatenate([points.weights @ free, ability[:, 0]])
    return means, np.concatenate([points.weights @ free**2, ability[:, 1]])


def _start(problem: Problem, points: _Points, rng: np.random.Generator) -> Start:
    items = points.items[rng.choice(len(points.items), p=points.weights)]
    nodes, masses = person_masses(problem, items)
    ability = np.array(
        [rng.choice(x, p=row / row.sum()) for x, row in zip(nodes, masses, strict=True)]
    )
    return items, ability + (nodes[:, 1] - nodes[:, 0]) * rng.uniform(-0.5, 0.5, len(ability))
