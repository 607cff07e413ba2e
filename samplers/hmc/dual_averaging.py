"""Step sizes by dual averaging (Hoffman and Gelman, 2014), one for each block."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ogive.arrays import Array
from ogive.kernels.jit import inlined

_DELAY = 10.0  # t₀


class DualAveraging(NamedTuple):
    target: Array  # mean acceptance
    shrinkage: float  # γ
    size: Array  # in use now; 0 until a first one has been found
    centre: Array  # μ
    shortfall: Array
    average: Array  # of the log sizes
    n_adapted: Array

    @staticmethod
    def of(sizes: Array, target: ArrayLike, shrinkage: float = 0.05) -> "DualAveraging":
        steps = DualAveraging(
            np.full(len(sizes), target, float), shrinkage, *np.zeros((5, len(sizes)))
        )
        steps.restart(sizes)
        return steps

    def restart(self, sizes: Array | float) -> None:
        self.size[:], self.shortfall[:], self.n_adapted[:] = sizes, 0, 0
        self.centre[:] = self.average[:] = np.log(np.where(self.size > 0, self.size, 1))

    def settled(self) -> Array:
        return np.where(self.n_adapted > 0, np.exp(self.average), self.size)


@inlined
def adapt(steps: DualAveraging, block: int, acceptance: float) -> None:
    count = steps.n_adapted[block] = steps.n_adapted[block] + 1
    root = math.sqrt(count)
    steps.shortfall[block] += (steps.target[block] - acceptance - steps.shortfall[block]) / (
        count + _DELAY
    )
    log_size = steps.centre[block] - root / steps.shrinkage * steps.shortfall[block]
    steps.average[block] += (log_size - steps.average[block]) / (root * math.sqrt(root))  # κ = 0.75
    steps.size[block] = math.exp(log_size)
