"""Data, model and priors together: the one posterior that every sampler is given."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ogive.data.responses import Patterns, Responses
from ogive.errors import InputError
from ogive.model.family import GUESS, SLOPE, THRESHOLD, Family
from ogive.model.features import LEARNED_PRIORS, OTHER_FAMILIES
from ogive.model.layout import Layout
from ogive.model.priors import Priors, PriorsLike, resolve_priors
from ogive.model.spec import PARAMETERS, Model

if TYPE_CHECKING:
    from ogive.likelihood.density import JointDensity, MarginalDensity
    from ogive.model.quadrature import Quadrature

_MOST_REJECTIONS = 100_000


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
    fixed: NDArray[np.float64]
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
    def free(self) -> NDArray[np.bool_]:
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

    def sample_prior(self, rng: np.random.Generator) -> NDArray[np.float64]:
        """One draw of all item parameters from the prior."""
        if self.priors is None:
            raise InputError("There is nothing to draw from without priors.")
        items = self.fixed.copy()
        pending = np.arange(self.n_items)
        for _ in range(_MOST_REJECTIONS):
            parts = [
                weights.draw(part, rng) if weights else part
                for part, weights in zip(self.priors.parts, self.priors.weights, strict=True)
            ]
            columns = [parts[role].sample(rng, pending.size) for role in self.model.roles]
            drawn = np.column_stack(columns)
            items[pending] = np.where(self.free[pending], drawn, self.fixed[pending])
            outside = ~self.model.supports(items[pending])
            if not outside.any():
                if self.priors.on_difficulty:
                    items[:, np.equal(self.model.roles, THRESHOLD)] *= items[:, [SLOPE]]
                return items
            # Items that share a learned mean and SD are accepted or rejected together.
            pending = pending if LEARNED_PRIORS in self.features else pending[outside]
        raise InputError("These priors hardly ever give guess + slip < 1. Lower their means.")


def _fixed_values(
    responses: Responses, model: Model, fix: Mapping[str, ArrayLike]
) -> NDArray[np.float64]:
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
