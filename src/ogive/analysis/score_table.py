"""What each total score says of ability, and how surely a cut score sorts persons."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.likelihood.abilities import at_most
from ogive.likelihood.curves import curves_at
from ogive.model.family import Family
from ogive.model.population import Normals

MOST_ITEMS = 1000
_MOST_DRAWS, _MOST_WORK = 50, 1_000_000  # the latter in draws × items²
_N_NODES, _REACH = 281, 7.0


class Scale(NamedTuple):
    """Reported scores, which have this mean and SD in the reference population."""

    mean: float
    sd: float


def total_table(
    family: Family,
    draws: Array,
    reference: Normals,
    takers: Normals,
    scale: Scale | None,
    cut: float | None,
) -> pd.DataFrame:
    """A row for each total on the items of (draws, items, columns) values.

    Abilities are posterior means under the `reference` population, so that a total's worth does not
    depend on who else took the form. Shares, accuracy and consistency are among the `takers`.
    """
    ends = [each.mean + side * _REACH * each.sd for each in (reference, takers) for side in (-1, 1)]
    nodes = np.linspace(min(ends), max(ends), _N_NODES)
    draws = at_most(
        draws,
        int(
            np.clip(_MOST_WORK // (draws.shape[1] * (family.n_categories - 1)) ** 2, 1, _MOST_DRAWS)
        ),
    )
    given = np.array([total_probabilities(curves_at(family, items, nodes)[0]) for items in draws])
    given = given[:, : family.tops(draws[0]).sum() + 1]
    joint = given * _weights(nodes, reference) + 1e-300
    posterior = (joint / joint.sum(axis=-1, keepdims=True)).mean(axis=0)
    ability = posterior @ nodes
    table = pd.DataFrame({"total": range(len(ability)), "ability": ability})
    table["sd"] = np.sqrt(posterior @ nodes**2 - ability**2)
    reported, true = table["ability"], nodes
    if scale:
        unit, decimals = scale.sd / reference.sd, max(0, 2 - int(np.floor(np.log10(scale.sd))))
        true = scale.mean + unit * (nodes - reference.mean)
        reported = table["scale_score"] = (scale.mean + unit * (reported - reference.mean)).round(
            decimals
        )
        table["scale_sd"] = (unit * table["sd"]).round(decimals)
    table["share"] = given.mean(axis=0) @ (weights := _weights(nodes, takers))
    if cut is None:
        return table
    passing = given[:, (passes := (reported >= cut).to_numpy())].sum(axis=1)
    able = np.clip((true - cut) / (true[1] - true[0]) + 0.5, 0, 1)  # of each node's stretch
    return table.assign(
        passes=passes,
        accuracy=np.mean((passing * able + (1 - passing) * (1 - able)) @ weights),
        consistency=np.mean((passing**2 + (1 - passing) ** 2) @ weights),
    )


def total_probabilities(curves: Array) -> Array:
    """Lord and Wingersky's recursion, from (items, categories, nodes) to (totals, nodes)."""
    n_items, n_categories, n_nodes = curves.shape
    totals = np.zeros((n_items * (n_categories - 1) + 1, n_nodes))
    totals[0] = 1
    for done, item in enumerate(curves):
        before = totals[: done * (n_categories - 1) + 1].copy()
        totals[: len(before)] *= item[0]
        for category in range(1, n_categories):
            totals[category : category + len(before)] += before * item[category]
    return totals


def _weights(nodes: Array, normal: Normals) -> Array:
    mass = np.exp(-0.5 * ((nodes - normal.mean) / normal.sd) ** 2)
    return mass / mass.sum()
