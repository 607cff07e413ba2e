"""Item parameters from a bank's table, in whichever convention its columns show."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ogive.analysis.conventions import unreversed
from ogive.data.limits import MOST_CATEGORIES
from ogive.data.parameters import read_parameters
from ogive.data.tokens import listed
from ogive.errors import InputError
from ogive.model.anchors import Anchors
from ogive.model.family import NO_THRESHOLD, REACHABLE
from ogive.model.spec import ASYMPTOTES, LOGISTIC_SCALE, PARAMETERS, Model, Ordered

_STEMS = ("threshold_", "difficulty_", "b", "d")  # of an ordered item's numbered columns
_COLUMNS = (
    *PARAMETERS,
    *("difficulty", "a", "a1", "b", "c", "d", "g", "u", "asymptote", "upper_asymptote"),
    *(f"{stem}{k}" for stem in _STEMS for k in range(MOST_CATEGORIES)),
    "a2",  # read only to refuse a multidimensional bank
)
_SOUND_ASYMPTOTES = "asymptotes between 0 and 1 that do not cross."
_CONVENTIONS = (
    "ogive's slope,threshold[,guess,slip]; mirt's a1,d[,g,u]; BILOG's slope,threshold,asymptote; "
    "or the logistic a,b[,c]"
)


def read_bank(source: Any, model: Model | None) -> tuple[Anchors, list[str]]:
    """The bank, and the names of its items with negative slopes, whose curves are mirrored to rise.

    `model` is needed only where the columns leave it open: the link of ogive's own columns, and
    whether numbered thresholds are graded. An item with no values at all is left out.
    """
    name = Path(source).name if isinstance(source, str | os.PathLike) else "the table of anchors"
    table = read_parameters(source, _COLUMNS).dropna(how="all")
    if "a2" in table and (loading := table["a2"].fillna(0) != 0).any():
        raise InputError(
            f"In {name}, there is a second slope, a2, for {listed(table.index[loading])}. "
            "ogive's models have one dimension."
        )
    items, logistic = _converted(_with_first_steps(table), name, model)
    later, graded = _later_thresholds(table, items["slope"], name, model)
    values = np.column_stack([items.fillna({"guess": 0.0, "slip": 0.0}), later])
    size = 3 + max(np.flatnonzero(values[:, ASYMPTOTES].any(axis=0)), default=-1)
    rasch = logistic and size == 2 and bool(np.allclose(values[:, 0], 1))
    found = Model(int(size), logistic, rasch)
    if later.size:
        found = Ordered(
            int(size), True, rasch and not graded, graded, bool(size > 2), later.shape[1] + 2
        )
    values = unreversed(values, falling := values[:, 0] < 0, found)
    sound = (values[:, 0] > 0) & np.isfinite(values[:, 1]) & found.supports(values)
    sound &= (np.diff(later > REACHABLE, prepend=False).sum(axis=1) < 2) & (
        (found.tops(values) == 1) | ~values[:, ASYMPTOTES].any(axis=1)
    )
    if not sound.all():
        raise InputError(
            f"In {name}, {listed(table.index[~sound])} need a slope other than 0, a location, and "
            + ("thresholds that rise, with none left out." if later.size else _SOUND_ASYMPTOTES)
        )
    no_draws = np.empty((0, *values.shape))
    return Anchors(name, found, tuple(table.index), values, no_draws), list(table.index[falling])


def _with_first_steps(table: pd.DataFrame) -> pd.DataFrame:
    """An ordered item's first threshold, under the name of a binary item's only one."""
    table = table.copy()
    for stem in _STEMS:
        if (first := f"{stem}1") in table:
            own = stem.rstrip("_")
            table[own] = table[own].fillna(table[first]) if own in table else table[first]
    return table


def _later_thresholds(
    table: pd.DataFrame, slope: pd.Series, name: str, model: Model | None
) -> tuple[np.ndarray, bool]:
    """Those from the second on, and whether they are a graded model's."""
    stem = next(
        (stem for stem in _STEMS if table.filter([f"{stem}2"]).notna().any(axis=None)), None
    )
    if stem is None:
        return np.zeros((len(table), 0)), False
    if isinstance(model, Ordered) and "d0" not in table:
        graded = model.increasing
    elif stem == "d":  # mirt gives partial-credit items a d0
        graded = "d0" not in table
    else:
        raise InputError(
            f"{name} does not say whether its thresholds are graded or partial credit. "
            "Give --model graded or --model gpcm."
        )
    last = max(k for k in range(MOST_CATEGORIES) if f"{stem}{k}" in table)
    values = table.reindex(columns=[f"{stem}{k}" for k in range(1, last + 1)]).to_numpy()
    if stem == "d":
        values = -values if graded else -np.diff(values, prepend=0)
    elif stem != "threshold_":
        values = values * slope.to_numpy()[:, None]
    return np.nan_to_num(values[:, 1:], nan=NO_THRESHOLD), graded


def _converted(table: pd.DataFrame, name: str, model: Model | None) -> tuple[pd.DataFrame, bool]:
    """With ogive's columns, and whether they are logistic."""

    def first(*columns: str, usual: float = np.nan) -> pd.Series:
        return next(
            (table[each] for each in columns if each in table), pd.Series(usual, table.index)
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
    elif "b" in table:  # then d is an upper asymptote, and no intercept
        slope, upper = first("a", "a1", usual=1), first("u", "d", usual=1)
        threshold = slope * table["b"]
    elif "d" in table and {"a", "a1"} & set(table):
        slope, threshold = first("a", "a1"), -table["d"]
    else:
        raise InputError(
            f"{name} has the columns {listed(table.columns)}, but needs {_CONVENTIONS}."
        )
    guess = first("guess", "asymptote", "g", "c", usual=0)
    return pd.concat([slope, threshold, guess, 1 - upper], axis=1, keys=PARAMETERS), logistic
