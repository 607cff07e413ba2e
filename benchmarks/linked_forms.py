"""Simulated groups and forms."""

import numpy as np
import pandas as pd
from scipy import special


def bank(rng, n_items):
    """Slopes and difficulties of a 2PL."""
    return rng.uniform(0.8, 1.8, n_items), rng.normal(0, 0.9, n_items)


def answered(rng, items, ability, shifts=0.0):
    slope, difficulty = items
    chance = special.expit(slope * (ability[:, None] - difficulty) - shifts)
    names = [f"q{number + 1}" for number in range(len(slope))]
    return pd.DataFrame((rng.random(chance.shape) < chance).astype(float), columns=names)


def two_forms(rng, gap, n_persons=1000, own=16, common=8, sd=1.0, drift=0.0):
    """The old and the new form's answers. `drift` makes the first two common items harder."""
    items, shifts = bank(rng, 2 * own + common), np.zeros(2 * own + common)
    shifts[own : own + 2] = drift
    old = answered(rng, items, rng.normal(size=n_persons)).iloc[:, : own + common]
    return old, answered(rng, items, rng.normal(gap, sd, n_persons), shifts).iloc[:, own:]


def stacked(*forms):
    return pd.concat(forms, ignore_index=True)


def two_groups(rng, shifts, gap=0.5, n_persons=800):
    items = bank(rng, len(shifts))
    reference = answered(rng, items, rng.normal(size=n_persons)).assign(group="a")
    return stacked(
        reference, answered(rng, items, rng.normal(gap, 1, n_persons), shifts).assign(group="b")
    )
