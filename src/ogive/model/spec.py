"""The models for right and wrong answers.

P(y = 1) = guess + (1 − guess − slip)·F(slope·ability − threshold)
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ogive.errors import InputError
from ogive.model.family import GUESS, SLIP, Family

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from ogive.model.problem import Problem

# The columns of these models' item arrays. Each column's number is also its role.
PARAMETERS = ("slope", "threshold", "guess", "slip")

# Φ(x) is within 0.01 of the logistic function at this multiple of x.
LOGISTIC_SCALE = 1.702


@dataclass(frozen=True)
class Model(Family):
    """How many parameters an item has, and whether F is logistic or the normal ogive."""

    n_parameters: int
    logistic: bool
    rasch: bool = False  # every slope is 1, and the SD of ability is free
    columns, roles = PARAMETERS, (0, 1, 2, 3)
    support = "guess ≥ 0, slip ≥ 0 and guess + slip < 1"

    @staticmethod
    def named(name: str | Family) -> Any:
        if isinstance(name, Family):
            return name
        try:
            return MODELS[str(name).strip().lower()]
        except KeyError:
            raise InputError(
                f"There is no model {name!r}. Choose from {', '.join(MODELS)}."
            ) from None

    def __post_init__(self) -> None:
        curve = f"{'logistic' if self.logistic else 'Φ'}(slope·ability − threshold)"
        asymptotes = {2: "", 3: "guess + (1 − guess)·", 4: "guess + (1 − guess − slip)·"}
        curve = curve.replace("slope·", "") if self.rasch else curve
        vars(self).update(
            name="rasch"
            if self.rasch
            else f"{self.n_parameters}{'pl' if self.logistic else 'pno'}",
            scale=LOGISTIC_SCALE if self.logistic else 1.0,
            equation=f"P(correct) = {asymptotes[self.n_parameters]}{curve}",
        )

    def supports(self, items: NDArray[np.float64]) -> NDArray[np.bool_]:
        guess, slip = items[..., GUESS], items[..., SLIP]
        return (guess >= 0) & (slip >= 0) & (guess + slip < 1)

    def start(self, problem: Problem) -> NDArray[np.float64]:
        from ogive.model.starts import classical_items

        return classical_items(problem)


MODELS = {
    model.name: model
    for model in (Model(size, logistic) for logistic in (False, True) for size in (2, 3, 4))
} | {"rasch": Model(2, True, rasch=True)}
