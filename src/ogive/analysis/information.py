"""How well the test measures persons, and how well the data measure the items."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ogive.arrays import Array
from ogive.likelihood.abilities import at_most
from ogive.likelihood.curves import information_at
from ogive.model.curves import at_least, category_curves
from ogive.model.distributions import Distribution
from ogive.model.family import SLOPE, THRESHOLD
from ogive.model.problem import Problem
from ogive.model.spec import PARAMETERS, Model

# The prior decides a parameter when it supplies at least this share of the posterior's precision.
PRIOR_DECIDES = 0.5
_BAND_DRAWS, _PRIOR_DRAWS, _ITEMS_AT_ONCE = 200, 20_000, 100
_ENDS = (0.025, 0.975)


class Band(NamedTuple):
    """A posterior median and 95% interval at each of some abilities."""

    median: Array
    lower: Array
    upper: Array

    @staticmethod
    def of(values: Array) -> Band:
        return Band(*np.quantile(values, (0.5, *_ENDS), axis=0))


def item_curves(model: Model, draws: Array, items: NDArray[np.intp], abilities: Array) -> Band:
    """Each part is (items, categories, abilities)."""
    draws = at_most(draws, _BAND_DRAWS)
    parts = np.array_split(items, 1 + len(items) * (model.n_categories - 1) // _ITEMS_AT_ONCE)
    curves = (np.moveaxis(category_curves(model, draws[:, x], abilities), 0, 2) for x in parts)
    return Band(*np.concatenate(list(map(Band.of, curves)), axis=1))


def mean_curves(problem: Problem, draws: Array, abilities: Array) -> Array:
    """(categories, items, abilities)"""
    draws = problem.items_of(at_most(draws, _BAND_DRAWS))
    total = sum(at_least(problem.model, items, abilities) for items in draws)
    return -np.diff(np.divide(total, len(draws)), axis=0, prepend=1, append=0)


def mean_information(problem: Problem, draws: Array, abilities: Array) -> Band:
    """Test information. An item counts by the share of persons who answered it, so that a booklet
    design gets the information of its average booklet."""
    responses = problem.responses
    share = responses.tally.answers / np.count_nonzero(responses.answered)
    # A long test's sum varies little between draws.
    some = at_most(
        problem.items_of(draws), int(np.clip(20_000 // problem.n_items, 20, _BAND_DRAWS))
    )
    curves = [share @ information_at(problem.model, items, abilities) for items in some]
    return Band.of(np.array(curves))


def reliability(persons: pd.DataFrame) -> float:
    """The share of the abilities' variance that the scores capture."""
    between = persons["ability"].var(ddof=0)
    return float(between / (between + (persons["sd"] ** 2).mean()))


def prior_shares(problem: Problem, draws: Array, items: pd.DataFrame) -> pd.DataFrame:
    """The squared ratio of each posterior interval's width to the prior's, a row a fitted item.

    For normal distributions that is the prior's share of the posterior precision. Slopes are
    taken in logs. It is blank for a fixed value, and without priors.
    """
    priors, model, top = problem.priors, problem.model, problem.responses.top
    names = list(priors.parameters if priors else PARAMETERS)
    index = pd.Index(problem.responses.item_names)
    if priors is None:
        return pd.DataFrame(np.nan, index, names)
    rng, shares = np.random.default_rng(0), {}
    rows = items.set_index(["item", "parameter"])[["lower", "upper"]]
    steps = [f"_{k}" for k in range(1, model.n_categories)] * bool(top.max() > 1)
    for role, kind in enumerate(names):
        part = _for_new_item(problem, draws, role)
        prior = _width(np.quantile(part.sample(rng, _PRIOR_DRAWS), _ENDS), role)
        own = zip(steps, model.thresholds, strict=False) if role == THRESHOLD else ()
        for suffix, column in [("", role), *own]:
            ends = rows.reindex(pd.MultiIndex.from_product([index, [kind + suffix]])).to_numpy()
            share = np.minimum(_width(ends, role) / prior, 1) ** 2
            free = problem.items_of(problem.free)[:, column]
            shares[kind + suffix] = np.where(free, share, np.nan)
    return pd.DataFrame(shares, index)


def _for_new_item(problem: Problem, draws: Array, column: int) -> Distribution:
    """A fixed prior, or a learned one with the mean and SD that the draws give it."""
    priors, free = problem.priors, problem.free
    assert priors is not None
    part = priors.parts[column]
    if not (priors.weights[column] and free[:, column].any()):
        return part
    from ogive.kernels.prior import prior_terms, tangent_terms

    terms = prior_terms(priors)
    some = at_most(draws, _BAND_DRAWS)
    mean, precision = np.transpose(
        [tangent_terms(terms, each, problem.layout.roles).factors[column][2:] for each in some]
    )
    return Distribution(part.family, mean.mean(), np.sqrt(mean.var() + np.mean(1 / precision)))


def _width(ends: Array, role: int) -> Array:
    with np.errstate(all="ignore"):
        return np.diff(np.log(ends) if role == SLOPE else ends)[..., 0]
