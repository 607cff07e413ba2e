"""Responses drawn from the model: the 2026 paper's scenarios, or a user's own true values."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib import resources
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ogive.arrays import Array
from ogive.data.parameters import read_parameters
from ogive.data.readers.files import is_file
from ogive.data.responses import Responses
from ogive.data.tokens import listed
from ogive.errors import InputError
from ogive.model.curves import probabilities
from ogive.model.spec import MODELS, PARAMETERS, Model

# Each scenario's number of persons in the paper. `example` is ours.
SCENARIOS = {"educational": 2500, "psychological": 2500, "tobacco-alcohol": 11154, "example": 400}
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
    items: ArrayLike, abilities: ArrayLike, logistic: bool, rng: np.random.Generator
) -> Responses:
    """Every person's answer to every item; `items` has the shape (items, 4)."""
    items, abilities = np.asarray(items, dtype=float), np.asarray(abilities, dtype=float)
    correct = np.empty((len(abilities), len(items)), dtype=np.int8)
    for rows in _chunks(*correct.shape):
        probability = probabilities(items, abilities[rows], logistic).T
        correct[rows] = rng.random(probability.shape) < probability
    return Responses.from_matrix(correct)


def scenario_items(scenario: Any, model: Model = MODELS["4pno"]) -> pd.DataFrame:
    """True values, a row an item. A guess or slip that the model lacks is 0."""
    if isinstance(scenario, str) and scenario in SCENARIOS:
        with (resources.files("ogive.model") / "scenarios" / f"{scenario}.csv").open("rb") as file:
            truth = pd.read_csv(file, index_col="item")
        # The scenarios are stated for the normal ogive; this keeps their curves.
        truth[["slope", "threshold"]] *= model.scale
    else:
        truth = _read_truth(scenario)
    if model.rasch:
        truth = truth.assign(slope=1.0, threshold=truth["threshold"] / truth["slope"])
    return truth.assign(**dict.fromkeys(PARAMETERS[model.n_parameters :], 0.0))


def _read_truth(scenario: Any) -> pd.DataFrame:
    if not isinstance(scenario, pd.DataFrame) and not is_file(str(scenario)):
        raise InputError(
            f"There is no scenario {str(scenario)!r}. Choose from {', '.join(SCENARIOS)}, "
            "or give a file with the columns item,slope,threshold,guess,slip."
        )
    table = read_parameters(scenario, (*PARAMETERS, "difficulty"))
    if "threshold" not in table and {"slope", "difficulty"} <= set(table):
        table["threshold"] = table["slope"] * table["difficulty"]
    table = table.reindex(columns=PARAMETERS).fillna({"guess": 0.0, "slip": 0.0})
    asymptotes = table[["guess", "slip"]]
    sound = (table["slope"] > 0) & table["threshold"].notna()
    sound &= (asymptotes.min(axis=1) >= 0) & (asymptotes.sum(axis=1) < 1)
    if not sound.all():
        raise InputError(
            f"The true values of {listed(table.index[~sound])} need a slope above 0, a threshold "
            "or difficulty, and a guess and a slip of at least 0 whose sum is below 1."
        )
    return table


def _chunks(n_persons: int, n_items: int) -> Iterator[slice]:
    step = max(1, _CELLS_AT_ONCE // max(1, n_items))
    return (slice(first, first + step) for first in range(0, n_persons, step))
