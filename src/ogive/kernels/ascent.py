"""The step of accelerated EM, on slopes, thresholds and the logits of asymptotes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive.arrays import Array
from ogive.kernels.jit import inlined, inner, kernel
from ogive.kernels.prior import PriorTerms, tangent_prior
from ogive.kernels.simd import WIDTH, broadcast, load, store, sum_of
from ogive.model.family import FIXED, GUESS, POPULATION_MEAN, POPULATION_SD, SLOPE, THRESHOLD
from ogive.model.population import LOG_SD_PRIOR, MEAN, MEAN_PRIOR, SD


class Ascent(NamedTuple):
    """`curves` and `counts` are a likelihood's own, as its last gradient left them."""

    prior: PriorTerms
    roles: NDArray[np.int64]
    resistance: tuple[float, float]  # the information against stretching and shifting the scale
    sizes: Array  # the persons behind each of the population's rows
    curves: Array
    counts: Array
    # (steps, 2, items, columns), newest first: the move, and how far the gradient fell along it.
    history: Array
    # All below is written by the kernel.
    shares: Array  # (steps, 2)
    metric: Array  # each item's inverse information, were abilities known
    pull: Array  # (items, columns)
    weights: Array  # (categories, nodes)


@inlined
def _prior_curvature(prior: PriorTerms, role: int, value: float, slope: float) -> float:
    per_slope = 1 / (slope * slope)
    if role < FIXED:
        return per_slope / LOG_SD_PRIOR**2 if role == POPULATION_SD else MEAN_PRIOR**-2
    if role == SLOPE:
        on_scale = prior.slope.precision * (per_slope if prior.on_log_slope else 1.0)
        return on_scale + (prior.slope.power + 1) * per_slope
    if role == THRESHOLD:
        return prior.location.precision * (per_slope if prior.on_difficulty else 1.0)
    factor = prior.guess if role == GUESS else prior.slip
    return factor.precision + (factor.power + factor.complement_power + 2) * value * (1 - value)


@inner
def _fill_information(ascent: Ascent, items: NDArray, item: int) -> None:
    """Σ answers·∇P·∇Pᵀ / P, over the nodes and the categories."""
    curves, weights, (n_categories, n_nodes) = ascent.curves, ascent.weights, ascent.weights.shape
    first, upper = item * curves.shape[1] * n_nodes, (n_categories - 1) * n_nodes
    for node in range(0, n_nodes, WIDTH):
        answers = broadcast(0.0)
        for at in range(node, weights.size, n_nodes):
            answers += load(ascent.counts, item * weights.size + at)
        for at in range(node, weights.size, n_nodes):
            store(weights, at, answers / load(curves, first + at))
    for row in range(items.shape[1]):
        for column in range(row + 1):
            total = broadcast(0.0)
            used = FIXED not in (ascent.roles[item, row], ascent.roles[item, column])
            for node in range(0, n_nodes if used else 0, WIDTH):
                one_sum = other_sum = broadcast(0.0)  # the lowest category's, but for the sign
                for at in range(n_nodes + node, weights.size, n_nodes):
                    one = load(curves, first + (row + 1) * upper + at)
                    other = load(curves, first + (column + 1) * upper + at)
                    total += load(weights, at) * one * other
                    one_sum, other_sum = one_sum + one, other_sum + other
                total += load(weights, node) * one_sum * other_sum
            value = sum_of(total)
            for each in (row, column):
                if ascent.roles[item, each] >= GUESS:
                    value *= items[item, each] * (1 - items[item, each])
            ascent.metric[item, row, column] = ascent.metric[item, column, row] = value


@inner
def _fill_population_information(ascent: Ascent, items: NDArray, row: int) -> None:
    for first in range(items.shape[1]):
        for second in range(items.shape[1]):
            ascent.metric[row, first, second] = 0.0
    of_mean = ascent.sizes[row - len(ascent.curves)] / items[row, SD] ** 2
    ascent.metric[row, SD, SD], ascent.metric[row, MEAN, MEAN] = 2 * of_mean, of_mean


@inlined
def _expansion(role: int, value: float, slope: float) -> tuple[float, float]:
    """How a parameter moves when the ability scale is stretched, and when it is shifted."""
    if role < FIXED:
        return -value, 1.0 * (role == POPULATION_MEAN)
    return slope * (role == SLOPE), slope * (role == THRESHOLD)


@inner
def _invert(blocks: NDArray, item: int, movable: NDArray) -> None:
    """Gauss–Jordan in place on the movable rows and columns. The others become 0."""
    width = movable.shape[1]
    for pivot in range(width):
        scale = 1 / blocks[item, pivot, pivot] if movable[item, pivot] else 0.0
        blocks[item, pivot, pivot] = 1
        for column in range(width):
            blocks[item, pivot, column] *= scale
        for row in range(width):
            if row != pivot:
                factor, blocks[item, row, pivot] = blocks[item, row, pivot], 0
                for column in range(width):
                    blocks[item, row, column] -= factor * blocks[item, pivot, column]


@inner
def _dot(first: NDArray, second: NDArray) -> float:
    total = 0.0
    for item in range(len(first)):
        for column in range(first.shape[1]):
            total += first[item, column] * second[item, column]
    return total


@inner
def _add(total: NDArray, share: float, part: NDArray) -> None:
    for item in range(len(total)):
        for column in range(total.shape[1]):
            total[item, column] += share * part[item, column]


@inner
def _scoring_step(
    ascent: Ascent, items: NDArray, gradient: NDArray, movable: NDArray, step: NDArray
) -> None:
    """The inverse information times `pull`.

    EM is slowest to stretch and to shift the ability scale, which moves all slopes or all
    thresholds in proportion to the slopes. Only anchors, priors and the reference group resist
    that, so these two directions get steps of their own (Liu, Rubin and Wu's
    parameter expansion).
    """
    pull, metric, roles = ascent.pull, ascent.metric, ascent.roles
    tangent, _ = tangent_prior(ascent.prior, items, roles)
    stretch = shift = 0.0
    against_stretch, against_shift = ascent.resistance
    for item in range(len(items)):
        slope = items[item, SLOPE]
        if item < len(ascent.curves):
            _fill_information(ascent, items, item)
        else:
            _fill_population_information(ascent, items, item)
        for row in range(items.shape[1]):
            role = roles[item, row]
            prior = _prior_curvature(tangent, role, items[item, row], slope)
            # Near 0 an asymptote's curvature in logits is about the size of its gradient.
            damping = (abs(gradient[item, row]) if role >= GUESS else 0.0) + 1e-12
            metric[item, row, row] = (metric[item, row, row] + prior) * (1 + 1e-9) + damping
            stretching, shifting = _expansion(role, items[item, row], slope)
            stretch += stretching * pull[item, row] * movable[item, row]
            shift += shifting * pull[item, row]
            against_stretch += stretching * stretching * prior
            against_shift += shifting * shifting * prior
        _invert(metric, item, movable)
    for item in range(len(items)):
        for row in range(items.shape[1]):
            stretching, shifting = _expansion(
                roles[item, row], items[item, row], items[item, SLOPE]
            )
            step[item, row] = stretching * movable[item, row] * stretch / against_stretch
            step[item, row] += shifting * shift / against_shift
            for column in range(items.shape[1]):
                step[item, row] += metric[item, row, column] * pull[item, column]


@inner
def _shorten(step: NDArray, items: NDArray, roles: NDArray) -> None:
    """Keep each item's step to where its quadratic model can hold. The limits were set by trial."""
    for item in range(len(items)):
        excess = 1.0
        for column in range(items.shape[1]):
            role, move = roles[item, column], step[item, column]
            least = 1.0 if role == THRESHOLD else 0.5 * (move > 0)
            limit = (
                least + 0.6 * abs(items[item, column])
                if role in (SLOPE, THRESHOLD, POPULATION_SD)
                else 2.0
            )
            excess = max(excess, abs(move) / limit)
        for column in range(items.shape[1]):
            step[item, column] /= excess


@kernel
def choose_step(
    ascent: Ascent, items: NDArray, gradient: NDArray, movable: NDArray, step: NDArray
) -> float:
    """L-BFGS's two loops around the scoring step. Returns the whole step's predicted gain."""
    history, shares, pull = ascent.history, ascent.shares, ascent.pull
    for item in range(len(items)):
        for column in range(items.shape[1]):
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
        for column in range(items.shape[1]):
            step[item, column] *= movable[item, column]
    predicted_gain = _dot(step, gradient)
    _shorten(step, items, ascent.roles)
    return predicted_gain / 2
