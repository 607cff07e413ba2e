"""An iteration of `collapsed`: Metropolis proposals, and a Hamiltonian trajectory.

It may run on the surrogate. All of it is then one proposal, which the exact likelihood accepts or
rejects (Liu's surrogate transition method, 2001), so the draws stay exact.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ogive.arrays import Array
from ogive.kernels.binary_item import set_row
from ogive.kernels.jit import inlined, inner, kernel, pointer_to, value_at

from ..hmc.dual_averaging import DualAveraging, adapt
from ..hmc.nuts import (
    MAX_DEPTH,
    SPARE,
    Trajectory,
    TransitionInfo,
    copy_state,
    leapfrog_for,
    short_transition_for,
    transition_for,
)
from .rescaling import ORIGIN, UNIT, Rescalings, propose_axis, propose_rescaling
from .target import (
    Pointer,
    Target,
    copy_rows,
    density_at,
    locate,
    place,
    surrogate_error,
    to_item_density,
)

STATISTICS = ("lp", "energy", "step_size", "acceptance_rate", "n_steps", "tree_depth", "diverging")
# A step of varying length cannot resonate with the posterior's periods.
_JITTER, _TIME_JITTER = 0.1, 0.25
# NUTS is there for the tails, so it takes shorter steps, and more of them are accepted: 0.9 where
# 0.84 of short trajectories are.
_TREE_STEP, SHORT_POWER = 0.65, 1.7
# The other NUTS trees follow the likelihood itself, into any tail that the surrogate misses.
_SURROGATE_TREES = 0.5
# Steps on the surrogate are cheap, and its own rejections come on top of theirs. So those are tuned
# to be about this many times rarer.
_STRICTNESS = 3.0


class Jumps(NamedTuple):
    """Maps of the coordinates, each with a shift and a matrix for every item."""

    shifts: Array  # (maps, items, columns)
    matrices: Array  # (maps, items, columns, columns)
    log_jacobians: Array


NO_JUMPS = Jumps(np.zeros((0, 0, 0)), np.zeros((0, 0, 0, 0)), np.zeros(0))


class Moves(NamedTuple):
    adapting: bool
    thin: int = 1
    short_share: float = 0.0  # of transitions that are short trajectories instead of NUTS
    short_time: float = 0.0  # their mean duration
    rounds: float = 1.0  # of Metropolis proposals, on average, before each transition
    surrogate: bool = False


class Record(NamedTuple):
    """Coordinates and gradients are kept only while adapting."""

    items: Array
    coordinates: Array
    gradients: Array  # in z
    statistics: Array


_leapfrog = leapfrog_for(density_at)
_transition = transition_for(_leapfrog, sliced=False)
_short_transition = short_transition_for(_leapfrog)


@inlined
def _move(
    pointer: Pointer, trajectory: Trajectory, size: float, short: bool, moves: Moves, rng: Generator
) -> tuple[float, TransitionInfo]:
    """And the step size that it took."""
    n_axes = value_at(pointer).size
    if not short:
        size *= _TREE_STEP * (1 + _JITTER * (2 * rng.random() - 1))
        return size, _transition(pointer, trajectory, n_axes, size, rng)
    time = moves.short_time * (1 + _TIME_JITTER * (2 * rng.random() - 1))
    n_steps = max(int(min(time / size + rng.random(), 2.0 ** (MAX_DEPTH - 1))), 1)
    size = min(time / n_steps, 2 * size)
    return size, _short_transition(pointer, trajectory, n_axes, size, n_steps, rng)


@inlined
def _propose_jump(pointer: Pointer, jumps: Jumps, rng: Generator) -> float:
    target = value_at(pointer)
    which, n_items = int(rng.random() * len(jumps.shifts)), len(target.items)
    for item in range(n_items):
        for row in range(target.n_parameters):
            landed = jumps.shifts[which, item, row]
            for column in range(target.n_parameters):
                landed += (
                    jumps.matrices[which, item, row, column] * target.coordinates[item, column]
                )
            target.proposed[item, row] = landed
    return jumps.log_jacobians[which]


@inner
def _metropolis(
    pointer: Pointer,
    trajectory: Trajectory,
    jumps: Jumps,
    rescalings: Rescalings,
    which: int,
    rng: Generator,
) -> float:
    """Try a rescaling or, past the last one, a jump; returns the acceptance probability."""
    target, start, proposal = value_at(pointer), np.intp(0), np.intp(1)
    before = place(pointer, trajectory, start)
    copy_rows(target.coordinates, target.proposed)
    roles, scale, proposed, on_items = target.roles, target.scale, target.proposed, False
    if which == len(rescalings.kinds):
        gain = _propose_jump(pointer, jumps, rng)
    else:
        kind, step = rescalings.kinds[which], rescalings.steps.size[which] * rng.standard_normal()
        on_items = (kind == ORIGIN) | (kind == UNIT)
        if on_items:
            gain = propose_axis(kind, step, target.items, roles, scale, proposed)
        else:
            now = target.coordinates
            gain = propose_rescaling(rescalings, which, step, now, roles, scale, proposed, rng)
    # A map of the items themselves needs the coordinates' Jacobians at both of its ends.
    gain += to_item_density(pointer) if on_items else 0.0
    gain += before - locate(pointer, proposed, trajectory, proposal)
    trajectory.value[proposal] = density_at(pointer, trajectory, proposal)
    gain += trajectory.value[proposal] - trajectory.value[start]
    gain -= to_item_density(pointer) if on_items else 0.0
    acceptance = _chance(gain)
    if rng.random() < acceptance:
        copy_state(trajectory, proposal, start)
    return acceptance


@inlined
def _chance(gain: float) -> float:
    return 0.0 if math.isnan(gain) else math.exp(min(gain, 0.0))


@inlined
def _use_surrogate(pointer: Pointer, trajectory: Trajectory, approximate: bool) -> int:
    """Or the likelihood. Returns the passes over the data that a change of density took."""
    target = value_at(pointer)
    changed = approximate != target.approximate[0]
    if not changed and not math.isnan(trajectory.value[0]):
        return 0
    target.approximate[0] = approximate
    trajectory.value[0] = density_at(pointer, trajectory, np.intp(0))
    target.error[0] = surrogate_error(pointer, trajectory) if approximate else 0.0
    return 1 if changed else 0


@inlined
def _correct(pointer: Pointer, trajectory: Trajectory, rng: Generator) -> float:
    """Accept where the surrogate has led, or go back. Returns the acceptance probability."""
    target, error = value_at(pointer), surrogate_error(pointer, trajectory)
    acceptance = _chance(error - target.error[0])
    if rng.random() < acceptance:
        target.error[0] = error
    else:
        copy_state(trajectory, SPARE, np.intp(0))
    return acceptance


@inlined
def _iterate(
    pointer: Pointer,
    trajectory: Trajectory,
    steps: DualAveraging,
    moves: Moves,
    jumps: Jumps,
    rescalings: Rescalings,
    rng: Generator,
    statistics: Array,
    draw: int,
) -> int:
    """Rounds of proposals, and a trajectory. Returns the passes over the data that they took."""
    target, start, n_rescalings = value_at(pointer), np.intp(0), len(rescalings.kinds)
    n_proposals = n_rescalings + (len(jumps.shifts) > 0)
    last = n_proposals * math.ceil(moves.rounds)
    short = rng.random() < moves.short_share
    approximate = moves.surrogate and (short or rng.random() < _SURROGATE_TREES)
    passes = _use_surrogate(pointer, trajectory, approximate)
    if approximate:
        copy_state(trajectory, start, SPARE)
    # A proposal must be reversible, and a sequence of moves is if it may run backwards.
    backwards, n_steps, size, kinetic, rate = approximate and rng.random() < 0.5, 0, 0.0, 0.0, 0.0
    for count in range(last + 1):
        turn = last - count if backwards else count
        if turn == last:
            size, step = _move(pointer, trajectory, steps.size[0], short, moves, rng)
            kinetic, rate = trajectory.energy[0] + trajectory.value[0], step.acceptance_rate
            n_steps += step.n_steps
            statistics[draw, 5] = max(statistics[draw, 5], step.tree_depth)
            statistics[draw, 6] += step.diverging
        elif rng.random() < moves.rounds - turn // n_proposals:
            which, n_steps = turn % n_proposals, n_steps + 1
            acceptance = _metropolis(pointer, trajectory, jumps, rescalings, which, rng)
            if moves.adapting and which < n_rescalings:
                adapt(rescalings.steps, which, acceptance)
    if moves.adapting:
        strictness = _STRICTNESS if moves.surrogate else 1.0
        adapt(steps, start, rate ** (strictness * (1 if short else SHORT_POWER)))
    if not approximate:
        passes += n_steps
    elif trajectory.value[start] != trajectory.value[SPARE]:
        rate, passes = rate * _correct(pointer, trajectory, rng), passes + 1
    value = trajectory.value[start] + target.error[0]
    set_row(statistics, draw, (value, kinetic - value, size, rate))
    statistics[draw, 4] += n_steps
    return passes


@kernel
def run_collapsed(
    target: Target,
    trajectory: Trajectory,
    steps: DualAveraging,
    moves: Moves,
    jumps: Jumps,
    rescalings: Rescalings,
    rng: Generator,
    record: Record,
) -> int:
    """`moves.thin` iterations for each row of the record, whose statistics start at zero.
    Returns the number of passes over the data."""
    pointer, passes = pointer_to(target), 0
    for draw in range(len(record.items)):
        for _ in range(moves.thin):
            passes += _iterate(
                pointer, trajectory, steps, moves, jumps, rescalings, rng, record.statistics, draw
            )
        place(pointer, trajectory, np.intp(0))
        copy_rows(target.items, record.items[draw])
        if moves.adapting:
            copy_rows(target.coordinates, record.coordinates[draw])
            for axis in range(target.size):
                record.gradients[draw, axis] = trajectory.gradient[0, axis]
    return passes
