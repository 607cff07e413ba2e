"""NUTS within Gibbs (2026 paper, section 3): one update for each ability, then for each item."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ogive.kernels.cells import Rows, item_log_likelihood, pack, person_log_likelihood
from ogive.kernels.jit import inlined, inner, kernel
from ogive.kernels.prior import (
    Four,
    PriorTerms,
    drawn_prior,
    expit,
    row_of,
    set_row,
    with_standard_prior,
)

from .blocks import pulled_back, shifted
from .nuts import MAX_DEPTH, Path, first_step_for, leapfrog_for, transition_for
from .state import Record, State, keep
from .tuning import Steps, adapt

TALLIES = ("n_updates", "diverging", "acceptance", "n_steps", "reached_max_treedepth", "cells")


class Tuning(NamedTuple):
    person_steps: Steps
    item_steps: Steps
    blocks: NDArray[np.float64]  # (4·items, 4): a square root of each item's inverse mass matrix
    person_path: Path
    item_path: Path


class _Person(NamedTuple):
    rows: Rows
    row: int


class _Item(NamedTuple):
    """Its position is a white offset from `origin`, on (log slope, threshold, logit guess, …)."""

    rows: Rows
    row: int
    prior: PriorTerms
    blocks: NDArray[np.float64]
    origin: Four
    current: Four
    free: tuple[bool, bool]


@inlined
def _person_density(person: _Person, path: Path, row: int) -> float:
    ability = path.position[row, 0]
    value, derivative = person_log_likelihood(person.rows, person.row, ability)
    path.gradient[row, 0] = derivative - ability
    return value - 0.5 * ability * ability


@inner
def _item_at(item: _Item, path: Path, row: int) -> Four:
    position = shifted(item.origin, item.blocks, item.row, row_of(path.position, row))
    guess = expit(position[2]) if item.free[0] else item.current[2]
    slip = expit(position[3]) if item.free[1] else item.current[3]
    return math.exp(position[0]), position[1], guess, slip


@inner
def _item_density(item: _Item, path: Path, row: int) -> float:
    parameters = _item_at(item, path, row)
    if parameters[2] + parameters[3] >= 1:
        return -math.inf
    value, gradient = item_log_likelihood(item.rows, item.row, parameters)
    log_prior, gradient = with_standard_prior(item.prior, parameters, item.free, gradient)
    set_row(path.gradient, row, pulled_back(item.blocks, item.row, gradient))
    return value + log_prior if math.isfinite(log_prior) else math.nan


def _update_for(log_density: Any) -> Any:
    leapfrog = leapfrog_for(log_density)
    first_step, transition = first_step_for(leapfrog), transition_for(leapfrog, sliced=True)

    @inlined
    def update(
        block: Any, path: Path, size: int, steps: Steps, adapting: bool, rng: Generator
    ) -> tuple[float, ...]:
        """Move row 0 of the path, and return what `TALLIES` adds up."""
        row = block.row
        path.value[0] = log_density(block, path, np.intp(0))
        if steps.size[row] == 0:
            steps.size[row] = first_step(block, path, size, rng)
            steps.centre[row] = math.log(10 * steps.size[row])
        rate, n_steps, depth, diverging = transition(block, path, size, steps.size[row], rng)
        if adapting:
            adapt(steps, row, rate)
        cells = (n_steps + 1.0) * (block.rows.offsets[row + 1] - block.rows.offsets[row])
        return 1.0, 1.0 * diverging, rate, float(n_steps), 1.0 * (depth == MAX_DEPTH), cells

    return update


_update_person, _update_item = _update_for(_person_density), _update_for(_item_density)


@inlined
def _tally(record: Record, draw: int, values: tuple[float, ...]) -> None:
    for column in range(len(values)):
        record.tallies[draw, column] += values[column]


@inlined
def _logit(share: float, free: bool) -> float:
    return math.log(share / (1 - share)) if free else 0.0


@kernel
def run_mmnuts(
    state: State, tuning: Tuning, adapting: bool, rng: Generator, record: Record
) -> None:
    for draw in range(len(record.items)):
        for _ in range(record.thin):
            path, steps = tuning.person_path, tuning.person_steps
            for row in range(len(state.ability)):
                pack(state.by_person, row, state.items)
                path.position[0, 0] = state.ability[row, 0]
                person = _Person(state.by_person, row)
                _tally(record, draw, _update_person(person, path, np.intp(1), steps, adapting, rng))
                state.ability[row, 0] = path.position[0, 0]
            path, steps = tuning.item_path, tuning.item_steps
            prior = drawn_prior(state.prior, state.items, state.free, rng)
            for row in range(len(state.items)):
                pack(state.by_item, row, state.ability)
                now, free = row_of(state.items, row), (state.free[row, 2], state.free[row, 3])
                origin = math.log(now[0]), now[1], _logit(now[2], free[0]), _logit(now[3], free[1])
                item = _Item(state.by_item, row, prior, tuning.blocks, origin, now, free)
                for axis in range(4):
                    path.position[0, axis] = path.momentum[0, axis] = 0.0
                size = 2 + free[0] + free[1]
                _tally(record, draw, _update_item(item, path, size, steps, adapting, rng))
                set_row(state.items, row, _item_at(item, path, np.intp(0)))
        keep(record, draw, state)
