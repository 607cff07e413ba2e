"""True values and simulated data sets, each a function of its recipe and replication alone."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.data.responses import Responses
from ogive.errors import InputError
from ogive.model.distributions import FAMILIES, Distribution, read_distribution
from ogive.model.family import GUESS, SLOPE, THRESHOLD
from ogive.model.simulation import SCENARIOS, scenario_items, simulate_responses, suited
from ogive.model.spec import PARAMETERS, Model
from ogive.studies.abilities import ABILITIES

# Items are drawn so many at a time, so that a shorter test is the start of a longer one.
_BLOCK = 256


@dataclass(frozen=True)
class Listed:
    """A scenario of given items."""

    names: tuple[str, ...]
    values: tuple[tuple[float, ...], ...]

    def draw(self, n_items: int, rng: np.random.Generator) -> Array:
        return np.array(self.values[:n_items])


@dataclass(frozen=True)
class Drawn:
    """A scenario of distributions: slope, location, guess and slip."""

    parts: tuple[Distribution, ...]
    on_difficulty: bool

    def draw(self, n_items: int, rng: np.random.Generator) -> Array:
        blocks = [self.block(rng)]
        while sum(map(len, blocks)) < n_items:
            blocks.append(self.block(rng))
        return np.concatenate(blocks)[:n_items]

    def block(self, rng: np.random.Generator) -> Array:
        """Items with guess + slip of 1 or more are left out."""
        with np.errstate(all="ignore"):
            items = np.column_stack([_sample(part, rng) for part in self.parts])
            if self.on_difficulty:
                items[:, THRESHOLD] *= items[:, SLOPE]
        sound = np.isfinite(items).all(axis=1) & (items[:, SLOPE] > 0)
        return items[sound & (items[:, GUESS:].sum(axis=1) < 1)]


@dataclass(frozen=True)
class Recipe:
    """What a condition's data sets are made from. Priors and samplers have no part in it."""

    scenario: Listed | Drawn
    n_persons: int
    n_items: int
    model: Model
    hold: tuple[str, ...]
    seed: int
    ability: str = "normal"
    missing: float = 0.0  # the share of answers, missing completely at random

    @cached_property
    def item_names(self) -> tuple[str, ...]:
        if isinstance(self.scenario, Listed):
            return self.scenario.names[: self.n_items]
        return tuple(f"q{number}" for number in range(1, self.n_items + 1))

    @cached_property
    def key(self) -> str:
        """Stored fits and the seeds of the data hang on this, so its form must never change."""
        sizes = self.n_persons, self.n_items
        more = [] if (self.ability, self.missing) == ("normal", 0) else [self.ability, self.missing]
        return digest(1, vars(self.scenario), sizes, self.model.name, self.hold, self.seed, *more)

    def items(self, replication: int) -> Array:
        return suited(self.scenario.draw(self.n_items, self._rng("items", replication)), self.model)

    @cached_property
    def tops(self) -> np.ndarray:
        """Each item's highest score."""
        return self.model.with_columns((items := self.items(1)).shape[1]).tops(items)

    @property
    def n_categories(self) -> int:
        return int(self.tops.max()) + 1

    def data(self, replication: int) -> tuple[Responses, Array]:
        """The responses, and the true abilities."""
        abilities = ABILITIES[self.ability](self._rng("persons", replication), self.n_persons)
        rng = self._rng("responses", replication)
        responses = simulate_responses(self.items(replication), abilities, self.model, rng)
        if self.missing:
            responses = responses.of_responses(rng.random(responses.n_responses) >= self.missing)
        return replace(responses, item_names=self.item_names), abilities

    def _rng(self, part: str, replication: int) -> np.random.Generator:
        """What is held depends on the seed alone; all else is new in every data set."""
        names = (self.seed, part) if part in self.hold else (self.key, part, replication)
        return np.random.default_rng(int(digest(*names), 16))


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def resolve_scenario(
    name: str, model: Model, distributions: Mapping[str, Mapping[str, Any]], folder: Path
) -> Listed | Drawn:
    """One of the spec's distributions, a built-in scenario, or a file beside the spec."""
    if name in distributions:
        return _drawn(f"distributions.{name}", distributions[name], model)
    path = folder / Path(name).expanduser()
    if name not in SCENARIOS and not path.is_file():
        raise InputError(
            f"There is no scenario {name!r}. "
            f"Choose from {', '.join([*distributions, *SCENARIOS])}, "
            "define it as [distributions.NAME], or give a file of true values."
        )
    truth = scenario_items(name if name in SCENARIOS else path, model)
    return Listed(tuple(map(str, truth.index)), tuple(map(tuple, truth.to_numpy().tolist())))


def _drawn(where: str, table: Mapping[str, Any], model: Model) -> Drawn:
    if unknown := sorted(table.keys() - FAMILIES.keys()):
        raise InputError(
            f"{where}: there is no parameter {unknown[0]!r}. Choose from {', '.join(FAMILIES)}."
        )
    if "slope" not in table or ("threshold" in table) == ("difficulty" in table):
        raise InputError(f"{where} needs a slope, and either a threshold or a difficulty.")
    if absent := [name for name in PARAMETERS[GUESS : model.n_parameters] if name not in table]:
        raise InputError(f"{where} needs a {absent[0]} for the model {model.name}; it may be 0.")
    location = "difficulty" if "difficulty" in table else "threshold"
    names = ("slope", location, *PARAMETERS[GUESS:])
    parts = tuple(_part(f"{where}.{name}", name, table.get(name, 0)) for name in names)
    scenario = Drawn(parts, location == "difficulty")
    if len(scenario.block(np.random.default_rng(0))) < _BLOCK // 10:
        raise InputError(
            f"{where}: hardly any of its items has a finite slope above 0 and guess + slip below 1."
        )
    return scenario


def _part(where: str, parameter: str, entry: Any) -> Distribution:
    """A prior's families, a uniform distribution, or one number for all items."""
    if isinstance(entry, int | float):
        entry = {"family": "uniform", "lower": entry, "upper": entry}
    part = read_distribution(where, entry, FAMILIES[parameter] | {"uniform": ("lower", "upper")})
    if part.family == "uniform":
        if part.first > part.second:
            raise InputError(f"{where}: lower is above upper.")
        if part.first < 0 and parameter not in ("threshold", "difficulty"):
            raise InputError(f"{where} cannot be below 0.")
    return part


def _sample(part: Distribution, rng: np.random.Generator) -> Array:
    if part.family == "uniform":
        return part.first + (part.second - part.first) * rng.random(_BLOCK)
    return part.sample(rng, _BLOCK)
