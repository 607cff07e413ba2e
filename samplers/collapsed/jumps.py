"""Metropolis jumps between known modes, by which chains share their time by the modes' masses.

A jump moves each item that differs between two modes to the point that stands in the one as it
stood in the other. Every jump's inverse is proposed as often as itself, so the acceptance ratio
is that of the densities times the Jacobian.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .kernel import Jumps

type Array = NDArray[np.float64]


class Basin(NamedTuple):
    """A normal fit to the draws around a mode, in straight coordinates."""

    mean: Array  # (items, 4)
    root: Array  # (items, 4, 4): the lower Cholesky factor of each item's covariance
    moved: NDArray[np.bool_]  # the items that differ from the main mode's


NO_JUMPS = Jumps(np.zeros((0, 4)), np.zeros((0, 4)), np.zeros(0))


def jumps_between(main: Basin, others: Sequence[Basin]) -> Jumps:
    """From the main mode to each other one, and back."""
    maps = [
        _affine(source, target, other.moved)
        for other in others
        for source, target in ((main, other), (other, main))
    ]
    shifts, matrices = (np.array(part) for part in zip(*maps, strict=True))
    log_jacobians = np.linalg.slogdet(matrices)[1].sum(axis=1)
    return Jumps(shifts.reshape(-1, 4), matrices.reshape(-1, 4), log_jacobians)


def _affine(source: Basin, target: Basin, moved: NDArray[np.bool_]) -> tuple[Array, Array]:
    matrix = np.where(moved[:, None, None], target.root @ np.linalg.inv(source.root), np.eye(4))
    shift = target.mean - (matrix @ source.mean[..., None])[..., 0]
    return shift * moved[:, None], matrix
