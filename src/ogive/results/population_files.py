"""The parts of `fit.nc` that hold a free population, the persons' background and any anchors."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive.arrays import Array
from ogive.data.background import Background, Term
from ogive.model.anchors import Anchors
from ogive.model.population import MEAN, SD
from ogive.model.problem import Problem
from ogive.model.spec import Model
from ogive.results.fit import Fit
from ogive.results.tree import Group, Groups

type Stored = Mapping[str, Mapping[str, NDArray]]

_OF_GROUPS = {"population_mean": MEAN, "population_sd": SD}


def draws_of(problem: Problem, draws: NDArray, only_free: bool) -> Group:
    """Coefficients are per unit of their covariates. `only_free` leaves out a fixed reference."""
    persons = problem.responses.persons
    group: Group = {}
    n_groups = len(persons.group_names) * problem.free_population
    of_groups, of_terms = np.split(draws[..., problem.n_items :, :], [n_groups], axis=-2)
    for name, column in _OF_GROUPS.items():
        shown = problem.free[problem.n_items :, column][:n_groups] | (not only_free)
        if shown.any():
            dimension = "group" if shown.all() else f"{name}_group"
            group[dimension] = (dimension,), np.array(persons.group_names, dtype=object)[shown]
            group[name] = ("chain", "draw", dimension), of_groups[..., shown, column]
    if persons.terms:
        group["covariate"] = (
            ("covariate",),
            np.array([term.name for term in persons.terms], dtype=object),
        )
        group["coefficient"] = (
            ("chain", "draw", "covariate"),
            of_terms[..., MEAN] / _scales(persons),
        )
    return group


def stored_draws(problem: Problem, posterior: Mapping[str, NDArray]) -> Array:
    rows = np.tile(problem.fixed[problem.n_items :], (*posterior["slope"].shape[:2], 1, 1))
    n_groups = len(problem.responses.persons.group_names)
    for name, column in _OF_GROUPS.items() if problem.free_population else ():
        rows[..., :n_groups, column] = posterior[name]
    if "coefficient" in posterior:
        rows[..., n_groups:, MEAN] = posterior["coefficient"] * _scales(problem.responses.persons)
    return rows


def _scales(persons: Background) -> Array:
    return np.array([term.scale for term in persons.terms])


def groups(fit: Fit) -> Groups:
    problem, found = fit.problem, dict[str, Group]()
    if problem.free_population:
        own = found["population"] = {"fixed": (("row", "column"), problem.fixed[problem.n_items :])}
        if fit.standard_errors is not None:
            own["standard_errors"] = ("row", "measure"), fit.standard_errors[problem.n_items :]
    if background := problem.responses.background:
        own = found["background"] = {"group_index": (("person",), background.group)}
        if background.terms:
            own["covariates"] = ("person", "covariate"), background.covariates
    if anchors := problem.anchors:
        values = np.concatenate([anchors.values[None], anchors.draws])
        found["anchors"] = {"values": (("estimate_then_draw", "anchor", "parameter"), values)}
    return found


def stored_background(stored: Stored, record: Mapping[str, Any]) -> Background | None:
    if not (about := record["background"]):
        return None
    group = stored["background"]["group_index"]
    covariates = stored["background"].get("covariates", np.zeros((len(group), 0)))
    return Background(
        group, covariates, tuple(about["groups"]), tuple(Term(**t) for t in about["terms"])
    )


def stored_anchors(stored: Stored, record: Mapping[str, Any]) -> Anchors | None:
    if not (about := record["anchors"]):
        return None
    values = stored["anchors"]["values"]
    model = Model.named(about["model"]).with_columns(values.shape[-1])
    return Anchors(
        about["source"], model, tuple(about["items"]), values[0], values[1:], about["unit"]
    )
