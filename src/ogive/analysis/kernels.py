"""The loops over single responses that the checks need. None builds persons × items."""

import numpy as np
from numpy.typing import NDArray

from ogive.kernels.jit import kernel
from ogive.kernels.nodes import node_at
from ogive.kernels.simd import WIDTH, broadcast, load, load_strip, sum_of

# Item draws that a check averages over: two vectors of float32.
N_DRAWS = 4 * WIDTH


@kernel
def expect_by_response(
    offsets: NDArray, rows: NDArray, posteriors: NDArray, table: NDArray, out: NDArray
) -> None:
    """The mean of each response's row of `table` over its person's posterior."""
    n_nodes = table.shape[1]
    for person in range(len(offsets) - 1):
        for response in range(offsets[person], offsets[person + 1]):
            total = broadcast(0.0)
            for node in range(0, n_nodes, WIDTH):
                probability = load(posteriors, person * n_nodes + node)
                total += probability * load(table, rows[response] * n_nodes + node)
            out[response] = sum_of(total)


@kernel
def add_surprises(
    inverse: NDArray, cell: NDArray, correct: NDArray, excess: NDArray, variance: NDArray
) -> None:
    """Add y − P and P·(1 − P) to each response's cell, from the inverse of its probability."""
    for response in range(len(cell)):
        predicted = min(1 / inverse[response], 1.0)
        excess[cell[response]] += (2 * correct[response] - 1) * (1 - predicted)
        variance[cell[response]] += predicted * (1 - predicted)


@kernel
def draw_probabilities(
    offsets: NDArray,
    item: NDArray,
    posteriors: NDArray,
    probabilities: NDArray,
    uniform: NDArray,
    out: NDArray,
) -> None:
    """For each row of `uniform`, draw each person's node, and give each response the probability of
    a right answer there. `probabilities` is (items, 2, nodes), and `out` (draws, responses)."""
    for draw in range(len(uniform)):
        for person in range(len(posteriors)):
            node = node_at(posteriors, person, uniform[draw, person])
            for response in range(offsets[person], offsets[person + 1]):
                out[draw, response] = probabilities[item[response], 1, node]


@kernel
def add_scores(
    offsets: NDArray, item: NDArray, node: NDArray, below: NDArray, uniform: NDArray, out: NDArray
) -> None:
    """Draw each answer at its person's node. `below[node, item, k]` is P(answer ≤ k)."""
    for person in range(len(out)):
        table, total = below[node[person]], 0
        for response in range(offsets[person], offsets[person + 1]):
            for category in range(table.shape[1]):
                total += uniform[response] >= table[item[response], category]
        out[person] += total


@kernel
def add_pair_sums(
    offsets: NDArray, place: NDArray, residual: NDArray, variance: NDArray, sums: NDArray
) -> None:
    """For each two responses of one person, add to `sums[first item, second item]` the product of
    their residuals, its square, its variance under the model, and 1.

    `residual` and `variance` are float32, (responses, N_DRAWS), and products are means over draws.
    """
    share = np.float32(1 / N_DRAWS)
    for person in range(len(offsets) - 1):
        for first in range(offsets[person], offsets[person + 1]):
            residuals = load_strip(residual, first * N_DRAWS, 2) * share
            variances = load_strip(variance, first * N_DRAWS, 2) * share
            for second in range(first + 1, offsets[person + 1]):
                row, column = place[first], place[second]
                product = sum_of(residuals * load_strip(residual, second * N_DRAWS, 2))
                expected = sum_of(variances * load_strip(variance, second * N_DRAWS, 2))
                sums[row, column, 0] += product
                sums[row, column, 1] += product * product
                sums[row, column, 2] += expected
                sums[row, column, 3] += 1


@kernel
def standardise_likelihoods(
    offsets: NDArray, item: NDArray, correct: NDArray, node: NDArray, table: NDArray, out: NDArray
) -> None:
    """Snijders' lz*. `table[node, item]` holds P, its logit w and the logit's slope r.

    Σ(y − P)·w is the log-likelihood less its mean. The part of it that runs along the score
    Σ(y − P)·r was used up in estimating the ability, and is projected out.
    """
    for person in range(len(out)):
        excess = score = ww = wr = rr = 0.0
        at = node[person]
        for response in range(offsets[person], offsets[person + 1]):
            which = item[response]
            p, w, r = table[at, which, 0], table[at, which, 1], table[at, which, 2]
            excess += (correct[response] - p) * w
            score += (correct[response] - p) * r
            ww += p * (1 - p) * w * w
            wr += p * (1 - p) * w * r
            rr += p * (1 - p) * r * r
        left = ww - wr * wr / rr
        out[person] = (excess - score * wr / rr) / np.sqrt(left) if left > 1e-6 else np.nan
