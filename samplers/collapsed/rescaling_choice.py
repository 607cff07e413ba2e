"""Which shifts and stretches of all items `collapsed` tries, and which it keeps after warm-up."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ogive.arrays import Array
from ogive.model.family import GUESS, SLOPE
from ogive.model.problem import Problem

from ..hmc.dual_averaging import DualAveraging
from .rescaling import ORIGIN, SHIFT, STEEPEN, STRETCH, TAIL, UNIT, Rescalings

_ACCEPTANCE = 0.44  # the best for a random walk in one dimension
# Among n independent normals a step comes to about 2/√n, and trajectories do as well without it.
# One that has grown past this multiple of 1/√n shows a funnel, or a parameter near to one.
_USEFUL = 1.5
# A step of this size in one log slope means a posterior SD near 0.6, and so a tail of steep
# slopes. So many items, at most, then get a proposal in each round.
_WIDE_SLOPE, _MOST_STEEPENED = 1.4, 6


def rescalings_of(moves: Sequence[tuple[int, int]], sizes: Array) -> Rescalings:
    roles, kinds = np.array(moves, np.int64).reshape(-1, 2).T.copy()
    return Rescalings(roles, kinds, DualAveraging.of(sizes, _ACCEPTANCE, shrinkage=0.1))


def candidates(problem: Problem) -> Rescalings:
    counts, weights = _counts(problem), problem.priors.weights if problem.priors else ()
    moves = [
        (role, kind)
        for role, learned in enumerate(weights)
        for kind in (SHIFT, STRETCH, TAIL)
        if learned and counts[role] > 1 and (kind != TAIL or role >= GUESS)
    ]
    sizes = [counts[role] ** -0.5 for role, _ in moves]
    if (problem.binary or counts[GUESS]) and counts[SLOPE]:
        moves, sizes = [*moves, (SLOPE, STEEPEN)], [*sizes, 1.0]
    own_axis = problem.binary and counts[SLOPE] == len(problem.fixed)
    if own_axis and problem.n_persons < problem.n_items:
        moves += [(SLOPE, ORIGIN), (SLOPE, UNIT)]
        sizes += [problem.n_persons**-0.5] * 2
    return rescalings_of(moves, np.array(sizes))


def useful(problem: Problem, tuned: Sequence[Rescalings]) -> Rescalings:
    """Of proposals that several chains have tuned, those that go far enough to pay."""
    roles, kinds, _ = tuned[0]
    sizes = np.exp(np.mean([np.log(each.steps.settled()) for each in tuned], axis=0))
    relative = sizes * np.sqrt(_counts(problem)[roles])
    far = np.where(kinds == STEEPEN, sizes > _WIDE_SLOPE, relative > _USEFUL)
    kept = np.flatnonzero(far | (kinds >= ORIGIN))
    kept = kept.repeat(np.where(kinds[kept] == STEEPEN, min(problem.n_items, _MOST_STEEPENED), 1))
    return rescalings_of(list(zip(roles[kept], kinds[kept], strict=True)), sizes[kept])


def _counts(problem: Problem) -> NDArray[np.intp]:
    return np.bincount(problem.layout.roles[problem.layout.roles >= SLOPE], minlength=4)
