"""Step sizes by dual averaging (Hoffman and Gelman, 2014), one for each block."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive.kernels.jit import inlined

_DELAY = 10.0  # t₀


class DualAveraging(NamedTuple):
    target: float  # mean acceptance
    shrinkage: float  # γ
    size: NDArray[np.float64]  # in use now; 0 until a first one has been found
    centre: NDArray[np.float64]  # μ
    shortfall: NDArray[np.float64]
    average: NDArray[np.float64]  # of the log sizes
    n_adapted: NDArray[np.float64]

    @staticmethod
    def of(sizes: NDArray[np.float64], target: float, shrinkage: float = 0.05) -> "DualAveraging":
        steps = DualAveraging(target, shrinkage, *np.zeros((5, len(sizes))))
        steps.restart(sizes)
        return steps

    def restart(self, sizes: NDArray[np.float64] | float) -> None:
        self.size[:], self.shortfall[:], self.n_adapted[:] = sizes, 0, 0
        self.centre[:] = self.average[:] = np.log(np.where(self.size > 0, self.size, 1))

    def settled(self) -> NDArray[np.float64]:
        return np.where(self.n_adapted > 0, np.exp(self.average), self.size)


@inlined
def adapt(steps: DualAveraging, block: int, acceptance: float) -> None:
    count = steps.n_adapted[block] = steps.n_adapted[block] + 1
    root = math.sqrt(count)
    steps.shortfall[block] += (steps.target - acceptance - steps.shortfall[block]) / (
        count + _DELAY
    )
    log_size = steps.centre[block] - root / steps.shrinkage * steps.shortfall[block]
    steps.average[block] += (log_size - steps.average[block]) / (root * math.sqrt(root))  # κ = 0.75
    steps.size[block] = math.exp(log_size)
