"""Item parameters from a bank's table, in whichever convention its columns show."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ogive.analysis.conventions import unreversed
from ogive.data.parameters import read_parameters
from ogive.data.tokens import listed
from ogive.errors import InputError
from ogive.model.anchors import Anchors
from ogive.model.spec import LOGISTIC_SCALE, PARAMETERS, Model

_OTHERS = ("a", "a1", "b", "b1", "b2", "c", "d", "g", "u", "asymptote", "upper_asymptote")
_CONVENTIONS = (
    "ogive's slope,threshold[,guess,slip]; mirt's a1,d[,g,u]; BILOG's slope,threshold,asymptote; "
    "or the logistic a,b[,c]"
)


def read_bank(source: Any, model: Model | None) -> tuple[Anchors, list[str]]:
    """And the items whose curves fall, which are turned to rise. Only ogive's own columns need
    `model`, for its link. An item with no values at all is left out."""
    name = Path(source).name if isinstance(source, str | os.PathLike) else "the table of anchors"
    table = read_parameters(source, (*PARAMETERS, "difficulty", *_OTHERS)).dropna(how="all")
    items, logistic = _converted(table, name, model)
    values = items.fillna({"guess": 0.0, "slip": 0.0}).to_numpy()
    values = unreversed(values, falling := values[:, 0] < 0)
    sound = (values[:, 0] > 0) & np.isfinite(values[:, 1]) & Model(4, logistic).supports(values)
    if not sound.all():
        raise InputError(
            f"In {name}, {listed(table.index[~sound])} need a slope other than 0, a location, and "
            "asymptotes between 0 and 1 that do not cross."
        )
    size = 2 + max(np.flatnonzero(values[:, 2:].any(axis=0)), default=-1) + 1
    rasch = logistic and size == 2 and bool(np.allclose(values[:, 0], 1))
    bank = Anchors(
        name, Model(int(size), logistic, rasch), tuple(table.index), values, values[None][:0]
    )
    return bank, list(table.index[falling])


def _converted(table: pd.DataFrame, name: str, model: Model | None) -> tuple[pd.DataFrame, bool]:
    """With ogive's columns, and whether they are logistic."""

    def first(*columns: str, usual: float = np.nan) -> pd.Series:
        return next(
            (table[each] for each in columns if each in table), pd.Series(usual, table.index)
        )

    if first("b2").notna().any():
        raise InputError(
            f"{name} has items with more than two categories, which ogive does not fit."
        )
    logistic, upper = True, first("u", "upper_asymptote", usual=1)
    if "asymptote" in table:
        slope = LOGISTIC_SCALE * first("slope")
        threshold = slope * first("threshold")
    elif "slope" in table:
        if model is None:
            raise InputError(
                f"{name} does not say whether its curves are logistic. Give its --model."
            )
        slope, logistic, upper = table["slope"], model.logistic, 1 - first("slip", usual=0)
        threshold = first("threshold") if "threshold" in table else slope * first("difficulty")
    elif {"b", "b1"} & set(table):  # then d is an upper asymptote, and no intercept
        slope, upper = first("a", "a1", usual=1), first("u", "d", usual=1)
        threshold = slope * first("b", "b1")
    elif "d" in table and {"a", "a1"} & set(table):
        slope, threshold = first("a", "a1"), -table["d"]
    else:
        raise InputError(
            f"{name} has the columns {listed(table.columns)}, but needs {_CONVENTIONS}."
        )
    guess = first("guess", "asymptote", "g", "c", usual=0)
    return pd.concat([slope, threshold, guess, 1 - upper], axis=1, keys=PARAMETERS), logistic
