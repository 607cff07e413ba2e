"""Items whose parameters are known from an earlier calibration."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.data.responses import Responses
from ogive.data.tokens import listed, matches
from ogive.errors import InputError
from ogive.model.family import NO_THRESHOLD, SLIP, SLOPE
from ogive.model.spec import Model, Ordered


@dataclass(frozen=True, eq=False)
class Anchors:
    source: str
    model: Model
    names: tuple[str, ...]
    values: Array  # (items, columns)
    draws: Array  # (draws, items, columns); none if their uncertainty is not known
    unit: float = 1.0  # the SD of the source's reference population
    scales: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the codes, where known

    def among(self, items: tuple[str, ...]) -> Anchors:
        """Those that are among these items, in their order and under their names."""
        found = [
            (name, at)
            for name, at in zip(items, matches(items, self.names), strict=True)
            if at is not None
        ]
        if not found:
            raise InputError(
                f"None of the anchors in {self.source} ({listed(self.names, 5)}) is among the "
                f"items ({listed(items, 5)}). Items are matched by name."
            )
        names, places = zip(*found, strict=True)
        scales = {
            name: self.scales[self.names[at]] for name, at in found if self.names[at] in self.scales
        }
        values, draws = self.values[list(places)], self.draws[:, places]
        return replace(self, names=names, values=values, draws=draws, scales=scales)

    @property
    def categories(self) -> dict[str, Sequence[str] | int]:
        """Each item's codes or, where those are not known, how many it has."""
        counts = zip(self.names, (self.model.tops(self.values) + 1).tolist(), strict=True)
        return {name: self.scales.get(name, count) for name, count in counts}

    def within(self, model: Model, responses: Responses) -> Anchors:
        """With that model's columns."""
        self.check_suits(model)
        tops = responses.top[np.isin(responses.item_names, self.names)]
        if unlike := np.array(self.names)[tops != self.model.tops(self.values)].tolist():
            raise InputError(
                f"The categories of {listed(unlike)} are not those in {self.source}. "
                "Estimate them anew with --free-anchors."
            )

        def widened(values: Array) -> Array:
            padding = np.full((*values.shape[:-1], len(model.columns)), NO_THRESHOLD)
            return np.concatenate([values, padding], axis=-1)[..., : len(model.columns)]

        own = self.model.sized(model.n_categories)
        return replace(self, model=own, values=widened(self.values), draws=widened(self.draws))

    def check_suits(self, model: Model) -> None:
        beyond = self.values[:, model.n_parameters : SLIP + 1].any()
        if self.model.tops(self.values).max() > 1:
            beyond |= not isinstance(model, Ordered) or model.increasing != self.model.increasing
        unequal = model.rasch and not np.allclose(self.values[:, SLOPE], 1)
        if beyond or unequal or model.logistic != self.model.logistic:
            raise InputError(
                f"The anchors in {self.source} are those of a {self.model.name}, which the "
                f"{model.name} cannot hold. Use --model {self.model.name}."
            )

    def to_json(self) -> dict[str, Any]:
        return {
            "source": self.source,
            "model": self.model.name,
            "items": self.names,
            "unit": self.unit,
        }
