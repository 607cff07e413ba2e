"""A fit as a tree on which ArviZ's model checks and comparisons work.

An observation is a person, with their ability summed out; its value is their total score.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ogive.analysis.checks.score_distribution import replicated_scores
from ogive.analysis.e_step import quadrature_for
from ogive.analysis.model_selection.loo import thinned
from ogive.arrays import Array
from ogive.errors import InputError
from ogive.kernels.prior import add_standard_prior, prior_terms
from ogive.likelihood.marginal import MarginalLikelihood
from ogive.model.family import COEFFICIENT, FIXED, POPULATION_MEAN, POPULATION_SD
from ogive.model.prior_draws import sample_prior
from ogive.model.problem import Problem
from ogive.model.spec import PARAMETERS
from ogive.results.fit import Fit
from ogive.results.fit_files import DRAW, attributes, item_group, sample_stats
from ogive.results.tree import Group, to_tree
from ogive.sampling.settings import derive_seed

if TYPE_CHECKING:
    import xarray as xr

_POPULATION = {
    POPULATION_SD: "population_sd",
    POPULATION_MEAN: "population_mean",
    COEFFICIENT: "coefficient",
}


def arviz_tree(fit: Fit) -> xr.DataTree:
    if fit.point_estimate:
        raise InputError(f"{fit.sampler} gives no draws. Fit with a sampler such as collapsed.")
    chosen = thinned(fit.problem, *fit.draws.shape[:2])
    draws, answering = fit.draws[:, chosen], fit.problem.responses.answered > 0
    problem = replace(fit.problem, responses=fit.problem.responses.of_persons(answering))
    rng = np.random.default_rng(derive_seed(fit.record["settings"]["seed"], "arviz"))
    prior = np.array([[sample_prior(problem, rng) for _ in range(draws[..., 0, 0].size)]])
    person: Group = {"person": (("person",), problem.responses.person_ids)}

    def by_person(values: NDArray) -> Group:
        return _numbered(values) | person | {"score": ((*DRAW, "person"), values)}

    stats = {name: (dims, x[:, chosen]) for name, (dims, x) in sample_stats(fit).items()}
    groups = {
        "posterior": _numbered(draws) | item_group(problem, draws, only_free=True),
        "sample_stats": _numbered(draws) | stats,
        "log_likelihood": by_person(_log_likelihood(problem, draws)),
        "log_prior": _numbered(draws) | _log_prior(problem, draws),
        "posterior_predictive": by_person(_scores(problem, draws, rng)),
        "prior": _numbered(prior) | item_group(problem, prior, only_free=True),
        "prior_predictive": by_person(_scores(problem, prior, rng)),
        "observed_data": person | {"score": (("person",), problem.responses.totals)},
    }
    return to_tree(groups, attributes(fit))


def _numbered(draws: NDArray) -> Group:
    return {name: ((name,), np.arange(size)) for name, size in zip(DRAW, draws.shape, strict=False)}


def _log_likelihood(problem: Problem, draws: Array) -> Array:
    grid = quadrature_for(problem, draws.reshape(-1, *problem.fixed.shape))
    likelihood, of_person = MarginalLikelihood(problem, grid), problem.patterns.of_person
    values = np.empty((*draws.shape[:2], problem.n_persons))
    for at in np.ndindex(draws.shape[:2]):
        values[at] = likelihood.by_pattern(draws[at])[of_person]
    return values


def _log_prior(problem: Problem, draws: Array) -> Group:
    """Of each kind of parameter over all items, on its own scale and up to a constant."""
    terms, layout = prior_terms(problem.priors), problem.layout
    group: Group = {}
    for role in np.unique(layout.roles[layout.free]):
        own, values = layout.roles == role, np.empty(draws.shape[:2])
        roles = np.where(own, role, FIXED)
        for at in np.ndindex(values.shape):
            items = np.ascontiguousarray(draws[at])
            values[at] = add_standard_prior(terms, items, roles, np.zeros_like(items))
            values[at] -= np.log(layout.rates(items)[own]).sum()
        group[_POPULATION.get(role) or PARAMETERS[role]] = DRAW, values
    return group


def _scores(problem: Problem, draws: Array, rng: np.random.Generator) -> NDArray:
    pooled = draws.reshape(-1, *problem.fixed.shape)
    row = np.dtype((np.int32, problem.n_persons))
    scores = np.fromiter(replicated_scores(problem, pooled, rng), row, len(pooled))
    return scores.reshape(*draws.shape[:2], -1)
