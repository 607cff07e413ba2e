"""The quadrature rule that integrates over ability."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ogive.arrays import Array


@dataclass(frozen=True)
class Quadrature:
    """The trapezoid rule in t, where ability = centre + width·sinh(t), from `low` to `high`.

    Nodes are closest within `width` of `centre`, where the test measures most sharply. The map
    is analytic, so the error still falls exponentially with the number of nodes.
    """

    n_nodes: int
    low: float = -6.0
    high: float = 6.0
    centre: float = 0.0
    width: float = 1e6

    @staticmethod
    def even(n_nodes: int, reach: float = 6.0) -> Quadrature:
        return Quadrature(n_nodes, -reach, reach)

    @cached_property
    def nodes(self) -> Array:
        return self.at(np.arange(self.n_nodes))

    @cached_property
    def widths(self) -> Array:
        """The stretch of ability that each node stands for."""
        step = np.diff(np.arcsinh((self.nodes[:2] - self.centre) / self.width))
        return step * np.hypot(self.width, self.nodes - self.centre)

    @property
    def least_sd(self) -> float:
        """A narrower population counts as having this SD. Otherwise it could settle on one node,
        where its weight has no bound, and no check on a finer rule could call it back."""
        return float(self.widths.max() / 2)

    @cached_property
    def weights(self) -> Array:
        """The standard normal's mass at each node. They sum to 1."""
        mass = np.maximum(np.exp(-0.5 * self.nodes**2), 1e-300) * self.widths
        return mass / mass.sum()

    def at(self, index: NDArray) -> Array:
        """The ability at a node's number, which may be fractional."""
        first, last = np.arcsinh((np.array([self.low, self.high]) - self.centre) / self.width)
        step = (last - first) / (self.n_nodes - 1)
        return self.centre + self.width * np.sinh(first + step * index)
