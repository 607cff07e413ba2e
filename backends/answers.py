"""The answers in the forms that the Stan and PyMC models share."""

import numpy as np
from numpy.typing import NDArray

from ogive.model.problem import Problem

# Up to this many items, a pattern's likelihood stays far from underflow without rescaling.
SHORT_TEST = 200


def answers_by_item(problem: Problem) -> dict[str, NDArray]:
    """Each answer's person and bin, by bin: wrong answers to each item, then right ones."""
    responses = problem.responses
    bins = responses.item + problem.n_items * responses.correct.astype(np.int32)
    order = np.argsort(bins, kind="stable")
    return {"answerer": responses.person[order], "bins": bins[order]}


def pattern_design(problem: Problem) -> dict[str, NDArray]:
    """The grid, and the matrix whose product with the items' log terms is the log-likelihood.

    Its rows are the distinct patterns. Each item has a column of right answers, for its log
    odds. Each `partial` item, which someone left out, has a column of answers, for its log
    probability of a wrong one. The last column, of ones, adds that term for all other items.
    """
    if problem.grid is None:
        raise ValueError("The marginal form needs a grid: use problem.on_grid(grid).")
    patterns = problem.patterns
    matrix = patterns.responses.to_matrix()
    answered = ~np.isnan(matrix)
    partial = np.flatnonzero(~answered.all(axis=0))
    design = np.column_stack([matrix == 1, answered[:, partial], np.ones(len(matrix))])
    return {
        "nodes": np.array(problem.grid.nodes),
        "weights": np.array(problem.grid.weights),
        "counts": patterns.counts.astype(float),
        "partial": partial.astype(np.int32),
        "design": np.ascontiguousarray(design),
    }
