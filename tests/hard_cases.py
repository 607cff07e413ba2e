"""Simulated tests, some of which break the model in known ways."""

import numpy as np
from scipy import special

from ogive.model.curves import probabilities


def true_items(n_items, model, rng):
    slope = rng.uniform(0.7, 1.8, n_items)
    asymptotes = rng.uniform(0.03, 0.22, (n_items, 2)) * (np.arange(3, 5) <= int(model[0]))
    return np.column_stack([slope, slope * rng.normal(size=n_items), asymptotes])


def answers_to(items, ability, rng):
    chance = probabilities(items, ability, False).T
    return (rng.random(chance.shape) < chance).astype(float)


def in_booklets(matrix):
    """Each person sees two of four blocks, so no row is complete."""
    block = np.arange(matrix.shape[1]) * 4 // matrix.shape[1]
    seen = (block - np.arange(len(matrix))[:, None]) % 4 < 2
    return np.where(seen, matrix, np.nan)


def answers(rng, abilities, slopes, asymptotes=(0.0, 0.0), spread=0.6):
    """`abilities` is (persons, items): the one that each item measures."""
    thresholds = slopes * rng.normal(0, spread, len(slopes))
    guess, slip = asymptotes
    chance = guess + (1 - guess - slip) * special.ndtr(slopes * abilities - thresholds)
    return (rng.random(chance.shape) < chance).astype(float)


def two_traits(seed, n_persons, sizes, slopes, correlation=0.0, **shape):
    rng = np.random.default_rng(seed)
    traits = rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], n_persons)
    return answers(rng, np.repeat(traits, sizes, axis=1), np.repeat(slopes, sizes), **shape)


def passages(seed, n_persons, sizes, sd):
    """Answers, and the general ability. Each passage adds an ability of its own with this SD."""
    rng = np.random.default_rng(seed)
    ability, own = rng.normal(size=(n_persons, 1)), rng.normal(size=(n_persons, len(sizes)))
    abilities = ability + np.repeat(own * sd, sizes, axis=1)
    return answers(rng, abilities, rng.uniform(0.7, 1.2, sum(sizes))), ability[:, 0]


def names(first, last):
    return [f"q{number}" for number in range(first, last + 1)]
