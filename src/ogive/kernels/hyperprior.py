"""A normal prior whose mean μ and SD σ are learned from the items.

It applies to a standard coordinate x: log slope, threshold, logit guess or logit slip. The
hyperprior is normal-inverse-χ², so over J items μ and σ integrate out, which leaves

    log p(x) = −(ν + J)/2 · log(ν·s² + Σ(x − x̄)² + κJ/(κ + J)·(x̄ − m)²).
"""

import math
from typing import NamedTuple

from numpy.random import Generator
from numpy.typing import NDArray

from ogive.kernels.jit import inlined, inner
from ogive.model.family import SLOPE, THRESHOLD


class Hyperprior(NamedTuple):
    """σ² ~ scatter / χ²(sd_weight) and μ ~ N(mean, σ² / mean_weight). All 0 if not learned."""

    mean: float = 0.0  # m
    scatter: float = 0.0  # ν·s²
    mean_weight: float = 0.0  # κ
    sd_weight: float = 0.0  # ν


@inlined
def _standard(value: float, role: int) -> float:
    return value if role == THRESHOLD else math.log(value if role == SLOPE else value / (1 - value))


@inner
def updated(hyperprior: Hyperprior, items: NDArray, roles: NDArray, role: int) -> Hyperprior:
    """The posterior of μ and σ, given the free values of that role."""
    count = total = squares = 0.0
    for item in range(len(items)):
        for column in range(items.shape[1]):
            if roles[item, column] == role:
                gap = _standard(items[item, column], role) - hyperprior.mean
                count, total, squares = count + 1, total + gap, squares + gap * gap
    shift = total / (hyperprior.mean_weight + count)
    return Hyperprior(
        hyperprior.mean + shift,
        hyperprior.scatter + squares - shift * total,
        hyperprior.mean_weight + count,
        hyperprior.sd_weight + count,
    )


@inlined
def tangent_normal(hyperprior: Hyperprior, posterior: Hyperprior) -> tuple[float, float, float]:
    """The mean and precision of the normal whose log density has the gradient of log p(x) here,
    and what must be added to that log density, summed over the items, to give log p(x)."""
    precision = posterior.sd_weight / posterior.scatter
    of_mean = hyperprior.mean_weight * (posterior.mean - hyperprior.mean) ** 2
    of_items = posterior.scatter - hyperprior.scatter - of_mean
    rest = 0.5 * (precision * of_items - posterior.sd_weight * math.log(posterior.scatter))
    return posterior.mean, precision, rest


@inlined
def drawn_normal(posterior: Hyperprior, rng: Generator) -> tuple[float, float]:
    """A draw of μ and of the precision 1 / σ²."""
    precision = rng.chisquare(posterior.sd_weight) / posterior.scatter
    noise = rng.standard_normal() / math.sqrt(precision * posterior.mean_weight)
    return posterior.mean + noise, precision
