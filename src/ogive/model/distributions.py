"""The families of distributions that an item parameter's prior may have."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from ogive.errors import InputError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# The families that each parameter may have, with the names of their two numbers.
_NORMAL = ("mean", "sd")
_ASYMPTOTE = {"beta": ("alpha", "beta"), "logit-normal": _NORMAL}
FAMILIES = {
    "slope": {"log-normal": _NORMAL, "truncated-normal": _NORMAL},
    "threshold": {"normal": _NORMAL},
    "difficulty": {"normal": _NORMAL},
    "guess": _ASYMPTOTE,
    "slip": _ASYMPTOTE,
}


class Distribution(NamedTuple):
    """A family and its two numbers: mean and SD of the underlying normal, or a beta's shapes."""

    family: str
    first: float
    second: float

    def sample(self, rng: np.random.Generator, size: int) -> NDArray[np.float64]:
        import numpy as np
        from scipy import special

        if self.family == "beta":
            return rng.beta(self.first, self.second, size)
        if self.family == "truncated-normal":
            tail = np.log1p(-rng.random(size)) + special.log_ndtr(self.first / self.second)
            return self.first - self.second * special.ndtri_exp(tail)
        normal = rng.normal(self.first, self.second, size)
        if self.family == "log-normal":
            return np.exp(normal)
        return special.expit(normal) if self.family == "logit-normal" else normal


class Weights(NamedTuple):
    """Makes a normal's mean m and SD s first guesses, each worth so many items.

    The items share the mean μ and SD σ, with σ² ~ scaled-inverse-χ²(sd_weight, s²) and
    μ ~ N(m, σ² / mean_weight): the conjugate prior of Gelman and others (2013), section 3.3.
    """

    mean_weight: float
    sd_weight: float


def read_distribution(
    where: str, entry: Any, families: Mapping[str, tuple[str, str]]
) -> Distribution:
    family = str(entry.get("family")) if isinstance(entry, Mapping) else ""
    if family not in families or set(entry) != {"family", *families[family]}:
        forms = (f'{{family = "{f}", {a} = …, {b} = …}}' for f, (a, b) in families.items())
        raise InputError(f"{where}: write {' or '.join(forms)}.")
    return Distribution(family, *(_number(where, entry, key) for key in families[family]))


def read_prior(where: str, parameter: str, entry: Any) -> tuple[Distribution, Weights | None]:
    """An entry of a priors file, which is learned from the items if it has weights."""
    if not isinstance(entry, Mapping) or entry.keys().isdisjoint(Weights._fields):
        return read_distribution(where, entry, FAMILIES[parameter]), None
    rest = {key: value for key, value in entry.items() if key not in Weights._fields}
    distribution = read_distribution(where, rest, FAMILIES[parameter])
    if parameter == "difficulty" or distribution.family in ("beta", "truncated-normal"):
        raise InputError(
            f"{where}: only a log-normal slope, a normal threshold and a logit-normal guess or "
            "slip can be learned. Change the family, or leave out the weights."
        )
    if not entry.keys() >= set(Weights._fields):
        raise InputError(f"{where}: give both mean_weight and sd_weight, or neither.")
    return distribution, Weights(*(_number(where, entry, key) for key in Weights._fields))


def _number(where: str, entry: Mapping[str, Any], key: str) -> float:
    value = entry[key]
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        raise InputError(f"{where}: {key} must be a number, not {value!r}.")
    if key in ("sd", "alpha", "beta", *Weights._fields) and value <= 0:
        raise InputError(f"{where}: {key} must be above 0, not {value}.")
    return float(value)
