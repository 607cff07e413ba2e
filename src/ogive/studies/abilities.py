"""The shapes that a study's true abilities may have. Each has mean 0 and SD 1."""

from collections.abc import Callable

import numpy as np

from ogive.arrays import Array

_SKEW_SHAPE = 4.0  # of a gamma distribution, whose skewness is then 1
_DEGREES = 5
_HUMP = 0.85  # each of two equal humps is this far from 0

ABILITIES: dict[str, Callable[[np.random.Generator, int], Array]] = {
    "normal": lambda rng, count: rng.standard_normal(count),
    "skewed": lambda rng, count: (
        (rng.gamma(_SKEW_SHAPE, 1, count) - _SKEW_SHAPE) / _SKEW_SHAPE**0.5
    ),
    "left-skewed": lambda rng, count: -ABILITIES["skewed"](rng, count),
    "heavy-tailed": lambda rng, count: rng.standard_t(_DEGREES, count) * (1 - 2 / _DEGREES) ** 0.5,
    "bimodal": lambda rng, count: _two_humps(rng.standard_normal((count, 2))),
    "uniform": lambda rng, count: rng.uniform(-(3**0.5), 3**0.5, count),
}


def _two_humps(normals: Array) -> Array:
    return _HUMP * np.sign(normals[:, 0]) + (1 - _HUMP**2) ** 0.5 * normals[:, 1]
