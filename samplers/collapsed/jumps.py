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
    """A normal fit to the draws around a mode, in the sampler's coordinates."""

    mean: Array
    root: Array  # the lower Cholesky factor of each item's covariance
    moved: NDArray[np.bool_]  # the items that differ from the main mode's


NO_JUMPS = Jumps(np.zeros((0, 0, 0)), np.zeros((0, 0, 0, 0)), np.zeros(0))


def jumps_between(main: Basin, others: Sequence[Basin]) -> Jumps:
    """From the main mode to each other one, and back."""
    maps = [
        _affine(source, target, other.moved)
        for other in others
        for source, target in ((main, other), (other, main))
    ]
    shifts, matrices = (np.array(part) for part in zip(*maps, strict=True))
    log_jacobians = np.linalg.slogdet(matrices)[1].sum(axis=1)
    return Jumps(shifts, matrices, log_jacobians)


def _affine(source: Basin, target: Basin, moved: NDArray[np.bool_]) -> tuple[Array, Array]:
    matrix = target.root @ np.linalg.inv(source.root)
    matrix[~moved] = np.eye(matrix.shape[1])
    shift = target.mean - (matrix @ source.mean[..., None])[..., 0]
    return shift * moved[:, None], matrix
