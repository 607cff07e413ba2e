"""Items whose parameters are known from an earlier calibration."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.data.tokens import listed, matches
from ogive.errors import InputError
from ogive.model.family import GUESS, SLOPE
from ogive.model.spec import Model


@dataclass(frozen=True, eq=False)
class Anchors:
    source: str
    model: Model
    names: tuple[str, ...]
    values: Array  # (items, 4)
    draws: Array  # (draws, items, 4); none if their uncertainty is not known
    unit: float = 1.0  # the SD of the source's reference population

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
        return replace(
            self, names=names, values=self.values[list(places)], draws=self.draws[:, places]
        )

    def check_suits(self, model: Model) -> None:
        beyond = self.values[:, max(GUESS, model.n_parameters) :].any()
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
