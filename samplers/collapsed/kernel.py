"""Hamiltonian Monte Carlo on the items alone, in reparametrised and whitened coordinates."""

import math
from typing import NamedTuple

import numpy as np
from numba import types
from numpy.random import Generator
from numpy.typing import NDArray

from ogive.arrays import Array
from ogive.kernels.binary_item import row_of, set_row
from ogive.kernels.jit import addressed, call_at, inlined, inner, kernel
from ogive.kernels.marginal import Tables
from ogive.kernels.ordered_item import constrain_ordered, ordered_jacobian
from ogive.kernels.prior import PriorTerms, add_prior, from_standard, to_standard_density
from ogive.kernels.reparametrisation import Parts, constrain, with_jacobian
from ogive.kernels.simd import WIDTH, broadcast, load, store, sum_of
from ogive.model.family import FIXED, GUESS, SLIP, THRESHOLD

from ..hmc.dual_averaging import DualAveraging, adapt
from ..hmc.nuts import (
    MAX_DEPTH,
    Trajectory,
    TransitionInfo,
    leapfrog_for,
    move_to_start,
    short_transition_for,
    transition_for,
)
from .rescaling import ORIGIN, Rescalings, propose_axis, propose_rescaling
from .warp import Warp, apply_warp, carry_gradient

STATISTICS = ("lp", "energy", "step_size", "acceptance_rate", "n_steps", "tree_depth", "diverging")
# A step of varying length cannot resonate with the posterior's periods.
_JITTER, _TIME_JITTER = 0.1, 0.25
# NUTS is there for the tails, so it takes shorter steps, and more of them are accepted: 0.9 where
# 0.84 of short trajectories are.
_TREE_STEP, SHORT_POWER = 0.65, 1.7
_call = call_at(types.float64)


class Jumps(NamedTuple):
    """Maps of the coordinates, each with a shift and a matrix for every item."""

    shifts: Array  # (maps, items, columns)
    matrices: Array  # (maps, items, columns, columns)
    log_jacobians: Array


NO_JUMPS = Jumps(np.zeros((0, 0, 0)), np.zeros((0, 0, 0, 0)), np.zeros(0))


class Target(NamedTuple):
    """At position z, the coordinates are warp(origin + blocks·(z + Σ direction·stretch·along))."""

    tables: Tables
    prior: PriorTerms
    scale: float
    size: int
    increasing: bool
    tops: NDArray[np.int64]  # of the first rows, which have the coordinates of `reparametrisation`
    n_parameters: int  # the columns that are in use
    roles: NDArray[np.int64]
    floors: Array  # (items, 2): the fixed guess and slip, 0 where free
    axes: NDArray[np.int64]  # each parameter's axis of z, or `size` if it is fixed
    origin: Array
    blocks: Array
    inverse_blocks: Array
    directions: Array  # (rank, padded size), orthonormal
    stretch: Array
    warp: Warp
    # Written by the kernels.
    vector: Array  # one longer than z: fixed parameters read and write the end
    proposed: Array
    coordinates: Array
    items: Array
    parts: Array
    gradient: Array
    addresses: tuple[int, int] = 0, 0  # of `log_density` and `marginal_log_likelihood`


class Moves(NamedTuple):
    adapting: bool
    thin: int = 1
    short_share: float = 0.0  # of transitions that are short trajectories instead of NUTS
    short_time: float = 0.0  # their mean duration
    rounds: float = 1.0  # of Metropolis proposals, on average, before each transition
    split: bool = True  # whether trajectories follow the normal fit exactly


class Record(NamedTuple):
    """Coordinates and gradients are kept only while adapting."""

    items: Array
    coordinates: Array
    gradients: Array  # in z
    statistics: Array


@inner
def _copy(source: NDArray, into: NDArray) -> None:
    for item in range(len(source)):
        for column in range(source.shape[1]):
            into[item, column] = source[item, column]


@inlined
def _stretch(target: Target, inverse: bool) -> None:
    vector, size = target.vector, target.directions.shape[1]
    for rank in range(len(target.stretch)):
        along = broadcast(0.0)
        for axis in range(0, size, WIDTH):
            along += load(target.directions, rank * size + axis) * load(vector, axis)
        stretch = target.stretch[rank]
        extra = (-stretch / (1 + stretch) if inverse else stretch) * sum_of(along)
        for axis in range(0, size, WIDTH):
            direction = load(target.directions, rank * size + axis)
            store(vector, axis, load(vector, axis) + direction * extra)


@inner
def _place(target: Target, trajectory: Trajectory, row: int) -> float:
    """Returns the warp's log Jacobian."""
    vector, size = target.vector, trajectory.position.shape[1]
    for axis in range(0, size, WIDTH):
        store(vector, axis, load(trajectory.position, row * size + axis))
    vector[target.size] = 0.0  # a density that overflowed leaves a NaN there
    _stretch(target, np.bool_(False))
    axes, blocks, width = target.axes, target.blocks, target.n_parameters
    for item in range(len(axes)):
        for row in range(width):
            value = target.origin[item, row]
            for column in range(width):
                value += blocks[item, row, column] * vector[axes[item, column]]
            target.coordinates[item, row] = value
    log_jacobian = apply_warp(target.warp, target.coordinates, np.bool_(False))
    _constrain_items(target)
    first = len(target.tops)
    from_standard(target.coordinates[first:], target.roles[first:], target.items[first:])
    return log_jacobian


@inner
def _locate(target: Target, coordinates: Array, trajectory: Trajectory, row: int) -> float:
    """The inverse of `_place`, which uses up the coordinates."""
    log_jacobian = apply_warp(target.warp, coordinates, np.bool_(True))
    vector, size = target.vector, trajectory.position.shape[1]
    for item in range(len(coordinates)):
        for column in range(target.n_parameters):
            value = 0.0
            for other in range(target.n_parameters):
                gap = coordinates[item, other] - target.origin[item, other]
                value += target.inverse_blocks[item, column, other] * gap
            vector[target.axes[item, column]] = value
    vector[target.size] = 0.0
    _stretch(target, np.bool_(True))
    for axis in range(0, size, WIDTH):
        store(trajectory.position, row * size + axis, load(vector, axis))
    return log_jacobian


@inlined
def _constrain_items(target: Target) -> None:
    for item in range(len(target.tops)):
        if target.roles[item, THRESHOLD] == FIXED:
            continue
        top = target.tops[item]
        if top > 1:
            given, own = target.coordinates[item], target.items[item]
            constrain_ordered(given, own, top, target.increasing, target.scale, target.parts[item])
            continue
        floors = target.floors[item, 0], target.floors[item, 1]
        free = target.roles[item, GUESS] != FIXED, target.roles[item, SLIP] != FIXED
        parameters, parts = constrain(row_of(target.coordinates, item), floors, free, target.scale)
        set_row(target.items, item, parameters)
        for part in range(len(parts)):
            target.parts[item, part] = parts[part]


@inner
def _to_item_density(target: Target) -> float:
    """`to_standard_density` for the coordinates of `reparametrisation`."""
    total = 0.0
    for item in range(len(target.tops)):
        if target.roles[item, THRESHOLD] == FIXED:
            continue
        part = target.parts[item]
        top = target.tops[item]
        if top > 1:
            own, pull = target.items[item], target.gradient[item]
            total += ordered_jacobian(own, pull, top, target.increasing, target.scale, part)
            continue
        value, gradient = with_jacobian(
            row_of(target.items, item),
            Parts(part[0], part[1], part[2], part[3], part[4], part[5], part[6]),
            1 - target.floors[item, 0] - target.floors[item, 1],
            (target.roles[item, GUESS] != FIXED, target.roles[item, SLIP] != FIXED),
            row_of(target.gradient, item),
        )
        set_row(target.gradient, item, gradient)
        total += value
    return total


@addressed
def log_density(target: Target, trajectory: Trajectory, row: int) -> float:
    total = _place(target, trajectory, row)
    items, gradient, vector = target.items, target.gradient, target.vector
    total += _call(target.addresses[1], target.tables, items, gradient)
    total += add_prior(target.prior, items, target.roles, gradient)
    total += _to_item_density(target)
    first = len(target.tops)
    total += to_standard_density(items[first:], target.roles[first:], gradient[first:])
    carry_gradient(target.warp, gradient, np.bool_(False))
    for item in range(len(items)):
        for column in range(target.n_parameters):
            value = 0.0
            for other in range(target.n_parameters):
                value += target.blocks[item, other, column] * gradient[item, other]
            vector[target.axes[item, column]] = value
    vector[target.size] = 0.0
    _stretch(target, np.bool_(False))
    size = trajectory.position.shape[1]
    for axis in range(0, size, WIDTH):
        store(trajectory.gradient, row * size + axis, load(vector, axis))
    # The support has no edge here: a density that overflows is a divergence.
    return total if math.isfinite(total) else math.nan


@inlined
def _log_density(target: Target, trajectory: Trajectory, row: int) -> float:
    return _call(target.addresses[0], target, trajectory, np.intp(row))


_leapfrog = leapfrog_for(_log_density)
_transition = transition_for(_leapfrog, sliced=False)
_short_transition = short_transition_for(_leapfrog)


@inlined
def _move(
    target: Target, trajectory: Trajectory, size: float, short: bool, moves: Moves, rng: Generator
) -> tuple[float, TransitionInfo]:
    """And the step size that it took."""
    if not short:
        size *= _TREE_STEP * (1 + _JITTER * (2 * rng.random() - 1))
        return size, _transition(target, trajectory, target.size, size, rng)
    time = moves.short_time * (1 + _TIME_JITTER * (2 * rng.random() - 1))
    n_steps = max(int(min(time / size + rng.random(), 2.0 ** (MAX_DEPTH - 1))), 1)
    size = min(time / n_steps, 2 * size)
    return size, _short_transition(target, trajectory, target.size, size, n_steps, rng)


@inlined
def _propose_jump(target: Target, jumps: Jumps, rng: Generator) -> float:
    which, n_items = int(rng.random() * len(jumps.log_jacobians)), len(target.items)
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
    target: Target,
    trajectory: Trajectory,
    jumps: Jumps,
    rescalings: Rescalings,
    which: int,
    rng: Generator,
) -> float:
    """Try a rescaling or, past the last one, a jump; returns the acceptance probability."""
    start, proposal = np.intp(0), np.intp(1)
    before = _place(target, trajectory, start)
    _copy(target.coordinates, target.proposed)
    kind = rescalings.kinds[which] if which < len(rescalings.kinds) else -1
    step = rescalings.steps.size[which] * rng.standard_normal() if kind >= 0 else 0.0
    roles, scale, proposed = target.roles, target.scale, target.proposed
    if kind >= ORIGIN:
        gain = propose_axis(kind, step, target.items, roles, scale, proposed)
        gain += _to_item_density(target)
    elif kind >= 0:
        now = target.coordinates
        gain = propose_rescaling(rescalings, which, step, now, roles, scale, proposed, rng)
    else:
        gain = _propose_jump(target, jumps, rng)
    gain += before - _locate(target, proposed, trajectory, proposal)
    trajectory.value[proposal] = _log_density(target, trajectory, proposal)
    gain += trajectory.value[proposal] - trajectory.value[start]
    gain -= _to_item_density(target) if kind >= ORIGIN else 0.0
    acceptance = 0.0 if math.isnan(gain) else math.exp(min(gain, 0.0))
    if rng.random() < acceptance:
        move_to_start(trajectory, proposal)
    return acceptance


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
) -> None:
    """`moves.thin` transitions for each row of the record, whose statistics start at zero."""
    start, statistics = np.intp(0), record.statistics
    n_proposals = len(rescalings.kinds) + (len(jumps.log_jacobians) > 0)
    trajectory.value[0] = _log_density(target, trajectory, start)
    for draw in range(len(record.items)):
        for _ in range(moves.thin):
            n_tried = 0
            for which in range(n_proposals * math.ceil(moves.rounds)):
                if rng.random() >= moves.rounds - which // n_proposals:
                    continue
                which, n_tried = which % n_proposals, n_tried + 1
                acceptance = _metropolis(target, trajectory, jumps, rescalings, which, rng)
                if moves.adapting and which < len(rescalings.kinds):
                    adapt(rescalings.steps, which, acceptance)
            short = rng.random() < moves.short_share
            size, step = _move(target, trajectory, steps.size[0], short, moves, rng)
            if moves.adapting:
                rate = step.acceptance_rate
                adapt(steps, np.intp(0), rate if short else rate**SHORT_POWER)
            set_row(
                statistics,
                draw,
                (trajectory.value[0], trajectory.energy[0], size, step.acceptance_rate),
            )
            statistics[draw, 4] += step.n_steps + n_tried
            statistics[draw, 5] = max(statistics[draw, 5], step.tree_depth)
            statistics[draw, 6] += step.diverging
        _place(target, trajectory, start)
        _copy(target.items, record.items[draw])
        if moves.adapting:
            _copy(target.coordinates, record.coordinates[draw])
        for axis in range(target.size if moves.adapting else 0):
            record.gradients[draw, axis] = trajectory.gradient[0, axis]
