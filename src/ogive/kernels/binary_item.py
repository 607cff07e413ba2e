"""A binary item as the tuple (slope, threshold, guess, slip), which kernels keep in registers."""

import math
from typing import Any

from ogive.kernels.jit import inlined, inner
from ogive.kernels.prior import (
    PriorTerms,
    log_prior_of_asymptote,
    log_prior_of_slope,
    log_prior_of_threshold,
)

type Four = tuple[float, float, float, float]


@inlined
def row_of(array: Any, index: int) -> tuple[Any, Any, Any, Any]:
    return array[index, 0], array[index, 1], array[index, 2], array[index, 3]


@inlined
def set_row(array: Any, index: int, values: Four) -> None:
    array[index, 0], array[index, 1], array[index, 2], array[index, 3] = values


@inner
def expit(x: float) -> float:
    return 1 / (1 + math.exp(-x))


@inner
def log_prior_of_line(prior: PriorTerms, slope: float, threshold: float) -> tuple[float, ...]:
    """The density of slope and threshold, and its two derivatives."""
    of_slope, by_slope = log_prior_of_slope(prior, slope)
    of_threshold, also_by_slope, by_threshold = log_prior_of_threshold(prior, slope, threshold)
    return of_slope + of_threshold, by_slope + also_by_slope, by_threshold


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
