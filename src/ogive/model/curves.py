"""Item curves for tables, plots and simulation. Loading this module compiles nothing."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from ogive.arrays import Array
from ogive.model.family import SLIP, SLOPE
from ogive.model.spec import Model


def probabilities(items: Array, abilities: ArrayLike, logistic: bool) -> Array:
    """P(correct), of shape (..., items, abilities)."""
    columns = np.asarray(items, dtype=float)[..., : SLIP + 1]
    slope, threshold, guess, slip = np.moveaxis(columns, -1, 0)[..., None]
    curve = special.expit if logistic else special.ndtr
    return guess + (1 - guess - slip) * curve(slope * abilities - threshold)


def at_least(model: Model, items: Array, abilities: ArrayLike) -> Array:
    """P(score ≥ k) for k from 1, of shape (categories − 1, ..., items, abilities)."""
    first = probabilities(items, abilities, model.logistic)
    if model.n_categories == 2:
        return first[None]
    line = items[..., [SLOPE]] * np.asarray(abilities)
    steps = np.array([line - items[..., [column]] for column in model.thresholds])
    if model.increasing:
        curves = special.expit(steps)
    else:
        each = special.softmax(np.concatenate([0 * steps[:1], steps.cumsum(axis=0)]), axis=0)
        curves = each[:0:-1].cumsum(axis=0)[::-1].clip(max=1)
    curves[0] = np.where(model.tops(items)[..., None] == 1, first, curves[0])
    return curves


def expected_scores(model: Model, items: Array, abilities: ArrayLike) -> Array:
    """(..., items, abilities). For two categories, that is P(correct)."""
    return at_least(model, items, abilities).sum(axis=0)


def category_curves(model: Model, items: Array, abilities: ArrayLike) -> Array:
    """P(score = k), of shape (categories, ..., items, abilities)."""
    return -np.diff(at_least(model, items, abilities), axis=0, prepend=1, append=0)


def score_moments(curves: Array) -> tuple[Array, Array]:
    """The mean and variance of a score whose categories' probabilities lie along the first axis."""
    scores = np.arange(len(curves))
    mean = np.tensordot(scores, curves, 1)
    return mean, np.maximum(np.tensordot(scores**2, curves, 1) - mean**2, 0)
