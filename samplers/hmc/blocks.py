"""Products of an item's 4 × 4 block with a tuple of four."""

from typing import Any

from ogive.kernels.binary_item import Four, row_of
from ogive.kernels.jit import inlined


@inlined
def _dot(first: Four, second: Four) -> float:
    return first[0] * second[0] + first[1] * second[1] + first[2] * second[2] + first[3] * second[3]


@inlined
def _plus(vector: Four, factor: float, other: Four) -> Four:
    return (
        vector[0] + factor * other[0],
        vector[1] + factor * other[1],
        vector[2] + factor * other[2],
        vector[3] + factor * other[3],
    )


@inlined
def shifted(origin: Four, blocks: Any, item: int, vector: Four) -> Four:
    """origin + block·vector. `blocks` has four rows for each item."""
    return (
        origin[0] + _dot(row_of(blocks, 4 * item), vector),
        origin[1] + _dot(row_of(blocks, 4 * item + 1), vector),
        origin[2] + _dot(row_of(blocks, 4 * item + 2), vector),
        origin[3] + _dot(row_of(blocks, 4 * item + 3), vector),
    )


@inlined
def pulled_back(blocks: Any, item: int, gradient: Four) -> Four:
    """blockᵀ·gradient."""
    total = (0.0, 0.0, 0.0, 0.0)
    for row in range(4):
        total = _plus(total, gradient[row], row_of(blocks, 4 * item + row))
    return total
