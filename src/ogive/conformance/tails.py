"""Do the draws reach the posterior's tails? Moments hardly change when one is cut off."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from ogive.arrays import Array, Mask
from ogive.conformance.departures import Departures
from ogive.conformance.exact import Exact
from ogive.conformance.moments import variable_names
from ogive.diagnostics import summarise
from ogive.model.problem import Problem

# Each test looks at tails that hold this much together: one parameter's, or less of each of many.
MASS = 0.005
_SUSPECT_SHARE = 0.2  # of that mass
# A chain's visits to a far tail come in clumps, so they count for less than its tail ESS says.
_CLUMPING = 2.0


class _Tails(NamedTuple):
    members: Mask
    side: int  # −1 or 1
    edges: Array  # for every parameter
    name: str


def tail_departures(items: Array, problem: Problem, exact: Exact) -> Departures:
    """z scores of a shortage, from Poisson counts of effective draws."""
    draws, tests = items[:, :, problem.free], _tests(problem, exact)
    ess = np.nan_to_num(summarise(draws).ess_tail) / _CLUMPING
    beyond = [(t.side * (draws - t.edges) > 0).mean(axis=(0, 1))[t.members].sum() for t in tests]
    found, count = np.array(beyond), np.array([ess[test.members].mean() for test in tests])
    z = -special.ndtri(special.gammaincc(found * count + 1, MASS * count).clip(1e-300, 0.499))

    def describe(at: int) -> str:
        return f"{found[at]:.2%} of them lie in {tests[at].name}, where {MASS:.2%} should"

    return Departures(z, found < _SUSPECT_SHARE * MASS, describe)


@lru_cache(maxsize=2)
def _tests(problem: Problem, exact: Exact) -> list[_Tails]:
    column, names = np.nonzero(problem.free)[1], variable_names(problem)
    groups = {names[at]: own for at, own in enumerate(np.eye(len(column), dtype=bool))}
    groups |= {f"any item's {problem.model.columns[c]}": column == c for c in np.unique(column)}
    groups["any item parameter"] = column >= 0
    levels = MASS / np.array([members.sum() for members in groups.values()])
    low, high = np.split(exact.quantiles(np.r_[levels, 1 - levels]), 2)
    return [
        _Tails(members, side, edges[at], f"the far {word} tail of {name}")
        for at, (name, members) in enumerate(groups.items())
        for side, edges, word in ((-1, low, "lower"), (1, high, "upper"))
    ]
