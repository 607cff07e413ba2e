"""Proposals that shift or stretch one coordinate of all items at once.

Under a learned prior, a parameter that the data say little about has a funnel: the items' spread
can change by a large factor, but only if all of them move together, which Hamiltonian
trajectories do in many small steps. One more proposal enters the funnel of a single steep item.
Two move the origin and the unit of ability, which few persons leave far wider than all else.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ogive.arrays import Array
from ogive.kernels.binary_item import row_of, set_row
from ogive.kernels.jit import inlined
from ogive.kernels.reparametrisation import coordinates_of
from ogive.model.family import FIXED, GUESS, SLIP

from ..hmc.dual_averaging import DualAveraging

SHIFT, STRETCH, TAIL, STEEPEN, ORIGIN, UNIT = range(6)
# An asymptote's coordinate is about its logit plus 3. The data cannot tell values below a pivot
# in this range from 0, so those can be stretched however well the others are known.
_PIVOTS = -3.0, 0.0


class Rescalings(NamedTuple):
    """The role that each proposal moves, and its kind, with a step size for each."""

    roles: NDArray[np.int64]
    kinds: NDArray[np.int64]
    steps: DualAveraging


@inlined
def _steepen(item: int, step: float, coordinates: Array, scale: float, moved: NDArray) -> float:
    """Change a log slope and keep the threshold. Its prior confines a steep item's proportion
    correct to a range that narrows as 1 / slope, which trajectories seldom enter."""
    slope = math.exp(coordinates[item, 0])
    ratio = math.hypot(scale, slope) / math.hypot(scale, slope * math.exp(step))
    moved[item, 0] += step
    moved[item, 1] += (ratio - 1) * coordinates[item, 1]
    return math.log(ratio)


@inlined
def propose_axis(
    kind: int, step: float, items: Array, roles: NDArray[np.int64], scale: float, moved: Array
) -> float:
    """Write the coordinates of binary items on another axis of ability. Returns the log Jacobian
    of the items themselves."""
    shift, factor = (step, 1.0) if kind == ORIGIN else (0.0, math.exp(step))
    for item in range(len(items)):
        slope, threshold, guess, slip = row_of(items, item)
        free = roles[item, GUESS] != FIXED, roles[item, SLIP] != FIXED
        changed = slope * factor, threshold + slope * shift, guess, slip
        set_row(moved, item, coordinates_of(changed, free, scale))
    return len(items) * math.log(factor)


@inlined
def propose_rescaling(
    rescalings: Rescalings,
    which: int,
    step: float,
    coordinates: Array,
    roles: NDArray[np.int64],
    scale: float,
    moved: Array,
    rng: Generator,
) -> float:
    """Add the change of the coordinates to `moved`, and return the log Jacobian.

    A step and its negative are equally likely and undo each other.
    """
    role, kind = rescalings.roles[which], rescalings.kinds[which]
    if kind == STEEPEN:
        item = int(rng.random() * len(roles))
        is_free = roles[item, 0] == role
        return _steepen(item, step, coordinates, scale, moved) if is_free else -math.inf
    count, total, squares = 0, 0.0, 0.0
    for at in np.ndindex(roles.shape):
        if roles[at] == role:
            value = float(coordinates[at])
            count, total, squares = count + 1, total + value, squares + value * value
    mean = total / count
    pivot = _PIVOTS[0] + (_PIVOTS[1] - _PIVOTS[0]) * rng.random() if kind == TAIL else mean
    shift = step * math.sqrt(max(squares / count - mean * mean, 0.0))
    growth, stretched = math.expm1(step), 0 if kind == TAIL else -1  # the mean stays in place
    for at in np.ndindex(roles.shape):
        gap = coordinates[at] - pivot
        if roles[at] == role and (kind != TAIL or gap < 0):
            moved[at] += shift if kind == SHIFT else growth * gap
            stretched += 1
    # To move nothing counts as a rejection, or its step would be tuned up without end.
    return 0.0 if kind == SHIFT else step * stretched if stretched else -math.inf
