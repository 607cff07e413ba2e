"""Coordinates (log slope, t, u, v) in which a binary item's posterior is close to normal.

The data fix an item's proportion correct p far better than any of its parameters, so t is the
logit of p within the fixed asymptotes. The free asymptotes are shares of p and of 1 − p:

    guess = p·(1 − exp(−A)),  A = softplus(u)/10;    slip = (1 − p)·(1 − exp(−B)),  B likewise;
    threshold = −√(scale² + slope²)·(t − A + B)/1.7.

So guess + slip < 1 holds everywhere. A fixed asymptote has no coordinate, and its A or B is 0.
Items with more categories have those of `ordered_item`. Other families and the population keep
their standard coordinates.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from ogive.arrays import Array, Mask
from ogive.kernels.binary_item import Four, row_of, set_row
from ogive.kernels.jit import inlined, kernel
from ogive.kernels.ordered_item import PROBIT_TO_LOGIT, constrain_ordered, top_of
from ogive.model.family import GUESS, SLIP, SLOPE
from ogive.model.problem import Problem
from ogive.model.spec import Model

# An asymptote's coordinate is its log up to about this share of p, and linear beyond.
SOFTNESS = 0.1


class Parts(NamedTuple):
    """What the gradient needs again from `constrain`."""

    inside: float  # expit(t)
    outside: float
    stretch: float  # −d threshold / dt
    guess_share: float  # 1 − exp(−A)
    slip_share: float
    guess_rate: float  # expit(u)
    slip_rate: float


def unconstrain(problem: Problem, items: Array) -> Array:
    """The inverse of `constrain`, for (..., rows, columns) arrays. A fixed asymptote's is 0."""
    coordinates = problem.layout.to_standard(items)
    if isinstance(model := problem.model, Model):
        own, items = problem.items_of(coordinates), problem.items_of(items)
        rows = np.array(items[..., : SLIP + 1], float, order="C")
        unconstrain_rows(rows.reshape(-1, SLIP + 1), problem.items_of(problem.free), model.scale)
        own[..., : SLIP + 1] = rows
        for top in set(problem.responses.top.tolist()) - {1}:
            rows, columns = np.flatnonzero(problem.responses.top == top), model.thresholds[:top]
            own[..., rows[:, None], columns] = _of_ordered(model, items[..., rows, :], columns)
    return coordinates


def _of_ordered(model: Model, items: Array, columns: list[int]) -> Array:
    logits = -items[..., columns] * PROBIT_TO_LOGIT / np.hypot(model.scale, items[..., [SLOPE]])
    if not model.increasing:
        return logits
    shares = special.log_expit(logits)
    gaps = np.diff(logits).clip(max=-1e-12)
    shares[..., :-1] += special.log_expit(-logits[..., 1:]) + np.log(-np.expm1(gaps))
    return shares - special.log_expit(-logits[..., :1])


@kernel
def unconstrain_rows(rows: Array, free: Mask, scale: float) -> None:
    """In place, for draw after draw of all the items, as if each had two categories."""
    for row in range(len(rows)):
        estimated = free[row % len(free), GUESS], free[row % len(free), SLIP]
        set_row(rows, row, coordinates_of(row_of(rows, row), estimated, scale))


def constrained(problem: Problem, coordinates: Array) -> Array:
    """The items at (..., items, columns) coordinates."""
    values = problem.layout.from_standard(coordinates)
    if isinstance(model := problem.model, Model):
        items, free = (
            np.array(problem.items_of(coordinates), float, order="C"),
            problem.items_of(problem.free),
        )
        known = np.nan_to_num(problem.items_of(problem.fixed))
        constrain_rows(items.reshape(-1, free.shape[1]), known, free, model.increasing, model.scale)
        np.copyto(problem.items_of(values), items, where=free)
    return values


@kernel
def constrain_rows(rows: Array, known: Array, free: Mask, increasing: bool, scale: float) -> None:
    """In place, for draw after draw of all the items."""
    parts = np.empty(3 * rows.shape[1])
    for row in range(len(rows)):
        item = row % len(known)
        top = top_of(known, item)
        if top > 1:
            constrain_ordered(rows[row], rows[row], top, increasing, scale, parts)
            continue
        floors = known[item, GUESS], known[item, SLIP]
        estimated = free[item, GUESS], free[item, SLIP]
        set_row(rows, row, constrain(row_of(rows, row), floors, estimated, scale)[0])


@inlined
def _share(x: float) -> tuple[float, float, float]:
    """A, 1 − exp(−A) and expit(x)."""
    small = math.exp(-abs(x))
    exponent = SOFTNESS * (max(x, 0.0) + math.log1p(small))
    return exponent, -math.expm1(-exponent), (1.0 if x > 0 else small) / (1 + small)


@inlined
def constrain(
    coordinates: Four, floors: tuple[float, float], free: tuple[bool, bool], scale: float
) -> tuple[Four, Parts]:
    """`floors` are the fixed guess and slip, 0 where free."""
    log_slope, logit, for_guess, for_slip = coordinates
    slope, odds = math.exp(log_slope), math.exp(logit)
    outside = 1 / (1 + odds)
    inside, room = odds * outside, 1 - floors[0] - floors[1]
    down, guess_share, guess_rate = _share(for_guess) if free[0] else (0.0, 0.0, 1.0)
    up, slip_share, slip_rate = _share(for_slip) if free[1] else (0.0, 0.0, 1.0)
    stretch = math.sqrt(scale * scale + slope * slope) / PROBIT_TO_LOGIT
    guess, slip = floors[0] + room * inside * guess_share, floors[1] + room * outside * slip_share
    parts = Parts(inside, outside, stretch, guess_share, slip_share, guess_rate, slip_rate)
    return (slope, -stretch * (logit - down + up), guess, slip), parts


@inlined
def _unshare(odds: float) -> tuple[float, float]:
    """A = log(1 + odds), and the x that has it."""
    exponent = math.log1p(odds)
    return exponent, exponent / SOFTNESS + math.log(-math.expm1(-exponent / SOFTNESS))


@inlined
def coordinates_of(item: Four, free: tuple[bool, bool], scale: float) -> Four:
    """The inverse of `constrain`."""
    slope, threshold, guess, slip = item
    logit, span = -threshold * PROBIT_TO_LOGIT / math.hypot(scale, slope), 1 - guess - slip
    down, for_guess = _unshare(guess / span * (1 + math.exp(-logit))) if free[0] else (0.0, 0.0)
    up, for_slip = _unshare(slip / span * (1 + math.exp(logit))) if free[1] else (0.0, 0.0)
    return math.log(slope), logit + down - up, for_guess, for_slip


@inlined
def with_jacobian(
    item: Four, parts: Parts, room: float, free: tuple[bool, bool], gradient: Four
) -> tuple[float, Four]:
    """The log Jacobian, and a density's `gradient` carried to these coordinates.

    The Jacobian is proportional to slope·stretch·(1 − guess − slip), times expit(t)·expit(u) for
    a free guess and expit(−t)·expit(v) for a free slip.
    """
    slope, threshold, guess, slip = item
    inside, outside, stretch, guess_share, slip_share, guess_rate, slip_rate = parts
    by_slope, by_threshold, by_guess, by_slip = gradient
    span, by_logit = 1 - guess - slip, -stretch * by_threshold
    jacobian = slope * stretch * span
    bend = (slope / (stretch * PROBIT_TO_LOGIT)) ** 2
    by_log_slope = slope * by_slope + (by_threshold * threshold + 1) * bend + 1
    by_t, by_u, by_v = by_logit, 0.0, 0.0
    if free[0]:
        jacobian *= inside * guess_rate
        push = (by_guess - 1 / span) * room * inside
        by_t += (push * guess_share + 1) * outside
        by_u = (push * (1 - guess_share) - by_logit) * SOFTNESS * guess_rate + 1 - guess_rate
    if free[1]:
        jacobian *= outside * slip_rate
        push = (by_slip - 1 / span) * room * outside
        by_t -= (push * slip_share + 1) * inside
        by_v = (push * (1 - slip_share) + by_logit) * SOFTNESS * slip_rate + 1 - slip_rate
    return math.log(jacobian), (by_log_slope, by_t, by_u, by_v)
