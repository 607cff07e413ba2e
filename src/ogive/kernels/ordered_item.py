"""An item with three or more ordered categories: its curves, and its coordinates for sampling.

The curves are written as `ogive.kernels.curves` describes. The coordinates extend those of
`reparametrisation`: the log slope, and a u for each category above 0. With
stretch = √(scale² + slope²)/1.7, a partial-credit threshold is −stretch·u. For a graded item, u is
about the log of a category's share over the lowest one's, which the data fix well, and

    threshold_k = stretch·(log Σ_{h<k} exp u_h − log Σ_{h≥k} exp u_h).

So the thresholds rise everywhere.
"""

import math

from numpy.typing import NDArray

from ogive.kernels.jit import inlined, inner
from ogive.kernels.simd import larger, load, store, width_of, zeros_for
from ogive.kernels.special import logistic_curve, scaled_exp
from ogive.model.family import REACHABLE, SLOPE

PROBIT_TO_LOGIT = 1.7
_LEAST_GAP = 1e-10


@inlined
def column_of(category: int) -> int:
    """Of the threshold below it. Guess and slip stand between the first two."""
    return category + 2 * (category > 1)


@inlined
def top_of(items: NDArray, item: int) -> int:
    top = items.shape[1] - 3
    while top > 1 and items[item, column_of(top)] > REACHABLE:
        top -= 1
    return top


@inlined
def graded_item(items: NDArray, item: int, top: int, nodes: NDArray, out: NDArray) -> None:
    """P_k = σ(x_k)·σ(−x_{k+1})·(1 − exp(x_{k+1} − x_k)), which cancels nothing."""
    n_nodes, slope = len(nodes), items[item, SLOPE]
    first, upper = item * out.shape[1] * n_nodes, (items.shape[1] - 3) * n_nodes
    for k in range(1, top + 1):
        threshold = items[item, column_of(k)]
        gap = max(-math.expm1(items[item, column_of(k - 1)] - threshold), _LEAST_GAP)
        for node in range(0, n_nodes, width_of(out)):
            ability, at = load(nodes, node), first + k * n_nodes + node
            above, below, density, _ = logistic_curve(ability * slope - threshold)
            store(out, at, above)
            store(out, at + upper, density * ability)
            store(out, at + (column_of(k) + 1) * upper, 0 - density)
            at -= n_nodes
            if k == 1:
                store(out, at, below)
                continue
            store(out, at, load(out, at) * below * gap)
            store(out, at + upper, load(out, at + upper) - density * ability)
            store(out, at + (column_of(k) + 1) * upper, density)


@inlined
def partial_credit_item(items: NDArray, item: int, top: int, nodes: NDArray, out: NDArray) -> None:
    n_nodes, upper = len(nodes), (items.shape[1] - 3) * len(nodes)
    for node in range(0, n_nodes, width_of(out)):
        ability, first = load(nodes, node), item * out.shape[1] * n_nodes + node
        logit = peak = total = mean = below = zeros_for(out)
        store(out, first, logit)
        for k in range(1, top + 1):
            logit = logit + (ability * items[item, SLOPE] - items[item, column_of(k)])
            peak = larger(peak, logit)
            store(out, first + k * n_nodes, logit)
        for k in range(top + 1):
            odds = scaled_exp(load(out, first + k * n_nodes) - peak)[0]
            store(out, first + k * n_nodes, odds)
            total, mean = total + odds, mean + odds * float(k)
        share = 1.0 / total
        for at in range(first, first + (top + 1) * n_nodes, n_nodes):
            store(out, at, load(out, at) * share)
        for step in range(1, top + 1):
            at = first + step * n_nodes
            store(out, at + upper, load(out, at) * ability * (float(step) - mean * share))
            below = below + load(out, at - n_nodes)
            for k in range(1, top + 1):
                at, rate = first + k * n_nodes, 1.0 * (k < step) - below
                store(out, at + (column_of(step) + 1) * upper, load(out, at) * rate)


@inner
def constrain_ordered(
    coordinates: NDArray, item: NDArray, top: int, increasing: bool, scale: float, parts: NDArray
) -> None:
    """One item's row. `parts` keeps, for each k, exp u_k and its sums below k and from k up."""
    item[SLOPE] = slope = math.exp(coordinates[SLOPE])
    stretch = math.sqrt(scale * scale + slope * slope) / PROBIT_TO_LOGIT
    below, above = 1.0, 0.0
    for k in range(1, top + 1 if increasing else 0):
        parts[3 * k], parts[3 * k + 1] = math.exp(coordinates[column_of(k)]), below
        below += parts[3 * k]
    for k in range(top, 0, -1):
        if increasing:
            parts[3 * k + 2] = above = above + parts[3 * k]
            item[column_of(k)] = stretch * math.log(parts[3 * k + 1] / above)
        else:
            item[column_of(k)] = -stretch * coordinates[column_of(k)]


@inner
def ordered_jacobian(
    item: NDArray, gradient: NDArray, top: int, increasing: bool, scale: float, parts: NDArray
) -> float:
    """The log Jacobian. A density's `gradient` is carried to these coordinates."""
    slope, along = item[SLOPE], float(top)
    squares = scale * scale + slope * slope
    stretch = math.sqrt(squares) / PROBIT_TO_LOGIT
    for k in range(1, top + 1):
        along += gradient[column_of(k)] * item[column_of(k)]
        gradient[column_of(k)] *= -stretch
    gradient[SLOPE] = slope * gradient[SLOPE] + along * slope * slope / squares + 1
    total = math.log(slope) + top * math.log(stretch)
    if not increasing:
        return total
    whole, later, earlier = 1 + parts[5], 0.0, 0.0
    for k in range(top, 0, -1):
        below, above = parts[3 * k + 1], parts[3 * k + 2]
        total += math.log(parts[3 * k] / (below * above))
        parts[3 * k + 1], later = later, later - (gradient[column_of(k)] + 1) / below
    for k in range(1, top + 1):
        earlier += (gradient[column_of(k)] - 1) / parts[3 * k + 2]
        gradient[column_of(k)] = parts[3 * k] * (parts[3 * k + 1] + earlier + (top - 1) / whole) + 1
    return total + (top - 1) * math.log(whole)
