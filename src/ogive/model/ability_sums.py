"""A chain's abilities summarised as they come, so that memory does not grow with the chain."""

import numpy as np
from numpy.typing import NDArray

from ogive.model.abilities import PLAUSIBLE_VALUES, Abilities


class AbilitySums:
    def __init__(self, n_persons: int, kept: int, keep_all: bool) -> None:
        self._count, self._sums = 0, np.zeros((2, n_persons))
        n_values = kept if keep_all else min(kept, PLAUSIBLE_VALUES)
        self._wanted = {step * kept // n_values for step in range(1, n_values + 1)}
        self._values: list[NDArray[np.floating]] = []

    def add(self, draw: NDArray[np.floating]) -> None:
        self._count += 1
        self._sums[0] += draw
        self._sums[1] += draw * draw
        if self._count in self._wanted:
            self._values.append(draw.copy())

    def summary(self) -> Abilities:
        mean, square = self._sums / self._count
        return Abilities(mean, np.sqrt(np.maximum(square - mean**2, 0)), np.array(self._values))
