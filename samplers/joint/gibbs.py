"""Culpepper's Gibbs-within-Gibbs for the normal ogive.

Each answer has a latent response z ~ N(slope·ability − threshold, 1), and the person knew the
answer exactly when z > 0. An item's z are drawn, used for that item, added to each person's
sums and forgotten, so no persons × items array of them exists.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.np.random.generator_core import next_uint64
from numpy.random import Generator
from numpy.typing import NDArray

from ogive.kernels.binary_item import Four, row_of, set_row
from ogive.kernels.cells import Rows, add_to_partners, answer_probability, pack
from ogive.kernels.jit import inner, kernel
from ogive.kernels.prior import drawn_prior
from ogive.kernels.simd import (
    larger,
    load,
    load_signs,
    store,
    sum_of,
    vectorised,
    width_of,
    zeros_for,
)
from ogive.kernels.special import normal_curve, normal_quantile
from ogive.kernels.traced import where

from .conditionals import Sums, draw_asymptote, draw_line
from .state import Record, State, keep


class Workspace(NamedTuple):
    """`latent`, `side` and `lost` have a place for each answer to one item."""

    latent: NDArray[np.float32]
    random_bits: NDArray[np.uint64]  # the same memory as `latent`
    side: NDArray[np.float32]
    lost: NDArray[np.float32]
    precision: NDArray[np.float32]  # of each ability's conditional
    pull: NDArray[np.float32]  # its precision times its mean


@vectorised(3)
def _side_and_tail(sign: Any, mean: Any, guess: Any, slip: Any, random_bits: Any) -> Any:
    """Invert the distribution of sign·z given the answer, a normal with a step in it at 0.

    So one uniform settles whether z agrees with the answer (equation 10), as side +1 or −1, and
    how far out it lies on that side, as a normal tail probability tail·exp(lost).
    """
    uniform = ((random_bits.reinterpreted() >> 9) | (127 << 23)).reinterpreted() - (1 - 2.0**-24)
    agreeing, _, _, lost = normal_curve(mean)
    probability, lost, floor = answer_probability(sign, agreeing, lost, guess, slip)
    ceiling = floor + (1 - guess - slip)
    disagrees = (uniform * probability > ceiling * agreeing) & (floor > 0)
    tail = where(disagrees, 1 - uniform, uniform) * probability / where(disagrees, floor, ceiling)
    # Rounding must not carry a tail to 1, nor padding beyond it.
    return where(disagrees, sign.like(-1), 1), where(tail < 1, tail, 1 - 2.0**-24), lost


@inner
def _draw_latent(rows: Rows, row: int, item: Four, work: Workspace, rng: Generator) -> Sums:
    slope, threshold, guess, slip = item
    first, latent, zeros = rows.offsets[row], work.latent, zeros_for(work.latent)
    length, width = rows.offsets[row + 1] - first, width_of(latent)
    for place in range(length // 2):
        work.random_bits[place] = next_uint64(rng.bit_generator)
    # Several short loops keep more vectors in flight than one long one.
    for place in range(0, length, width):
        sign = load_signs(rows.sign, first + place, zeros)
        mean = sign * (load(rows.packed, place) * slope - threshold)
        side, tail, lost = _side_and_tail(sign, mean, guess, slip, load(latent, place))
        store(latent, place, tail)
        store(work.side, place, side)
        store(work.lost, place, lost)
    for place in range(0, length, width):
        store(latent, place, normal_quantile(load(latent, place), load(work.lost, place)))
    right = agree = knew = total = squares = z_total = z_ability = zeros
    for place in range(0, length, width):
        sign = load_signs(rows.sign, first + place, zeros)
        ability, knowing = load(rows.packed, place) * sign * sign, sign * load(work.side, place)
        z = knowing * larger(knowing * (ability * slope - threshold) - load(latent, place), 0.0)
        store(latent, place, z)
        right, knew, agree = right + sign, knew + knowing, agree + sign * knowing
        total, squares = total + ability, squares + ability * ability
        z_total, z_ability = z_total + z, z_ability + z * ability
    # Sums of signs, and of their products, give the four counts.
    n, y, w, both = float(rows.lengths[row]), sum_of(right), sum_of(knew), sum_of(agree)
    return Sums(
        n,
        np.float64(sum_of(total)),
        np.float64(sum_of(squares)),
        np.float64(sum_of(z_total)),
        np.float64(sum_of(z_ability)),
        guessed=(n + y - w - both) / 4,
        failed=(n - y - w + both) / 4,
        slipped=(n - y + w - both) / 4,
        solved=(n + y + w + both) / 4,
    )


@inner
def _inform_persons(rows: Rows, row: int, item: Four, work: Workspace) -> None:
    slope, threshold = item[0], item[1]
    for place in range(0, rows.lengths[row], width_of(work.latent)):
        store(work.latent, place, (load(work.latent, place) + threshold) * slope)
        store(work.side, place, zeros_for(work.side) + slope * slope)
    add_to_partners(rows, row, work.latent, work.pull)
    add_to_partners(rows, row, work.side, work.precision)


@inner
def _sweep(state: State, work: Workspace, rng: Generator) -> None:
    for person in range(len(state.ability)):
        work.precision[person], work.pull[person] = 1.0, 0.0
    prior = drawn_prior(state.prior, state.items, state.roles, rng)
    for row in range(len(state.items)):
        pack(state.by_item, row, state.ability)
        sums = _draw_latent(state.by_item, row, row_of(state.items, row), work, rng)
        for axis in range(2, 4):
            if state.free[row, axis]:
                item = row_of(state.items, row)
                state.items[row, axis] = draw_asymptote(axis, item, sums, prior, rng)
        item = row_of(state.items, row)
        slope, threshold = draw_line(item, sums, prior, rng)
        item = slope, threshold, item[2], item[3]
        set_row(state.items, row, item)
        _inform_persons(state.by_item, row, item, work)
    for person in range(len(state.ability)):
        noise = rng.standard_normal() * math.sqrt(work.precision[person])
        state.ability[person, 0] = (work.pull[person] + noise) / work.precision[person]


@kernel
def run_gibbs(
    state: State, work: Workspace, adapting: bool, rng: Generator, record: Record
) -> None:
    for draw in range(len(record.items)):
        for _ in range(record.thin):
            _sweep(state, work, rng)
        keep(record, draw, state)
