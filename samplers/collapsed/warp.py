"""A smooth map of each binary item's coordinates, which takes out their skew, bends and funnels.

In an item's own frame, w is about standard normal, in the order guess, slip, log slope, t. Then

    y_k = (w_k + θ_kkk·H_k)·exp(Σ θ_jkk·b_j) + Σ θ_jjk·H_j + Σ θ_ijk·b_i·b_j,    i < j < k,

where b is w and H is w² − 1 near 0. Far out b is bounded and H linear, so the tails stay as they
were. The map is triangular, which makes its Jacobian and its inverse cheap.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive.arrays import Array
from ogive.kernels.jit import inlined, inner, kernel

KNEE = 2.0  # where b and H turn
MEAN_RADIUS = 2.2165  # of √(w² + KNEE²), for a standard normal w
W, B, H, RATE, SCALE, OWN, Y = range(7)  # what `parts` keeps of each coordinate


class Warp(NamedTuple):
    items: NDArray[np.intp]  # those that have one
    centre: Array  # (items, 4)
    frame: Array  # (items, 4, 4): coordinates = centre + frame·w
    inverse_frame: Array
    terms: Array  # θ, as (items, k, i, j) with i ≤ j ≤ k
    parts: Array  # (items, 4, 7), written by the kernels

    @staticmethod
    def none() -> "Warp":
        shapes = (0, 4), (0, 4, 4), (0, 4, 4), (0, 4, 4, 4), (0, 4, 7)
        return Warp(np.zeros(0, np.intp), *map(np.zeros, shapes))


@inlined
def _unskewed(value: float, skew: float) -> float:
    """Solves w + skew·H(w) = value."""
    tilt = 2 * KNEE * skew
    value, room = value + tilt * MEAN_RADIUS, 1 - tilt * tilt
    return (value - tilt * math.sqrt(value * value + room * KNEE * KNEE)) / room


@inner
def apply_warp(warp: Warp, coordinates: NDArray, inverse: bool) -> float:
    """In place. Returns the log Jacobian of the forward map, and keeps `parts` either way."""
    terms, parts, total = warp.terms, warp.parts, 0.0
    for at in range(len(warp.items)):
        item, jacobian = warp.items[at], 1.0
        for k in range(4):
            given = growth = shear = 0.0
            for column in range(4):
                gap = coordinates[item, column] - warp.centre[at, column]
                given += warp.inverse_frame[at, k, column] * gap
            for j in range(k):
                growth += terms[at, k, j, k] * parts[at, j, B]
                shear += terms[at, k, j, j] * parts[at, j, H]
                for i in range(j):
                    shear += terms[at, k, i, j] * parts[at, i, B] * parts[at, j, B]
            scale, skew = math.exp(growth) if growth else 1.0, terms[at, k, k, k]
            w = _unskewed((given - shear) / scale, skew) if inverse else given
            radius = math.sqrt(w * w + KNEE * KNEE)
            near, bend = KNEE / radius, 2 * KNEE * (radius - MEAN_RADIUS)
            own = (w + skew * bend) * scale
            parts[at, k, W], parts[at, k, B], parts[at, k, H] = w, w * near, bend
            parts[at, k, RATE], parts[at, k, SCALE] = near * near * near, scale
            parts[at, k, OWN], parts[at, k, Y] = own, own + shear
            jacobian *= scale * (1 + 2 * skew * w * near)
        for column in range(4):
            value = warp.centre[at, column]
            for k in range(4):
                value += warp.frame[at, column, k] * parts[at, k, W if inverse else Y]
            coordinates[item, column] = value
        total += math.log(jacobian)
    return total


@inner
def carry_gradient(warp: Warp, gradient: NDArray, inverse: bool) -> None:
    """In place, from the warped coordinates' density to the plain ones', or back. It uses up the
    `parts` of the last `apply_warp`."""
    terms, parts = warp.terms, warp.parts
    for at in range(len(warp.items)):
        item = warp.items[at]
        for j in range(3, -1, -1):
            given = 0.0
            for column in range(4):
                given += warp.frame[at, column, j] * gradient[item, column]
            b, skew = parts[at, j, B], terms[at, j, j, j]
            steepness = 1 + 2 * skew * b
            by_b, by_h = 2 * skew / steepness, 0.0
            for k in range(j + 1, 4):
                pull = parts[at, k, Y]
                by_b += (pull * parts[at, k, OWN] + 1) * terms[at, k, j, k]
                by_h += pull * terms[at, k, j, j]
                for i in range(k):
                    if i != j:
                        by_b += pull * terms[at, k, min(i, j), max(i, j)] * parts[at, i, B]
            rest, rate = by_b * parts[at, j, RATE] + by_h * 2 * b, parts[at, j, SCALE] * steepness
            parts[at, j, Y] = (given - rest) / rate if inverse else given
            parts[at, j, W] = given * rate + rest
        for column in range(4):
            value = 0.0
            for k in range(4):
                value += warp.inverse_frame[at, k, column] * parts[at, k, Y if inverse else W]
            gradient[item, column] = value


@kernel
def carry_draws(warp: Warp, coordinates: Array, gradients: Array, inverse: bool) -> None:
    """Draws and their gradients, in place, through the map or its inverse."""
    for draw in range(len(coordinates)):
        apply_warp(warp, coordinates[draw], inverse)
        carry_gradient(warp, gradients[draw], not inverse)
