"""Responses drawn from the model: the 2026 paper's scenarios, or a user's own true values."""

from __future__ import annotations

import os
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, replace
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ogive.data.files import is_file
from ogive.data.limits import check_size
from ogive.data.parameters import read_parameters
from ogive.data.responses import Responses
from ogive.data.tokens import listed
from ogive.errors import InputError
from ogive.likelihood.curves import probabilities
from ogive.model.spec import PARAMETERS, Model
from ogive.results.files import checked_output, whole_file, write_csv

if TYPE_CHECKING:
    from ogive.data.dataset import Dataset

# Each scenario's number of persons in the paper. `example` is ours.
SCENARIOS = {"educational": 2500, "psychological": 2500, "tobacco-alcohol": 11154, "example": 400}
_CELLS_AT_ONCE = 1_000_000


@dataclass(frozen=True, eq=False)
class Simulation:
    """Simulated responses with the values behind them. It can be given wherever data can."""

    responses: Responses
    truth: pd.DataFrame
    abilities: NDArray[np.float64]
    seed: int

    @property
    def data(self) -> pd.DataFrame:
        """The responses, a row a person."""
        matrix = self.responses.correct.reshape(self.responses.n_persons, -1)
        return pd.DataFrame(matrix, columns=self.responses.item_names)

    def __repr__(self) -> str:
        return f"<Simulation: {len(self.abilities):,} × {len(self.truth):,}, seed {self.seed}>"


def simulate(
    scenario: Any = "educational",
    persons: int | None = None,
    *,
    seed: int | None = None,
    model: str | Model = "4pno",
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
) -> Simulation:
    """Draw standard normal abilities and their responses to a scenario's items.

    `scenario` is a name, or a file or DataFrame of true values. A model without guess or slip
    sets them to 0. With `out`, the responses go to that CSV file and the items' true values
    beside it, to FILE.truth.csv.
    """
    model, truth = Model.named(model), scenario_items(scenario)
    truth[list(PARAMETERS[model.n_parameters :])] = 0.0
    if isinstance(scenario, str) and scenario in SCENARIOS:
        # The scenarios are stated for the normal ogive; this keeps their curves.
        truth[["slope", "threshold"]] *= model.scale
        persons = SCENARIOS[scenario] if persons is None else persons
    n_persons = _whole("--persons", persons, least=1)
    check_size("persons", n_persons)
    check_size("responses", n_persons * len(truth))
    seed = secrets.randbits(32) if seed is None else _whole("--seed", seed, least=0)
    if path := checked_output(out, overwrite):
        checked_output(truth_path(path), overwrite)
    rng = np.random.default_rng(seed)
    abilities = rng.standard_normal(n_persons)
    responses = simulate_responses(truth.to_numpy(), abilities, model.logistic, rng)
    responses = replace(responses, item_names=tuple(truth.index))
    simulation = Simulation(responses, truth, abilities, seed)
    if path:
        _write(simulation, path)
    return simulation


def simulate_responses(
    items: ArrayLike, abilities: ArrayLike, logistic: bool, rng: np.random.Generator
) -> Responses:
    """Every person's answer to every item; `items` has the shape (items, 4)."""
    items, abilities = np.asarray(items, dtype=float), np.asarray(abilities, dtype=float)
    correct = np.empty((len(abilities), len(items)), dtype=np.int8)
    for rows in _chunks(*correct.shape):
        chance = probabilities(items, abilities[rows], logistic).T
        correct[rows] = rng.random(chance.shape) < chance
    return Responses.from_matrix(correct)


def scenario_items(scenario: Any) -> pd.DataFrame:
    """True values, a row an item, with the columns slope, threshold, guess and slip."""
    if isinstance(scenario, str) and scenario in SCENARIOS:
        with (resources.files("ogive.data") / "scenarios" / f"{scenario}.csv").open("rb") as file:
            return pd.read_csv(file, index_col="item")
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


def example() -> Dataset:
    """The small data set that `ogive compare` uses when it is given none."""
    from ogive.data.dataset import load_dataset

    return replace(load_dataset(simulate("example", seed=1)), source="built-in example")


def truth_path(out: str | os.PathLike[str]) -> Path:
    return Path(out).with_suffix(".truth.csv")


def _whole(option: str, value: Any, least: int) -> int:
    if not isinstance(value, int | np.integer) or value < least:
        raise InputError(f"Give {option} as a whole number from {least} upward, not {value!r}.")
    return int(value)


def _chunks(n_persons: int, n_items: int) -> Iterator[slice]:
    step = max(1, _CELLS_AT_ONCE // max(1, n_items))
    return (slice(first, first + step) for first in range(0, n_persons, step))


def _write(simulation: Simulation, out: Path) -> None:
    """Both files are complete before either takes its name."""
    with whole_file(out) as data, whole_file(truth_path(out)) as truth:
        write_csv(simulation.data, data)
        write_csv(simulation.truth.reset_index(), truth)
