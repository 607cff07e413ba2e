"""When divergences call for shorter steps, and whether the new draws went where the old failed."""

import math
from collections.abc import Sequence

import numpy as np

from ogive.arrays import Array
from ogive.diagnostics import MAX_DIVERGENT_SHARE, Verdict
from ogive.model.family import SLOPE
from ogive.sampling.contract import Draws

UNREACHED = "the draws have not come back to where discarded ones diverged"


def step_factor(verdict: Verdict) -> float:
    """Below 1 if too many transitions diverged for more draws to bring their share down."""
    allowed = MAX_DIVERGENT_SHARE * verdict.transitions
    if verdict.divergences <= allowed + 2 * math.sqrt(allowed):  # two SDs of a Poisson count
        return 1.0
    return 0.5 if verdict.divergences > 10 * allowed else 0.7


def trouble_spot(chains: Sequence[Draws]) -> Array:
    """The median of the draws whose transitions diverged."""
    diverged = np.concatenate([chain.items[chain.stats["diverging"] > 0] for chain in chains])
    return np.median(_landmarks(diverged), axis=0)


def reaches(chains: Sequence[Draws], spots: Sequence[Array]) -> bool:
    """Divergences also end when the chains merely stay away from their cause."""
    if not spots:
        return True
    values = np.concatenate([_landmarks(chain.items) for chain in chains])
    return bool(np.all((values.min(axis=0) <= spots) & (spots <= values.max(axis=0))))


def _landmarks(items: Array) -> Array:
    """Every parameter, and the steepest slope, which is extreme whichever item caused trouble."""
    return np.column_stack([items.reshape(len(items), -1), items[..., SLOPE].max(axis=1)])
