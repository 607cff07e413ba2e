"""An item family: what an item's parameters are, and how its answers depend on ability.

The likelihood engine, `em` and `collapsed` know items only through this description and through
the family's compiled curves (see `ogive.kernels.curves`).
"""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from ogive.model.problem import Problem

# A parameter's role sets its prior and its unconstrained coordinate: log, identity, logit, logit.
SLOPE, THRESHOLD, GUESS, SLIP = range(4)
FIXED = -1
# The population's roles (see `population`) are negative, so that `role >= GUESS` marks asymptotes.
# The coordinate of an SD is its log.
POPULATION_SD, POPULATION_MEAN, COEFFICIENT = -2, -3, -4


class Family:
    """Items travel as (..., items, columns) arrays. The first column is the slope and the second
    a threshold, and ability enters only as slope·ability − threshold, for each threshold."""

    name: str
    equation: str
    columns: tuple[str, ...]
    roles: tuple[int, ...]  # of the columns
    n_parameters: int  # the columns after these are fixed at 0
    n_categories: int = 2
    scale: float = 1.0  # of slopes and thresholds, beside the normal ogive's
    rasch: bool = False
    support = "the family's support"

    @property
    def parameters(self) -> tuple[str, ...]:
        return self.columns[: self.n_parameters]

    def supports(self, items: NDArray[np.float64]) -> NDArray[np.bool_]:
        """For each item, whether it meets the constraints that its roles do not imply."""
        return items[..., SLOPE] > 0

    def start(self, problem: Problem) -> NDArray[np.float64]:
        """Rough values, inside the support and with the fixed ones in place."""
        raise NotImplementedError
