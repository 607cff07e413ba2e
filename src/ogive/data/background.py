"""What is known of each person besides the answers: a group, and covariates."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive.arrays import Array

EVERYONE = "all"


class Term(NamedTuple):
    """A regressor: a column's numbers or, with a `level`, whether the column holds that. It is
    used as (value − centre) / scale, so that neither its origin nor its unit changes a result."""

    name: str
    column: str
    level: str | None
    centre: float = 0.0
    scale: float = 1.0
    against: str | None = None  # the first level, which has no term


@dataclass(frozen=True, eq=False)
class Background:
    group: NDArray[np.int32]  # each person's place in `group_names`
    covariates: Array  # (persons, terms)
    group_names: tuple[str, ...] = (EVERYONE,)  # the reference comes first
    terms: tuple[Term, ...] = ()

    @staticmethod
    def none(n_persons: int) -> Background:
        return Background(np.zeros(n_persons, np.int32), np.zeros((n_persons, 0)))

    def __getitem__(self, persons: Any) -> Background:
        return replace(self, group=self.group[persons], covariates=self.covariates[persons])

    @cached_property
    def keys(self) -> NDArray[np.uint64]:
        """A hash that persons share if their abilities have one distribution."""
        import pandas as pd

        table = pd.DataFrame(self.covariates).assign(group=self.group)
        return pd.util.hash_pandas_object(table, index=False).to_numpy()

    def to_json(self) -> dict[str, Any]:
        return {"groups": list(self.group_names), "terms": [term._asdict() for term in self.terms]}
