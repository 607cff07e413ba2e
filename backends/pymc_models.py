"""The joint and the marginal model in PyMC."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import NDArray
from pymc.distributions import transforms
from pytensor.gradient import disconnected_grad
from pytensor.tensor import TensorVariable

from ogive.errors import InputError
from ogive.kernels.reparametrisation import PROBIT_TO_LOGIT, SOFTNESS
from ogive.model.distributions import Weights
from ogive.model.family import GUESS, SLIP, SLOPE, THRESHOLD
from ogive.model.population import LOG_SD_PRIOR, MEAN_PRIOR
from ogive.model.priors import Priors
from ogive.model.problem import Problem
from ogive.model.spec import PARAMETERS

from . import pymc_ordered
from .answers import SHORT_TEST, answers_by_item, length_of, pattern_design, population_columns
from .coordinates import Coordinates, Shares, Whitened
from .pymc_settings import own_settings
from .steps import Steps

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


class _Population(NamedTuple):
    sd: TensorVariable  # of each group
    effect: TensorVariable  # each group's mean, and then each covariate's coefficient

    @staticmethod
    def of(problem: Problem, sds: Any, effects: Any) -> _Population:
        """From the free values."""
        free, n_groups = Coordinates(problem), len(problem.responses.persons.group_names)
        return _Population(
            _filled(np.ones(n_groups), free.sd_groups, sds),
            _filled(np.zeros(len(problem.fixed) - problem.n_items), free.effect_rows, effects),
        )

    def of_cells(self, problem: Problem, group: Any, covariates: Any) -> tuple[Any, Any]:
        """Their means and SDs."""
        n_terms, mean = len(problem.responses.persons.terms), self.effect[group]
        return mean + covariates @ self.effect[-n_terms:] if n_terms else mean, self.sd[group]


def _filled(known: NDArray, free: NDArray, values: Any) -> TensorVariable:
    if not free.size:
        return pt.as_tensor(known)
    return values if free.size == known.size else pt.as_tensor(known)[free].set(values)


def model_data(problem: Problem, coordinates: Coordinates) -> dict[str, NDArray]:
    """All that a rival's model takes from the answers. It can change with no compile."""
    if isinstance(coordinates, Whitened):
        return pattern_design(problem) | {"centre": coordinates.centre, "root": coordinates.root}
    return answers_by_item(problem)


def _placeholder_data(problem: Problem, marginal: bool) -> dict[str, NDArray]:
    """Data of the right types, to compile with."""
    indices, steps = np.zeros(2, np.int32), Steps(problem)
    cells: dict[str, NDArray] = {}
    if problem.free_population:
        n_cells, n_terms = (
            2 if marginal else problem.n_persons,
            len(problem.responses.persons.terms),
        )
        cells = {"group": np.zeros(n_cells, np.int32), "covariates": np.ones((n_cells, n_terms))}
        cells |= {"least_sd": np.array(0.1)} if marginal else {}
    if not marginal:
        if steps:
            cells |= dict.fromkeys(("rater", "rating_bins", "ratings"), indices)
            cells["step_counts"] = np.ones(len(steps))
        return cells | {"answerer": indices, "bins": indices}
    vectors = cells | {name: np.ones(2) for name in ("nodes", "weights", "counts")}
    design, size = (
        np.ones((2, problem.n_items + 1 + len(steps.later) + len(population_columns(problem)[0]))),
        problem.layout.size,
    )
    root = np.eye(size) if Whitened.rotates(problem) else np.ones(size)
    whitening = {"centre": np.zeros(size), "root": root}
    return vectors | whitening | {"partial": np.zeros(0, np.int32), "design": design}


def build_model(problem: Problem, data: Mapping[str, NDArray]) -> pm.Model:
    if problem.priors is None:
        raise InputError("A PyMC model needs priors. Choose a preset or a TOML file.")
    with own_settings(), pm.Model(check_bounds=False, model=None) as model:
        shared = {name: pm.Data(name, value) for name, value in data.items()}
        if "root" in data:
            items, step, population = _whitened(
                problem, problem.priors, shared.pop("centre"), shared.pop("root")
            )
        else:
            items, step, population = _named(model, problem, problem.priors)
        mean, sd, more = 0.0, 1.0, []
        if "least_sd" in data:
            population = population._replace(sd=pt.maximum(population.sd, shared.pop("least_sd")))
        if problem.free_population:
            mean, sd = population.of_cells(problem, shared.pop("group"), shared.pop("covariates"))
        if "nodes" in data:
            if problem.free_population:
                more = [_population_terms(problem, population, shared["nodes"])]
                pm.Potential("cells", -shared["counts"] @ (pt.log(sd) + (mean / sd) ** 2 / 2))
            log_likelihood = _marginal(problem, items, step, more, **shared)
        else:
            model.add_coord("person", problem.responses.person_ids)
            ability = pm.Normal("ability", mean, sd, shape=problem.n_persons, dims="person")
            binary = shared.pop("answerer"), shared.pop("bins")
            log_likelihood = _joint(problem, _curves(*items), ability, *binary)
            if steps := Steps(problem):
                log_likelihood += pymc_ordered.joint_log_likelihood(
                    steps, items[SLOPE], step, ability, **shared
                )
        pm.Potential("log_likelihood", log_likelihood)
    return model


def _named(
    model: pm.Model, problem: Problem, priors: Priors
) -> tuple[list[TensorVariable], Any, _Population]:
    """On the coordinates `Shares`, as named variables."""
    names, shares = np.array(problem.responses.item_names), Shares(problem)
    model.add_coord("item", names)

    def free_values(kind: Any, name: str, free: NDArray, *arguments: float, **keywords: Any) -> Any:
        return kind(name, *arguments, shape=free.size, **keywords) if free.size else None

    def of_items(kind: Any, column: int, free: NDArray, **keywords: Any) -> TensorVariable:
        name = PARAMETERS[column]
        if free.size == problem.n_items:
            return free_values(kind, name, free, dims="item", **keywords)
        values = free_values(kind, f"free_{name}", free, **keywords)
        return pm.Deterministic(name, _filled(shares.known[:, column], free, values), dims="item")

    slope = of_items(pm.HalfFlat, SLOPE, shares.slope_items, default_transform=transforms.log)
    sds = free_values(pm.LogNormal, "sd", shares.sd_groups, 0, LOG_SD_PRIOR)
    threshold = of_items(pm.Flat, THRESHOLD, shares.threshold_items)
    effects = free_values(pm.Normal, "effect", shares.effect_rows, 0, MEAN_PRIOR)
    pm.Deterministic("difficulty", threshold / slope, dims="item")

    def share_of(room: Any, name: str, free: NDArray) -> TensorVariable:
        model.add_coord(f"{name}_item", names[free])
        over_free: dict[str, Any] = {"shape": free.size, "dims": f"{name}_item"}
        share = pm.Uniform(f"{name}_share", default_transform=transforms.logodds, **over_free)
        pm.Potential(f"{name}_room", pt.log(room).sum())
        return share * room

    guess, slip = (pt.as_tensor(shares.known[:, column]) for column in (GUESS, SLIP))
    if (free := shares.guess_items).size:
        guess = guess[free].set(share_of(shares.guess_room, "guess", free))
    if (free := shares.slip_items).size:
        slip = slip[free].set(share_of(1 - guess[free], "slip", free))
    for name, value in (("guess", guess), ("slip", slip)):
        if name in problem.model.parameters:
            pm.Deterministic(name, value, dims="item")
    step, log_jacobian = None, pt.zeros(())
    if steps := shares.steps:
        given = pt.as_tensor(shares.known_steps)[steps.first].set(threshold[steps.items])
        if steps.free_later.size:
            later = free_values(pm.Flat, "later_step", steps.free_later)
            order = np.argsort(steps.column[steps.free_later], kind="stable")
            given = given[steps.free_later[order]].set(later)
        step, log_jacobian = pymc_ordered.from_gaps(steps, given)
        pm.Deterministic("step", step)
    items = [slope, threshold, guess, slip]
    pm.Potential("prior", _log_prior(problem, priors, items, step) + log_jacobian)
    return items, step, _Population.of(problem, sds, effects)


def _whitened(
    problem: Problem, priors: Priors, centre: TensorVariable, root: TensorVariable
) -> tuple[list[TensorVariable], Any, _Population]:
    """On the coordinates `Whitened`, by the formulas of `ogive.kernels.reparametrisation`."""
    coordinates, position = Coordinates(problem), pm.Flat("position", shape=problem.layout.size)
    x = centre + (root @ position if root.ndim == 2 else root * position)
    sizes = (
        coordinates.slope_items.size,
        coordinates.sd_groups.size,
        coordinates.threshold_items.size,
    )
    ends = pairwise([0, *np.cumsum(sizes), *coordinates.ends[THRESHOLD:]])
    log_slope, log_sd, logit, effects, *for_asymptotes = (x[a:b] for a, b in ends)
    slope = _filled(coordinates.known[:, SLOPE], coordinates.slope_items, pt.exp(log_slope))
    shifted = logit = _filled(coordinates.known_logits, coordinates.threshold_items, logit)
    room = 1 - coordinates.known[:, GUESS : SLIP + 1].sum(axis=1)
    asymptotes, log_jacobian = [], log_slope.sum()
    for column, sign, own in zip((GUESS, SLIP), (1, -1), for_asymptotes, strict=True):
        value = pt.as_tensor(coordinates.known[:, column])
        if (free := np.flatnonzero(problem.free[:, column])).size:
            exponent, side = SOFTNESS * pt.softplus(own), pt.sigmoid(sign * logit[free])
            value = value[free].set(-room[free] * side * pt.expm1(-exponent))
            shifted = shifted[free].inc(-sign * exponent)
            log_jacobian += pt.log(side * pt.sigmoid(own)).sum()
        asymptotes.append(value)
    stretch = pt.sqrt(problem.model.scale**2 + slope**2) / PROBIT_TO_LOGIT
    log_jacobian += pt.log(stretch * (1 - sum(asymptotes))).sum()
    items, step = [slope, -stretch * shifted, *asymptotes], None
    if steps := coordinates.steps:
        given = _filled(coordinates.known_steps, steps.free, x[steps.axes])
        step, of_steps = pymc_ordered.from_log_odds(steps, given, stretch)
        items[THRESHOLD] = items[THRESHOLD][steps.items].set(step[steps.first])
        log_jacobian += of_steps
    pm.Potential("prior", _log_prior(problem, priors, items, step) + log_jacobian)
    if problem.free_population:
        squares = (log_sd**2).sum() / LOG_SD_PRIOR**2 + (effects**2).sum() / MEAN_PRIOR**2
        pm.Potential("population", -squares / 2)
    return items, step, _Population.of(problem, pt.exp(log_sd), effects)


def _population_terms(
    problem: Problem, population: _Population, nodes: TensorVariable
) -> TensorVariable:
    """For the design's last columns. A normal's log density, less the standard normal's, is a
    quadratic in ability."""
    group, row = population_columns(problem)
    precision = population.sd[group] ** -2
    linear, quadratic = population.effect[row] * precision, (row == group) * (1 - precision) / 2
    return linear[:, None] * nodes + quadratic[:, None] * nodes**2


def _log_prior(
    problem: Problem, priors: Priors, items: list[TensorVariable], step: Any
) -> TensorVariable:
    """Up to a constant."""
    total, steps = pt.zeros(()), Steps(problem)
    for column, (prior, weights) in enumerate(zip(priors.parts, priors.weights, strict=True)):
        if not (free := np.flatnonzero(problem.free[: problem.n_items, column])).size:
            continue
        value = items[column] if free.size == problem.n_items else items[column][free]
        if column == THRESHOLD and steps.free_later.size:
            value = pt.concatenate([value, step[steps.free_later]])
            free = np.r_[free, steps.item[steps.free_later]]
        if prior.family == "beta":
            total += (
                (prior.first - 1) * pt.log(value) + (prior.second - 1) * pt.log1p(-value)
            ).sum()
            continue
        if prior.family == "log-normal":
            value = pt.log(value)
            total -= value.sum()
        elif prior.family == "logit-normal":
            total -= (pt.log(value) + pt.log1p(-value)).sum()
            value = pt.log(value) - pt.log1p(-value)
        elif column == THRESHOLD and priors.on_difficulty:
            value = value / items[SLOPE][free]
            total -= pt.log(items[SLOPE][free]).sum()
        total += _normal(value - prior.first, prior.second, weights, free.size)
    return total


def _normal(gap: TensorVariable, sd: float, weights: Weights | None, count: int) -> TensorVariable:
    """With weights, the t density that is left when the shared mean and SD are integrated out."""
    if weights is None:
        return -0.5 * (gap**2).sum() / sd**2
    scatter = weights.sd_weight * sd**2 + (gap**2).sum()
    scatter -= gap.sum() ** 2 / (weights.mean_weight + count)
    return -(weights.sd_weight + count) / 2 * pt.log(scatter)


def _curves(*items: TensorVariable) -> _Curves:
    slope, threshold, guess, slip = items
    return _Curves(
        scale=pt.concatenate([-slope, slope]),
        shift=pt.concatenate([threshold, -threshold]),
        least=pt.concatenate([slip, guess]) + _TINY,
        span=pt.concatenate([1 - guess - slip] * 2),
    )


def _log_probability(problem: Problem, curves: _Curves, ability: TensorVariable) -> TensorVariable:
    linear = curves.scale * ability + curves.shift
    if problem.model.logistic and problem.model.n_parameters == 2:
        return -pt.softplus(-linear)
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
    items: list[TensorVariable],
    step: Any,
    more_terms: list[TensorVariable],
    nodes: TensorVariable,
    weights: TensorVariable,
    counts: TensorVariable,
    partial: TensorVariable,
    design: TensorVariable,
) -> TensorVariable:
    curves = _Curves(*(part[:, None] for part in _curves(*items)))
    log_probability = _log_probability(problem, curves, nodes)
    wrong, right = log_probability[: problem.n_items], log_probability[problem.n_items :]
    log_odds = right - wrong
    if steps := Steps(problem):
        lowest, of_steps = pymc_ordered.log_terms(steps, items[SLOPE], step, nodes)
        wrong, log_odds = (
            wrong[steps.items].set(lowest),
            log_odds[steps.items].set(of_steps[steps.first]),
        )
        more_terms = [of_steps[steps.later], *more_terms]
    is_complete = pt.ones(problem.n_items)[partial].set(0)
    by_node = design @ pt.concatenate(
        [log_odds, wrong[partial], (is_complete @ wrong)[None], *more_terms]
    )
    if length_of(problem) <= SHORT_TEST:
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
        key = (
            problem.model,
            problem.priors,
            problem.fixed.tobytes(),
            n_abilities,
            problem.n_items,
            len(problem.responses.persons.terms),
        )
        return Structure(key, marginal, problem)

    def model(self) -> pm.Model:
        return build_model(self.problem, _placeholder_data(self.problem, self.marginal))
