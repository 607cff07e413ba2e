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
def draw_moments(
    offsets: NDArray,
    item: NDArray,
    posteriors: NDArray,
    moments: NDArray,
    uniform: NDArray,
    out: NDArray,
) -> None:
    """For each row of `uniform`, draw each person's node, and give each response its score's mean
    and variance there. `moments` is (nodes, items, 2), and `out` (draws, 2, responses)."""
    for draw in range(len(uniform)):
        for person in range(len(posteriors)):
            node = node_at(posteriors, person, uniform[draw, person])
            for response in range(offsets[person], offsets[person + 1]):
                out[draw, 0, response] = moments[node, item[response], 0]
                out[draw, 1, response] = moments[node, item[response], 1]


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
    """Snijders' lz*. `table[node, item, k − 1]` holds category k's P, its log odds w against the
    lowest, and their slope r.

    Σ(w − E w) is the log-likelihood less its mean. The part of it that runs along the score
    Σ(r − E r) was used up in estimating the ability, and is projected out.
    """
    for person in range(len(out)):
        excess = score = ww = wr = rr = 0.0
        at = node[person]
        for response in range(offsets[person], offsets[person + 1]):
            which, mean_w, mean_r = item[response], 0.0, 0.0
            for k in range(table.shape[2]):
                p, w, r = table[at, which, k, 0], table[at, which, k, 1], table[at, which, k, 2]
                chosen = correct[response] == k + 1
                excess, score = excess + (chosen - p) * w, score + (chosen - p) * r
                mean_w, mean_r = mean_w + p * w, mean_r + p * r
                ww, wr, rr = ww + p * w * w, wr + p * w * r, rr + p * r * r
            ww, wr, rr = ww - mean_w * mean_w, wr - mean_w * mean_r, rr - mean_r * mean_r
        left = ww - wr * wr / rr
        out[person] = (excess - score * wr / rr) / np.sqrt(left) if left > 1e-6 else np.nan
