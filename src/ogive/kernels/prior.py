"""The log prior, up to a constant. Each parameter has the prior of its role (`Layout.roles`).

Learned priors tie the items together, so `tangent_prior` or `drawn_prior` first turns them into
fixed ones.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ogive.kernels.hyperprior import Hyperprior, drawn_normal, tangent_normal, updated
from ogive.kernels.jit import inlined, inner, kernel
from ogive.model.distributions import Distribution, Weights
from ogive.model.family import FIXED, GUESS, POPULATION_SD, SLOPE, THRESHOLD
from ogive.model.population import LOG_SD_PRIOR, MEAN_PRIOR
from ogive.model.priors import Priors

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
    factor: PriorCoefficients, prior: PriorTerms, items: NDArray, roles: NDArray, role: int
) -> tuple[PriorCoefficients, float]:
    hyperprior = prior.hyperpriors[role]
    if hyperprior.scatter == 0:
        return factor, 0.0
    mean, precision, rest = tangent_normal(hyperprior, updated(hyperprior, items, roles, role))
    return PriorCoefficients(factor.power, factor.complement_power, mean, precision), rest


@inner
def tangent_prior(prior: PriorTerms, items: NDArray, roles: NDArray) -> tuple[PriorTerms, float]:
    """Fixed priors with the same gradient at these items, and what to add to their log density."""
    slope, of_slope = _tangent_coefficients(prior.slope, prior, items, roles, _SLOPE)
    location, of_location = _tangent_coefficients(prior.location, prior, items, roles, _LOCATION)
    guess, of_guess = _tangent_coefficients(prior.guess, prior, items, roles, _GUESS)
    slip, of_slip = _tangent_coefficients(prior.slip, prior, items, roles, _SLIP)
    rest = of_slope + of_location + of_guess + of_slip
    return _with_coefficients(prior, (slope, location, guess, slip)), rest


@kernel
def tangent_terms(prior: PriorTerms, items: NDArray, roles: NDArray) -> PriorTerms:
    """The fixed priors of `tangent_prior`, for Python."""
    slope, location, guess, slip, on_log_slope, on_difficulty, _ = tangent_prior(
        prior, items, roles
    )[0]
    return PriorTerms(slope, location, guess, slip, on_log_slope, on_difficulty, _NOT_LEARNED)


@inner
def _drawn_coefficients(
    factor: PriorCoefficients,
    prior: PriorTerms,
    items: NDArray,
    roles: NDArray,
    role: int,
    rng: Generator,
) -> PriorCoefficients:
    hyperprior = prior.hyperpriors[role]
    if hyperprior.scatter == 0:
        return factor
    mean, precision = drawn_normal(updated(hyperprior, items, roles, role), rng)
    return PriorCoefficients(factor.power, factor.complement_power, mean, precision)


@inner
def drawn_prior(prior: PriorTerms, items: NDArray, roles: NDArray, rng: Generator) -> PriorTerms:
    """A Gibbs step: the fixed priors that a draw of the learned means and SDs gives."""
    factors = (
        _drawn_coefficients(prior.slope, prior, items, roles, _SLOPE, rng),
        _drawn_coefficients(prior.location, prior, items, roles, _LOCATION, rng),
        _drawn_coefficients(prior.guess, prior, items, roles, _GUESS, rng),
        _drawn_coefficients(prior.slip, prior, items, roles, _SLIP, rng),
    )
    return _with_coefficients(prior, factors)


@inlined
def log_prior_of_slope(prior: PriorTerms, slope: float) -> tuple[float, float]:
    """The log density, and its derivative."""
    factor, log_slope = prior.slope, math.log(slope)
    gap = (log_slope if prior.on_log_slope else slope) - factor.mean
    pull = factor.precision * gap
    by_slope = (factor.power - (pull if prior.on_log_slope else pull * slope)) / slope
    return factor.power * log_slope - 0.5 * pull * gap, by_slope


@inlined
def log_prior_of_threshold(prior: PriorTerms, slope: float, threshold: float) -> tuple[float, ...]:
    """The log density, and its derivatives by slope and threshold."""
    location = threshold / slope if prior.on_difficulty else threshold
    gap = location - prior.location.mean
    pull = prior.location.precision * gap
    if prior.on_difficulty:  # d difficulty / d threshold = 1 / slope
        return -0.5 * pull * gap - math.log(slope), (pull * location - 1) / slope, -pull / slope
    return -0.5 * pull * gap, 0.0, -pull


@inner
def log_prior_of_asymptote(factor: PriorCoefficients, value: float) -> tuple[float, float]:
    log_value, log_rest = math.log(value), math.log(1 - value)
    gap = log_value - log_rest - factor.mean
    pull = factor.precision * gap
    density = factor.power * log_value + factor.complement_power * log_rest - 0.5 * pull * gap
    return density, (factor.power - pull) / value - (factor.complement_power + pull) / (1 - value)


@inner
def log_prior_of_population(prior: PriorTerms, role: int, value: float) -> tuple[float, float]:
    """It is flat on the standard coordinates where the items' is: for maximum likelihood."""
    weight = 1.0 if prior.location.precision > 0 else 0.0
    if role == POPULATION_SD:
        pull = weight * math.log(value) / LOG_SD_PRIOR**2
        return -math.log(value) * (1 + 0.5 * pull), -(1 + pull) / value
    return -0.5 * weight * (value / MEAN_PRIOR) ** 2, -weight * value / MEAN_PRIOR**2


@inlined
def _is_bounded(role: int) -> bool:
    return role in (SLOPE, POPULATION_SD) or role >= GUESS


@inner
def add_prior(prior: PriorTerms, items: NDArray, roles: NDArray, gradient: NDArray) -> float:
    """The log prior of all items. The likelihood's `gradient` becomes the posterior's."""
    fixed, total = tangent_prior(prior, items, roles)
    for item in range(len(items)):
        for column in range(items.shape[1]):
            role, value = roles[item, column], items[item, column]
            if role == FIXED:
                continue
            if role < FIXED:
                density, rate = log_prior_of_population(fixed, role, value)
            elif role == SLOPE:
                density, rate = log_prior_of_slope(fixed, value)
            elif role == THRESHOLD:
                density, by_slope, rate = log_prior_of_threshold(fixed, items[item, SLOPE], value)
                gradient[item, SLOPE] += by_slope
            else:
                factor = fixed.guess if role == GUESS else fixed.slip
                density, rate = log_prior_of_asymptote(factor, value)
            total += density
            gradient[item, column] += rate
    return total


@inner
def from_standard(position: NDArray, roles: NDArray, items: NDArray) -> None:
    """Write the free values into `items`."""
    for item in range(len(items)):
        for column in range(items.shape[1]):
            role, value = roles[item, column], position[item, column]
            if role != FIXED:
                value = math.exp(value) if _is_bounded(role) else value
                items[item, column] = value / (1 + value) if role >= GUESS else value


@inner
def to_standard_density(items: NDArray, roles: NDArray, gradient: NDArray) -> float:
    """Carry a density's `gradient` to the standard coordinates. Returns the log Jacobian."""
    total = 0.0
    for item in range(len(items)):
        jacobian = 1.0
        for column in range(items.shape[1]):
            role, value = roles[item, column], items[item, column]
            if role == FIXED:
                gradient[item, column] = 0.0
            elif _is_bounded(role):
                rate, bend = (value, 1.0) if role < GUESS else (value * (1 - value), 1 - 2 * value)
                gradient[item, column] = gradient[item, column] * rate + bend
                jacobian *= rate
        total += math.log(jacobian)
    return total


@kernel
def add_standard_prior(
    prior: PriorTerms, items: NDArray, roles: NDArray, gradient: NDArray
) -> float:
    """`add_prior` on the standard coordinates."""
    return add_prior(prior, items, roles, gradient) + to_standard_density(items, roles, gradient)
