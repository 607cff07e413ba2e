"""The loops behind the missing information: how each pattern's score varies with ability."""

import numpy as np
from numpy.typing import NDArray

from ogive.kernels.jit import kernel

# Nodes with a smaller share of a pattern's posterior than this are left out.
NEGLIGIBLE = 1e-9


@kernel
def fill_deviations(
    scores: NDArray, answers: NDArray, posteriors: NDArray, counts: NDArray, deviations: NDArray
) -> None:
    """Write rows D with DᵀD = Σ count · the posterior covariance of a pattern's score.

    `scores` is (nodes, scores), and `answers` (patterns, parameters) says which of them a pattern
    has for each parameter. D has a row for each pattern and node with mass.
    """
    n_rows, size = 0, answers.shape[1]
    mean = np.empty(size)
    for pattern in range(len(answers)):
        row = n_rows
        mean.fill(0)
        for node in range(len(scores)):
            probability = posteriors[pattern, node]
            if probability > NEGLIGIBLE:
                for column in range(size):
                    deviations[n_rows, column] = scores[node, answers[pattern, column]]
                    mean[column] += probability * deviations[n_rows, column]
                n_rows += 1
        for node in range(len(scores)):
            probability = posteriors[pattern, node]
            if probability > NEGLIGIBLE:
                root = np.sqrt(probability * counts[pattern])
                for column in range(size):
                    deviations[row, column] = root * (deviations[row, column] - mean[column])
                row += 1


@kernel
def subtract_block(matrix: NDArray, axes: NDArray, block: NDArray) -> None:
    """From the lower triangle, at these rising rows and columns."""
    for row in range(len(axes)):
        for column in range(row + 1):
            matrix[axes[row], axes[column]] -= block[row, column]
