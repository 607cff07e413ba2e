"""How well a fit predicts a person whom it has not seen."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive.analysis.e_step import quadrature_for
from ogive.analysis.model_selection.psis import smoothed_loo
from ogive.arrays import Array
from ogive.likelihood.abilities import at_most
from ogive.likelihood.marginal import MarginalLikelihood
from ogive.model.problem import Problem
from ogive.threads import Map

# Draws are thinned to _MOST_DRAWS, which leaves them about independent. With many persons they are
# thinned further, to bound memory: one person then hardly moves the posterior, so few are enough.
_MOST_DRAWS, _FEWEST_DRAWS, _MOST_VALUES = 1000, 100, 20_000_000
_PATTERNS_AT_ONCE, _SMOOTHED_AT_ONCE = 10_000, 200


class Loo(NamedTuple):
    """One value for each person who answered anything."""

    elpd: Array
    pareto_k: Array
    penalty: Array
    good_k: float  # above this, a person's value is unreliable


def thinned(problem: Problem, n_chains: int, n_draws: int) -> NDArray[np.intp]:
    """Which of each chain's draws are used."""
    total = np.clip(_MOST_VALUES // problem.n_persons, _FEWEST_DRAWS, _MOST_DRAWS)
    return at_most(np.arange(n_draws), max(1, total // n_chains))


def leave_persons_out(problem: Problem, draws: Array, each: Map) -> Loo:
    """Abilities are summed out, so a person's likelihood depends on the items alone and the
    importance weights are mild. Persons with the same answers are worked out once. `draws` are by
    chain."""
    draws = draws[:, thinned(problem, *draws.shape[:2])].reshape(-1, *problem.fixed.shape)
    grid, patterns = quadrature_for(problem, draws), problem.patterns
    answering = np.flatnonzero(patterns.responses.answered)
    values = np.full((3, len(patterns.counts)), np.nan)

    def work_out(chosen: NDArray[np.intp]) -> None:
        likelihood = MarginalLikelihood(problem, grid, chosen=chosen)
        pointwise = np.array([likelihood.by_pattern(items) for items in draws])
        for part in range(0, len(chosen), _SMOOTHED_AT_ONCE):
            some = slice(part, part + _SMOOTHED_AT_ONCE)
            values[:, chosen[some]] = smoothed_loo(pointwise[:, some].T.copy())

    each(work_out, np.array_split(answering, 1 + len(answering) // _PATTERNS_AT_ONCE))
    elpd, pareto_k, penalty = values[:, patterns.of_person[problem.responses.answered > 0]]
    return Loo(elpd, pareto_k, penalty, min(1 - 1 / np.log10(max(len(draws), 10)), 0.7))
