"""Item curves for tables, plots and simulation. Loading this module compiles nothing."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

type Array = NDArray[np.float64]


def probabilities(items: Array, abilities: ArrayLike, logistic: bool) -> Array:
    """P(correct), of shape (..., items, abilities)."""
    slope, threshold, guess, slip = _columns(items)
    return guess + (1 - guess - slip) * _cdf(slope * abilities - threshold, logistic)


def information(items: Array, abilities: ArrayLike, logistic: bool) -> Array:
    """Each item's Fisher information about ability, of shape (..., items, abilities)."""
    slope, threshold, guess, slip = _columns(items)
    linear = slope * abilities - threshold
    above, below = _cdf(linear, logistic), _cdf(-linear, logistic)
    density = above * below if logistic else np.exp(-0.5 * linear**2) / np.sqrt(2 * np.pi)
    span = 1 - guess - slip
    variance = (guess + span * above) * (slip + span * below)
    return (slope * span * density) ** 2 / np.maximum(variance, np.finfo(float).tiny)


def _columns(items: Array) -> Array:
    return np.moveaxis(np.asarray(items, dtype=float), -1, 0)[..., None]


def _cdf(linear: Array, logistic: bool) -> Array:
    return special.expit(linear) if logistic else special.ndtr(linear)
