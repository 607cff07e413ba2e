"""Items drawn from their priors."""

import numpy as np

from ogive.arrays import Array
from ogive.model.distributions import Distribution, Weights
from ogive.model.family import FIXED, SLOPE, THRESHOLD
from ogive.model.features import LEARNED_PRIORS
from ogive.model.population import LOG_SD_PRIOR, MEAN_PRIOR
from ogive.model.problem import Problem


def sample_prior(problem: Problem, rng: np.random.Generator) -> Array:
    """One draw of all item parameters, from the hierarchy as the manual states it."""
    priors, items, pending = problem.priors, problem.fixed.copy(), np.arange(problem.n_items)
    if (own := problem.layout.roles < FIXED).any():
        normal, logged = rng.normal(size=own.sum()), problem.layout.logged[own]
        items[own] = np.where(logged, np.exp(LOG_SD_PRIOR * normal), MEAN_PRIOR * normal)
    assert priors is not None
    while pending.size:
        parts = [_shared(*pair, rng) for pair in zip(priors.parts, priors.weights, strict=True)]
        drawn = np.column_stack([parts[r].sample(rng, pending.size) for r in problem.model.roles])
        items[pending] = np.where(problem.free[pending], drawn, problem.fixed[pending])
        items[pending] = problem.model.arranged(items[pending])
        outside = ~problem.model.supports(items[pending])
        # Items that share a learned mean and SD are accepted or rejected together.
        together = outside.any() and LEARNED_PRIORS in problem.features
        pending = pending if together else pending[outside]
    is_difficulty = priors.on_difficulty & (problem.layout.roles == THRESHOLD)
    return np.where(is_difficulty, items * items[:, [SLOPE]], items)


def _shared(part: Distribution, weights: Weights | None, rng: np.random.Generator) -> Distribution:
    if weights is None:
        return part
    sd = part.second * np.sqrt(weights.sd_weight / rng.chisquare(weights.sd_weight))
    return part._replace(first=rng.normal(part.first, sd / np.sqrt(weights.mean_weight)), second=sd)
