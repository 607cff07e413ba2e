"""NUTS within Gibbs (2026 paper, section 3): one update for each ability, then for each item."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from ogive.arrays import Array
from ogive.kernels.binary_item import Four, expit, row_of, set_row, with_standard_prior
from ogive.kernels.cells import Rows, item_log_likelihood, pack, person_log_likelihood
from ogive.kernels.jit import inlined, inner, kernel
from ogive.kernels.prior import PriorTerms, drawn_prior

from ..hmc.blocks import pulled_back, shifted
from ..hmc.dual_averaging import DualAveraging, adapt
from ..hmc.nuts import MAX_DEPTH, Trajectory, first_step_for, leapfrog_for, transition_for
from .state import Record, State, keep

TALLIES = ("n_updates", "diverging", "acceptance", "n_steps", "reached_max_treedepth", "cells")


class Tuning(NamedTuple):
    person_steps: DualAveraging
    item_steps: DualAveraging
    blocks: Array  # (4·items, 4): a square root of each item's inverse mass matrix
    person_path: Trajectory
    item_path: Trajectory


class _Person(NamedTuple):
    rows: Rows
    row: int


class _Item(NamedTuple):
    """Its position is a whitened offset from `origin`, on the standard coordinates."""

    rows: Rows
    row: int
    prior: PriorTerms
    blocks: Array
    origin: Four
    current: Four
    free: tuple[bool, bool]


@inlined
def _person_density(person: _Person, trajectory: Trajectory, row: int) -> float:
    ability = trajectory.position[row, 0]
    value, derivative = person_log_likelihood(person.rows, person.row, ability)
    trajectory.gradient[row, 0] = derivative - ability
    return value - 0.5 * ability * ability


@inner
def _item_at(item: _Item, trajectory: Trajectory, row: int) -> Four:
    position = shifted(item.origin, item.blocks, item.row, row_of(trajectory.position, row))
    guess = expit(position[2]) if item.free[0] else item.current[2]
    slip = expit(position[3]) if item.free[1] else item.current[3]
    return math.exp(position[0]), position[1], guess, slip


@inner
def _item_density(item: _Item, trajectory: Trajectory, row: int) -> float:
    parameters = _item_at(item, trajectory, row)
    if parameters[2] + parameters[3] >= 1:
        return -math.inf
    value, gradient = item_log_likelihood(item.rows, item.row, parameters)
    log_prior, gradient = with_standard_prior(item.prior, parameters, item.free, gradient)
    set_row(trajectory.gradient, row, pulled_back(item.blocks, item.row, gradient))
    return value + log_prior if math.isfinite(log_prior) else math.nan


def _update_for(log_density: Any) -> Any:
    leapfrog = leapfrog_for(log_density)
    first_step, transition = first_step_for(leapfrog), transition_for(leapfrog, sliced=True)

    @inlined
    def update(
        block: Any,
        trajectory: Trajectory,
        size: int,
        steps: DualAveraging,
        adapting: bool,
        rng: Generator,
    ) -> tuple[float, ...]:
        """Move row 0 of the trajectory, and return what `TALLIES` adds up."""
        row = block.row
        trajectory.value[0] = log_density(block, trajectory, np.intp(0))
        if steps.size[row] == 0:
            steps.size[row] = first_step(block, trajectory, size, rng)
            steps.centre[row] = math.log(10 * steps.size[row])
        rate, n_steps, depth, diverging = transition(block, trajectory, size, steps.size[row], rng)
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
            trajectory, steps = tuning.person_path, tuning.person_steps
            for row in range(len(state.ability)):
                pack(state.by_person, row, state.items)
                trajectory.position[0, 0] = state.ability[row, 0]
                person = _Person(state.by_person, row)
                _tally(
                    record,
                    draw,
                    _update_person(person, trajectory, np.intp(1), steps, adapting, rng),
                )
                state.ability[row, 0] = trajectory.position[0, 0]
            trajectory, steps = tuning.item_path, tuning.item_steps
            prior = drawn_prior(state.prior, state.items, state.roles, rng)
            for row in range(len(state.items)):
                pack(state.by_item, row, state.ability)
                now, free = row_of(state.items, row), (state.free[row, 2], state.free[row, 3])
                origin = math.log(now[0]), now[1], _logit(now[2], free[0]), _logit(now[3], free[1])
                item = _Item(state.by_item, row, prior, tuning.blocks, origin, now, free)
                for axis in range(4):
                    trajectory.position[0, axis] = trajectory.momentum[0, axis] = 0.0
                size = 2 + free[0] + free[1]
                _tally(record, draw, _update_item(item, trajectory, size, steps, adapting, rng))
                set_row(state.items, row, _item_at(item, trajectory, np.intp(0)))
        keep(record, draw, state)
