"""Item parameters as other programs write them."""

import numpy as np
from numpy.typing import NDArray

from ogive.errors import InputError
from ogive.model.family import GUESS, SLIP, SLOPE
from ogive.model.spec import LOGISTIC_SCALE, Model

EQUATIONS = {
    "mirt": "P(correct) = g + (u − g)·logistic(a1·ability + d)",
    "bilog": "P(correct) = asymptote + (1 − asymptote)·logistic(1.702·slope·(ability − threshold))",
}


def unreversed(items: NDArray, turned: NDArray, model: Model) -> NDArray:
    """The `turned` items' curves for the mirrored scores: falling, with their asymptotes exchanged
    and their thresholds in the opposite order."""
    items, tops = items.copy(), model.tops(items)
    for row in np.flatnonzero(turned):
        own = model.thresholds[: tops[row]]
        items[row, [SLOPE, *own]] = -items[row, [SLOPE, *own[::-1]]]
        items[row, [GUESS, SLIP]] = items[row, [SLIP, GUESS]]
    return items


def in_convention(items: NDArray, model: Model, convention: str) -> dict[str, NDArray]:
    slope, threshold, guess, slip = items.T[: SLIP + 1]
    if model.n_categories > 2:
        if convention != "mirt":
            raise InputError("BILOG has no items with more than two categories. Export to mirt.")
        return _ordered_in_mirt(items, model)
    if convention == "mirt":
        to_logits = LOGISTIC_SCALE / model.scale
        return {"a1": to_logits * slope, "d": -to_logits * threshold, "g": guess, "u": 1 - slip}
    # Not the mean difficulty: this ratio keeps the curve that the means describe.
    columns = {"slope": slope / model.scale, "threshold": threshold / slope, "asymptote": guess}
    return columns | ({"upper_asymptote": 1 - slip} if slip.any() else {})


def _ordered_in_mirt(items: NDArray, model: Model) -> dict[str, NDArray]:
    """Graded: P(y ≥ k) = logistic(a1·θ + d_k). Partial credit: P_k ∝ exp(k·a1·θ + d_k), d0 = 0."""
    top, intercepts = model.tops(items), -items[:, model.thresholds].T
    if not model.increasing:
        intercepts = np.vstack([0 * top, intercepts.cumsum(axis=0)])
    columns = {"a1": items[:, SLOPE]}
    if (top == 1).any():
        binary = in_convention(items, Model(model.n_parameters, True), "mirt")
        columns |= {name: np.where(top == 1, binary[name], np.nan) for name in "dgu"}
    for k, values in enumerate(intercepts, int(model.increasing)):
        columns[f"d{k}"] = np.where(top >= max(k, 2), values, np.nan)
    return columns
