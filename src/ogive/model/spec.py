"""The models for right and wrong answers, and for ordered categories."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

from ogive.errors import InputError
from ogive.model.family import GUESS, REACHABLE, SLIP, SLOPE, THRESHOLD, Family

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from ogive.model.problem import Problem

# The first columns of these models' item arrays. Each column's number is also its role.
PARAMETERS = ("slope", "threshold", "guess", "slip")
ASYMPTOTES = slice(GUESS, SLIP + 1)

# Φ(x) is within 0.01 of the logistic function at this multiple of x.
LOGISTIC_SCALE = 1.702


@dataclass(frozen=True)
class Model(Family):
    """P(y = 1) = guess + (1 − guess − slip)·F(slope·ability − threshold), with so many of those
    parameters, where F is logistic or the normal ogive."""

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
            return ALL_MODELS["".join(str(name).lower().split())]
        except KeyError:
            raise InputError(f"There is no model {name!r}. Choose from {CHOICES}.") from None

    def __post_init__(self) -> None:
        curve = f"{'logistic' if self.logistic else 'Φ'}({self._line})"
        asymptotes = {2: "", 3: "guess + (1 − guess)·", 4: "guess + (1 − guess − slip)·"}
        vars(self).update(
            name="rasch"
            if self.rasch
            else f"{self.n_parameters}{'pl' if self.logistic else 'pno'}",
            scale=LOGISTIC_SCALE if self.logistic else 1.0,
            equation=f"P(correct) = {asymptotes[self.n_parameters]}{curve}",
        )

    def with_columns(self, n_columns: int) -> Self:
        """For items' arrays of this width."""
        return self.sized(n_columns - 2)

    @property
    def _line(self) -> str:
        return f"{'' if self.rasch else 'slope·'}ability − threshold"

    def supports(self, items: NDArray[np.float64]) -> NDArray[np.bool_]:
        guess, slip = items[..., GUESS], items[..., SLIP]
        return (guess >= 0) & (slip >= 0) & (guess + slip < 1)

    def start(self, problem: Problem) -> NDArray[np.float64]:
        from ogive.model.starts import classical_items

        return classical_items(problem)


@dataclass(frozen=True)
class Ordered(Model):
    """Samejima's graded model, or Muraki's generalised partial credit model.

    An item's second and later thresholds follow the four columns of `Model`, and are NO_THRESHOLD
    beyond its own categories. Items with two categories follow that `Model`; the rest have no
    asymptotes.
    """

    increasing: bool = False  # graded
    paired: bool = False  # its name says what the items with two categories follow
    n_categories: int = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        name = "graded" if self.increasing else "pcm" if self.rasch else "gpcm"
        equation = f"P(score k) / P(score k − 1) = exp({self._line}_k)"
        if self.increasing:
            equation = f"P(score ≥ k) = logistic({self._line}_k)"
        later = [f"threshold_{k}" for k in range(2, self.n_categories)]
        vars(self).update(
            name=f"{self.name}+{name}" if self.paired else name,
            equation=f"{self.equation}; {equation}" if self.paired else equation,
            columns=("slope", "threshold_1", *PARAMETERS[GUESS:], *later),
            roles=(*Model.roles, *[THRESHOLD] * len(later)),
            support=Model.support + ", with each item's thresholds rising" * self.increasing,
        )

    @property
    def width(self) -> int:
        return len(self.columns) if self.n_categories > 2 else self.n_parameters

    @property
    def parameters(self) -> tuple[str, ...]:
        return *self.columns[: self.n_parameters], *self.columns[SLIP + 1 :]

    def shown(self, top: int) -> dict[str, int]:
        first = len(self.columns)
        if top == 1:
            return Model(self.n_parameters, True).shown(top) | {"difficulty": first}
        places = [SLOPE, *self.thresholds[:top], *range(first, first + top)]
        return {self.reported[place]: place for place in places}

    def sized(self, n_categories: int) -> Self:
        return replace(self, n_categories=n_categories)

    def tops(self, items: NDArray[np.float64]) -> NDArray[np.int64]:
        return self.n_categories - 1 - (items[..., self.thresholds] > REACHABLE).sum(axis=-1)

    def moved_by(self, top: int, column: int) -> tuple[int, int]:
        if column not in self.shown(top).values():
            return 1, 1
        if self.increasing and column in self.thresholds:
            k = self.thresholds.index(column) + 1
            return max(k - 1, 1), k + 1
        return 1, top + 1

    def supports(self, items: NDArray[np.float64]) -> NDArray[np.bool_]:
        values = items[..., self.thresholds]
        rising = (values[..., 1:] >= values[..., :-1].clip(max=REACHABLE)).all(axis=-1)
        return super().supports(items) & (rising | (not self.increasing))


MODELS = {
    model.name: model
    for model in (Model(size, logistic) for logistic in (False, True) for size in (2, 3, 4))
} | {"rasch": Model(2, True, rasch=True)}
_ORDERED = [
    Ordered(size, True, rasch, graded, paired)
    for rasch, graded in ((False, True), (False, False), (True, False))
    for size, paired in ((2, False), (2, True), (3, True), (4, True))
    if size == 2 or not rasch
]
ALL_MODELS = MODELS | {model.name: model for model in _ORDERED}
CHOICES = f"{', '.join(MODELS)}, graded, gpcm, pcm, or a pair such as 3pl+gpcm"
