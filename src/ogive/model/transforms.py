"""The standard unconstrained coordinates: log slope, threshold, logit guess, logit slip."""

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ogive.model.spec import GUESS, SLOPE

type Array = NDArray[np.float64]


def to_standard(items: Array, free: NDArray[np.bool_]) -> Array:
    """For (..., items, 4) arrays. Fixed entries become 0."""
    position = np.array(items, dtype=float)
    position[..., SLOPE] = np.log(position[..., SLOPE])
    position[..., GUESS:] = special.logit(position[..., GUESS:])
    return np.where(free, position, 0.0)


def from_standard(position: Array, fixed: Array) -> Array:
    items = np.array(position, dtype=float)
    items[..., SLOPE] = np.exp(np.minimum(items[..., SLOPE], 300))
    items[..., GUESS:] = special.expit(items[..., GUESS:])
    return np.where(np.isnan(fixed), items, fixed)
