"""Leave-one-out by Pareto-smoothed importance sampling (Vehtari, Gelman and Gabry, 2017).

ArviZ gives the same values, but loops over persons in Python, which takes longer than the fit.
"""

import numpy as np
from scipy import special

from ogive.arrays import Array

_LEAST_TAIL = 5


def smoothed_loo(pointwise: Array) -> Array:
    """From (persons, draws) log-likelihoods: each person's elpd, Pareto k and penalty.

    They are NaN where there is no tail to fit, as with very few draws or a stuck chain's.
    """
    n_draws = pointwise.shape[1]
    n_tail = int(min(3 * np.sqrt(n_draws), n_draws / 5))
    if n_tail < _LEAST_TAIL:
        return np.full((3, len(pointwise)), np.nan)
    ordered = np.sort(pointwise, axis=1)
    least, most = ordered[:, 0], ordered[:, -1]
    weights = np.exp(least[:, None] - ordered)  # falling from 1
    tail, cutoff = weights[:, n_tail - 1 :: -1], weights[:, [n_tail]]
    with np.errstate(all="ignore"):
        shape, scale = _fit_pareto(tail - cutoff)
        above = 1 - np.arange(0.5, n_tail) / n_tail
        quantiles = cutoff - scale[:, None] * special.boxcox(above, -shape[:, None])
        smoothed = np.where(np.isfinite(quantiles), np.minimum(quantiles, 1), tail)
        # Each raw weight times its likelihood is exp(least).
        logs = np.log(smoothed) + ordered[:, n_tail - 1 :: -1] - least[:, None]
        total = np.logaddexp(special.logsumexp(logs, axis=1), np.log(n_draws - n_tail))
    elpd = least + total - np.log(smoothed.sum(axis=1) + weights[:, n_tail:].sum(axis=1))
    in_sample = most + np.log(np.exp(ordered - most[:, None]).mean(axis=1))
    return np.where(tail[:, 0] < 1, [elpd, shape, in_sample - elpd], np.nan)


def _fit_pareto(excess: Array) -> tuple[Array, Array]:
    """The shape and scale of rising rows, by Zhang and Stephens' (2009) posterior mean."""
    size = excess.shape[1]
    n_points, quartile = 30 + int(size**0.5), excess[:, [int(size / 4 - 0.5)]]
    spread = 1 - np.sqrt(n_points / np.arange(0.5, n_points))
    rates = spread / (3 * np.where(quartile > excess[:, :1], quartile, np.nan)) + 1 / excess[:, -1:]
    shapes = np.column_stack([np.log1p(-rate[:, None] * excess).mean(axis=1) for rate in rates.T])
    profile = size * (np.log(-rates / shapes) - shapes - 1)
    rate = np.sum(rates * special.softmax(profile, axis=1), axis=1)
    shape = np.log1p(-rate[:, None] * excess).mean(axis=1)
    # Ten imagined draws pull the shape towards ½.
    return (size * shape + 5) / (size + 10), -shape / rate
