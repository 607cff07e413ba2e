"""The six models: P(y = 1) = guess + (1 − guess − slip)·F(slope·ability − threshold)."""

from __future__ import annotations

from dataclasses import dataclass

from ogive.errors import InputError

# The columns of every array of item parameters, whatever the model.
PARAMETERS = ("slope", "threshold", "guess", "slip")
SLOPE, THRESHOLD, GUESS, SLIP = range(4)

# Φ(x) is within 0.01 of the logistic function at this multiple of x.
LOGISTIC_SCALE = 1.702


@dataclass(frozen=True)
class Model:
    """How many parameters an item has, and whether F is logistic or the normal ogive."""

    n_parameters: int
    logistic: bool

    @staticmethod
    def named(name: str | Model) -> Model:
        if isinstance(name, Model):
            return name
        try:
            return MODELS[str(name).strip().lower()]
        except KeyError:
            raise InputError(
                f"There is no model {name!r}. Choose from {', '.join(MODELS)}."
            ) from None

    @property
    def name(self) -> str:
        return f"{self.n_parameters}{'pl' if self.logistic else 'pno'}"

    @property
    def parameters(self) -> tuple[str, ...]:
        return PARAMETERS[: self.n_parameters]

    @property
    def scale(self) -> float:
        """How much larger slopes and thresholds are than in the matching normal-ogive model."""
        return LOGISTIC_SCALE if self.logistic else 1.0

    @property
    def equation(self) -> str:
        curve = f"{'logistic' if self.logistic else 'Φ'}(slope·ability − threshold)"
        asymptotes = {2: "", 3: "guess + (1 − guess)·", 4: "guess + (1 − guess − slip)·"}
        return f"P(correct) = {asymptotes[self.n_parameters]}{curve}"


MODELS = {
    model.name: model
    for model in (Model(size, logistic) for logistic in (False, True) for size in (2, 3, 4))
}
