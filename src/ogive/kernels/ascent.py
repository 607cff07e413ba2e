"""The step of accelerated EM, on (slope, threshold, logit guess, logit slip)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive.kernels.jit import inlined, inner, kernel
from ogive.kernels.prior import Four, PriorCoefficients, PriorTerms, row_of, set_row, tangent_prior
from ogive.kernels.simd import WIDTH, broadcast, load, sum_of


class Ascent(NamedTuple):
    """`curves` and `counts` are a likelihood's own, as its last gradient left them."""

    prior: PriorTerms
    free: NDArray[np.bool_]
    n_persons: float
    nodes: NDArray[np.float64]
    curves: NDArray[np.float64]
    counts: NDArray[np.float64]
    # (steps, 2, items, 4), newest first: the move, and how far the gradient fell along it.
    history: NDArray[np.float64]
    # All below is written by the kernel.
    shares: NDArray[np.float64]  # (steps, 2)
    metric: NDArray[np.float64]  # (items, 4, 4): inverse information, were abilities known
    pull: NDArray[np.float64]  # (items, 4)


@inlined
def _asymptote_curvature(factor: PriorCoefficients, value: float) -> float:
    return factor.precision + (factor.power + factor.complement_power + 2) * value * (1 - value)


@inlined
def _prior_curvature(prior: PriorTerms, item: Four) -> Four:
    per_slope = 1 / (item[0] * item[0])
    on_scale = prior.slope.precision * (per_slope if prior.on_log_slope else 1.0)
    return (
        on_scale + (prior.slope.power + 1) * per_slope,
        prior.location.precision * (per_slope if prior.on_difficulty else 1.0),
        _asymptote_curvature(prior.guess, item[2]),
        _asymptote_curvature(prior.slip, item[3]),
    )


@inner
def _fill_information(ascent: Ascent, item: int, values: Four) -> None:
    """Σ answers·∇P·∇Pᵀ / (P·(1 − P)) over the nodes."""
    _, _, guess, slip = values
    span, n_nodes = 1 - guess - slip, len(ascent.nodes)
    for row in range(4):
        first = second = third = fourth = broadcast(0.0)
        for node in range(0, n_nodes, WIDTH):
            at, wrong = 3 * item * n_nodes + node, 2 * item * n_nodes + node
            above, below = load(ascent.curves, at), load(ascent.curves, at + n_nodes)
            rate = load(ascent.curves, at + 2 * n_nodes) * span
            rates = (
                rate * load(ascent.nodes, node),
                0 - rate,
                below * (guess * (1 - guess)),
                above * (slip * (slip - 1)),
            )
            answers = load(ascent.counts, wrong) + load(ascent.counts, wrong + n_nodes)
            weight = rates[row] * answers / ((above * span + guess) * (below * span + slip))
            first, second = first + weight * rates[0], second + weight * rates[1]
            third, fourth = third + weight * rates[2], fourth + weight * rates[3]
        for column, total in enumerate((first, second, third, fourth)):
            ascent.metric[item, row, column] = sum_of(total)


@inner
def _invert(blocks: NDArray, item: int, movable: NDArray) -> None:
    """Gauss–Jordan in place on the movable rows and columns. The others become 0."""
    for pivot in range(4):
        scale = 1 / blocks[item, pivot, pivot] if movable[item, pivot] else 0.0
        blocks[item, pivot, pivot] = 1
        for column in range(4):
            blocks[item, pivot, column] *= scale
        for row in range(4):
            if row != pivot:
                factor, blocks[item, row, pivot] = blocks[item, row, pivot], 0
                for column in range(4):
                    blocks[item, row, column] -= factor * blocks[item, pivot, column]


@inner
def _dot(first: NDArray, second: NDArray) -> float:
    total = 0.0
    for item in range(len(first)):
        a, b = row_of(first, item), row_of(second, item)
        total += a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]
    return total


@inner
def _add(total: NDArray, share: float, part: NDArray) -> None:
    for item in range(len(total)):
        for column in range(4):
            total[item, column] += share * part[item, column]


@inner
def _scoring_step(
    ascent: Ascent, items: NDArray, gradient: NDArray, movable: NDArray, step: NDArray
) -> None:
    """The inverse information times `pull`.

    EM is slowest to stretch and to shift the ability scale, which moves all slopes or all
    thresholds in proportion to the slopes. Only the priors of persons and items resist that, so
    these two directions get steps of their own (Liu, Rubin and Wu's parameter expansion).
    """
    pull, metric = ascent.pull, ascent.metric
    tangent, _ = tangent_prior(ascent.prior, items, ascent.free)
    stretch = shift = 0.0
    against_stretch, against_shift = 2 * ascent.n_persons, ascent.n_persons
    for item in range(len(items)):
        values = row_of(items, item)
        slope, prior = values[0], _prior_curvature(tangent, values)
        _fill_information(ascent, item, values)
        for row in range(4):
            # Near 0 an asymptote's curvature in logits is about the size of its gradient.
            damping = (abs(gradient[item, row]) if row > 1 else 0.0) + 1e-12
            metric[item, row, row] = (metric[item, row, row] + prior[row]) * (1 + 1e-9) + damping
        _invert(metric, item, movable)
        stretch += slope * pull[item, 0] * movable[item, 0]
        shift += slope * pull[item, 1]
        against_stretch += slope * slope * prior[0]
        against_shift += slope * slope * prior[1]
    for item in range(len(items)):
        slope = items[item, 0]
        along = slope * stretch / against_stretch * movable[item, 0], slope * shift / against_shift
        set_row(step, item, (along[0], along[1], 0.0, 0.0))
        for row in range(4):
            for column in range(4):
                step[item, row] += metric[item, row, column] * pull[item, column]


@inner
def _shorten(step: NDArray, items: NDArray) -> None:
    """Keep each item's step to where its quadratic model can hold."""
    for item in range(len(items)):
        slope, threshold, guess, slip = row_of(step, item)
        of_slope = abs(slope) / ((0.5 if slope > 0 else 0.0) + 0.6 * items[item, 0])
        of_threshold = abs(threshold) / (1 + 0.6 * abs(items[item, 1]))
        excess = max(1.0, of_slope, of_threshold, abs(guess) / 2, abs(slip) / 2)
        set_row(step, item, (slope / excess, threshold / excess, guess / excess, slip / excess))


@kernel
def choose_step(
    ascent: Ascent, items: NDArray, gradient: NDArray, movable: NDArray, step: NDArray
) -> float:
    """L-BFGS's two loops around the scoring step. Returns what the step promised when whole."""
    history, shares, pull = ascent.history, ascent.shares, ascent.pull
    for item in range(len(items)):
        for column in range(4):
            pull[item, column] = gradient[item, column] * movable[item, column]
    for age in range(len(history)):
        moved, turned = history[age, 0], history[age, 1]
        curvature = _dot(moved, turned)
        shares[age, 0] = 1 / curvature if curvature > 0 else 0.0
        shares[age, 1] = _dot(moved, pull) * shares[age, 0]
        _add(pull, -shares[age, 1], turned)
    _scoring_step(ascent, items, gradient, movable, step)
    for age in range(len(history) - 1, -1, -1):
        _add(step, shares[age, 1] - _dot(history[age, 1], step) * shares[age, 0], history[age, 0])
    for item in range(len(items)):
        for column in range(4):
            step[item, column] *= movable[item, column]
    predicted_gain = _dot(step, gradient)
    _shorten(step, items)
    return predicted_gain / 2
