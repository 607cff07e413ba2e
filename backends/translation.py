"""Between ogive's data, starts and draws, and the variables of a user's own program."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive.errors import InputError, OgiveError
from ogive.model.family import GUESS, SLOPE, THRESHOLD
from ogive.model.problem import Problem
from ogive.model.spec import PARAMETERS, Model
from ogive.sampling.contract import Chain
from ogive.text import joined

DATA = ("n_persons", "n_items", "n_responses", "person", "item", "correct")
VARIABLES = (*PARAMETERS, "difficulty", "ability")
# Beyond about 8, Φ rounds to 1, and a textbook likelihood gives a wrong answer no chance at all.
_FARTHEST_START = 4.0


@dataclass(frozen=True)
class Translation:
    program: str
    renamed: tuple[tuple[str, str], ...]

    @staticmethod
    def parsed(program: str, text: str) -> Translation:
        pairs = [re.split("[=:]", pair) for pair in re.findall(r"[^,;\s]+", text)]
        for pair in pairs:
            if len(pair) != 2 or pair[0] not in DATA + VARIABLES:
                raise InputError(
                    f"{program}: names takes pairs such as slope=a,ability=theta. Before each = "
                    f"stands one of {', '.join(DATA + VARIABLES)}."
                )
        return Translation(program, tuple((ours, theirs) for ours, theirs in pairs))

    def theirs(self, name: str) -> str:
        return dict(self.renamed).get(name, name)

    def data(
        self, problem: Problem, wanted: Collection[str], /, first: int, **more: Any
    ) -> dict[str, Any]:
        """The `wanted` ones, with indices from `first`. Missing answers have no row."""
        responses = problem.responses
        columns = responses.person + first, responses.item + first, responses.correct
        sizes = problem.n_persons, problem.n_items, responses.n_responses
        values = *sizes, *(column.astype(np.int64) for column in columns)
        offered = dict(zip(map(self.theirs, DATA), values, strict=True)) | more
        if unknown := [name for name in wanted if name not in offered]:
            raise OgiveError(
                f"{self.program} asks for the data {joined(unknown)}, but it can be given only "
                f"{joined(list(offered))}. {self._cure(f'n_persons={unknown[0]}')}"
            )
        return {name: offered[name] for name in wanted}

    def found(self, problem: Problem, present: Collection[str]) -> list[str]:
        """Our names for the variables to read, of those that the program has."""
        has = [name for name in VARIABLES if self.theirs(name) in present]
        estimated = [name for at, name in enumerate(PARAMETERS) if problem.free[:, at].any()]
        estimated += [name for name, _ in self.renamed if name in VARIABLES]
        for name in estimated:
            if name not in has and not (name == "threshold" and "difficulty" in has):
                raise OgiveError(self._lacks(name, problem))
        if extra := [name for name in PARAMETERS[problem.model.n_parameters :] if name in has]:
            larger = Model(PARAMETERS.index(extra[-1]) + 1, problem.model.logistic).name
            raise OgiveError(
                f"{self.program} has a {extra[-1]}, which the {problem.model.name} has not. "
                f"State its model, as in --model {larger}."
            )
        return has

    def _lacks(self, name: str, problem: Problem) -> str:
        also = " or difficulty" * (name == "threshold")
        message = f"{self.program} has no variable {self.theirs(name)}{also}. "
        if name in PARAMETERS[GUESS:]:
            message += f"If it is not a {problem.model.name}, state its model with --model. "
        return message + self._cure(f"{name}=ITS_NAME")

    def _cure(self, example: str) -> str:
        return f"If it uses other names, map them: --option {self.program}.names={example},…"

    def check_shapes(self, problem: Problem, shapes: Mapping[str, tuple[int, ...]]) -> None:
        """`shapes` is by our names."""
        for name, shape in shapes.items():
            count, unit = (
                (problem.n_persons, "person") if name == "ability" else (problem.n_items, "item")
            )
            if shape != (count,):
                raise OgiveError(
                    f"{self.program}: {self.theirs(name)} has the shape {shape}, but must have "
                    f"one value for each {unit}, so {count:,}."
                )

    def start(self, problem: Problem, chain: Chain) -> dict[str, NDArray]:
        """The chain's, by their names. An item is flattened until no answer is near impossible."""
        items, responses = chain.start_items.copy(), problem.responses
        slope, threshold = items[responses.item, :GUESS].T
        linear = slope * chain.start_ability[responses.person] - threshold
        against = np.where(responses.correct, -linear, linear) / problem.model.scale
        np.maximum.at(
            farthest := np.ones(problem.n_items), responses.item, against / _FARTHEST_START
        )
        items[:, :GUESS] /= farthest[:, None]
        values = *items.T, items[:, THRESHOLD] / items[:, SLOPE], chain.start_ability
        return dict(zip(map(self.theirs, VARIABLES), values, strict=True))

    @staticmethod
    def read(
        problem: Problem, found: Collection[str], value_of: Callable[[str], NDArray]
    ) -> tuple[NDArray, NDArray]:
        """The items and abilities in a draw. `value_of` takes our names."""
        items = problem.fixed.copy()
        for column, name in enumerate(PARAMETERS):
            if name in found:
                items[:, column] = value_of(name)
        if "threshold" not in found:
            items[:, THRESHOLD] = items[:, SLOPE] * value_of("difficulty")
        return items, value_of("ability") if "ability" in found else np.empty(0)
