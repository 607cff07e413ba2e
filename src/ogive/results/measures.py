"""The facts about a posterior on which samplers must agree, each with its Monte Carlo error."""

from __future__ import annotations

from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive.arrays import Array, Mask
from ogive.diagnostics import Summary, mean_errors

if TYPE_CHECKING:
    from ogive.results.fit import Fit


# Dependence is judged on so many items and draws a chain, and single abilities on so many persons.
_MOST_ITEMS, _MOST_DRAWS, _MOST_PERSONS = 100, 4000, 1000
# Abilities are kept as means and SDs, so their errors are bounds: those of this many independent
# draws, which is less than a converged sampler has.
_ABILITY_DRAWS = 100
_ABILITY_ROUNDING = 0.003  # allows for the grid, in an average over many persons


class Fact(NamedTuple):
    """The columns of `agreement.csv` that say what differs, and the same in words."""

    item: str
    parameter: str
    measure: str
    words: str


class Measures(NamedTuple):
    facts: list[Fact]
    values: Array
    errors: Array
    units: Array  # in which a difference's size is given: a posterior SD, or 1
    bounded: Mask  # the error is only an upper bound


def measures_of(fit: Fit) -> Measures:
    parts = [of_parameters(fit.summary, fit.free_parameters), _dependence(fit), _abilities(fit)]
    facts = [fact for part in parts for fact in part.facts]
    return Measures(facts, *map(np.concatenate, zip(*(part[1:] for part in parts), strict=True)))


def of_parameters(summary: Summary, names: list[tuple[str, str]]) -> Measures:
    facts = [
        Fact(item, parameter, measure.lower(), f"posterior {measure} of {item}'s {parameter}")
        for measure in ("mean", "SD")
        for item, parameter in names
    ]
    values, errors = np.r_[summary.mean, summary.sd], np.r_[summary.mcse, summary.mcse_sd]
    return Measures(facts, values, errors, np.tile(summary.sd, 2), np.zeros(len(facts), bool))


def _dependence(fit: Fit) -> Measures:
    """Rank correlations: of each two parameters of an item, and of each parameter with the sum
    of the same one in the other items, which the uncertain origin and unit of ability cause."""
    chosen = _spread_over(fit.problem.n_items, _MOST_ITEMS)
    free, every = fit.problem.free[chosen], 1 + (fit.draws.shape[1] - 1) // _MOST_DRAWS
    ranks = _standardised(_ranks(fit.draws[:, ::every, chosen])) * free
    others = _standardised(ranks.sum(axis=2, keepdims=True) - ranks)
    names, facts, first, second = fit.problem.model.columns, [], [], []
    for place, item in enumerate(fit.problem.responses.item_names[at] for at in chosen):
        columns = np.flatnonzero(free[place])
        partners = [(a, names[b], ranks[..., place, b]) for a, b in combinations(columns, 2)]
        shared = [column for column in columns if free[:, column].sum() > 1]
        partners += [(a, "the other items'", others[..., place, a]) for a in shared]
        for column, partner, values in partners:
            both = f"{names[column]} and {partner}"
            facts.append(
                Fact(item, both, "correlation", f"posterior correlation of {item}'s {both}")
            )
            first.append(ranks[..., place, column])
            second.append(values)
    if not facts:  # every item is an anchor
        return Measures([], np.zeros(0), np.zeros(0), np.zeros(0), np.zeros(0, bool))
    x, y = np.stack(first, axis=-1), np.stack(second, axis=-1)
    correlations = (x * y).mean(axis=(0, 1))
    errors = mean_errors(x * y - correlations * (x**2 + y**2) / 2)  # the influence function's
    return Measures(facts, correlations, errors, np.ones(len(facts)), np.zeros(len(facts), bool))


def _abilities(fit: Fit) -> Measures:
    mean, sd = fit.abilities.mean, fit.abilities.sd
    chosen = _spread_over(len(mean), _MOST_PERSONS)
    facts = [
        Fact("", "ability", measure.lower(), f"posterior {measure} of person {person}'s ability")
        for measure in ("mean", "SD")
        for person in fit.problem.responses.person_ids[chosen]
    ]
    overall = {
        "average of the abilities' posterior means": mean.mean(),
        "spread of the abilities' posterior means": mean.std(),
        "average of the abilities' posterior SDs": sd.mean(),
    }
    facts += [Fact("", "ability", "overall", words) for words in overall]
    units = np.r_[sd[chosen], sd[chosen], np.full(len(overall), sd.mean())]
    errors = units / np.sqrt(_ABILITY_DRAWS)
    errors[-len(overall) :] = 1 / np.sqrt(len(mean) * _ABILITY_DRAWS) + _ABILITY_ROUNDING
    values = np.r_[mean[chosen], sd[chosen], list(overall.values())]
    return Measures(facts, values, errors, units, np.ones(len(facts), bool))


def _spread_over(count: int, most: int) -> NDArray[np.intp]:
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def _ranks(draws: Array) -> Array:
    pooled = draws.reshape(-1, *draws.shape[2:])
    return pooled.argsort(axis=0).argsort(axis=0).reshape(draws.shape).astype(float)


def _standardised(draws: Array) -> Array:
    return (draws - draws.mean(axis=(0, 1))) / np.maximum(draws.std(axis=(0, 1)), 1e-300)
