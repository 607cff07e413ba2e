"""Graded and partial-credit items in PyMC. `step` holds the thresholds of `Steps`."""

import numpy as np
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from ogive.model.family import NO_THRESHOLD

from .steps import Steps

type Tensor = TensorVariable


def from_gaps(steps: Steps, given: Tensor) -> tuple[Tensor, Tensor]:
    """The thresholds and the log Jacobian, on the coordinates `Shares`."""
    if not steps.problem.model.increasing:
        return given, pt.zeros(())
    gaps = given[steps.later]
    return steps.up_to @ gaps.set(pt.exp(gaps)), gaps.sum()


def from_log_odds(steps: Steps, given: Tensor, stretch: Tensor) -> tuple[Tensor, Tensor]:
    """The same on the coordinates of `ogive.kernels.ordered_item`. The Jacobian leaves out the
    stretch of each item's first threshold, which the caller counts for all items."""
    reach = stretch[steps.item]
    log_jacobian = pt.log(reach[steps.later]).sum()
    if not steps.problem.model.increasing:
        return -reach * given, log_jacobian
    odds = pt.exp(given)
    below, above = pt.log1p((steps.up_to - np.eye(len(steps))) @ odds), pt.log(odds @ steps.up_to)
    whole = pt.logaddexp(below, above)[steps.later]
    return reach * (below - above), log_jacobian + (given - below - above).sum() + whole.sum()


def log_terms(steps: Steps, slope: Tensor, step: Tensor, nodes: Tensor) -> tuple[Tensor, Tensor]:
    """At the nodes: each item's log probability of 0, and each step's category's log odds."""
    line = slope[steps.item][:, None] * nodes
    if not steps.problem.model.increasing:
        log_odds = steps.category[:, None] * line - (steps.up_to @ step)[:, None]
        return -pt.log1p(steps.up_to.T[steps.first] @ pt.exp(log_odds)), log_odds
    line -= step[:, None]
    log_fails = -pt.softplus(line)
    lowest, beyond = log_fails[steps.first], ~steps.is_last[:, None] * log_fails[steps.next]
    own = line + log_fails + beyond + _log_gaps(steps, step)[:, None]
    return lowest, own - lowest[steps.owner]


def joint_log_likelihood(
    steps: Steps,
    slope: Tensor,
    step: Tensor,
    ability: Tensor,
    rater: Tensor,
    rating_bins: Tensor,
    ratings: Tensor,
    step_counts: Tensor,
) -> Tensor:
    """These are the densities of `pm.OrderedLogistic` and `pm.Categorical`, with no array of every
    answer's every probability."""
    if steps.problem.model.increasing:
        own = slope[steps.item]
        scale, shift = pt.concatenate([own, -own]), pt.concatenate([-step, step])
        against = scale[rating_bins] * ability[rater] + shift[rating_bins]
        return step_counts @ _log_gaps(steps, step) - pt.softplus(against).sum()
    summed, top = steps.up_to @ step, steps.category.max()
    padded = pt.full((len(steps.items), top), NO_THRESHOLD)[steps.owner, steps.category - 1]
    line = slope[steps.items][rating_bins] * ability[rater]
    odds = pt.exp(line[:, None] * np.arange(1, top + 1) - padded.set(summed)[rating_bins])
    return (ratings * line - pt.log1p(odds.sum(axis=1))).sum() - step_counts @ summed


def _log_gaps(steps: Steps, step: Tensor) -> Tensor:
    return pt.log(steps.is_last - pt.expm1(step - step[steps.next]))
