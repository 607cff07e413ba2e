"""Data, model and priors together: the one posterior that every sampler is given."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ogive.arrays import Array, Mask
from ogive.data.responses import Patterns, Responses
from ogive.errors import InputError
from ogive.model.family import GUESS, Family
from ogive.model.features import LEARNED_PRIORS, OTHER_FAMILIES
from ogive.model.layout import Layout
from ogive.model.priors import Priors, PriorsLike, resolve_priors
from ogive.model.quadrature import Quadrature
from ogive.model.spec import PARAMETERS, Model

if TYPE_CHECKING:
    from ogive.likelihood.density import JointDensity, MarginalDensity


@dataclass(frozen=True, eq=False)
class Problem:
    """A posterior over item parameters, with standard normal abilities.

    Binary items' parameters travel as arrays of shape (..., items, 4), in the order slope,
    threshold, guess, slip. `fixed` has that shape too: NaN where a parameter is free, its value
    where it is not. A 3-parameter model is one whose slips are all fixed at 0.
    `priors` is None for maximum likelihood. `grid`, if set, is where marginal samplers start.
    """

    responses: Responses
    model: Model
    priors: Priors | None
    fixed: Array
    grid: Quadrature | None = None

    def __post_init__(self) -> None:
        self.fixed.setflags(write=False)
        if self.responses.n_categories != self.model.n_categories:  # kernels check no bounds
            raise InputError(f"The {self.model.name} takes {self.model.n_categories} categories.")

    @classmethod
    def build(
        cls,
        responses: Responses,
        model: str | Family = "4pno",
        priors: PriorsLike = "default",
        fix: Mapping[str, ArrayLike] | None = None,
    ) -> Problem:
        """`fix` maps "guess" or "slip" to one value, or to one an item with NaN for free."""
        family = Model.named(model)
        fixed = _fixed_values(responses, family, fix or {})
        return cls(responses, family, resolve_priors(priors, family), fixed)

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
        return Layout(self.fixed, self.model)

    @property
    def free(self) -> Mask:
        """Which entries of the items' array are estimated."""
        return self.layout.free

    @cached_property
    def labels(self) -> list[tuple[str, str]]:
        """The item and the name of each free parameter."""
        names, columns = self.responses.item_names, self.model.columns
        return [(names[item], columns[column]) for item, column in np.argwhere(self.free)]

    @property
    def binary(self) -> bool:
        """Whether the model is one of the six for right and wrong answers."""
        return isinstance(self.model, Model)

    @property
    def features(self) -> frozenset[str]:
        """What a sampler must have declared to be given this problem."""
        weights = self.priors.weights if self.priors else ()
        learned = any(each and role in self.layout.roles for role, each in enumerate(weights))
        return frozenset([LEARNED_PRIORS] * learned + [OTHER_FAMILIES] * (not self.binary))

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


def _fixed_values(responses: Responses, model: Model, fix: Mapping[str, ArrayLike]) -> Array:
    fixed = np.full((responses.n_items, len(model.columns)), np.nan)
    fixed[:, model.n_parameters :] = 0.0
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
            raise InputError(f"The {model.name} has no {name} to fix. Use the model {larger}.")
    known = np.nan_to_num(fixed[:, np.greater_equal(model.roles, GUESS)])
    impossible = np.flatnonzero((known < 0).any(axis=1) | (known.sum(axis=1) >= 1))
    if impossible.size:
        raise InputError(
            f"Item {responses.item_names[impossible[0]]}: a fixed guess or slip must be at "
            "least 0, and their sum below 1."
        )
    return fixed
