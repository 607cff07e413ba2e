"""Culpepper's Gibbs-within-Gibbs for the normal ogive.

Each answer has a latent response z ~ N(slope·ability − threshold, 1), and the person knew the
answer exactly when z > 0. An item's z are drawn, used for that item, added to each person's
sums and forgotten, so no persons × items array of them exists.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ogive.kernels.cells import Rows, answer_chance, pack
from ogive.kernels.jit import inner, kernel
from ogive.kernels.lanes import WIDTH, lanewise, larger, load, spread, store, sum_of
from ogive.kernels.prior import Four, row_of, set_row
from ogive.kernels.special import normal_curve, normal_quantile
from ogive.kernels.traced import where

from .conditionals import Sums, draw_asymptote, draw_line
from .state import Record, State, keep


class Workspace(NamedTuple):
    latent: NDArray[np.float64]  # (2, padded persons), for one item's answers
    precision: NDArray[np.float64]  # of each ability's conditional
    pull: NDArray[np.float64]  # its precision times its mean


@lanewise(2)
def _side_and_tail(sign: Any, mean: Any, guess: Any, slip: Any, uniform: Any) -> Any:
    """Invert the distribution of sign·z given the answer, a normal with a step in it at 0.

    So one uniform settles whether z agrees with the answer (equation 10), as side +1 or −1, and
    how far out it lies on that side, as a normal tail probability.
    """
    agreeing, _, _ = normal_curve(mean)
    chance, floor = answer_chance(sign, agreeing, guess, slip)
    ceiling = floor + (1 - guess - slip)
    agrees = uniform * chance < ceiling * agreeing
    tail = where(agrees, uniform, 1 - uniform) * chance / where(agrees, ceiling, floor)
    return where(agrees, sign.like(1), -1), where(abs(sign) > 0, tail, 0.5)


@inner
def _draw_latent(rows: Rows, row: int, item: Four, latent: NDArray, rng: Generator) -> Sums:
    slope, threshold, guess, slip = item
    first, stride = rows.offsets[row], latent.shape[1]
    length = rows.offsets[row + 1] - first
    for place in range(length):
        latent[0, place] = rng.random()
    # Two short loops keep more vectors in flight than one long one.
    for place in range(0, length, WIDTH):
        sign = load(rows.sign, first + place)
        mean = sign * (load(rows.packed, place) * slope - threshold)
        side, tail = _side_and_tail(sign, mean, guess, slip, load(latent, place))
        store(latent, place, tail)
        store(latent, stride + place, side)
    for place in range(0, length, WIDTH):
        store(latent, place, normal_quantile(load(latent, place)))
    count = right = agree = knew = total = squares = z_total = z_ability = spread(0.0)
    for place in range(0, length, WIDTH):
        sign, side = load(rows.sign, first + place), load(latent, stride + place)
        ability, knowing = load(rows.packed, place) * sign * sign, sign * side
        size = knowing * (ability * slope - threshold) - load(latent, place)
        z = knowing * larger(size, 0.0)
        store(latent, place, z)
        count, right, knew = count + sign * sign, right + sign, knew + knowing
        agree, total, squares = agree + sign * knowing, total + ability, squares + ability * ability
        z_total, z_ability = z_total + z, z_ability + z * ability
    # Sums of signs, and of their products, give the four counts.
    n, y, w, both = sum_of(count), sum_of(right), sum_of(knew), sum_of(agree)
    return Sums(
        n,
        sum_of(total),
        sum_of(squares),
        sum_of(z_total),
        sum_of(z_ability),
        guessed=(n + y - w - both) / 4,
        failed=(n - y - w + both) / 4,
        slipped=(n - y + w - both) / 4,
        solved=(n + y + w + both) / 4,
    )


@inner
def _inform_persons(rows: Rows, row: int, item: Four, count: int, work: Workspace) -> None:
    slope, threshold = item[0], item[1]
    if count == len(work.pull):
        for person in range(count):
            work.precision[person] += slope * slope
            work.pull[person] += slope * (work.latent[0, person] + threshold)
    else:
        for place in range(count):
            person = rows.partner[rows.offsets[row] + place]
            work.precision[person] += slope * slope
            work.pull[person] += slope * (work.latent[0, place] + threshold)


@inner
def _sweep(state: State, work: Workspace, rng: Generator) -> None:
    for person in range(len(state.ability)):
        work.precision[person], work.pull[person] = 1.0, 0.0
    for row in range(len(state.items)):
        pack(state.by_item, row, state.ability)
        sums = _draw_latent(state.by_item, row, row_of(state.items, row), work.latent, rng)
        for axis in range(2, 4):
            if state.free[row, axis]:
                item = row_of(state.items, row)
                state.items[row, axis] = draw_asymptote(axis, item, sums, state.prior, rng)
        item = row_of(state.items, row)
        slope, threshold = draw_line(item, sums, state.prior, rng)
        item = slope, threshold, item[2], item[3]
        set_row(state.items, row, item)
        _inform_persons(state.by_item, row, item, int(sums.count), work)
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
