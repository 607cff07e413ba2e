"""An item family: what an item's parameters are, and how its answers depend on ability.

The likelihood engine, `em` and `collapsed` know items only through this description and through
the family's compiled curves (see `ogive.kernels.curves`).
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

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
# The threshold of a category that an item does not have. Rescaled, it stays beyond all reach.
NO_THRESHOLD, REACHABLE = 1e9, 1e6


class Family:
    """Items travel as (..., items, columns) arrays. The first column is the slope and the second
    a threshold, and ability enters only as slope·ability − threshold, for each threshold."""

    name: str
    equation: str
    columns: tuple[str, ...]
    roles: tuple[int, ...]  # of the columns
    n_parameters: int
    n_categories: int = 2  # of the item that has most
    increasing: bool = False  # an item's thresholds must be
    scale: float = 1.0  # of slopes and thresholds, beside the normal ogive's
    rasch: bool = False
    support = "the family's support"

    @property
    def width(self) -> int:
        """The columns after so many are fixed at 0."""
        return self.n_parameters

    @property
    def parameters(self) -> tuple[str, ...]:
        return self.columns[: self.n_parameters]

    @property
    def thresholds(self) -> list[int]:
        """Their columns."""
        return [column for column, role in enumerate(self.roles) if role == THRESHOLD]

    @property
    def reported(self) -> tuple[str, ...]:
        """The columns, and then each threshold's difficulty."""
        names = (self.columns[column] for column in self.thresholds)
        return *self.columns, *(name.replace("threshold", "difficulty") for name in names)

    def shown(self, top: int) -> dict[str, int]:
        """The parameters of an item with this highest score, and their places in `reported`."""
        names = [*self.parameters[:2], "difficulty", *self.parameters[2:]]
        return {name: self.reported.index(name) for name in names}

    def sized(self, n_categories: int) -> Self:
        """The family for data with so many categories, if it has one."""
        return self

    def tops(self, items: NDArray[np.float64]) -> NDArray[np.int64]:
        """Each item's highest score."""
        import numpy as np

        return np.full(items.shape[:-1], self.n_categories - 1)

    def moved_by(self, top: int, column: int) -> tuple[int, int]:
        """The range of the categories above 0 whose probability depends on this column."""
        return 1, top + 1 if column < self.width else 1

    def arranged(self, items: NDArray[np.float64]) -> NDArray[np.float64]:
        """With each item's thresholds in order, if they must be."""
        if self.increasing:
            items = items.copy()
            values = items[..., self.thresholds]
            values.sort()
            items[..., self.thresholds] = values
        return items

    def supports(self, items: NDArray[np.float64]) -> NDArray[np.bool_]:
        """For each item, whether it meets the constraints that its roles do not imply."""
        return items[..., SLOPE] > 0

    def start(self, problem: Problem) -> NDArray[np.float64]:
        """Rough values, inside the support and with the fixed ones in place."""
        raise NotImplementedError
