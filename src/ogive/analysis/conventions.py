"""Item parameters as other programs write them."""

import numpy as np
from numpy.typing import NDArray

from ogive.model.spec import LOGISTIC_SCALE, Model

EQUATIONS = {
    "mirt": "P(correct) = g + (u − g)·logistic(a1·ability + d)",
    "bilog": "P(correct) = asymptote + (1 − asymptote)·logistic(1.702·slope·(ability − threshold))",
}


def unreversed(items: NDArray, turned: NDArray) -> NDArray:
    """The `turned` items' curves of 1 − P: falling, and with their asymptotes exchanged."""
    return np.where(turned[:, None], items[:, [0, 1, 3, 2]] * [-1, -1, 1, 1], items)


def in_convention(items: NDArray, model: Model, convention: str) -> dict[str, NDArray]:
    slope, threshold, guess, slip = items.T
    if convention == "mirt":
        to_logits = LOGISTIC_SCALE / model.scale
        return {"a1": to_logits * slope, "d": -to_logits * threshold, "g": guess, "u": 1 - slip}
    # Not the mean difficulty: this ratio keeps the curve that the means describe.
    columns = {"slope": slope / model.scale, "threshold": threshold / slope, "asymptote": guess}
    return columns | ({"upper_asymptote": 1 - slip} if slip.any() else {})
