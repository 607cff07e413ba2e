"""A user's PyMC model, built and compiled for a problem's data."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pymc as pm
import pytensor
from numpy.typing import NDArray
from pymc.blocking import DictToArrayBijection, RaveledVars
from pymc.initial_point import make_initial_point_fn

from ogive.errors import OgiveError
from ogive.model.problem import Problem
from ogive.sampling.contract import Chain, Draws, Run

from .pymc_chain import Stepper
from .pymc_settings import compile_once
from .translation import DATA, Translation

_HALVINGS = 10


@dataclass(frozen=True)
class Request:
    """All that the compiled model depends on."""

    build: Callable[..., Any]
    translation: Translation
    key: tuple
    problem: Problem = field(compare=False)

    @staticmethod
    def of(build: Callable[..., Any], translation: Translation, problem: Problem) -> Request:
        key = problem.responses.digest, problem.model, problem.priors, problem.fixed.tobytes()
        return Request(build, translation, key, problem)

    def model(self) -> pm.Model:
        """The function gets whichever of the data, or `problem` itself, it has no default for."""
        translation, parameters = self.translation, inspect.signature(self.build).parameters
        offered = {*map(translation.theirs, DATA), "problem"}
        wanted = [
            name
            for name, each in parameters.items()
            if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
            and (name in offered or each.default is each.empty)
        ]
        model = self.build(**translation.data(self.problem, wanted, first=0, problem=self.problem))
        if not isinstance(model, pm.Model):
            raise OgiveError(f"{translation.program} must return its pm.Model, not {model!r:.40}.")
        if discrete := model.discrete_value_vars:
            raise OgiveError(
                f"{translation.program}: NUTS cannot sample the discrete {discrete[0]}."
            )
        return model


class CompiledProgram(Stepper):
    def __init__(self, request: Request) -> None:
        self._translation, self._problem, model = (
            request.translation,
            request.problem,
            request.model(),
        )
        self._found = self._translation.found(self._problem, model.named_vars)
        point = model.initial_point(random_seed=0)
        super().__init__(model, {each.name: point[each.name] for each in model.value_vars})
        outputs = [model[self._translation.theirs(name)] for name in self._found]
        self._read = model.compile_fn(
            model.replace_rvs_by_values(outputs), inputs=model.value_vars, on_unused_input="ignore"
        )
        shapes = [np.shape(value) for value in self._read(self.point)]
        self._translation.check_shapes(self._problem, dict(zip(self._found, shapes, strict=True)))
        self._given = {
            variable: pytensor.shared(np.zeros(shape))
            for variable, shape in zip(outputs, shapes, strict=True)
            if variable in model.free_RVs
        }
        jittered = set(model.free_RVs).difference(self._given)
        self._start = make_initial_point_fn(model=model, overrides=self._given, jitter_rvs=jittered)

    def sample(self, problem: Problem, run: Run, metric: str, accept: float) -> Sequence[Draws]:
        with self.in_use:
            return self.chains(self, run, metric, accept)

    def start(self, chain: Chain) -> NDArray:
        """The chain's own, moved towards the model's initial point until its density is finite."""
        values = self._translation.start(self._problem, chain)
        for variable, shared in self._given.items():
            shared.set_value(values[variable.name])
        with np.errstate(all="ignore"):
            point = self._start(chain.seed)
        usual = self.layout.data
        gap = DictToArrayBijection.map({name: point[name] for name in self.point}).data - usual
        gap[~np.isfinite(gap)] = 0  # a start outside the variable's bounds
        for halvings in range(_HALVINGS):
            value, gradient = self.density(position := usual + gap / 2**halvings)
            if np.isfinite(value + gradient.sum()):
                return position
        raise OgiveError(f"{self._translation.program} has no finite density at its initial point.")

    def split(self, position: NDArray) -> tuple[NDArray, NDArray]:
        point = DictToArrayBijection.rmap(RaveledVars(position, self.layout.point_map_info))
        values = dict(zip(self._found, self._read(point), strict=True))
        return Translation.read(self._problem, self._found, values.__getitem__)


compiled = compile_once(CompiledProgram)
