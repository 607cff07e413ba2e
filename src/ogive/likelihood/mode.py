"""The posterior mode on the standard coordinates, by accelerated EM.

Each iteration is Bock and Aitkin's E-step and one scoring step of their M-step, item by item.
That step is the gradient divided by the complete-data information, so it serves as the starting
metric of a limited-memory BFGS update, which learns the information that EM misses
(Jamshidian and Jennrich's quasi-Newton acceleration).
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from ogive.arrays import Array, Mask
from ogive.kernels.ascent import Ascent, choose_step
from ogive.kernels.prior import PriorTerms, add_standard_prior, prior_terms
from ogive.likelihood import shrinkage
from ogive.likelihood.marginal import MarginalLikelihood
from ogive.likelihood.quadrature import TOLERANCE, choose_quadrature, grid_error, initial_quadrature
from ogive.model.family import GUESS, POPULATION_SD, SLOPE
from ogive.model.layout import Layout
from ogive.model.problem import Problem
from ogive.model.quadrature import Quadrature

# The likelihood often has no finite maximum. These bound a normal-ogive slope.
LEAST_SLOPE, LARGEST_SLOPE = 0.001, 15.0
LEAST_SD, LARGEST_SD = 0.05, 20.0  # of a group
_LARGEST_LOGIT = 25.0
_MOST_ITERATIONS = 3000
_LENGTHS = [0.3**tries for tries in range(10)]
# A learned SD is updated between maximisations to this tolerance, until the number of items
# behind it changes by less than this share of them.
ROUGH_TOLERANCE, _SETTLED_SHARE, _MOST_UPDATES = 0.03, 0.01, 10
_EMPTY_CATEGORY = 0.005  # answers, which is also what it costs in log-likelihood
_MEMORY = 6  # steps. The curvature changes on the way, so older ones mislead.


class Mode(NamedTuple):
    items: Array
    log_likelihood: float
    log_posterior: float  # up to a constant
    grid: Quadrature
    settled: bool
    capped: Mask  # rows whose slope or SD is at a bound
    covariance: Array  # for each item, on the standard coordinates, as if abilities were known
    evaluations: int
    prior: PriorTerms  # as maximised: see `shrinkage`
    log_mass: float  # of the posterior around it, by Laplace's method, up to a constant


class Point(NamedTuple):
    """Steps are taken on the slope itself, along which a step item's ridge is straight."""

    position: Array  # slopes, thresholds and the logits of asymptotes
    items: Array
    log_likelihood: float
    value: float
    gradient: Array


class Objective:
    def __init__(self, problem: Problem, grid: Quadrature, prior: PriorTerms | None = None) -> None:
        self.problem, self.evaluations = problem, 0
        self.likelihood = MarginalLikelihood(problem, grid)
        self.stated = prior_terms(problem.priors)
        self.prior = prior or shrinkage.first_guess(self.stated)
        roles, scale, logit = problem.layout.roles, problem.model.scale, _LARGEST_LOGIT
        bounded = [roles == SLOPE, roles >= GUESS, roles == POPULATION_SD]
        self.lower = np.select(bounded, [LEAST_SLOPE * scale, -logit, LEAST_SD], -np.inf)
        self.upper = np.select(bounded, [LARGEST_SLOPE * scale, logit, LARGEST_SD], np.inf)
        tables = self.likelihood.tables
        self.ascent = Ascent(
            self.prior,
            roles,
            *_persons_behind(problem),
            tables.curves,
            tables.expected,
            history=np.zeros((_MEMORY, 2, *roles.shape)),
            shares=np.zeros((_MEMORY, 2)),
            metric=np.zeros((*roles.shape, roles.shape[1])),
            pull=np.zeros(roles.shape),
            weights=tables.per_probability,
        )

    def at(self, position: Array) -> Point:
        position = np.minimum(np.maximum(position, self.lower), self.upper)
        items = items_at(position, self.problem.layout)
        if not self.problem.supports(items).all():
            return Point(position, items, -np.inf, -np.inf, position)
        self.evaluations += 1
        log_likelihood, gradient = self.likelihood.gradient(items)
        log_prior = add_prior_at(self.prior, items, self.problem, gradient)
        return Point(position, items, log_likelihood, log_likelihood + log_prior, gradient)

    def step_from(self, point: Point) -> tuple[Array, float]:
        """And its predicted gain. `point` must be the last one evaluated."""
        bound, step = (
            np.where(point.gradient > 0, self.upper, self.lower),
            np.empty(point.items.shape),
        )
        movable = self.problem.free & (point.position != bound)
        return step, choose_step(self.ascent, point.items, point.gradient, movable, step)

    def covariance_at(self, point: Point) -> Array:
        """`Mode.covariance`: the metric of a step in which every free parameter may move."""
        choose_step(self.ascent, point.items, point.gradient, self.problem.free, point.items.copy())
        per_log = np.where(self.problem.layout.logged, 1 / point.items[:, [SLOPE]], 1)
        return self.ascent.metric * per_log[..., None] * per_log[:, None]

    def discount(self, point: Point) -> Array:
        """See `shrinkage.discounted`."""
        found = self.prior, point.items, self.problem.layout, self.covariance_at(point)
        self.prior, counts = shrinkage.discounted(self.stated, *found)
        self.ascent = self.ascent._replace(prior=self.prior)
        return counts

    def remember(self, before: Point, after: Point) -> None:
        history = self.ascent.history
        history[1:] = history[:-1]
        history[0] = after.position - before.position, before.gradient - after.gradient


def _persons_behind(problem: Problem) -> tuple[tuple[float, float], Array]:
    """`Ascent.resistance` and `Ascent.sizes`. Anchors hold about half of a test's information."""
    persons = problem.responses.persons
    groups = np.bincount(persons.group, problem.responses.answered > 0, len(persons.group_names))
    sizes = np.r_[groups, np.full(len(persons.terms), groups.sum())]
    holding = (
        groups.sum() / 2
        if problem.anchored.any()
        else groups[0]
        if problem.free_population
        else groups.sum()
    )
    stretches = SLOPE in problem.layout.roles
    return (2.0 * holding if stretches else 1e30, float(holding)), sizes


def position_of(items: Array, layout: Layout) -> Array:
    return np.where(layout.asymptotes, special.logit(items * layout.asymptotes), items)


def items_at(position: Array, layout: Layout) -> Array:
    items = np.where(layout.free, position, layout.fixed)
    return special.expit(position, out=items, where=layout.asymptotes)


def add_prior_at(prior: PriorTerms, items: Array, problem: Problem, gradient: Array) -> float:
    """The log prior. The likelihood's `gradient` becomes the posterior's, by `Point.position`."""
    log_prior = add_standard_prior(prior, items, problem.layout.roles, gradient)
    gradient[:, SLOPE] /= items[:, SLOPE]
    return log_prior + (_add_gaps(items, problem, gradient) if problem.model.increasing else 0.0)


def _add_gaps(items: Array, problem: Problem, gradient: Array) -> float:
    """The Jacobian of the log gaps between graded thresholds. Without it, the two around a category
    that nobody chose would meet. Maximum likelihood gets a trace of it, and only there."""
    columns, rows = problem.model.thresholds, slice(problem.n_items)
    weights = problem.free[rows, columns[1:]] * 1.0
    if problem.priors is None:
        weights *= _EMPTY_CATEGORY * (problem.responses.tally.counts[1:-1].T == 0)
    if not weights.any():
        return 0.0
    gaps = np.where(weights, np.diff(items[rows, columns]), 1).clip(min=1e-300)
    gradient[rows, columns[1:]] += weights / gaps
    gradient[rows, columns[:-1]] -= weights / gaps
    return float(np.vdot(weights, np.log(gaps)))


def find_mode(
    problem: Problem,
    start: Array | None = None,
    tolerance: float = 1e-7,
    advance: Callable[[int], None] = lambda iterations: None,
    grid_tolerance: float = 1e-3,
) -> Mode:
    """Maximise until a step's predicted gain is below `tolerance`, on an accurate quadrature."""
    items = problem.start() if start is None else start
    grid = problem.grid or initial_quadrature(problem, items, grid_tolerance, rough=True)
    evaluations = 0
    while True:
        mode = maximise_on(problem, grid, items, tolerance, advance)
        evaluations += mode.evaluations
        if grid_error(problem, grid, mode.items, [mode.log_likelihood]) <= grid_tolerance:
            return mode._replace(evaluations=evaluations)
        items = mode.items
        grid = choose_quadrature(problem, items, grid_tolerance / 4, grid.n_nodes + 1)


def maximise_on(
    problem: Problem,
    grid: Quadrature,
    start: Array,
    tolerance: float,
    advance: Callable[[int], None] = lambda iterations: None,
    most_steps: int = _MOST_ITERATIONS,
) -> Mode:
    """The same on one grid, unchecked."""
    objective, layout = Objective(problem, grid), problem.layout
    point, counts = objective.at(position_of(start, layout)), np.zeros(4)
    for update in range(_MOST_UPDATES if shrinkage.learned_roles(objective.prior, layout) else 0):
        before, counts = counts, objective.discount(point)
        point = objective.at(point.position)
        if update and np.abs(counts - before).max() < _SETTLED_SHARE * problem.n_items:
            break
        point, _ = _ascend(objective, point, max(tolerance, ROUGH_TOLERANCE), advance, most_steps)
    point, settled = _ascend(objective, point, tolerance, advance, most_steps)
    covariance = objective.covariance_at(point)
    capped = ((point.position == objective.lower) | (point.position == objective.upper))[:, SLOPE]
    log_mass = point.value + counts.sum() / 2
    log_mass += shrinkage.log_mass_correction(
        objective.stated, objective.prior, point.items, layout
    )
    log_mass += 0.5 * np.linalg.slogdet(layout.invertible(covariance))[1].sum()
    return Mode(
        items=point.items,
        log_likelihood=point.log_likelihood,
        log_posterior=point.value,
        grid=grid,
        settled=settled,
        capped=capped,
        covariance=covariance,
        evaluations=objective.evaluations,
        prior=objective.prior,
        log_mass=log_mass if problem.priors else point.value,  # a likelihood has only a height
    )


def tops_near(problem: Problem, mode: Mode, fixings: Array, tolerance: float) -> Array:
    """Where the mode moves if the fixed parameters take each of these slightly different values.
    The climbs share the mode's prior, and what each has learned of the curvature."""
    objective, tops = Objective(problem, mode.grid, mode.prior), []
    for fixed in fixings:
        objective.problem = replace(problem, fixed=fixed)
        point = objective.at(position_of(mode.items, problem.layout))
        tops.append(_ascend(objective, point, tolerance)[0].items)
    return np.array(tops)


def _ascend(
    objective: Objective,
    point: Point,
    tolerance: float,
    advance: Callable[[int], None] = lambda iterations: None,
    most_steps: int = _MOST_ITERATIONS,
) -> tuple[Point, bool]:
    """The highest point reached, and whether it is the top."""
    for _ in range(most_steps):
        advance(0)
        step, predicted_gain = objective.step_from(point)
        if 0 <= predicted_gain < tolerance:
            return point, True
        if following := _line_search(objective, point, step):
            objective.remember(point, following)
            point = following
            continue
        point = objective.at(point.position)
        # If not even a plain EM step gains anything that rounding lets us see, this is the top.
        if not objective.ascent.history.any():
            return point, True
        objective.ascent.history.fill(0)
    return point, False


def quadrature_near_mode(problem: Problem, mode: Mode | None = None) -> Quadrature:
    """A grid likely to serve the whole posterior, before there are draws to check it on."""
    if mode is None:
        start = problem.start()
        mode = maximise_on(problem, initial_quadrature(problem, start, TOLERANCE), start, 0.01)
    # Slopes spread further than if abilities were known.
    spread = np.minimum(1.5 * np.sqrt(mode.covariance[:, SLOPE, SLOPE]), 0.6)
    draws = np.repeat(mode.items[None], 200, axis=0)
    factors = np.exp(np.random.default_rng(0).normal(0, spread, draws.shape[:2]))
    draws[..., np.less(problem.model.roles, GUESS)] *= factors[..., None]
    return choose_quadrature(problem, draws, TOLERANCE / 2)


def _line_search(objective: Objective, point: Point, step: Array) -> Point | None:
    predicted_gain = np.vdot(step, point.gradient)
    for length in _LENGTHS if predicted_gain > 0 else ():
        trial = objective.at(point.position + length * step)
        if trial.value > point.value + 1e-4 * length * predicted_gain:
            return trial
    return None
