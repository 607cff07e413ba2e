"""The model and its priors once more, in plain NumPy and SciPy.

The kit judges samplers that are built on this package's kernels, so it uses none of them.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats

from ogive.arrays import Array, Mask
from ogive.model.distributions import Distribution, Weights
from ogive.model.family import SLOPE
from ogive.model.population import LOG_SD_PRIOR, MEAN_PRIOR
from ogive.model.problem import Problem
from ogive.model.spec import Model

NODES = np.linspace(-6, 6, 41)  # in SDs of the population
WEIGHTS = stats.norm.pdf(NODES) / stats.norm.pdf(NODES).sum()
_SCORES = np.linspace(-7.5, 7.5, 3001)
_FARTHEST = 30  # keeps a slope finite, and an asymptote inside (0, 1)


def probabilities(model: Model, items: Array, ability: Array) -> Array:
    """Of each score, (..., items, categories, abilities), for abilities (..., abilities)."""
    slope, threshold, guess, slip = np.moveaxis(items[..., :4], -1, 0)[..., None]
    curve, line = special.expit if model.logistic else special.ndtr, slope * ability[..., None, :]
    right = guess + (1 - guess - slip) * curve(line - threshold)
    binary = np.stack([1 - right, right, *[0 * right] * (model.n_categories - 2)], axis=-2)
    if model.n_categories == 2:
        return binary
    steps = line[..., None, :] - items[..., model.thresholds, None]
    if model.increasing:
        ordered = -np.diff(special.expit(steps), axis=-2, prepend=1, append=0)
    else:
        ordered = special.softmax(np.insert(steps.cumsum(axis=-2), 0, 0, axis=-2), axis=-2)
    return np.where(model.tops(items)[..., None, None] == 1, binary, ordered)


def log_probabilities(problem: Problem, values: Array, ability: Array) -> Array:
    return np.log(probabilities(problem.model, problem.items_of(values), ability).clip(min=1e-15))


def indicators(problem: Problem) -> Mask:
    """(persons, items, categories): who got which score."""
    return problem.responses.to_matrix()[..., None] == np.arange(problem.model.n_categories)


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
    """The sets of persons with one group and the same covariates."""
    keys = problem.responses.persons.keys
    return [np.flatnonzero(keys == key) for key in np.unique(keys)]


def person_masses(problem: Problem, values: Array) -> tuple[Array, Array]:
    """Each person's nodes, and P(their answers, ability at a node), for one set of values."""
    mean, sd = normals(problem, values)
    nodes = mean[:, None] + sd[:, None] * NODES
    logs = np.einsum("pik,pikn->pn", indicators(problem), log_probabilities(problem, values, nodes))
    return nodes, WEIGHTS * np.exp(logs)


def items_at(problem: Problem, scores: Array) -> tuple[Array, Mask]:
    """Turn standard normal scores, (..., free parameters), into draws from the priors.

    Going through quantiles needs no density and no Jacobian. Also returns which draws are
    inside the model's support.
    """
    priors = problem.priors
    assert priors is not None
    values = np.zeros((*scores.shape[:-1], *problem.fixed.shape))
    values[..., problem.free] = scores
    items, rows = np.split(values, [problem.n_items], axis=-2)
    rows[..., 0], rows[..., 1] = np.exp(LOG_SD_PRIOR * rows[..., 0]), MEAN_PRIOR * rows[..., 1]
    roles = problem.items_of(problem.layout.roles)
    for role, (prior, weights) in enumerate(zip(priors.parts, priors.weights, strict=True)):
        own = items[..., roles == role]
        items[..., roles == role] = (
            _learned(prior, weights, own) if weights else np.interp(own, _SCORES, _quantiles(prior))
        )
    if priors.on_difficulty and not problem.model.rasch:
        items[..., problem.model.thresholds] *= items[..., [SLOPE]]
    values = np.where(problem.free, values, problem.fixed)
    return values, problem.supports(values).all(axis=-1)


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
