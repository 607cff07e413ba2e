"""Information about the items, on (slope, threshold, logit guess, logit slip)."""

import numpy as np
from numpy.typing import NDArray

from ogive.kernels.prior import PriorTerms
from ogive.likelihood.marginal import MarginalLikelihood

type Array = NDArray[np.float64]


def complete_information(likelihood: MarginalLikelihood, items: Array, prior: PriorTerms) -> Array:
    """Each item's 4 × 4 block as if abilities were known, prior included.

    It reads the curves and the expected counts that the last gradient, at `items`, left behind.
    """
    tables = likelihood.tables
    above, below, density = tables.curves.transpose(1, 0, 2)
    slope, _, guess, slip = items.T[..., None]
    span = 1 - guess - slip
    answers = tables.counts_at_nodes[0::2] + tables.counts_at_nodes[1::2]
    weight = np.sqrt(answers / ((guess + span * above) * (slip + span * below)))
    rate = span * density * weight
    rates = guess * (1 - guess) * below * weight, slip * (slip - 1) * above * weight
    derivatives = np.stack([rate * tables.nodes, -rate, *rates], axis=1)
    blocks = derivatives @ derivatives.transpose(0, 2, 1)

    per_slope = 1 / slope[:, 0] ** 2
    on_scale = prior.slope.precision * (per_slope if prior.on_log_slope else 1)
    blocks[:, 0, 0] += on_scale + (prior.slope.power + 1) * per_slope
    blocks[:, 1, 1] += prior.location.precision * (per_slope if prior.on_difficulty else 1)
    for column, factor in ((2, prior.guess), (3, prior.slip)):
        shapes = factor.power + factor.complement_power + 2
        blocks[:, column, column] += factor.precision + shapes * items[:, column] * (
            1 - items[:, column]
        )
    return blocks
