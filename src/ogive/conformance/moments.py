"""The moments of a sampler's draws beside the exact ones, and their differences in words."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ogive.arrays import Array
from ogive.conformance.exact import Exact
from ogive.diagnostics import summarise
from ogive.model.problem import Problem
from ogive.model.spec import PARAMETERS
from ogive.sampling.runner import Outcome
from ogive.text import number


@dataclass(frozen=True, eq=False)
class Moments:
    """Each variable is taken in exact SDs from its exact mean. The moments are then, in order:
    the variables, their squares, the products within each item, and the persons' average
    ability and squared ability, which show what is too small to see in any one person."""

    problem: Problem
    exact: Exact
    found: Array
    error: Array  # Monte Carlo standard errors
    ess: Array

    @classmethod
    def of(cls, outcome: Outcome, problem: Problem, exact: Exact) -> Moments:
        items = outcome.items[:, :, problem.free]
        ability = outcome.abilities.draws.reshape(*items.shape[:2], -1)
        scores = np.clip((np.concatenate([items, ability], -1) - exact.mean) / exact.sd, -1e9, 1e9)
        left, right = _pairs(problem)
        summary = summarise(
            _lined_up(problem, scores, scores**2, scores[..., left] * scores[..., right])
        )
        # A variable that never moves has no ESS to compute.
        error, ess = np.nan_to_num(summary.mcse, nan=np.inf), np.nan_to_num(summary.ess_bulk)
        return cls(problem, exact, summary.mean, error, ess)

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
        return float(self.ess[: self.n_variables].min())

    def expected(self, posterior: Exact) -> tuple[Array, Array]:
        """What these moments are under a posterior, and the error of its integration."""
        centre, unit = self.exact.mean, self.exact.sd
        left, right = _pairs(self.problem)
        shifts = posterior.means - centre
        squares = posterior.squares - centre**2 - 2 * centre * shifts
        products = posterior.products[:, left, right] - centre[left] * centre[right]
        products -= centre[left] * shifts[:, right] + centre[right] * shifts[:, left]
        scaled = shifts / unit, squares / unit**2, products / (unit[left] * unit[right])
        rows = _lined_up(self.problem, *scaled)
        return rows.mean(axis=0), rows.std(axis=0, ddof=1) / np.sqrt(len(rows))

    def total_error(self, posterior: Exact) -> Array:
        return np.hypot(self.error, self.expected(posterior)[1])

    def z(self, posterior: Exact) -> Array:
        return (self.found - self.expected(posterior)[0]) / self.total_error(posterior)

    def describe(self, moment: int) -> str:
        """One moment's difference from the exact value, as a clause."""
        names, count = variable_names(self.problem), self.n_variables
        mean, sd, (left, right) = self.exact.mean, self.exact.sd, _pairs(self.problem)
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
        what = "mean" if pair == len(left) else "mean square"
        return f"over all persons, the {what} of the abilities in exact SDs is {values}"


def variable_names(problem: Problem) -> list[str]:
    items = problem.responses.item_names
    names = [f"{items[item]}'s {PARAMETERS[column]}" for item, column in np.argwhere(problem.free)]
    return names + [f"person {person}'s ability" for person in problem.responses.person_ids]


def _versus(found: float, exact: float) -> str:
    return f"{number(found, 3)} where it should be {number(exact, 3)}"


def _pairs(problem: Problem) -> tuple[list[int], list[int]]:
    item = np.nonzero(problem.free)[0]
    pairs = [(a, b) for a, b in combinations(range(len(item)), 2) if item[a] == item[b]]
    return [a for a, _ in pairs], [b for _, b in pairs]


def _lined_up(problem: Problem, scores: Array, squares: Array, products: Array) -> Array:
    pooled = [each[..., -problem.n_persons :].mean(-1, keepdims=True) for each in (scores, squares)]
    return np.concatenate([scores, squares, products, *pooled], axis=-1)
