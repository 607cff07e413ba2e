"""Random-walk Metropolis within Gibbs (2008 paper): each ability, then each item as one block."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ogive.arrays import Array
from ogive.kernels.binary_item import Four, row_of, set_row, with_prior
from ogive.kernels.cells import Rows, add_to_partners, answer, item_log_likelihood, pack
from ogive.kernels.jit import inner, kernel
from ogive.kernels.prior import PriorTerms, drawn_prior
from ogive.kernels.simd import load, load_signs, store, width_of, zeros_for
from ogive.kernels.special import log

from ..hmc.blocks import shifted
from ..hmc.dual_averaging import DualAveraging, adapt
from .state import Record, State, keep

TALLIES = ("n_updates", "acceptance")


class Tuning(NamedTuple):
    person_steps: DualAveraging
    item_steps: DualAveraging
    blocks: Array  # (4·items, 4): square roots of the proposals' covariances
    on_difficulty: bool  # in place of the threshold
    by_item: Rows  # with room to pack `pairs`
    pairs: Array  # (persons, 2): each ability and its proposal
    gains: NDArray[np.float32]  # the log of each proposal's acceptance ratio
    item_gains: NDArray[np.float32]  # one item's part of that


@inner
def _update_abilities(state: State, tuning: Tuning, adapting: bool, rng: Generator) -> int:
    """Persons are independent given the items, so all their proposals are judged side by side."""
    rows, steps, pairs, gains = tuning.by_item, tuning.person_steps, tuning.pairs, tuning.gains
    for person in range(len(pairs)):
        old = state.ability[person, 0]
        new = old + steps.size[person] * rng.standard_normal()
        pairs[person, 0], pairs[person, 1], gains[person] = old, new, 0.5 * (old * old - new * new)
    zeros, stride = zeros_for(rows.packed), rows.packed.shape[1]
    for row in range(len(state.items)):
        pack(rows, row, pairs)
        slope, threshold, guess, slip = row_of(state.items, row)
        for place in range(0, rows.lengths[row], width_of(rows.packed)):
            sign = load_signs(rows.sign, rows.offsets[row] + place, zeros)
            now, then = load(rows.packed, place), load(rows.packed, stride + place)
            before, lost_before, _, _ = answer(rows, sign, now * slope - threshold, guess, slip)
            after, lost_after, _, _ = answer(rows, sign, then * slope - threshold, guess, slip)
            store(tuning.item_gains, place, log(after / before) + (lost_after - lost_before))
        add_to_partners(rows, row, tuning.item_gains, gains)
    accepted = 0
    for person in range(len(pairs)):
        moves = gains[person] > -rng.standard_exponential()
        state.ability[person, 0] = pairs[person, np.intp(moves)]
        accepted += moves
        if adapting:
            adapt(steps, person, 1.0 * moves)
    return accepted


@inner
def _item_density(state: State, prior: PriorTerms, row: int, item: Four) -> float:
    free = state.free[row, 2], state.free[row, 3]
    below = (free[0] and item[2] <= 0) or (free[1] and item[3] <= 0)
    if below or item[0] <= 0 or item[2] + item[3] >= 1:
        return -math.inf
    log_prior = with_prior(prior, item, free, item)[0]
    return item_log_likelihood(state.by_item, row, item)[0] + log_prior


@inner
def _update_items(state: State, tuning: Tuning, adapting: bool, rng: Generator) -> int:
    accepted, prior = 0, drawn_prior(state.prior, state.items, state.roles, rng)
    for row in range(len(state.items)):
        pack(state.by_item, row, state.ability)
        old, size = row_of(state.items, row), tuning.item_steps.size[row]
        noise = rng.normal(0, size), rng.normal(0, size), rng.normal(0, size), rng.normal(0, size)
        location = old[1] / old[0] if tuning.on_difficulty else old[1]
        slope, location, guess, slip = shifted(
            (old[0], location, old[2], old[3]), tuning.blocks, row, noise
        )
        new = slope, slope * location if tuning.on_difficulty else location, guess, slip
        gain = _item_density(state, prior, row, new) - _item_density(state, prior, row, old)
        if tuning.on_difficulty and slope > 0:  # its Jacobian is the slope
            gain += math.log(slope / old[0])
        if gain > -rng.standard_exponential():
            set_row(state.items, row, new)
            accepted += 1
        if adapting:
            adapt(tuning.item_steps, row, math.exp(min(gain, 0.0)))
    return accepted


@kernel
def run_metropolis(
    state: State, tuning: Tuning, adapting: bool, rng: Generator, record: Record
) -> None:
    for draw in range(len(record.items)):
        for _ in range(record.thin):
            record.tallies[draw, 0] += len(state.ability) + len(state.items)
            record.tallies[draw, 1] += _update_abilities(state, tuning, adapting, rng)
            record.tallies[draw, 1] += _update_items(state, tuning, adapting, rng)
        keep(record, draw, state)
