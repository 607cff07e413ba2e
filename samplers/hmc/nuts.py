"""The No-U-Turn sampler under an identity metric; a target whitens its own coordinates.

Every state of a trajectory is kept, in a ring indexed by time, so the tree needs no recursion
and no copies. The current state is row 0.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from ogive.arrays import Array
from ogive.kernels.jit import inlined, inner
from ogive.kernels.simd import WIDTH, aligned, broadcast, load, padded, store, sum_of

MAX_DEPTH = 10
_RING = 2**MAX_DEPTH
SPARE = np.intp(_RING)  # a row that no transition writes
_DIVERGENT_ERROR = 1000.0  # of the energy; this and the depth are Stan's defaults


class Trajectory(NamedTuple):
    position: Array  # (ring + 1, padded size)
    momentum: Array
    gradient: Array
    value: Array  # the log density
    energy: Array
    split: bool  # see `leapfrog_for`

    @staticmethod
    def of(size: int) -> "Trajectory":
        position, momentum, gradient = aligned((3, _RING + 1, padded(size)))
        value, energy = np.zeros((2, _RING + 1))
        return Trajectory(position, momentum, gradient, value, energy, False)


class TransitionInfo(NamedTuple):
    acceptance_rate: float
    n_steps: int
    tree_depth: int
    diverging: bool


@inlined
def _draw_momentum(trajectory: Trajectory, size: int, rng: Generator) -> None:
    kinetic = 0.0
    for axis in range(size):
        momentum = trajectory.momentum[0, axis] = rng.standard_normal()
        kinetic += 0.5 * momentum * momentum
    trajectory.energy[0] = kinetic - trajectory.value[0]


@inlined
def _turns(trajectory: Trajectory, earlier: int, later: int) -> bool:
    size = trajectory.position.shape[1]
    first, last = earlier % _RING * size, later % _RING * size
    at_first = at_last = broadcast(0.0)
    for axis in range(0, size, WIDTH):
        chord = load(trajectory.position, last + axis) - load(trajectory.position, first + axis)
        at_first += chord * load(trajectory.momentum, first + axis)
        at_last += chord * load(trajectory.momentum, last + axis)
    return sum_of(at_first) < 0 or sum_of(at_last) < 0


@inlined
def _tree_turns(trajectory: Trajectory, first: int, length: int, across_joins: bool) -> bool:
    """Checks across the join catch trees that have gone round and look straight again."""
    last, middle = first + length - 1, first + length // 2
    for check in range(3 if across_joins and length > 2 else 1):
        if _turns(trajectory, middle - 1 if check == 2 else first, middle if check == 1 else last):
            return True
    return False


@inlined
def copy_state(trajectory: Trajectory, row: int, into: int) -> None:
    position, gradient, size = (
        trajectory.position,
        trajectory.gradient,
        trajectory.position.shape[1],
    )
    for axis in range(0, size, WIDTH):
        store(position, into * size + axis, load(position, row * size + axis))
        store(gradient, into * size + axis, load(gradient, row * size + axis))
    trajectory.value[into], trajectory.energy[into] = trajectory.value[row], trajectory.energy[row]


def leapfrog_for(log_density: Any) -> Any:
    """`log_density(target, trajectory, row)` reads that row's position and writes its gradient.

    On a split trajectory, a step follows the standard normal exactly, as a rotation, and kicks
    with only the rest of the gradient (Shahbaba and others, 2014).
    """

    @inlined
    def leapfrog(target: Any, trajectory: Trajectory, source: int, row: int, step: float) -> None:
        size, spin = trajectory.position.shape[1], 1.0 * trajectory.split
        cos, sin = (math.cos(step), math.sin(step)) if spin else (1.0, step)
        for axis in range(0, size, WIDTH):
            old, new = source * size + axis, row * size + axis
            position = load(trajectory.position, old)
            kick = (load(trajectory.gradient, old) + position * spin) * (0.5 * step)
            momentum = load(trajectory.momentum, old) + kick
            store(trajectory.momentum, new, momentum * cos - position * (spin * sin))
            store(trajectory.position, new, position * cos + momentum * sin)
        trajectory.value[row] = log_density(target, trajectory, row)
        squares = broadcast(0.0)
        for new in range(row * size, (row + 1) * size, WIDTH):
            kick = load(trajectory.gradient, new) + load(trajectory.position, new) * spin
            momentum = load(trajectory.momentum, new) + kick * (0.5 * step)
            store(trajectory.momentum, new, momentum)
            squares += momentum * momentum
        trajectory.energy[row] = 0.5 * sum_of(squares) - trajectory.value[row]

    return leapfrog


def first_step_for(leapfrog: Any) -> Any:
    @inner
    def first_step(target: Any, trajectory: Trajectory, size: int, rng: Generator) -> float:
        """Double or halve until one leapfrog's acceptance crosses a half."""
        _draw_momentum(trajectory, size, rng)
        step, factor = 1.0, 0.0
        for _ in range(60):
            leapfrog(target, trajectory, np.intp(0), np.intp(1), step)
            wanted = 2.0 if trajectory.energy[1] - trajectory.energy[0] < math.log(2) else 0.5
            if factor and wanted != factor:
                break
            step, factor = step * wanted, wanted
        return step

    return first_step


def transition_for(leapfrog: Any, sliced: bool) -> Any:
    """With `sliced`, Hoffman and Gelman's Algorithm 6, the slice variable being kept in logs.

    Without it, states are weighted by their density and U-turns are also sought across joins.
    A log density of −inf marks the edge of the support: it ends a trajectory, as no divergence.
    """

    @inner
    def transition(
        target: Any, trajectory: Trajectory, size: int, step: float, rng: Generator
    ) -> TransitionInfo:
        _draw_momentum(trajectory, size, rng)
        allowed_error = rng.standard_exponential() if sliced else 0.0
        first = chosen = n_steps = n_rated = depth = 0
        weight, acceptance, diverging, going = 1.0, 0.0, False, True
        while going and depth < MAX_DEPTH:
            length, direction = 1 << depth, 1 if rng.random() < 0.5 else -1
            time = first + length - 1 if direction > 0 else first
            new_weight, candidate = 0.0, 0
            if sliced:
                acceptance, n_rated = 0.0, 0
            for leaf in range(1, length + 1):
                time += direction
                row = time % _RING
                leapfrog(target, trajectory, (time - direction) % _RING, row, direction * step)
                n_steps, n_rated = n_steps + 1, n_rated + 1
                error = trajectory.energy[row] - trajectory.energy[0]
                if not error < allowed_error + _DIVERGENT_ERROR:
                    diverging, going = trajectory.value[row] != -math.inf, False
                    break
                density = math.exp(min(-error, 500.0))
                acceptance += min(density, 1.0)
                leaf_weight = 1.0 * (error <= allowed_error) if sliced else density
                new_weight += leaf_weight
                if leaf == 1 or rng.random() * new_weight < leaf_weight:
                    candidate = row
                span = 2
                while going and leaf & (span - 1) == 0:
                    start = time - span + 1 if direction > 0 else time
                    going, span = not _tree_turns(trajectory, start, span, not sliced), 2 * span
                if not going:
                    break
            if going:
                if rng.random() * weight < new_weight:
                    chosen = candidate
                weight, first, depth = weight + new_weight, min(first, time), depth + 1
                going = not _tree_turns(trajectory, first, 2 * length, not sliced)
        copy_state(trajectory, chosen, np.intp(0))
        return TransitionInfo(acceptance / n_rated, n_steps, depth, diverging)

    return transition


def short_transition_for(leapfrog: Any) -> Any:
    """Plain Hamiltonian Monte Carlo: so many steps, and their end accepted or not.

    NUTS must build a whole tree to see it turn, and then draws from anywhere in it. Where the
    posterior is close to a standard normal, half as many steps reach an equally fresh point.
    """

    @inner
    def short_transition(
        target: Any, trajectory: Trajectory, size: int, step: float, n_steps: int, rng: Generator
    ) -> TransitionInfo:
        _draw_momentum(trajectory, size, rng)
        for row in range(1, n_steps + 1):
            leapfrog(target, trajectory, row - 1, row, step)
            if not trajectory.energy[row] - trajectory.energy[0] < _DIVERGENT_ERROR:
                return TransitionInfo(0.0, row, 0, trajectory.value[row] != -math.inf)
        acceptance = math.exp(min(trajectory.energy[0] - trajectory.energy[n_steps], 0.0))
        if rng.random() < acceptance:
            copy_state(trajectory, n_steps, np.intp(0))
        return TransitionInfo(acceptance, n_steps, 0, False)

    return short_transition
