"""How each native sampler divides its warm-up, as shares of the iterations."""

from collections.abc import Sequence

import numpy as np

# The metric is fitted anew after each window but the last.
COLLAPSED_WINDOWS = (0.1, 0.17, 0.25, 0.33, 0.15)
# Shapes are learned from the middle windows; the first is a burn-in.
JOINT_WINDOWS = (0.15, 0.15, 0.25, 0.3, 0.15)


def window_lengths(iterations: int, shares: Sequence[float]) -> list[int]:
    """Whole numbers that add up to `iterations`."""
    return np.diff(np.round(iterations * np.cumsum([0, *shares])).astype(int)).tolist()
