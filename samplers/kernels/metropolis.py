"""Random-walk Metropolis within Gibbs (2008 paper): each ability, then each item as one block."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ogive.kernels.cells import item_log_likelihood, pack, person_log_likelihood
from ogive.kernels.jit import inner, kernel
from ogive.kernels.prior import Four, row_of, set_row, with_prior

from .blocks import shifted
from .state import Record, State, keep
from .tuning import Steps, adapt

TALLIES = ("n_updates", "acceptance")


class Tuning(NamedTuple):
    person_steps: Steps
    item_steps: Steps
    blocks: NDArray[np.float64]  # (4·items, 4): proposals on (slope, difficulty, guess, slip)


@inner
def _update_abilities(state: State, steps: Steps, adapting: bool, rng: Generator) -> int:
    accepted, rows = 0, state.by_person
    for row in range(len(state.ability)):
        pack(rows, row, state.items)
        old = state.ability[row, 0]
        new = old + steps.size[row] * rng.standard_normal()
        gain = person_log_likelihood(rows, row, new)[0] - person_log_likelihood(rows, row, old)[0]
        moves = gain + 0.5 * (old * old - new * new) > -rng.standard_exponential()
        state.ability[row, 0] = new if moves else old
        accepted += moves
        if adapting:
            adapt(steps, row, 1.0 * moves)
    return accepted


@inner
def _item_density(state: State, row: int, item: Four) -> float:
    """On the difficulty, whose Jacobian is the slope."""
    free = state.free[row, 2], state.free[row, 3]
    below = (free[0] and item[2] <= 0) or (free[1] and item[3] <= 0)
    if below or item[0] <= 0 or item[2] + item[3] >= 1:
        return -math.inf
    log_prior = with_prior(state.prior, item, free, item)[0] + math.log(item[0])
    return item_log_likelihood(state.by_item, row, item)[0] + log_prior


@inner
def _update_items(state: State, tuning: Tuning, adapting: bool, rng: Generator) -> int:
    accepted = 0
    for row in range(len(state.items)):
        pack(state.by_item, row, state.ability)
        old, size = row_of(state.items, row), tuning.item_steps.size[row]
        noise = rng.normal(0, size), rng.normal(0, size), rng.normal(0, size), rng.normal(0, size)
        slope, difficulty, guess, slip = shifted(
            (old[0], old[1] / old[0], old[2], old[3]), tuning.blocks, row, noise
        )
        new = slope, slope * difficulty, guess, slip
        gain = _item_density(state, row, new) - _item_density(state, row, old)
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
            record.tallies[draw, 1] += _update_abilities(state, tuning.person_steps, adapting, rng)
            record.tallies[draw, 1] += _update_items(state, tuning, adapting, rng)
        keep(record, draw, state)
