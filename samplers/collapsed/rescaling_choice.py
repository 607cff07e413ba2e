"""Which shifts and stretches of all items `collapsed` tries, and which it keeps after warm-up."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ogive.model.problem import Problem
from ogive.model.spec import GUESS, SLOPE

from ..hmc.dual_averaging import DualAveraging
from .rescaling import SHIFT, STEEPEN, STRETCH, TAIL, Rescalings

_ACCEPTANCE = 0.44  # the best for a random walk in one dimension
# Among n independent normals a step comes to about 2/√n, and trajectories do as well without it.
# One that has grown past this multiple of 1/√n shows a funnel, or a parameter near to one.
_USEFUL = 1.5
# A step of this size in one log slope means a posterior SD near 0.6, and so a tail of steep
# slopes. So many items, at most, then get a proposal in each round.
_WIDE_SLOPE, _MOST_STEEPENED = 1.4, 6


def rescalings_of(moves: Sequence[tuple[int, int]], sizes: NDArray[np.float64]) -> Rescalings:
    columns, kinds = np.array(moves, np.int64).reshape(-1, 2).T.copy()
    return Rescalings(columns, kinds, DualAveraging.of(sizes, _ACCEPTANCE, shrinkage=0.1))


def candidates(problem: Problem) -> Rescalings:
    counts, weights = problem.free.sum(axis=0), problem.priors.weights if problem.priors else ()
    moves = [
        (column, kind)
        for column, learned in enumerate(weights)
        for kind in (SHIFT, STRETCH, TAIL)
        if learned and counts[column] > 1 and (kind != TAIL or column >= GUESS)
    ]
    sizes = [counts[column] ** -0.5 for column, _ in moves]
    return rescalings_of([*moves, (SLOPE, STEEPEN)], np.array([*sizes, 1.0]))


def useful(problem: Problem, tuned: Sequence[Rescalings]) -> Rescalings:
    """Of proposals that several chains have tuned, those that go far enough to pay."""
    columns, kinds, _ = tuned[0]
    sizes = np.exp(np.mean([np.log(each.steps.settled()) for each in tuned], axis=0))
    relative = sizes * np.sqrt(problem.free.sum(axis=0)[columns])
    kept = np.flatnonzero(np.where(kinds == STEEPEN, sizes > _WIDE_SLOPE, relative > _USEFUL))
    kept = kept.repeat(np.where(kinds[kept] == STEEPEN, min(problem.n_items, _MOST_STEEPENED), 1))
    return rescalings_of(list(zip(columns[kept], kinds[kept], strict=True)), sizes[kept])
