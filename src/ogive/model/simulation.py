"""Responses drawn from the model: the 2026 paper's scenarios, or a user's own true values."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib import resources
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ogive.arrays import Array
from ogive.data.limits import MOST_CATEGORIES
from ogive.data.parameters import read_parameters
from ogive.data.readers.files import is_file
from ogive.data.responses import Responses
from ogive.data.tokens import listed
from ogive.errors import InputError
from ogive.model.curves import at_least
from ogive.model.family import NO_THRESHOLD, REACHABLE, SLIP, SLOPE, THRESHOLD
from ogive.model.spec import ASYMPTOTES, MODELS, PARAMETERS, Model, Ordered

# Each scenario's number of persons in the paper. `example` is ours.
SCENARIOS = {"educational": 2500, "psychological": 2500, "tobacco-alcohol": 11154, "example": 400}
_STEPS = np.array([-1.2, -0.4, 0.4, 1.2])  # between an item's difficulty and its categories'
_CELLS_AT_ONCE = 1_000_000


@dataclass(frozen=True, eq=False)
class Simulation:
    """Simulated responses with the values behind them. It can be given wherever data can."""

    responses: Responses
    truth: pd.DataFrame
    abilities: Array
    seed: int
    about: pd.DataFrame  # each person's group and covariates, if any

    @property
    def data(self) -> pd.DataFrame:
        """The responses, a row a person."""
        matrix = self.responses.correct.reshape(self.responses.n_persons, -1)
        return pd.concat(
            [self.about, pd.DataFrame(matrix, columns=self.responses.item_names)], axis=1
        )

    def __repr__(self) -> str:
        return f"<Simulation: {len(self.abilities):,} × {len(self.truth):,}, seed {self.seed}>"


def simulate_responses(
    items: ArrayLike, abilities: ArrayLike, model: Model, rng: np.random.Generator
) -> Responses:
    """Every person's answer to every item; `items` has the model's columns."""
    items, abilities = np.asarray(items, dtype=float), np.asarray(abilities, dtype=float)
    model = model.with_columns(items.shape[1])
    scores = np.empty((len(abilities), len(items)), dtype=np.int8)
    for rows in _chunks(len(abilities), len(items) * (model.n_categories - 1)):
        curves = at_least(model, items, abilities[rows]).mT
        scores[rows] = (rng.random(curves.shape[1:]) < curves).sum(axis=0, dtype=np.int8)
    return Responses.from_matrix(scores, n_categories=model.tops(items) + 1)


def scenario_items(scenario: Any, model: Model = MODELS["4pno"]) -> pd.DataFrame:
    """True values, a row an item. A guess or slip that the model lacks is 0."""
    if isinstance(scenario, str) and scenario in SCENARIOS:
        with (resources.files("ogive.model") / "scenarios" / f"{scenario}.csv").open("rb") as file:
            truth = pd.read_csv(file, index_col="item")
        # The scenarios are stated for the normal ogive; this keeps their curves.
        truth[["slope", "threshold"]] *= model.scale
    else:
        truth = _read_truth(scenario, model)
    items = suited(truth.to_numpy(), model)
    return pd.DataFrame(items, truth.index, list(model.with_columns(items.shape[1]).columns))


def suited(items: Array, model: Model) -> Array:
    """As the model would have them. An ordered model gives binary items five categories around
    their threshold: all of them or, for a pair such as 3pl+gpcm, every fourth."""
    items = items.copy()
    if model.rasch:
        columns = [SLOPE, *model.with_columns(items.shape[1]).thresholds]
        own = items[:, columns]
        items[:, columns] = np.where(own > REACHABLE, own, own / own[:, :1])
    if isinstance(model, Ordered) and items.shape[1] == len(PARAMETERS):
        steps = items[:, [THRESHOLD]] + np.maximum(items[:, [SLOPE]], 1) * _STEPS
        if model.paired:
            binary = np.arange(len(items)) % 4 != 0
            steps[binary, 0], steps[binary, 1:] = items[binary, THRESHOLD], NO_THRESHOLD
        items[:, THRESHOLD] = steps[:, 0]
        items = np.hstack([items, steps[:, 1:]])
    items[:, model.n_parameters : SLIP + 1] = 0.0
    items[model.with_columns(items.shape[1]).tops(items) > 1, ASYMPTOTES] = 0.0
    return items


def _read_truth(scenario: Any, model: Model) -> pd.DataFrame:
    if not isinstance(scenario, pd.DataFrame) and not is_file(str(scenario)):
        raise InputError(
            f"There is no scenario {str(scenario)!r}. Choose from {', '.join(SCENARIOS)}, "
            "or give a file with the columns item,slope,threshold,guess,slip."
        )
    endings = ["", *(f"_{k}" for k in range(1, MOST_CATEGORIES))]
    locations = [kind + ending for ending in endings for kind in ("threshold", "difficulty")]
    table = read_parameters(scenario, tuple(dict.fromkeys([*PARAMETERS, *locations])))
    given = table.reindex(columns=["slope", "guess", "slip", *locations])
    first, *steps = (
        given[f"threshold{end}"].fillna(given["slope"] * given[f"difficulty{end}"])
        for end in endings
    )
    later = pd.concat(steps[1:], axis=1)
    later = later.loc[:, later.notna().any()[::-1].cummax()[::-1]]
    if later.size and not isinstance(model, Ordered):
        raise InputError("These items have several thresholds. Give --model graded or gpcm.")
    parts = [given["slope"], steps[0].fillna(first), given[["guess", "slip"]].fillna(0.0)]
    table = pd.concat([*parts, later.fillna(NO_THRESHOLD)], axis=1)
    items = table.to_numpy()
    sound = (items[:, SLOPE] > 0) & np.isfinite(items[:, THRESHOLD])
    sound &= model.with_columns(items.shape[1]).supports(items)
    sound &= (np.diff(later.notna().to_numpy(int), prepend=1) <= 0).all(axis=1)
    if not sound.all():
        raise InputError(
            f"The true values of {listed(table.index[~sound])} need a slope above 0, a threshold "
            "or difficulty, and a guess and a slip of at least 0 whose sum is below 1."
            + " Leave out no threshold; a graded item's must rise."
            * bool(later.size)
        )
    return table


def _chunks(n_persons: int, n_items: int) -> Iterator[slice]:
    step = max(1, _CELLS_AT_ONCE // max(1, n_items))
    return (slice(first, first + step) for first in range(0, n_persons, step))
