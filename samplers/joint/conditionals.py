"""An item's parameters given its latent responses, of which only a few sums matter.

Conjugate priors get direct draws. Any other prior, and a direct draw that keeps falling outside
the support, gets slice sampling on the same sums, which costs nothing for each person.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ogive.kernels.binary_item import Four, expit, log_prior_of_line
from ogive.kernels.jit import inner
from ogive.kernels.prior import PriorCoefficients, PriorTerms, log_prior_of_asymptote

_TRIES = 5
# As NumPy integers: numba compiles a function anew for each Python constant that it is passed.
_LOG_SLOPE, _THRESHOLD, _LOGIT_GUESS = np.arange(3)


class Sums(NamedTuple):
    """Over those who answered the item; z is the latent response."""

    answers: float
    ability: float
    ability_squared: float
    z: float
    z_ability: float
    guessed: float  # did not know, and was right
    failed: float
    slipped: float  # knew, and was wrong
    solved: float


@inner
def _conditional(axis: int, x: float, item: Four, sums: Sums, prior: PriorTerms) -> float:
    """The log density of one standard coordinate at x, the others being the item's."""
    if axis >= _LOGIT_GUESS:
        value, is_guess = expit(x), axis == _LOGIT_GUESS
        if not 0 < value < 1 - (item[3] if is_guess else item[2]):
            return -math.inf
        hits, misses = (sums.guessed, sums.failed) if is_guess else (sums.slipped, sums.solved)
        factor = prior.guess if is_guess else prior.slip
        # The counts, and the logit's Jacobian, raise the powers.
        power, complement_power, mean, precision = factor
        updated = PriorCoefficients(
            power + hits + 1, complement_power + misses + 1, mean, precision
        )
        return log_prior_of_asymptote(updated, value)[0]
    slope, threshold = (math.exp(x), item[1]) if axis == _LOG_SLOPE else (item[0], x)
    fit = slope * (sums.z_ability + threshold * sums.ability - 0.5 * slope * sums.ability_squared)
    fit -= threshold * (sums.z + 0.5 * threshold * sums.answers)
    return fit + log_prior_of_line(prior, slope, threshold)[0] + (x if axis == _LOG_SLOPE else 0.0)


@inner
def _slice(
    axis: int, x: float, evidence: float, item: Four, sums: Sums, prior: PriorTerms, rng: Generator
) -> float:
    """Neal's (2003) stepping out and shrinkage, with a width that suits that many observations."""
    width = 4 / math.sqrt(1 + evidence)
    level = _conditional(axis, x, item, sums, prior) - rng.standard_exponential()
    low = x - width * rng.random()
    high = low + width
    while _conditional(axis, low, item, sums, prior) > level:
        low -= width
    while _conditional(axis, high, item, sums, prior) > level:
        high += width
    while high - low > 1e-12 * width:
        trial = low + (high - low) * rng.random()
        if _conditional(axis, trial, item, sums, prior) >= level:
            return trial
        low, high = (trial, high) if trial < x else (low, trial)
    return x


@inner
def draw_asymptote(axis: int, item: Four, sums: Sums, prior: PriorTerms, rng: Generator) -> float:
    """The guess (axis 2) or the slip (axis 3), truncated by the other."""
    is_guess = axis == _LOGIT_GUESS
    factor, other = (prior.guess, item[3]) if is_guess else (prior.slip, item[2])
    hits, misses = (sums.guessed, sums.failed) if is_guess else (sums.slipped, sums.solved)
    for _ in range(_TRIES if factor.precision == 0 else 0):
        value = rng.beta(factor.power + 1 + hits, factor.complement_power + 1 + misses)
        if 0 < value < 1 - other:
            return value
    logit = math.log(item[axis] / (1 - item[axis]))
    return expit(_slice(axis, logit, min(hits, misses), item, sums, prior, rng))


@inner
def draw_line(item: Four, sums: Sums, prior: PriorTerms, rng: Generator) -> tuple[float, float]:
    """Slope and threshold, from the regression of z on (ability, −1)."""
    if not (prior.on_log_slope or prior.on_difficulty):
        of_threshold = sums.answers + prior.location.precision
        pull = prior.location.precision * prior.location.mean - sums.z
        lean = sums.ability / of_threshold
        of_slope = sums.ability_squared + prior.slope.precision - lean * sums.ability
        mean = (sums.z_ability + prior.slope.precision * prior.slope.mean + lean * pull) / of_slope
        for _ in range(_TRIES):
            slope = mean + rng.standard_normal() / math.sqrt(of_slope)
            if slope > 0:
                noise = rng.standard_normal() / math.sqrt(of_threshold)
                return slope, pull / of_threshold + lean * slope + noise
    evidence = abs(sums.z_ability)
    slope = math.exp(_slice(_LOG_SLOPE, math.log(item[0]), evidence, item, sums, prior, rng))
    item = slope, item[1], item[2], item[3]
    return slope, _slice(_THRESHOLD, item[1], sums.answers, item, sums, prior, rng)
