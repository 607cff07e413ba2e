"""The posterior mode on (log slope, threshold, logit guess, logit slip), by accelerated EM.

Each iteration is Bock and Aitkin's E-step and one scoring step of their M-step, item by item.
That step is the gradient divided by the complete-data information, so it serves as the starting
metric of a limited-memory BFGS update, which learns the information that EM misses
(Jamshidian and Jennrich's quasi-Newton acceleration).
"""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ogive.kernels.prior import add_standard_prior, prior_terms
from ogive.likelihood.grid import TOLERANCE, Grid, choose_grid, grid_error, sketch_grid
from ogive.likelihood.information import complete_information
from ogive.likelihood.marginal import MarginalLikelihood
from ogive.model.problem import Problem
from ogive.model.spec import GUESS, SLOPE, THRESHOLD
from ogive.model.starts import classical_items

type Array = NDArray[np.float64]

# The likelihood often has no finite maximum. These bound a normal-ogive slope.
LEAST_SLOPE, LARGEST_SLOPE = 0.001, 15.0
_LARGEST_LOGIT = 25.0
_GRID_TOLERANCE = 1e-3
_MOST_ITERATIONS, _MEMORY = 3000, 12


class Mode(NamedTuple):
    items: Array
    log_likelihood: float
    log_posterior: float  # up to a constant
    grid: Grid
    settled: bool
    capped: NDArray[np.bool_]  # items whose slope is at a bound
    covariance: Array  # (items, 4, 4) on the standard coordinates, as if abilities were known
    evaluations: int


class Point(NamedTuple):
    """Steps are taken on the slope itself, along which a step item's ridge is straight."""

    position: Array  # (items, 4): slope, threshold, logit guess, logit slip
    items: Array
    log_likelihood: float
    value: float
    gradient: Array


class Objective:
    def __init__(self, problem: Problem, likelihood: MarginalLikelihood) -> None:
        self.problem, self.likelihood, self.evaluations = problem, likelihood, 0
        self.prior = prior_terms(problem.priors)
        scale, logit = problem.model.scale, _LARGEST_LOGIT
        self.lower = np.array([LEAST_SLOPE * scale, -np.inf, -logit, -logit])
        self.upper = np.array([LARGEST_SLOPE * scale, np.inf, logit, logit])

    def start(self, items: Array) -> Point:
        return self.at(np.column_stack([items[:, :GUESS], special.logit(items[:, GUESS:])]))

    def at(self, position: Array) -> Point:
        position = position.clip(self.lower, self.upper)
        items = np.column_stack([position[:, :GUESS], special.expit(position[:, GUESS:])])
        items = np.where(self.problem.free, items, self.problem.fixed)
        if items[:, GUESS:].sum(axis=1).max() >= 1:
            return Point(position, items, -np.inf, -np.inf, position)
        self.evaluations += 1
        log_likelihood, gradient = self.likelihood.gradient(items)
        log_prior = add_standard_prior(self.prior, items, self.problem.free, gradient)
        gradient[:, SLOPE] /= items[:, SLOPE]
        return Point(position, items, log_likelihood, log_likelihood + log_prior, gradient)

    def movable(self, point: Point) -> NDArray[np.bool_]:
        bound = np.where(point.gradient > 0, self.upper, self.lower)
        return self.problem.free & (point.position != bound)

    def scoring_metric(self, point: Point, movable: NDArray[np.bool_]) -> Array:
        """The inverse information of each item. `point` must be the last one evaluated."""
        blocks = complete_information(self.likelihood, point.items, self.prior)
        # Near 0 an asymptote's curvature in logits is about the size of its gradient.
        damping = np.abs(point.gradient) * [0, 0, 1, 1] + 1e-9 * blocks.diagonal(0, 1, 2) + 1e-12
        both = movable[:, :, None] & movable[:, None, :]
        return np.linalg.inv(blocks * both + (damping + ~movable)[..., None] * np.eye(4)) * both


def find_mode(
    problem: Problem,
    start: Array | None = None,
    tolerance: float = 1e-7,
    advance: Callable[[int], None] = lambda iterations: None,
) -> Mode:
    """Climb until a step promises less than `tolerance`, on a grid accurate at the top."""
    items = classical_items(problem) if start is None else start
    grid = problem.grid or sketch_grid(problem, items, _GRID_TOLERANCE)
    evaluations = 0
    while True:
        mode = climb(problem, grid, items, tolerance, advance)
        evaluations += mode.evaluations
        if grid_error(problem, grid, mode.items) <= _GRID_TOLERANCE:
            return mode._replace(evaluations=evaluations)
        items = mode.items
        grid = choose_grid(problem, items, _GRID_TOLERANCE / 4, grid.n_nodes + 1)


def climb(
    problem: Problem,
    grid: Grid,
    start: Array,
    tolerance: float,
    advance: Callable[[int], None] = lambda iterations: None,
) -> Mode:
    """The same on one grid, unchecked."""
    objective = Objective(problem, MarginalLikelihood(problem, grid))
    point, settled = objective.start(start), False
    history: deque[tuple[Array, Array, float]] = deque(maxlen=_MEMORY)
    for iteration in range(_MOST_ITERATIONS):
        advance(0)
        movable = objective.movable(point)
        if not history or iteration < 4 or iteration % 4 == 0:
            metric = objective.scoring_metric(point, movable)
        step = _accelerated(point.gradient * movable, metric, history) * movable
        if settled := 0 <= float(np.vdot(step, point.gradient)) < 2 * tolerance:
            break
        following = _line_search(objective, point, _trusted(step, point))
        if following is None:
            # Even a plain EM step gains nothing that rounding lets us see.
            if settled := not history:
                break
            history.clear()
            following = objective.at(point.position)
        moved, turned = following.position - point.position, point.gradient - following.gradient
        if (curvature := float(np.vdot(moved, turned))) > 0:
            history.append((moved, turned, curvature))
        point = following
    point = objective.at(point.position)
    per_log = np.where(np.arange(4) == SLOPE, 1 / point.items[:, [SLOPE]], 1)
    covariance = (
        objective.scoring_metric(point, problem.free) * per_log[..., None] * per_log[:, None]
    )
    capped = np.isin(point.items[:, SLOPE], [objective.lower[SLOPE], objective.upper[SLOPE]])
    top = point.items, point.log_likelihood, point.value
    return Mode(*top, grid, settled, capped, covariance, objective.evaluations)


def grid_near_mode(problem: Problem) -> Grid:
    """A grid likely to serve the whole posterior, before there are draws to check it on."""
    start = classical_items(problem)
    mode = climb(problem, sketch_grid(problem, start, TOLERANCE), start, 0.01)
    # Slopes spread further than if abilities were known.
    spread = np.minimum(1.5 * np.sqrt(mode.covariance[:, SLOPE, SLOPE]), 0.6)
    draws = np.repeat(mode.items[None], 200, axis=0)
    draws[..., :GUESS] *= np.exp(np.random.default_rng(0).normal(0, spread, draws.shape[:2]))[
        ..., None
    ]
    return choose_grid(problem, draws, TOLERANCE / 2)


def _accelerated(gradient: Array, metric: Array, history: deque) -> Array:
    """L-BFGS's two loops around the scoring step."""
    shares = []
    for moved, turned, curvature in reversed(history):
        shares.append(np.vdot(moved, gradient) / curvature)
        gradient = gradient - shares[-1] * turned
    step = (metric @ gradient[..., None])[..., 0]
    for moved, turned, curvature in history:
        step += (shares.pop() - np.vdot(turned, step) / curvature) * moved
    return step


def _trusted(step: Array, point: Point) -> Array:
    """Shorten each item's step to where its quadratic model can hold."""
    reach = np.full(step.shape, 2.0)
    reach[:, SLOPE] = np.where(step[:, SLOPE] > 0, 0.5, 0) + 0.6 * point.position[:, SLOPE]
    reach[:, THRESHOLD] = 1 + 0.6 * np.abs(point.position[:, THRESHOLD])
    return step / np.maximum(np.abs(step / reach).max(axis=1, keepdims=True), 1)


def _line_search(objective: Objective, point: Point, step: Array) -> Point | None:
    promise = np.vdot(step, point.gradient)
    for length in 0.3 ** np.arange(10) if promise > 0 else ():
        trial = objective.at(point.position + length * step)
        if trial.value > point.value + 1e-4 * length * promise:
            return trial
    return None
