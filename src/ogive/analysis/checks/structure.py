"""The verdict on the test itself: whether its items measure one thing, and by what model."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ogive.analysis.checks.dimensions import find_dimensions
from ogive.analysis.checks.local_dependence import Pairs
from ogive.analysis.checks.omega import correlation_between, general_share
from ogive.analysis.checks.simpler import SMALL, simpler_model
from ogive.analysis.e_step import some_persons
from ogive.arrays import Array
from ogive.data.covariances import Covariances, nothing_in_common
from ogive.likelihood.abilities import at_most
from ogive.model.curves import expected_scores
from ogive.model.family import SLOPE
from ogive.model.population import node_weights
from ogive.model.problem import Problem
from ogive.model.quadrature import Quadrature
from ogive.model.spec import Model
from ogive.text import Statement, joined

_MOST_NAMED, _MOST_CLUSTERS = 30, 10
_CURVE_DRAWS = 20
# Two sets of items whose traits correlate by more are facets of one. It is the usual limit of
# discriminant validity.
_ONE_TRAIT = 0.85
_SIMPLER_RESPONSES = 300_000  # enough to tell asymptotes that matter


@dataclass(frozen=True)
class Structure:
    nothing_in_common: bool = False
    dimensions: tuple[list[str], ...] = ()  # two sets of items that measure different things
    clusters: list[list[str]] = field(default_factory=list)
    # What is left of the scores' reliability when these are allowed for; None if it is not known.
    reliable_share: float | None = 1.0
    simpler: Model | None = None

    @property
    def faults(self) -> list[Statement]:
        if self.nothing_in_common:
            detail = (
                "Their answers are as unrelated as coin flips, so the slopes and abilities mean "
                "nothing. Check the key, and that each row holds one person's answers."
            )
            return [Statement("bad", "These items measure nothing in common.", detail)]
        faults = []
        if self.dimensions:
            first, second = (joined(names, _MOST_NAMED) for names in self.dimensions)
            headline = "There is a second dimension: two sets of items measure different things."
            detail = f"One is {first}. The other is {second}. Fit each set alone, with --drop."
            faults.append(Statement("warn", headline, detail))
        if self.clusters:
            faults.append(Statement("warn", *self._about_clusters()))
        return faults

    def _about_clusters(self) -> tuple[str, str]:
        count = len(self.clusters)
        where = "one cluster" if count == 1 else f"{count} clusters"
        named = [joined(names, _MOST_NAMED) for names in self.clusters[:_MOST_CLUSTERS]]
        more = f"; and {count - len(named)} more" if count > len(named) else ""
        allowed = "is overstated" if self.reliable_share is None else "allows for that"
        return (
            f"Items depend on each other in {where}.",
            f"They may share a passage, or give each other away: {'; '.join(named)}{more}. "
            f"The reliability {allowed}, and the abilities' standard errors are too small.",
        )

    @property
    def statements(self) -> list[Statement]:
        """The faults, and then any simpler model."""
        if self.simpler is None:
            return self.faults
        absent = "guessing or slipping" if self.simpler.n_parameters == 2 else "slipping"
        detail = (
            f"The data speak against {absent} of {SMALL:.0%} or more. "
            f"--model {self.simpler.name} is quicker and has fewer parameters to report."
        )
        return [
            *self.faults,
            Statement("plain", f"A {self.simpler.name.upper()} would do.", detail),
        ]


def find_structure(
    problem: Problem, draws: Array, grid: Quadrature, pairs: Pairs, targeted: bool
) -> Structure:
    """If items were `targeted` at persons, their covariances show the design and not the test."""
    covariances = None if targeted else Covariances.of(problem.responses)
    if covariances and nothing_in_common(covariances):
        return Structure(nothing_in_common=True, reliable_share=0.0)
    sides, clusters = find_dimensions(pairs, np.mean(problem.responses.top > 1))
    share: float | None = None if clusters else 1.0
    if covariances and (sides or clusters):
        items = problem.items_of(draws)
        weights = node_weights(problem.responses, draws.mean(axis=0), grid)
        curves = expected_scores(problem.model, at_most(items, _CURVE_DRAWS), grid.nodes)
        predicted = covariances.predicted(curves.mean(axis=0), weights)
        if sides and correlation_between(covariances, predicted, sides) > _ONE_TRAIT:
            sides = None
        if clusters:
            slopes = np.median(items[..., SLOPE], axis=0)
            share = general_share(covariances, predicted, slopes, clusters)
    simpler = (
        None if sides else simpler_model(some_persons(problem, _SIMPLER_RESPONSES), draws, grid)
    )

    def named(items: NDArray[np.intp]) -> list[str]:
        return [problem.responses.item_names[item] for item in items]

    dimensions = tuple(map(named, sorted(sides or (), key=min)))
    return Structure(False, dimensions, list(map(named, clusters)), share, simpler)
