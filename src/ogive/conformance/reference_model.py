"""The model and its priors once more, in plain NumPy and SciPy.

The kit judges samplers that are built on this package's kernels, so it uses none of them.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats

from ogive.arrays import Array, Mask
from ogive.model.distributions import Distribution, Weights
from ogive.model.family import GUESS, SLIP, SLOPE, THRESHOLD
from ogive.model.population import LOG_SD_PRIOR, MEAN_PRIOR
from ogive.model.problem import Problem

NODES = np.linspace(-6, 6, 41)  # in SDs of the population
WEIGHTS = stats.norm.pdf(NODES) / stats.norm.pdf(NODES).sum()
_SCORES = np.linspace(-7.5, 7.5, 3001)
_FARTHEST = 30  # keeps a slope finite, and an asymptote inside (0, 1)


def probabilities(items: Array, ability: Array, logistic: bool) -> Array:
    """P(right) as (..., items, abilities), for abilities of shape (..., abilities)."""
    slope, threshold, guess, slip = np.moveaxis(items, -1, 0)[..., None]
    curve = special.expit if logistic else special.ndtr
    return guess + (1 - guess - slip) * curve(slope * ability[..., None, :] - threshold)


def log_probabilities(items: Array, ability: Array, logistic: bool) -> tuple[Array, Array]:
    """Of a wrong and of a right answer."""
    right = np.clip(probabilities(items, ability, logistic), 1e-15, 1 - 1e-15)
    return np.log1p(-right), np.log(right)


def normals(problem: Problem, values: Array) -> tuple[Array, Array]:
    """Each person's mean and SD of ability, (..., persons), before their answers are seen."""
    persons, first = problem.responses.persons, problem.n_items
    if not problem.free_population:
        return np.zeros(shape := (*values.shape[:-2], problem.n_persons)), np.ones(shape)
    mean = values[..., first + persons.group, 1]
    for term, covariate in enumerate(persons.covariates.T, first + len(persons.group_names)):
        mean = mean + values[..., term, [1]] * covariate
    return mean, values[..., first + persons.group, 0]


def cells(problem: Problem) -> list[NDArray[np.intp]]:
    """The sets of persons who share those."""
    keys = problem.responses.persons.keys
    return [np.flatnonzero(keys == key) for key in np.unique(keys)]


def person_masses(problem: Problem, values: Array) -> tuple[Array, Array]:
    """Each person's nodes, and P(their answers, ability at a node), for one set of values."""
    mean, sd = normals(problem, values)
    nodes, answers = mean[:, None] + sd[:, None] * NODES, problem.responses.to_matrix()[..., None]
    wrong, right = log_probabilities(problem.items_of(values), nodes, problem.model.logistic)
    return nodes, WEIGHTS * np.exp((wrong * (answers == 0) + right * (answers == 1)).sum(axis=1))


def items_at(problem: Problem, scores: Array) -> tuple[Array, Mask]:
    """Turn standard normal scores, (..., free parameters), into draws from the priors.

    Going through quantiles needs no density and no Jacobian. Also returns which draws keep
    guess + slip < 1.
    """
    priors = problem.priors
    assert priors is not None
    values = np.zeros((*scores.shape[:-1], *problem.fixed.shape))
    values[..., problem.free] = scores
    items, rows = np.split(values, [problem.n_items], axis=-2)
    rows[..., 0], rows[..., 1] = np.exp(LOG_SD_PRIOR * rows[..., 0]), MEAN_PRIOR * rows[..., 1]
    for column, (prior, weights) in enumerate(zip(priors.parts, priors.weights, strict=True)):
        free = problem.free[: problem.n_items, column]
        if weights:
            items[..., free, column] = _learned(prior, weights, items[..., free, column])
        else:
            items[..., column] = np.interp(items[..., column], _SCORES, _quantiles(prior))
    if priors.on_difficulty:
        items[..., THRESHOLD] *= 1 if problem.model.rasch else items[..., SLOPE]
    items = np.where(problem.free, values, problem.fixed)
    return items, (items[..., GUESS] + items[..., SLIP] < 1).all(axis=-1)


def _learned(prior: Distribution, weights: Weights, scores: Array) -> Array:
    """Item by item, each from its Student's t distribution given those before it."""
    mean_weight, sd_weight = weights
    mean: Array | float = prior.first
    scatter: Array | float = sd_weight * prior.second**2
    normal = np.empty(scores.shape)
    for item in range(scores.shape[-1]):
        scale = np.sqrt(scatter / sd_weight * (1 + 1 / mean_weight))
        gap = scale * np.interp(scores[..., item], _SCORES, _student_quantiles(sd_weight))
        normal[..., item] = mean + gap
        mean, scatter = mean + gap / (mean_weight + 1), scatter + gap**2 / (1 + 1 / mean_weight)
        mean_weight, sd_weight = mean_weight + 1, sd_weight + 1
    return _unlinked(prior.family, np.clip(normal, -_FARTHEST, _FARTHEST))


@cache
def _student_quantiles(degrees: float) -> Array:
    return np.sign(_SCORES) * stats.t.isf(special.ndtr(-np.abs(_SCORES)), degrees)


def _unlinked(family: str, normal: Array) -> Array:
    return {"normal": normal, "log-normal": np.exp(normal)}.get(family, special.expit(normal))


@cache
def _quantiles(prior: Distribution) -> Array:
    family, first, second = prior
    if family == "beta":
        return stats.beta.ppf(special.ndtr(_SCORES), first, second)
    if family == "truncated-normal":
        return stats.truncnorm.ppf(special.ndtr(_SCORES), -first / second, np.inf, first, second)
    return _unlinked(family, first + second * _SCORES)
