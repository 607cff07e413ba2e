"""The moments of a sampler's draws beside the exact ones, and their differences in words."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from ogive.arrays import Array
from ogive.conformance.departures import Z_LIMIT, Departures
from ogive.conformance.exact import Exact
from ogive.diagnostics import mean_errors, summarise
from ogive.model.problem import Problem
from ogive.sampling.runner import Outcome
from ogive.text import number

# Values are clipped at so many SDs, so that a heavy tail cannot make an error unknowable.
_FARTHEST = 8.0


@dataclass(frozen=True, eq=False)
class Moments:
    """Each variable is taken in exact SDs from its exact mean. The moments are then, in order:
    the variables, their squares, the products of all item parameters, and three sums that show
    what is too small to see in any one term: of the products across items, each weighted by its
    exact value, and of the persons' abilities and squared abilities."""

    problem: Problem
    exact: Exact
    found: Array
    error: Array  # Monte Carlo standard errors
    ess: Array

    @classmethod
    def of(cls, outcome: Outcome, problem: Problem, exact: Exact) -> Moments:
        items = outcome.items[:, :, problem.free]
        ability = outcome.abilities.draws.reshape(*items.shape[:2], -1)
        values = scores(np.concatenate([items, ability], -1), exact)
        left, right = np.triu_indices(problem.layout.size, 1)
        rows = _lined_up(problem, exact, values, values**2, values[..., left] * values[..., right])
        # A variable that never moves has no ESS to compute.
        error = np.nan_to_num(mean_errors(rows), nan=np.inf)
        ess = np.nan_to_num(summarise(values).ess_bulk)
        return cls(problem, exact, rows.mean(axis=(0, 1)), error, ess)

    @cached_property
    def departures(self) -> Departures:
        z = self.z(self.exact)
        return Departures(z, np.abs(z) > Z_LIMIT, self.describe)

    @property
    def n_variables(self) -> int:
        return len(self.exact.mean)

    @property
    def means(self) -> Array:
        return self.found[: self.n_variables]

    @property
    def squares(self) -> Array:
        return self.found[self.n_variables : 2 * self.n_variables]

    @property
    def sds(self) -> Array:
        """As multiples of the exact SDs."""
        return np.sqrt(np.maximum(self.squares - self.means**2, 0))

    @property
    def least_ess(self) -> float:
        return float(self.ess.min())

    def expected(self, posterior: Exact) -> tuple[Array, Array]:
        """What these moments are under a posterior, and the error of its integration."""
        centre, unit, n_free = self.exact.mean, self.exact.sd, self.problem.layout.size
        shifts = posterior.means - centre
        squares = (posterior.squares - centre**2 - 2 * centre * shifts) / unit**2
        shifts, (of_items, products) = shifts / unit, item_moments(posterior, self.exact)
        shifts[:, :n_free], squares[:, :n_free] = of_items, products.diagonal(0, 1, 2)
        left, right = np.triu_indices(n_free, 1)
        rows = _lined_up(self.problem, self.exact, shifts, squares, products[:, left, right])
        return rows.mean(axis=0), rows.std(axis=0, ddof=1) / np.sqrt(len(rows))

    def total_error(self, posterior: Exact) -> Array:
        return np.hypot(self.error, self.expected(posterior)[1])

    def z(self, posterior: Exact) -> Array:
        return (self.found - self.expected(posterior)[0]) / self.total_error(posterior)

    def describe(self, moment: int) -> str:
        """One moment's difference from the exact value, as a clause."""
        names, count = variable_names(self.problem), self.n_variables
        mean, sd, (left, right) = (
            self.exact.mean,
            self.exact.sd,
            np.triu_indices(self.problem.layout.size, 1),
        )
        if moment < 2 * count:
            at = moment % count
            if moment < count or self.means[at] ** 2 > abs(self.sds[at] ** 2 - 1):
                found = mean[at] + sd[at] * self.means[at]
                shift = f"{number(abs(self.means[at]))} posterior SDs too"
                side = "high" if self.means[at] > 0 else "low"
                return f"the mean of {names[at]} is {_versus(found, mean[at])}: {shift} {side}"
            return f"the SD of {names[at]} is {_versus(sd[at] * self.sds[at], sd[at])}"
        values = _versus(self.found[moment], self.expected(self.exact)[0][moment])
        if (pair := moment - 2 * count) < len(left):
            return (
                f"the scaled covariance of {names[left[pair]]} and {names[right[pair]]} is {values}"
            )
        if pair == len(left):
            return f"the dependence between different items, summed up, is {values}"
        what = "mean" if pair == len(left) + 1 else "mean square"
        return f"over all persons, the {what} of the abilities in exact SDs is {values}"


def scores(values: Array, exact: Exact) -> Array:
    """Of the first variables, or of all."""
    count = values.shape[-1]
    return np.clip((values - exact.mean[:count]) / exact.sd[:count], -_FARTHEST, _FARTHEST)


@lru_cache(maxsize=4)
def item_moments(posterior: Exact, exact: Exact) -> tuple[Array, Array]:
    """For each scramble, the means of the item parameters' `scores` and of their products."""
    pairs = [(scores(values, exact), weights) for values, weights in posterior.points]
    return np.array([w @ x for x, w in pairs]), np.array([(w * x.T) @ x for x, w in pairs])


def variable_names(problem: Problem) -> list[str]:
    names = [f"{row}'s {parameter}" for row, parameter in problem.labels]
    return names + [f"person {person}'s ability" for person in problem.responses.person_ids]


def _versus(found: float, exact: float) -> str:
    return f"{number(found, 3)} where it should be {number(exact, 3)}"


def _lined_up(
    problem: Problem, exact: Exact, values: Array, squares: Array, products: Array
) -> Array:
    item, (left, right) = np.nonzero(problem.free)[0], np.triu_indices(problem.layout.size, 1)
    weights = item_moments(exact, exact)[1].mean(axis=0)[left, right] * (item[left] != item[right])
    across = products @ weights[:, None] / np.linalg.norm(weights)
    pooled = [each[..., -problem.n_persons :].mean(-1, keepdims=True) for each in (values, squares)]
    return np.concatenate([values, squares, products, across, *pooled], axis=-1)
