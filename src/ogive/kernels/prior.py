"""The log prior of one item, up to a constant, and the standard unconstrained coordinates.

An item is the tuple (slope, threshold, guess, slip), and so is a gradient. Learned priors tie the
items together, so `tangent_prior` or `drawn_prior` must first turn them into fixed ones.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ogive.kernels.hyperprior import Hyperprior, drawn_normal, tangent_normal, updated
from ogive.kernels.jit import inlined, inner, kernel
from ogive.model.distributions import Distribution, Weights
from ogive.model.priors import Priors

type Four = tuple[float, float, float, float]

# As NumPy integers: numba compiles a function anew for each Python constant that it is passed.
_SLOPE, _LOCATION, _GUESS, _SLIP = np.arange(4)
_NOT_LEARNED = (Hyperprior(),) * 4


class PriorCoefficients(NamedTuple):
    """Every family at once: the log density of x is

    power·log x + complement_power·log(1 − x) − ½·precision·(link(x) − mean)²,

    where link is log for a log-normal slope, logit for an asymptote, and otherwise the identity.
    """

    power: float = 0.0
    complement_power: float = 0.0
    mean: float = 0.0
    precision: float = 0.0


class PriorTerms(NamedTuple):
    slope: PriorCoefficients
    location: PriorCoefficients
    guess: PriorCoefficients
    slip: PriorCoefficients
    on_log_slope: bool
    on_difficulty: bool
    hyperpriors: tuple[Hyperprior, ...] = _NOT_LEARNED

    @property
    def factors(self) -> tuple[PriorCoefficients, ...]:
        return self.slope, self.location, self.guess, self.slip


def prior_terms(priors: Priors | None) -> PriorTerms:
    """No priors are flat on the standard coordinates, so that the mode maximises likelihood."""
    if priors is None:
        flat_logit = PriorCoefficients(-1.0, -1.0)
        return PriorTerms(
            PriorCoefficients(-1.0), PriorCoefficients(), flat_logit, flat_logit, True, False
        )
    slope, location, guess, slip = map(_coefficients, priors.parts)
    on_log_slope = priors.slope.family == "log-normal"
    hyperpriors = tuple(map(_hyperprior, priors.parts, priors.weights))
    return PriorTerms(slope, location, guess, slip, on_log_slope, priors.on_difficulty, hyperpriors)


def _coefficients(distribution: Distribution) -> PriorCoefficients:
    family, first, second = distribution.family, float(distribution[1]), float(distribution[2])
    if family == "beta":
        return PriorCoefficients(first - 1, second - 1)
    powers = {"log-normal": (-1.0, 0.0), "logit-normal": (-1.0, -1.0)}.get(family, (0.0, 0.0))
    return PriorCoefficients(*powers, first, second**-2)


def _hyperprior(first_guess: Distribution, weights: Weights | None) -> Hyperprior:
    if weights is None:
        return Hyperprior()
    scatter = weights.sd_weight * first_guess.second**2
    return Hyperprior(*map(float, (first_guess.first, scatter, *weights)))


@inlined
def _with_coefficients(prior: PriorTerms, factors: tuple[PriorCoefficients, ...]) -> PriorTerms:
    slope, location, guess, slip = factors
    return PriorTerms(
        slope, location, guess, slip, prior.on_log_slope, prior.on_difficulty, prior.hyperpriors
    )


@inner
def _tangent_coefficients(
    factor: PriorCoefficients,
    prior: PriorTerms,
    items: NDArray,
    free: NDArray[np.bool_],
    column: int,
) -> tuple[PriorCoefficients, float]:
    hyperprior = prior.hyperpriors[column]
    if hyperprior.scatter == 0:
        return factor, 0.0
    mean, precision, rest = tangent_normal(hyperprior, updated(hyperprior, items, free, column))
    return PriorCoefficients(factor.power, factor.complement_power, mean, precision), rest


@inner
def tangent_prior(
    prior: PriorTerms, items: NDArray, free: NDArray[np.bool_]
) -> tuple[PriorTerms, float]:
    """Fixed priors with the same gradient at these items, and what to add to their log density."""
    slope, of_slope = _tangent_coefficients(prior.slope, prior, items, free, _SLOPE)
    location, of_location = _tangent_coefficients(prior.location, prior, items, free, _LOCATION)
    guess, of_guess = _tangent_coefficients(prior.guess, prior, items, free, _GUESS)
    slip, of_slip = _tangent_coefficients(prior.slip, prior, items, free, _SLIP)
    rest = of_slope + of_location + of_guess + of_slip
    return _with_coefficients(prior, (slope, location, guess, slip)), rest


@kernel
def tangent_terms(prior: PriorTerms, items: NDArray, free: NDArray[np.bool_]) -> PriorTerms:
    """The fixed priors of `tangent_prior`, for Python."""
    slope, location, guess, slip, on_log_slope, on_difficulty, _ = tangent_prior(
        prior, items, free
    )[0]
    return PriorTerms(slope, location, guess, slip, on_log_slope, on_difficulty, _NOT_LEARNED)


@inner
def _drawn_coefficients(
    factor: PriorCoefficients,
    prior: PriorTerms,
    items: NDArray,
    free: NDArray,
    column: int,
    rng: Generator,
) -> PriorCoefficients:
    hyperprior = prior.hyperpriors[column]
    if hyperprior.scatter == 0:
        return factor
    mean, precision = drawn_normal(updated(hyperprior, items, free, column), rng)
    return PriorCoefficients(factor.power, factor.complement_power, mean, precision)


@inner
def drawn_prior(
    prior: PriorTerms, items: NDArray, free: NDArray[np.bool_], rng: Generator
) -> PriorTerms:
    """A Gibbs step: the fixed priors that a draw of the learned means and SDs gives."""
    factors = (
        _drawn_coefficients(prior.slope, prior, items, free, _SLOPE, rng),
        _drawn_coefficients(prior.location, prior, items, free, _LOCATION, rng),
        _drawn_coefficients(prior.guess, prior, items, free, _GUESS, rng),
        _drawn_coefficients(prior.slip, prior, items, free, _SLIP, rng),
    )
    return _with_coefficients(prior, factors)


@inner
def log_prior_of_line(prior: PriorTerms, slope: float, threshold: float) -> tuple[float, ...]:
    """The density of slope and threshold, and its two derivatives."""
    factor, log_slope = prior.slope, math.log(slope)
    gap = (log_slope if prior.on_log_slope else slope) - factor.mean
    value = factor.power * log_slope - 0.5 * factor.precision * gap * gap
    pull = factor.precision * gap
    by_slope = (factor.power - (pull if prior.on_log_slope else pull * slope)) / slope

    location = threshold / slope if prior.on_difficulty else threshold
    gap = location - prior.location.mean
    by_threshold = -prior.location.precision * gap
    value += 0.5 * by_threshold * gap
    if prior.on_difficulty:  # d difficulty / d threshold = 1 / slope
        value -= log_slope
        by_slope -= (by_threshold * location + 1) / slope
        by_threshold /= slope
    return value, by_slope, by_threshold


@inner
def log_prior_of_asymptote(factor: PriorCoefficients, value: float) -> tuple[float, float]:
    log_value, log_rest = math.log(value), math.log(1 - value)
    gap = log_value - log_rest - factor.mean
    pull = factor.precision * gap
    density = factor.power * log_value + factor.complement_power * log_rest - 0.5 * pull * gap
    return density, (factor.power - pull) / value - (factor.complement_power + pull) / (1 - value)


@inner
def with_prior(
    prior: PriorTerms, item: Four, free: tuple[bool, bool], gradient: Four
) -> tuple[float, Four]:
    """The log prior, and `gradient` plus the prior's. `free` is about guess and slip."""
    value, by_slope, by_threshold = log_prior_of_line(prior, item[0], item[1])
    of_guess, by_guess = log_prior_of_asymptote(prior.guess, item[2]) if free[0] else (0.0, 0.0)
    of_slip, by_slip = log_prior_of_asymptote(prior.slip, item[3]) if free[1] else (0.0, 0.0)
    return value + of_guess + of_slip, (
        gradient[0] + by_slope,
        gradient[1] + by_threshold,
        gradient[2] + by_guess,
        gradient[3] + by_slip,
    )


@inner
def with_standard_prior(
    prior: PriorTerms, item: Four, free: tuple[bool, bool], gradient: Four
) -> tuple[float, Four]:
    """`with_prior` on (log slope, threshold, logit guess, logit slip)."""
    slope, _, guess, slip = item
    value, total = with_prior(prior, item, free, gradient)
    guess_rate = guess * (1 - guess) if free[0] else 1.0
    slip_rate = slip * (1 - slip) if free[1] else 1.0
    return value + math.log(slope * guess_rate * slip_rate), (
        total[0] * slope + 1,
        total[1],
        total[2] * guess_rate + 1 - 2 * guess if free[0] else 0.0,
        total[3] * slip_rate + 1 - 2 * slip if free[1] else 0.0,
    )


@inlined
def row_of(array: Any, index: int) -> tuple[Any, Any, Any, Any]:
    return array[index, 0], array[index, 1], array[index, 2], array[index, 3]


@inlined
def set_row(array: Any, index: int, values: Four) -> None:
    array[index, 0], array[index, 1], array[index, 2], array[index, 3] = values


@inner
def expit(x: float) -> float:
    return 1 / (1 + math.exp(-x))


@kernel
def add_standard_prior(
    prior: PriorTerms, items: NDArray, free: NDArray[np.bool_], gradient: NDArray
) -> float:
    """The log prior of all items. The likelihood's `gradient` becomes the posterior's."""
    fixed, total = tangent_prior(prior, items, free)
    for item in range(len(items)):
        asymptotes = (free[item, 2], free[item, 3])
        value, row = with_standard_prior(
            fixed, row_of(items, item), asymptotes, row_of(gradient, item)
        )
        set_row(gradient, item, row)
        total += value
    return total
