"""The items' log posterior, in reparametrised and whitened coordinates."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numpy.typing import NDArray

from ogive.arrays import Array
from ogive.kernels.binary_item import row_of, set_row
from ogive.kernels.jit import addressed, call_at, inlined, inner, value_at
from ogive.kernels.marginal import Tables
from ogive.kernels.ordered_item import constrain_ordered, ordered_jacobian
from ogive.kernels.prior import PriorTerms, add_prior, from_standard, to_standard_density
from ogive.kernels.reparametrisation import Parts, constrain, with_jacobian
from ogive.kernels.simd import WIDTH, broadcast, load, store, sum_of
from ogive.model.family import FIXED, GUESS, SLIP, THRESHOLD

from ..hmc.nuts import Trajectory
from .surrogate import Surrogate
from .warp import Warp, apply_warp, carry_gradient

type Pointer = Any  # to a `Target`

_call = call_at(types.float64)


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
    surrogate: Surrogate
    # Written by the kernels.
    approximate: NDArray[np.bool_]  # one flag: whether the surrogate stands in for the likelihood
    error: Array  # one value: `surrogate_error` at the present state, if it does
    vector: Array  # one longer than z: fixed parameters read and write the end
    proposed: Array
    coordinates: Array
    items: Array
    parts: Array
    gradient: Array
    addresses: tuple[int, int, int]  # of `log_density`, the likelihood and the surrogate


@inner
def copy_rows(source: NDArray, into: NDArray) -> None:
    for item in range(len(source)):
        for column in range(source.shape[1]):
            into[item, column] = source[item, column]


@inlined
def _stretch(pointer: Pointer, inverse: bool) -> None:
    target = value_at(pointer)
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
def place(pointer: Pointer, trajectory: Trajectory, row: int) -> float:
    """Returns the warp's log Jacobian."""
    target = value_at(pointer)
    vector, size = target.vector, trajectory.position.shape[1]
    for axis in range(0, size, WIDTH):
        store(vector, axis, load(trajectory.position, row * size + axis))
    vector[target.size] = 0.0  # a density that overflowed leaves a NaN there
    _stretch(pointer, np.bool_(False))
    axes, blocks, width = target.axes, target.blocks, target.n_parameters
    for item in range(len(axes)):
        for row in range(width):
            value = target.origin[item, row]
            for column in range(width):
                value += blocks[item, row, column] * vector[axes[item, column]]
            target.coordinates[item, row] = value
    log_jacobian = apply_warp(target.warp, target.coordinates, np.bool_(False))
    _constrain_items(pointer)
    first = len(target.tops)
    from_standard(target.coordinates[first:], target.roles[first:], target.items[first:])
    return log_jacobian


@inner
def locate(pointer: Pointer, coordinates: Array, trajectory: Trajectory, row: int) -> float:
    """The inverse of `place`, which uses up the coordinates."""
    target = value_at(pointer)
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
    _stretch(pointer, np.bool_(True))
    for axis in range(0, size, WIDTH):
        store(trajectory.position, row * size + axis, load(vector, axis))
    return log_jacobian


@inlined
def _constrain_items(pointer: Pointer) -> None:
    target = value_at(pointer)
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
def to_item_density(pointer: Pointer) -> float:
    """`to_standard_density` for the coordinates of `reparametrisation`."""
    target = value_at(pointer)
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
def log_density(pointer: Pointer, trajectory: Trajectory, row: int) -> float:
    target = value_at(pointer)
    total = place(pointer, trajectory, row)
    items, gradient, vector = target.items, target.gradient, target.vector
    if target.approximate[0]:
        total += _call(target.addresses[2], target.surrogate, items, gradient)
    else:
        total += _call(target.addresses[1], target.tables, items, gradient)
    total += add_prior(target.prior, items, target.roles, gradient)
    total += to_item_density(pointer)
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
    _stretch(pointer, np.bool_(False))
    size = trajectory.position.shape[1]
    for axis in range(0, size, WIDTH):
        store(trajectory.gradient, row * size + axis, load(vector, axis))
    # The support has no edge here: a density that overflows is a divergence.
    return total if math.isfinite(total) else math.nan


@inlined
def density_at(pointer: Pointer, trajectory: Trajectory, row: int) -> float:
    return _call(value_at(pointer).addresses[0], pointer, trajectory, np.intp(row))


@inner
def surrogate_error(pointer: Pointer, trajectory: Trajectory) -> float:
    """The log-likelihood less its surrogate, at the present state."""
    target = value_at(pointer)
    place(pointer, trajectory, np.intp(0))
    items, no_gradient = target.items, target.gradient[:0]
    exact = _call(target.addresses[1], target.tables, items, no_gradient)
    return exact - _call(target.addresses[2], target.surrogate, items, no_gradient)
