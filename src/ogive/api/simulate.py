"""`ogive.simulate`: responses from known item parameters."""

import secrets
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ogive.data.dataset import Dataset, load_dataset
from ogive.data.limits import check_size
from ogive.data.options import texts_of
from ogive.data.parameters import parameter_value
from ogive.errors import InputError
from ogive.files import PathLike, checked_output, whole_file, write_csv
from ogive.model.family import REACHABLE
from ogive.model.simulation import SCENARIOS, Simulation, scenario_items, simulate_responses
from ogive.model.spec import Model


def simulate(
    scenario: Any = "educational",
    persons: int | None = None,
    *,
    seed: int | None = None,
    model: str | Model = "4pno",
    group: Any = None,
    covariates: Any = None,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> Simulation:
    """Draw abilities, standard normal by default, and their responses to a scenario's items.

    `scenario` is a name, or a file or DataFrame of true values. A model without guess or slip
    sets them to 0. With `out`, the responses go to that CSV file and the items' true values
    beside it, to FILE.truth.csv. `group`, as in "a,b=0.5,c=1:1.2", names equal groups with their
    means and SDs. `covariates`, as in "x=0.3", names standard normal ones with their coefficients.
    """
    model = Model.named(model)
    truth = scenario_items(scenario, model)
    if persons is None and isinstance(scenario, str):
        persons = SCENARIOS.get(scenario)
    n_persons = _whole("--persons", persons, least=1)
    check_size("persons", n_persons)
    check_size("responses", n_persons * len(truth))
    seed = secrets.randbits(32) if seed is None else _whole("--seed", seed, least=0)
    if path := checked_output(out, overwrite):
        checked_output(truth_path(path), overwrite)
    rng = np.random.default_rng(seed)
    abilities, about = rng.standard_normal(n_persons), pd.DataFrame(index=range(n_persons))
    if groups := _numbered("--group", group, (0.0, 1.0)):
        place = np.arange(n_persons) * len(groups) // n_persons
        mean, sd = np.array(list(groups.values()))[place].T
        about["group"], abilities = np.take(list(groups), place), mean + sd * abilities
    for name, (coefficient,) in _numbered("--covariates", covariates, (0.0,)).items():
        about[name] = rng.standard_normal(n_persons).round(4)
        abilities += coefficient * about[name].to_numpy()
    responses = simulate_responses(truth.to_numpy(), abilities, model, rng)
    responses = replace(responses, item_names=tuple(truth.index))
    simulation = Simulation(responses, truth.mask(truth > REACHABLE), abilities, seed, about)
    if path:
        _write(simulation, path)
    return simulation


def example() -> Dataset:
    """The small data set that `ogive compare` uses when it is given none."""
    return replace(load_dataset(simulate("example", seed=1)), source="built-in example")


def truth_path(out: PathLike) -> Path:
    return Path(out).with_suffix(".truth.csv")


def _numbered(option: str, given: Any, usual: tuple[float, ...]) -> dict[str, tuple[float, ...]]:
    """Names, each with the first few of its numbers."""
    if hasattr(given, "items"):
        given = [f"{name}={':'.join(map(str, np.ravel(x)))}" for name, x in given.items()]
    found = {}
    for part in texts_of(given):
        name, _, text = part.partition("=")
        numbers = tuple(
            parameter_value(each, f"In {option}, {name}") for each in text.split(":") if text
        )
        if (
            not name
            or len(numbers) > len(usual)
            or not np.isfinite(numbers).all()
            or min(numbers[1:], default=1) <= 0
        ):
            raise InputError(
                f"Cannot read {option} {part!r}. "
                "Write --group a,b=0.5,c=1:1.2 or --covariates x=0.3."
            )
        found[name.strip()] = numbers + usual[len(numbers) :]
    return found


def _whole(option: str, value: Any, least: int) -> int:
    if not isinstance(value, int | np.integer) or value < least:
        raise InputError(f"Give {option} as a whole number from {least} upward, not {value!r}.")
    return int(value)


def _write(simulation: Simulation, out: Path) -> None:
    """Both files are complete before either takes its name."""
    with whole_file(out) as data, whole_file(truth_path(out)) as truth:
        write_csv(simulation.data, data)
        write_csv(simulation.truth.reset_index(), truth)
