"""The data and the coordinates that the Stan and PyMC models share."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from ogive.arrays import Array
from ogive.model.family import GUESS, SLIP, SLOPE, THRESHOLD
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


class Coordinates:
    """Positions: log slopes, thresholds, logits of guess shares and slip shares, abilities.

    A free guess is a share of the room that a fixed slip leaves, and a free slip is a share of
    1 − guess. So guess + slip < 1 everywhere, and no trajectory diverges at that boundary.
    """

    def __init__(self, problem: Problem) -> None:
        self.known = np.nan_to_num(problem.fixed)
        self.guess_items = np.flatnonzero(problem.free[:, GUESS])
        self.slip_items = np.flatnonzero(problem.free[:, SLIP])
        self.guess_room = 1 - self.known[self.guess_items, SLIP]
        sizes = [problem.n_items, problem.n_items, self.guess_items.size, self.slip_items.size]
        self.ends = np.cumsum(sizes)

    def constrain(self, position: NDArray) -> dict[str, NDArray]:
        """The models' parameters, by name."""
        slope, threshold, guess, slip, ability = np.split(position, self.ends)
        return {
            "slope": np.exp(slope),
            "threshold": threshold,
            "guess_share": expit(guess),
            "slip_share": expit(slip),
            "ability": ability,
        }

    def position(self, items: NDArray, ability: NDArray | None = None) -> Array:
        guess_share = items[self.guess_items, GUESS] / self.guess_room
        slip_share = items[self.slip_items, SLIP] / (1 - items[self.slip_items, GUESS])
        parts = [
            np.log(items[:, SLOPE]),
            items[:, THRESHOLD],
            logit(guess_share),
            logit(slip_share),
        ]
        return np.concatenate(parts if ability is None else [*parts, ability])

    def split(self, position: NDArray) -> tuple[NDArray, NDArray]:
        """The (items, 4) array and the abilities at a position."""
        return self.assemble(**self.constrain(position))

    def assemble(
        self,
        slope: NDArray,
        threshold: NDArray,
        guess_share: NDArray,
        slip_share: NDArray,
        ability: NDArray,
    ) -> tuple[NDArray, NDArray]:
        items = self.known.copy()
        items[:, SLOPE], items[:, THRESHOLD] = slope, threshold
        items[self.guess_items, GUESS] = guess_share * self.guess_room
        items[self.slip_items, SLIP] = slip_share * (1 - items[self.slip_items, GUESS])
        return items, ability
