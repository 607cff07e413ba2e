"""Data, model and priors together: the one posterior that every sampler is given."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ogive.arrays import Array, Mask
from ogive.data.responses import Patterns, Responses
from ogive.errors import InputError
from ogive.model import population
from ogive.model.anchors import Anchors
from ogive.model.family import (
    COEFFICIENT,
    GUESS,
    NO_THRESHOLD,
    POPULATION_MEAN,
    POPULATION_SD,
    SLOPE,
    THRESHOLD,
    Family,
)
from ogive.model.features import (
    CATEGORIES,
    FIXED_ITEMS,
    FREE_POPULATION,
    LEARNED_PRIORS,
    OTHER_FAMILIES,
)
from ogive.model.layout import Layout
from ogive.model.priors import Priors, PriorsLike, resolve_priors
from ogive.model.quadrature import Quadrature
from ogive.model.spec import ASYMPTOTES, PARAMETERS, Model, Ordered

if TYPE_CHECKING:
    from ogive.likelihood.density import JointDensity, MarginalDensity


@dataclass(frozen=True, eq=False)
class Problem:
    """A posterior over item parameters and, unless abilities are standard normal, their population.

    Binary items' parameters travel as arrays of shape (..., items, 4), in the order slope,
    threshold, guess, slip. `fixed` has that shape too: NaN where a parameter is free, its value
    where it is not. A 3-parameter model is one whose slips are all fixed at 0. A free population
    adds rows to those arrays (see `population`), and ordered categories columns (see `Ordered`).
    `priors` is None for maximum likelihood. `grid`, if set, is where marginal samplers start.
    """

    responses: Responses
    model: Model
    priors: Priors | None
    fixed: Array
    grid: Quadrature | None = None
    anchors: Anchors | None = None

    def __post_init__(self) -> None:
        self.fixed.setflags(write=False)
        if self.responses.n_categories != self.model.n_categories:  # kernels check no bounds
            raise InputError(
                f"The {self.model.name} takes {self.model.n_categories} categories, and these "
                f"items have up to {self.responses.n_categories}. Use graded, gpcm or pcm."
            )

    @classmethod
    def build(
        cls,
        responses: Responses,
        model: str | Family = "4pno",
        priors: PriorsLike = "default",
        fix: Mapping[str, ArrayLike] | None = None,
        anchors: Anchors | None = None,
    ) -> Problem:
        """`fix` maps "guess" or "slip" to one value, or to one an item with NaN for free."""
        family = Model.named(model).sized(responses.n_categories)
        fixed = _fixed_values(responses, family, fix or {})
        if family.rasch:
            fixed[:, SLOPE] = 1
        if anchors := anchors and anchors.among(responses.item_names):
            anchors = anchors.within(family, responses)
            fixed[np.isin(responses.item_names, anchors.names)] = anchors.values
        scale = family.rasch or bool(anchors), bool(anchors)
        fixed = np.vstack([fixed, population.fixed_rows(responses.persons, fixed.shape[1], *scale)])
        return cls(responses, family, resolve_priors(priors, family), fixed, anchors=anchors)

    @property
    def n_persons(self) -> int:
        return self.responses.n_persons

    @property
    def n_items(self) -> int:
        return self.responses.n_items

    @property
    def patterns(self) -> Patterns:
        return self.responses.patterns

    @cached_property
    def layout(self) -> Layout:
        roles = np.tile(self.model.roles, (len(self.fixed), 1))
        roles[self.n_items :] = population.row_roles(
            self.responses.persons, roles[self.n_items :].shape
        )
        return Layout(self.fixed, roles)

    @property
    def free_population(self) -> bool:
        return len(self.fixed) > self.n_items

    @property
    def anchored(self) -> Mask:
        """Which items are wholly fixed."""
        return ~self.free[: self.n_items].any(axis=1)

    def items_of(self, values: NDArray) -> NDArray:
        """(..., rows, columns) values without the population's rows."""
        return values[..., : self.n_items, :]

    @property
    def items_alone(self) -> Problem:
        """As if abilities were standard normal."""
        return replace(self, fixed=self.items_of(self.fixed)) if self.free_population else self

    @cached_property
    def spans(self) -> NDArray[np.int64]:
        """(items, columns, 2): each `Family.moved_by`."""
        tops, place = np.unique(self.model.tops(self.items_of(self.fixed)), return_inverse=True)
        columns = range(self.fixed.shape[1])
        return np.array([[self.model.moved_by(top, at) for at in columns] for top in tops])[place]

    def arranged(self, values: Array) -> Array:
        """`Family.arranged` for arrays that may have the population's rows."""
        values = values.copy()
        self.items_of(values)[:] = self.model.arranged(self.items_of(values))
        return values

    def supports(self, values: Array) -> Mask:
        """`Family.supports` for all rows."""
        inside = np.ones(values.shape[:-1], bool)
        inside[..., : self.n_items] = self.model.supports(self.items_of(values))
        return inside

    def start(self, items: Array | None = None) -> Array:
        """Rough values for all rows. `items` may stand in for the family's own."""
        items = self.model.start(self.items_alone) if items is None else items
        if len(items) == len(self.fixed):
            return items
        return np.where(self.free, _on_fixed_scale(items, self), self.fixed)

    @cached_property
    def row_names(self) -> tuple[str, ...]:
        """The items, and then any groups and covariates."""
        persons = self.responses.persons
        groups = (
            [f"group {name}" for name in persons.group_names]
            if persons.group_names[1:]
            else ["the population"]
        )
        names = (*self.responses.item_names, *groups, *(term.name for term in persons.terms))
        return names[: len(self.fixed)]

    @property
    def free(self) -> Mask:
        """Which entries of the items' array are estimated."""
        return self.layout.free

    @cached_property
    def labels(self) -> list[tuple[str, str]]:
        """The row and the name of each free parameter."""
        own = {POPULATION_SD: "sd", POPULATION_MEAN: "mean", COEFFICIENT: "coefficient"}
        roles, tops = self.layout.roles, self.responses.top
        names = {top: {at: name for name, at in self.model.shown(top).items()} for top in set(tops)}
        return [
            (self.row_names[row], own.get(roles[row, column]) or names[tops[row]][column])
            for row, column in np.argwhere(self.free)
        ]

    @property
    def binary(self) -> bool:
        """Whether the model is one of those for right and wrong answers."""
        return isinstance(self.model, Model) and not self.ordered

    @property
    def ordered(self) -> bool:
        return isinstance(self.model, Ordered)

    @property
    def features(self) -> frozenset[str]:
        """What a sampler must have declared to be given this problem."""
        weights = self.priors.weights if self.priors else ()
        learned = any(each and role in self.layout.roles for role, each in enumerate(weights))
        asked = {
            LEARNED_PRIORS: learned,
            OTHER_FAMILIES: not isinstance(self.model, Model),
            CATEGORIES: self.ordered,
            FREE_POPULATION: self.free_population,
            FIXED_ITEMS: not self.items_of(self.free)[:, SLOPE].all(),
        }
        return frozenset(feature for feature, present in asked.items() if present)

    def joint(self) -> JointDensity:
        """The log posterior of items and abilities, on unconstrained coordinates."""
        from ogive.likelihood.density import JointDensity

        return JointDensity(self)

    def marginal(self) -> MarginalDensity:
        """The log posterior of the items alone, abilities being summed over `grid`."""
        from ogive.likelihood.density import MarginalDensity

        return MarginalDensity(self)

    def on_grid(self, grid: Quadrature) -> Problem:
        return replace(self, grid=grid)


def _on_fixed_scale(items: Array, problem: Problem) -> Array:
    """Items that suit standard normal abilities, moved with the population onto the scale of the
    fixed slopes and thresholds."""
    fixed, rows = problem.items_of(problem.fixed), np.zeros_like(problem.fixed)
    ratios = items[:, SLOPE] / fixed[:, SLOPE]
    gaps = (fixed[:, THRESHOLD] - items[:, THRESHOLD]) / fixed[:, SLOPE]
    sd, mean = (
        np.nanmedian(x) if np.isfinite(x).any() else usual for x, usual in ((ratios, 1), (gaps, 0))
    )
    rows[: len(items)] = items
    rows[: len(items), SLOPE] /= sd
    rows[:, problem.model.thresholds] += mean * rows[:, [SLOPE]]
    rows[problem.layout.roles == POPULATION_SD] = sd
    rows[problem.layout.roles == POPULATION_MEAN] = mean
    return rows


def _fixed_values(responses: Responses, model: Model, fix: Mapping[str, ArrayLike]) -> Array:
    fixed = np.full((responses.n_items, len(model.columns)), np.nan)
    fixed[:, ~np.isin(model.columns, model.parameters)] = 0.0
    for name, given in fix.items():
        if name not in ("guess", "slip"):
            raise InputError(f"Only guess and slip can be fixed, not {name!r}.")
        try:
            values = np.broadcast_to(np.asarray(given, dtype=float), responses.n_items)
        except ValueError:
            raise InputError(
                f"Fix {name} at one number, or at one for each of the {responses.n_items} items."
            ) from None
        if name in model.parameters:
            fixed[:, model.columns.index(name)] = values
        elif np.nan_to_num(values).any():
            larger = Model(PARAMETERS.index(name) + 1, model.logistic).name
            if isinstance(model, Ordered):
                larger += "+graded" if model.increasing else "+gpcm"
            raise InputError(f"The {model.name} has no {name} to fix. Use the model {larger}.")
    if isinstance(model, Ordered):
        fixed[responses.top > 1, ASYMPTOTES] = 0.0
        for k, column in enumerate(model.thresholds, 1):
            fixed[responses.top < k, column] = NO_THRESHOLD
    known = np.nan_to_num(fixed[:, np.greater_equal(model.roles, GUESS)])
    impossible = np.flatnonzero((known < 0).any(axis=1) | (known.sum(axis=1) >= 1))
    if impossible.size:
        raise InputError(
            f"Item {responses.item_names[impossible[0]]}: a fixed guess or slip must be at "
            "least 0, and their sum below 1."
        )
    return fixed
