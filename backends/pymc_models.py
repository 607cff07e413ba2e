"""The joint and the marginal model in PyMC."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from numpy.typing import NDArray
from pymc.distributions import transforms
from pytensor.gradient import disconnected_grad
from pytensor.tensor import TensorVariable

from ogive.cache import cache_folder
from ogive.errors import InputError
from ogive.model.distributions import Distribution, Weights
from ogive.model.family import GUESS, SLIP, SLOPE, THRESHOLD
from ogive.model.priors import Priors
from ogive.model.problem import Problem
from ogive.model.spec import PARAMETERS

from .layout import SHORT_TEST, Coordinates, answers_by_item, pattern_design

# Keeps a logarithm finite where the curve underflows.
_TINY = 1e-300


class _Curves(NamedTuple):
    """The probability of an answer is least + span·F(scale·ability + shift).

    There is an entry for each item's wrong answer, then for each item's right one. A wrong answer
    is a right one on the mirrored curve, so nothing is subtracted from 1.
    """

    scale: TensorVariable
    shift: TensorVariable
    least: TensorVariable
    span: TensorVariable


def model_data(problem: Problem, marginal: bool) -> dict[str, NDArray]:
    """All that the model takes from the answers and the grid. It can change with no compile."""
    return pattern_design(problem) if marginal else answers_by_item(problem)


def _placeholder_data(problem: Problem, marginal: bool) -> dict[str, NDArray]:
    """Data of the right types, to compile with."""
    if not marginal:
        return {"answerer": np.zeros(2, np.int32), "bins": np.zeros(2, np.int32)}
    vectors = {name: np.ones(2) for name in ("nodes", "weights", "counts")}
    design = np.ones((2, problem.n_items + 1))
    return vectors | {"partial": np.zeros(0, np.int32), "design": design}


def build_model(problem: Problem, data: Mapping[str, NDArray]) -> pm.Model:
    if problem.priors is None:
        raise InputError("A PyMC model needs priors. Choose a preset or a TOML file.")
    with pm.Model(check_bounds=False, model=None) as model:
        shared = {name: pm.Data(name, value) for name, value in data.items()}
        curves = _items(model, problem, problem.priors)
        if "nodes" in data:
            log_likelihood = _marginal(problem, curves, **shared)
        else:
            model.add_coord("person", problem.responses.person_ids)
            ability = pm.Normal("ability", shape=problem.n_persons, dims="person")
            log_likelihood = _joint(problem, curves, ability, **shared)
        pm.Potential("log_likelihood", log_likelihood)
    return model


def _items(model: pm.Model, problem: Problem, priors: Priors) -> _Curves:
    names = np.array(problem.responses.item_names)
    model.add_coord("item", names)
    slope, threshold = _line(priors, {"shape": problem.n_items, "dims": "item"})
    pm.Deterministic("difficulty", threshold / slope, dims="item")

    coordinates = Coordinates(problem)
    guess, slip = (pt.as_tensor(coordinates.known[:, column]) for column in (GUESS, SLIP))
    if (free := coordinates.guess_items).size:
        model.add_coord("guess_item", names[free])
        guess = guess[free].set(_asymptote(GUESS, priors, coordinates.guess_room, free))
    if (free := coordinates.slip_items).size:
        model.add_coord("slip_item", names[free])
        slip = slip[free].set(_asymptote(SLIP, priors, 1 - guess[free], free))
    for name, value in (("guess", guess), ("slip", slip)):
        if name in problem.model.parameters:
            pm.Deterministic(name, value, dims="item")
    span = 1 - guess - slip
    return _Curves(
        scale=pt.concatenate([-slope, slope]),
        shift=pt.concatenate([threshold, -threshold]),
        least=pt.concatenate([slip, guess]) + _TINY,
        span=pt.concatenate([span, span]),
    )


def _line(priors: Priors, over_items: dict[str, Any]) -> tuple[TensorVariable, TensorVariable]:
    """Slopes and thresholds."""
    family, mean, sd = priors.slope
    if weights := priors.weights[SLOPE]:
        slope = pm.HalfFlat("slope", default_transform=transforms.log, **over_items)
        log = pt.log(slope)
        pm.Potential("slope_prior", _learned(log, priors.slope, weights) - log.sum())
    elif family == "log-normal":
        slope = pm.LogNormal("slope", mean, sd, **over_items)
    else:
        slope = pm.TruncatedNormal(
            "slope", mean, sd, lower=0, default_transform=transforms.log, **over_items
        )
    if weights := priors.weights[THRESHOLD]:
        threshold = pm.Flat("threshold", **over_items)
        pm.Potential("threshold_prior", _learned(threshold, priors.location, weights))
        return slope, threshold
    unit = slope if priors.on_difficulty else 1.0
    _, mean, sd = priors.location
    return slope, pm.Normal("threshold", mean * unit, sd * unit, **over_items)


def _learned(x: TensorVariable, first_guess: Distribution, weights: Weights) -> TensorVariable:
    """The multivariate t density that is left when the shared mean and SD are integrated out."""
    gap, count = x - first_guess.first, x.type.shape[0]
    scatter = weights.sd_weight * first_guess.second**2 + (gap**2).sum()
    scatter -= gap.sum() ** 2 / (weights.mean_weight + count)
    return -(weights.sd_weight + count) / 2 * pt.log(scatter)


def _asymptote(
    column: int, priors: Priors, room: NDArray | TensorVariable, free: NDArray
) -> TensorVariable:
    name, prior, weights = PARAMETERS[column], priors.parts[column], priors.weights[column]
    share = pm.Uniform(
        f"{name}_share", shape=free.size, dims=f"{name}_item", default_transform=transforms.logodds
    )
    value = share * room
    if prior.family == "beta":
        density = pm.logp(pm.Beta.dist(*prior[1:]), value).sum()
    else:
        log, log_rest = pt.log(value), pt.log1p(-value)
        if weights:
            density = _learned(log - log_rest, prior, weights)
        else:
            density = pm.logp(pm.Normal.dist(*prior[1:]), log - log_rest).sum()
        density -= (log + log_rest).sum()
    pm.Potential(f"{name}_prior", density + pt.log(room).sum())
    return value


def _log_probability(problem: Problem, curves: _Curves, ability: TensorVariable) -> TensorVariable:
    linear = curves.scale * ability + curves.shift
    curve = pt.sigmoid(linear) if problem.model.logistic else pt.erfc(-(0.5**0.5) * linear) / 2
    return pt.log(curves.least + curves.span * curve)


def _joint(
    problem: Problem,
    curves: _Curves,
    ability: TensorVariable,
    answerer: TensorVariable,
    bins: TensorVariable,
) -> TensorVariable:
    return _log_probability(
        problem, _Curves(*(part[bins] for part in curves)), ability[answerer]
    ).sum()


def _marginal(
    problem: Problem,
    curves: _Curves,
    nodes: TensorVariable,
    weights: TensorVariable,
    counts: TensorVariable,
    partial: TensorVariable,
    design: TensorVariable,
) -> TensorVariable:
    log_probability = _log_probability(problem, _Curves(*(part[:, None] for part in curves)), nodes)
    wrong, right = log_probability[: problem.n_items], log_probability[problem.n_items :]
    is_complete = pt.ones(problem.n_items)[partial].set(0)
    by_node = design @ pt.concatenate([right - wrong, wrong[partial], (is_complete @ wrong)[None]])
    if problem.n_items <= SHORT_TEST:
        return counts @ pt.log(pt.exp(by_node) @ weights)
    peak = disconnected_grad(by_node.max(axis=1))
    return counts @ (peak + pt.log(pt.exp(by_node - peak[:, None]) @ weights))


@dataclass(frozen=True)
class Structure:
    """All that a compiled model depends on. Problems that share it share one compile."""

    key: tuple
    marginal: bool
    problem: Problem = field(compare=False)

    @staticmethod
    def of(problem: Problem, marginal: bool) -> Structure:
        n_abilities = 0 if marginal else problem.n_persons
        key = (problem.model, problem.priors, problem.fixed.tobytes(), n_abilities)
        return Structure(key, marginal, problem)

    def model(self) -> pm.Model:
        return build_model(self.problem, _placeholder_data(self.problem, self.marginal))


def compile_once[Compiled](
    build: Callable[[Structure], Compiled],
) -> Callable[[Structure], Compiled]:
    """Remember the last few models that `build` compiled."""

    @lru_cache(maxsize=8)
    def compiled(structure: Structure) -> Compiled:
        # PyTensor would otherwise leave its generated sources in the temporary folder.
        with pytensor.config.change_flags(generated_src_dir=str(cache_folder("pytensor"))):
            return build(structure)

    return compiled
