"""A user's data, read, scored and screened."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ogive.data.options import DataOptions
from ogive.data.responses import Responses
from ogive.errors import InputError


class Finding(NamedTuple):
    kind: str
    items: tuple[str, ...]
    message: str


@dataclass(frozen=True, eq=False)
class Dataset:
    source: str
    options: DataOptions
    all_responses: Responses
    responses: Responses
    findings: tuple[Finding, ...] = ()

    @property
    def item_names(self) -> tuple[str, ...]:
        return self.all_responses.item_names

    @property
    def estimated(self) -> NDArray[np.bool_]:
        return np.isin(self.item_names, self.responses.item_names)

    def item_table(self) -> pd.DataFrame:
        frame = pd.DataFrame(self.all_responses.to_matrix())
        rest = frame.rsub(frame.sum(axis=1), axis=0)
        columns = {"item": self.item_names, "answers": frame.count()}
        columns |= {"proportion_correct": frame.mean(), "item_rest": frame.corrwith(rest)}
        return pd.DataFrame(columns | {"estimated": self.estimated, "flags": ""})

    def to_json(self) -> dict[str, Any]:
        table = self.item_table()
        return {
            "source": self.source,
            "options": self.options.to_json(),
            "findings": [finding._asdict() for finding in self.findings],
            "items": table.astype(object).where(table.notna(), None).to_dict("list"),
        }


def load_dataset(data: Any, options: DataOptions | None = None, screen: bool = True) -> Dataset:
    if isinstance(data, Dataset):
        return data
    source = Path(data).name if isinstance(data, str | Path) else "data"
    responses = getattr(data, "responses", data)
    if not isinstance(responses, Responses):
        frame = pd.read_csv(data, dtype={"id": str}) if source != "data" else pd.DataFrame(data)
        ids = frame.pop("id").to_numpy() if "id" in frame else None
        if not (frame.isin([0, 1]) | frame.isna()).all(axis=None):
            raise InputError("Responses must be 0, 1 or missing.")
        names = None if isinstance(data, np.ndarray) else tuple(map(str, frame.columns))
        responses = Responses.from_matrix(frame.to_numpy(float), ids, names)
    return Dataset(source, options or DataOptions(), responses, responses)
