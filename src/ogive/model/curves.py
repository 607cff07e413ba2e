"""Item curves for tables, plots and simulation. Loading this module compiles nothing."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from ogive.arrays import Array


def probabilities(items: Array, abilities: ArrayLike, logistic: bool) -> Array:
    """P(correct), of shape (..., items, abilities)."""
    slope, threshold, guess, slip = np.moveaxis(np.asarray(items, dtype=float), -1, 0)[..., None]
    curve = special.expit if logistic else special.ndtr
    return guess + (1 - guess - slip) * curve(slope * abilities - threshold)
