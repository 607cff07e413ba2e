"""`ogive.table`: from total scores to abilities and scale scores."""

import math
from collections.abc import Mapping
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from ogive.analysis.score_table import MOST_ITEMS, Scale, total_table
from ogive.api.load import open_fit
from ogive.api.objects import Fit
from ogive.api.options import OutputOptions, takes
from ogive.arrays import Mask
from ogive.data.forms import find_forms
from ogive.data.options import texts_of
from ogive.data.responses import Responses
from ogive.data.scales import lowest_total
from ogive.data.tokens import chosen, listed
from ogive.errors import InputError
from ogive.files import PathLike, write_csv
from ogive.model.population import pooled_normal


@takes(to=OutputOptions)
def table(
    fit: Fit | PathLike,
    *,
    scale: str | Mapping[str, float] | None = None,
    cut_score: float | None = None,
    items: Any = None,
    to: OutputOptions,
) -> pd.DataFrame:
    """A row for each total score, on each form of the fit or on `items`.

    `scale` gives reported scores a `mean` and an `sd` in the reference population. `cut_score` is
    the least reported score that passes or, without a scale, the least ability.
    """
    reported, cut = _scale(scale), None if cut_score is None else _number("--cut-score", cut_score)
    path, fit = to.file(), open_fit(fit, to.display)
    problem, parts = fit.problem, {}
    for name, (own, takers) in _forms(problem.responses, items).items():
        if own.sum() > MOST_ITEMS:
            raise InputError(
                f"A table covers at most {MOST_ITEMS:,} items. Choose some with --items."
            )
        population = pooled_normal(problem.responses.of_persons(takers), fit.pooled.mean(axis=0))
        draws = problem.items_of(fit.pooled)[:, own]
        parts[name] = total_table(
            problem.model, draws, fit.reference_population, population, reported, cut
        )
        if scales := fit.record["data"]["options"].get("scales"):
            names = compress(problem.responses.item_names, own)
            parts[name]["total"] += lowest_total(map(scales.get, names))
    rows = (
        pd.concat(parts, names=["form"]).reset_index(0, drop=len(parts) == 1).reset_index(drop=True)
    )
    every = fit.record["data"]["items"]
    if left_out := [
        name for name, used in zip(every["item"], every["estimated"], strict=True) if not used
    ]:
        to.display.note(
            f"The totals leave out the items that were not estimated: {listed(left_out)}."
        )
    if cut is not None and rows["passes"].nunique() == 1:
        scores = rows["scale_score" if reported else "ability"]
        what = "scale scores" if reported else "without --scale, abilities"
        raise InputError(
            f"--cut-score {cut:g} separates nobody: {what} "
            f"run from {scores.min():.4g} to {scores.max():.4g}."
        )
    if path:
        write_csv(rows, path)
    return rows


def _forms(responses: Responses, items: Any) -> dict[str, tuple[Mask, Mask]]:
    """Each one's items and takers. A form that is a group has the group's name."""
    everyone, own = np.ones(responses.n_persons, bool), np.zeros(responses.n_items, bool)
    if patterns := texts_of(items):
        own[chosen("--items", patterns, responses.item_names)] = True
        return {"": (own, everyone)}
    if not (forms := find_forms(responses)):
        return {"": (~own, everyone)}
    persons, found = responses.persons, {}
    for at, name in enumerate(forms.names):
        group = persons.group[(takers := forms.of_person == at).argmax()]
        same = np.array_equal(
            (persons.group == group)[responses.answered > 0], takers[responses.answered > 0]
        )
        found[persons.group_names[group] if same else name] = forms.items[at], takers
    return found


def _scale(given: Any) -> Scale | None:
    if given is None:
        return None
    if isinstance(given, str):
        given = dict(part.partition("=")[::2] for part in given.lower().replace(" ", "").split(","))
    if not isinstance(given, Mapping) or set(given) != set(Scale._fields):
        raise InputError("Write --scale mean=500,sd=100.")
    scale = Scale(**{name: _number(f"The scale's {name}", value) for name, value in given.items()})
    if scale.sd <= 0:
        raise InputError("The scale's sd must be above 0.")
    return scale


def _number(what: str, value: Any) -> float:
    try:
        if math.isfinite(number := float(value)):
            return number
    except (TypeError, ValueError):
        pass
    raise InputError(f"{what} must be a number, not {value!r}.")
