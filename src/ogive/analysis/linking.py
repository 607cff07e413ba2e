"""What anchors leave uncertain, and which of them have drifted.

A fit holds the anchors at their estimates, so that the new data cannot move the old scale. Their
errors would move all its results together, which is found by maximising again under each of
their draws.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ogive.analysis.dif import Calibration, align
from ogive.analysis.e_step import some_persons
from ogive.arrays import Array, Mask
from ogive.likelihood.abilities import spaced
from ogive.likelihood.information import MOST_PARAMETERS
from ogive.likelihood.laplace import item_normals, items_around, joint_normal
from ogive.likelihood.mode import Mode, find_mode, tops_near
from ogive.model.family import REACHABLE, SLOPE
from ogive.model.population import MEAN, Normals, pooled_normal
from ogive.model.problem import Problem
from ogive.text import joined, number

N_ANCHOR_DRAWS = 200
_DRIFT_DRAWS = 1000
_MOST_RESPONSES = 200_000  # how results follow the anchors hardly depends on the sample's size
_TOLERANCE = 1e-3


def normal_draws(problem: Problem, mode: Mode, count: int) -> Array:
    """From Laplace's approximation or, where there is none, as if abilities were known."""
    rng, root = np.random.default_rng(0), None
    if problem.layout.size <= MOST_PARAMETERS:
        centre, root = joint_normal(problem, mode, lambda _: None)
    if root is not None:
        return items_around(problem, centre, rng.normal(size=(count, len(root))) @ root.T)
    centre, covariance = item_normals(problem, mode)
    noise = np.linalg.cholesky(covariance) @ rng.normal(size=(count, *centre.shape, 1))
    return items_around(problem, centre, noise[..., 0][:, problem.free])


def link_draws(problem: Problem, estimate: Array) -> Array | None:
    """All rows' values under each draw of the anchors. None if their uncertainty is not known."""
    if problem.anchors is None or not len(problem.anchors.draws):
        return None
    fixings = np.repeat(problem.fixed[None], len(problem.anchors.draws), axis=0)
    fixings[:, np.flatnonzero(problem.anchored)] = problem.anchors.draws
    problem = some_persons(problem, _MOST_RESPONSES)
    return tops_near(problem, find_mode(problem, estimate, _TOLERANCE), fixings, _TOLERANCE)


def with_link(problem: Problem, draws: Array, link: Array) -> Array:
    """(draws, rows, columns) values, each moved as one draw of the anchors would move it."""
    layout = replace(problem, fixed=np.where(np.ptp(link, axis=0) > 0, np.nan, link[0])).layout
    errors = layout.to_standard(link)
    errors = (errors - errors.mean(axis=0))[np.arange(len(draws)) % len(link)]
    moved = layout.from_standard(layout.to_standard(draws) + errors)
    return problem.arranged(np.where(layout.free, moved, draws))


class Drift(NamedTuple):
    table: pd.DataFrame  # item, shift, lower, upper, class, flagged
    clear: bool  # most anchors agree with each other
    link: Normals  # the population, as fitted
    without: Normals | None  # and with the drifted anchors set free

    @property
    def flags(self) -> list[str]:
        flags, rows = [], self.table[self.table["flagged"]]
        if self.without:
            named = [
                f"{item} ({number(abs(shift))} logits {'harder' if shift > 0 else 'easier'})"
                for item, shift in zip(rows["item"], rows["shift"], strict=True)
            ]
            (mean, sd), (new_mean, new_sd) = (
                map(number, each) for each in (self.link, self.without)
            )
            flags.append(
                f"Anchors that have drifted: {joined(named)}. Without them, the population's mean "
                f"would be {new_mean} and not {mean}, and its SD {new_sd} and not {sd}. "
                "Set them free with --free-anchors."
            )
        if not self.clear:
            flags.append("No clear majority of the anchors agrees, so the link is in doubt.")
        return flags


def find_drift(problem: Problem, estimate: Array) -> Drift | None:
    """Free the anchors' thresholds, and compare them with their known values as in DIF."""
    if problem.anchors is None or len(problem.anchors.names) < 2:
        return None
    anchors, rows = problem.anchors, np.flatnonzero(problem.anchored)
    mode = find_mode(problem, estimate, _TOLERANCE)
    fixed = _freed(problem, rows, problem.model.thresholds)
    fixed[problem.n_items, MEAN] = mode.items[problem.n_items, MEAN]
    loose = replace(problem, fixed=fixed)
    now = normal_draws(loose, find_mode(loose, mode.items, _TOLERANCE), _DRIFT_DRAWS)[:, rows]
    before = spaced(anchors.draws if len(anchors.draws) else anchors.values[None], _DRIFT_DRAWS)
    link = pooled_normal(problem.responses, estimate)
    population = Normals(*(np.full(_DRIFT_DRAWS, part) for part in link))
    found = align(
        Calibration(before, population), Calibration(now, population), problem.model, True
    )
    lower, upper = found.interval
    columns = {
        "item": anchors.names,
        "shift": found.shifts.mean(axis=0),
        "lower": lower,
        "upper": upper,
    }
    table = pd.DataFrame(columns | {"class": found.classes, "flagged": found.flagged})
    without = None
    if found.flagged.any() and not found.flagged.all():
        moved = pooled_normal(problem.responses, _without(problem, mode, found.flagged))
        # The change is between two modes, and `link` may be a posterior mean.
        top = pooled_normal(problem.responses, mode.items)
        without = Normals(link.mean + moved.mean - top.mean, link.sd * moved.sd / top.sd)
    return Drift(table, found.clear, link, without)


def _without(problem: Problem, mode: Mode, dropped: Mask) -> Array:
    columns = [SLOPE] * (not problem.model.rasch) + problem.model.thresholds
    fixed = _freed(problem, np.flatnonzero(problem.anchored)[dropped], columns)
    return find_mode(replace(problem, fixed=fixed), mode.items, _TOLERANCE).items


def _freed(problem: Problem, rows: np.ndarray, columns: list[int]) -> Array:
    fixed, cells = problem.fixed.copy(), np.ix_(rows, columns)
    fixed[cells] = np.where(fixed[cells] > REACHABLE, fixed[cells], np.nan)
    return fixed
