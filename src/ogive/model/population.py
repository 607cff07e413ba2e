"""The distribution of ability, where it is not standard normal.

Person n of group g has ability ~ N(mean_g + Σ covariate·coefficient, sd_g²). These parameters
travel as further rows of the items' array: one of (sd, mean, 0, …) for each group, and then one of
(1, coefficient, 0, …) for each covariate. So whatever handles items handles them too.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive.arrays import Array
from ogive.data.background import Background
from ogive.data.responses import Responses
from ogive.model.family import COEFFICIENT, FIXED, POPULATION_MEAN, POPULATION_SD
from ogive.model.quadrature import Quadrature

SD, MEAN = 0, 1  # columns
# The priors' SDs, around 0: of log sd, and of a mean or of a standardised covariate's coefficient.
LOG_SD_PRIOR, MEAN_PRIOR = 0.6, 2.0


class Normals(NamedTuple):
    mean: Any  # one number, or an array with one for each person
    sd: Any


def fixed_rows(background: Background, n_columns: int, has_unit: bool, has_origin: bool) -> Array:
    """NaN where free. The reference group sets the unit and the origin that the items lack."""
    n_groups = len(background.group_names)
    rows = np.zeros((n_groups + len(background.terms), n_columns))
    rows[:, MEAN], rows[:n_groups, SD], rows[n_groups:, SD] = np.nan, np.nan, 1
    rows[0, [SD, MEAN]] = np.nan if has_unit else 1, np.nan if has_origin else 0
    return rows if np.isnan(rows).any() else rows[:0]


def row_roles(background: Background, shape: tuple[int, ...]) -> NDArray[np.int64]:
    roles = np.full(shape, FIXED)
    roles[:, [SD, MEAN]] = POPULATION_SD, COEFFICIENT
    roles[: len(background.group_names), MEAN] = POPULATION_MEAN
    return roles


def person_normals(responses: Responses, values: Array) -> Normals:
    """Each person's distribution before their answers are seen, for (..., rows, columns) values."""
    rows, persons = values[..., responses.n_items :, :], responses.persons
    if not rows.shape[-2]:
        shape = *values.shape[:-2], responses.n_persons
        return Normals(np.zeros(shape), np.ones(shape))
    effects = rows[..., len(persons.group_names) :, MEAN] @ persons.covariates.T
    return Normals(rows[..., persons.group, MEAN] + effects, rows[..., persons.group, SD])


def pooled_normal(responses: Responses, values: Array) -> Normals:
    """The mean and SD of all persons' abilities together, for one set of values."""
    mean, sd = person_normals(responses, values)
    return Normals(mean.mean(), np.sqrt(mean.var() + np.mean(sd**2)))


def reference_normal(responses: Responses, values: Array) -> Normals:
    """The same for the reference group."""
    return pooled_normal(responses.of_persons(responses.persons.group == 0), values)


def node_weights(responses: Responses, values: Array, grid: Quadrature) -> Array:
    """The share of all persons at each node. Covariates count as normal within each group."""
    if len(values) == responses.n_items:
        return grid.weights
    (mean, sd), group = person_normals(responses, values), responses.persons.group
    count = np.bincount(group)
    first, second = (
        np.bincount(group, x)[count > 0] / count[count > 0] for x in (mean, mean**2 + sd**2)
    )
    variance = second - first**2
    mass = np.exp(-0.5 * (grid.nodes[:, None] - first) ** 2 / variance) @ (
        count[count > 0] / np.sqrt(variance)
    )
    return (mass := np.maximum(mass * grid.widths, 1e-300)) / mass.sum()
