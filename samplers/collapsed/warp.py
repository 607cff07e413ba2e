"""A smooth map of each binary item's coordinates, which takes out their skew, bends and funnels.

In an item's own frame, w is about standard normal, in the order guess, slip, log slope, t. Then

    y_k = (w_k + θ_kkk·H_k)·exp(Σ θ_jkk·b_j) + Σ θ_jjk·H_j + Σ θ_ijk·b_i·b_j,    i < j < k,

where b is w and H is w² − 1 near 0. Far out b is bounded and H linear, so the tails stay as they
were. The map is triangular, which makes its Jacobian and its inverse cheap.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive.arrays import Array
from ogive.kernels.jit import inlined, inner, kernel
from ogive.kernels.simd import WIDTH, broadcast, load, padded, sqrt, store, sum_of, widened
from ogive.kernels.special import exp, log

KNEE = 2.0  # where b and H turn
MEAN_RADIUS = 2.2165  # of √(w² + KNEE²), for a standard normal w
# What `parts` keeps of each coordinate. numba would compile anew for each Python constant.
GIVEN, W, B, H, RATE, SCALE, OWN, Y = np.arange(8)


class Warp(NamedTuple):
    """Items are the last axis of each array, padded to whole vectors."""

    items: NDArray[np.intp]  # those that have one
    columns: NDArray[np.intp]  # the coordinates that it moves, in its order
    centre: Array
    frame: Array  # coordinates = centre + frame·w; lower triangular
    inverse_frame: Array
    terms: Array  # θ, as (k, i, j, items) with i ≤ j ≤ k
    parts: Array  # (8, columns, items), written by the kernels

    @staticmethod
    def of(items: NDArray, columns: NDArray, centre: Array, frame: Array, terms: Array) -> "Warp":
        """From arrays whose first axis is the items."""
        parts = np.zeros((len(items), Y + 1, len(columns)))
        arrays = centre, frame, np.linalg.inv(frame), terms, parts
        return Warp(items, columns, *map(by_vectors, arrays))

    @staticmethod
    def none() -> "Warp":
        return Warp.of(*np.zeros((2, 0), np.intp), *(np.zeros((0,) * n) for n in (2, 3, 4)))


def by_vectors(array: Array) -> Array:
    return widened(np.moveaxis(array, 0, -1), padded(len(array)))


@inlined
def _at(array: Array, first: int, second: int, lane: int) -> Any:
    return load(array, (first * array.shape[1] + second) * array.shape[2] + lane)


@inlined
def _term(warp: Warp, k: int, i: int, j: int, lane: int) -> Any:
    size = len(warp.columns)
    return load(warp.terms, ((k * size + i) * size + j) * warp.terms.shape[3] + lane)


@inlined
def _keep(parts: Array, part: int, k: int, lane: int, value: Any) -> None:
    store(parts, (part * parts.shape[1] + k) * parts.shape[2] + lane, value)


@inlined
def _gather(warp: Warp, values: NDArray) -> None:
    for k, column in enumerate(warp.columns):
        for at, item in enumerate(warp.items):
            warp.parts[GIVEN, k, at] = values[item, column]


@inlined
def _scatter(warp: Warp, values: NDArray) -> None:
    for k, column in enumerate(warp.columns):
        for at, item in enumerate(warp.items):
            values[item, column] = warp.parts[GIVEN, k, at]


@inlined
def _unskewed(value: Any, skew: Any) -> Any:
    """Solves w + skew·H(w) = value."""
    tilt = 2 * KNEE * skew
    value, room = value + tilt * MEAN_RADIUS, 1 - tilt * tilt
    return (value - tilt * sqrt(value * value + room * (KNEE * KNEE))) / room


@inner
def apply_warp(warp: Warp, coordinates: NDArray, inverse: bool) -> float:
    """In place. Returns the log Jacobian of the forward map, and keeps `parts` either way."""
    parts, n_lanes, total = warp.parts, warp.parts.shape[2], broadcast(0.0)
    _gather(warp, coordinates)
    for lane in range(0, n_lanes, WIDTH):
        steepness = broadcast(1.0)
        for k in range(len(warp.columns)):
            given = growth = shear = broadcast(0.0)
            for j in range(k + 1):
                gap = _at(parts, GIVEN, j, lane) - load(warp.centre, j * n_lanes + lane)
                given += _at(warp.inverse_frame, k, j, lane) * gap
            for j in range(k):
                b = _at(parts, B, j, lane)
                growth += _term(warp, k, j, k, lane) * b
                shear += _term(warp, k, j, j, lane) * _at(parts, H, j, lane)
                for i in range(j):
                    shear += _term(warp, k, i, j, lane) * _at(parts, B, i, lane) * b
            scale, skew = exp(growth) if k else broadcast(1.0), _term(warp, k, k, k, lane)
            w = _unskewed((given - shear) / scale, skew) if inverse else given
            radius = sqrt(w * w + KNEE * KNEE)
            near, bend = KNEE / radius, 2 * KNEE * (radius - MEAN_RADIUS)
            own = (w + skew * bend) * scale
            kept = w, w * near, bend, near * near * near, scale, own, own + shear
            for part, value in enumerate(kept):
                _keep(parts, W + part, k, lane, value)
            steepness, total = steepness * (1 + 2 * skew * w * near), total + growth
        total += log(steepness)
        for k in range(len(warp.columns)):
            value = load(warp.centre, k * n_lanes + lane)
            for j in range(k + 1):
                value += _at(warp.frame, k, j, lane) * _at(parts, W if inverse else Y, j, lane)
            _keep(parts, GIVEN, k, lane, value)
    _scatter(warp, coordinates)
    return sum_of(total)


@inner
def carry_gradient(warp: Warp, gradient: NDArray, inverse: bool) -> None:
    """In place, from the warped coordinates' density to the plain ones', or back. It uses up the
    `parts` of the last `apply_warp`."""
    parts, size = warp.parts, len(warp.columns)
    _gather(warp, gradient)
    for lane in range(0, parts.shape[2], WIDTH):
        for j in range(size - 1, -1, -1):
            given = by_h = broadcast(0.0)
            for k in range(j, size):
                given += _at(warp.frame, k, j, lane) * _at(parts, GIVEN, k, lane)
            b, skew = _at(parts, B, j, lane), _term(warp, j, j, j, lane)
            steepness = 1 + 2 * skew * b
            by_b = 2 * skew / steepness
            for k in range(j + 1, size):
                pull = _at(parts, Y, k, lane)
                by_b += (pull * _at(parts, OWN, k, lane) + 1) * _term(warp, k, j, k, lane)
                by_h += pull * _term(warp, k, j, j, lane)
                for i in range(k):
                    if i != j:
                        term = _term(warp, k, min(i, j), max(i, j), lane)
                        by_b += pull * term * _at(parts, B, i, lane)
            rest = by_b * _at(parts, RATE, j, lane) + by_h * 2 * b
            rate = _at(parts, SCALE, j, lane) * steepness
            _keep(parts, Y, j, lane, (given - rest) / rate if inverse else given)
            _keep(parts, W, j, lane, given * rate + rest)
        for j in range(size):
            value = broadcast(0.0)
            for k in range(j, size):
                pull = _at(parts, Y if inverse else W, k, lane)
                value += _at(warp.inverse_frame, k, j, lane) * pull
            _keep(parts, GIVEN, j, lane, value)
    _scatter(warp, gradient)


@kernel
def carry_draws(warp: Warp, coordinates: Array, gradients: Array, inverse: bool) -> None:
    """Draws and their gradients, in place, through the map or its inverse."""
    for draw in range(len(coordinates)):
        apply_warp(warp, coordinates[draw], inverse)
        carry_gradient(warp, gradients[draw], not inverse)
