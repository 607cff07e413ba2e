"""Fitting `Surrogate` to the likelihood around the warm-up's draws."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ogive.arrays import Array
from ogive.kernels.curves import address_of, curves_of
from ogive.kernels.marginal import padded_nodes
from ogive.kernels.simd import aligned, padded, widened
from ogive.likelihood.curves import curves_at, workspace
from ogive.likelihood.marginal import MarginalLikelihood
from ogive.model.layout import axes_of
from ogive.model.problem import Problem
from ogive.model.quadrature import Quadrature

from .surrogate import STRIP, Surrogate, surrogate_log_likelihood

_narrow = partial(widened, dtype=np.float32)
_STEP = 1e-6  # on the standard coordinates
_RIDGE = 1e-5  # keeps the features apart where two parameters bend a curve alike


def surrogate_at(
    problem: Problem, grid: Quadrature, centre: Array, advance: Callable[[int], None]
) -> Surrogate:
    """It has the likelihood's gradient and curvature there, for one pass a parameter."""
    model, free, likelihood = problem.model, problem.free, MarginalLikelihood(problem, grid)
    own = free[: problem.n_items, : model.width]
    chances, derivatives = curves_at(model, problem.items_of(centre), grid.nodes)
    counts = likelihood.expected_counts(centre)
    takers = counts.sum(axis=1, keepdims=True)
    rates = counts / chances - takers  # a term that all categories share does nothing

    # Features are the change in √p along each item's own derivatives, made orthonormal.
    tangents = derivatives * np.sqrt(takers / chances)[:, None] * own[..., None, None]
    tangents = tangents.reshape(*own.shape, -1)
    gram, frames = tangents @ tangents.mT, np.tile(np.eye(free.shape[1]), (len(free), 1, 1))
    frame = np.linalg.inv(np.linalg.cholesky(gram + (_RIDGE * gram + 1e-9) * np.eye(model.width)))
    frames[: len(own), : model.width, : model.width] = frame
    basis = 2 * np.sqrt(takers)[:, None] * (frame @ tangents).reshape(derivatives.shape)
    tilt = likelihood.gradient(centre)[1]
    information = _information(problem, grid, centre, likelihood, tilt, rates, advance)
    for _ in range(2):  # by rows, and by columns
        information = (frames @ information.reshape(*free.shape, -1)).reshape(free.size, -1).T
    information = information[np.ix_(free.ravel(), free.ravel())]

    n_nodes, n_features = padded_nodes(grid.n_nodes, np.float32), padded(free.sum() + 1, STRIP)
    tilt[: len(own)] = 0
    return Surrogate(
        address_of(curves_of(model), np.dtype(np.float32)),
        model.n_categories,
        problem.spans,
        _narrow(grid.nodes, n_nodes),
        axes_of(free),
        centre,
        roots=_narrow(np.sqrt(chances), n_nodes),
        rates=_narrow(rates, n_nodes),
        basis=_narrow(basis[own], n_nodes),
        information=_narrow((information + information.T) / 2, n_features),
        tilt=_narrow(tilt[free], n_features),
        curves=workspace(model, len(own), n_nodes, np.float32),
        expected=aligned((len(own) * model.n_categories, n_nodes), np.float32),
        per_probability=aligned((model.n_categories, n_nodes), np.float32),
        features=aligned(n_features, np.float32),
        pulls=aligned(n_features, np.float32),
    )


def _information(
    problem: Problem,
    grid: Quadrature,
    centre: Array,
    likelihood: MarginalLikelihood,
    gradient: Array,
    rates: Array,
    advance: Callable[[int], None],
) -> Array:
    """Minus the curvature, by the parameters, of the log-likelihood less its linear term."""

    def linear_gradient(items: Array) -> Array:
        derivatives = curves_at(problem.model, problem.items_of(items), grid.nodes)[1]
        return np.einsum("ipan,ian->ip", derivatives, rates)

    free, every = problem.free, np.arange(problem.n_items)
    steps, information = _STEP * problem.layout.rates(centre) * free, np.zeros(2 * free.shape)
    linear = linear_gradient(centre)
    for column in np.flatnonzero(free.any(axis=0)):
        nudges = steps * (np.arange(free.shape[1]) == column)
        for row in np.flatnonzero(free[:, column]):
            advance(0)
            nudged = centre + nudges * (np.arange(len(free)) == row)[:, None]
            information[row, column] = gradient - likelihood.gradient(nudged)[1]
        # In the linear term items do not interact, so all are nudged at once.
        change = linear_gradient(centre + nudges) - linear
        information[every, column, every, : problem.model.width] += change
    return information / np.where(free, steps, np.inf)[..., None, None]


def tilted(
    problem: Problem, surrogate: Surrogate, likelihood: MarginalLikelihood, draws: Array
) -> tuple[Surrogate, float]:
    """With the tilt that matches the likelihood's gradients at these draws best, by least squares
    under each row's covariance. And the SD of its error over them."""
    free, size = problem.free, problem.layout.size
    errors, features = np.empty(len(draws)), np.empty((len(draws), size))
    gaps, gradient = np.empty(draws.shape), np.empty(free.shape)
    for at, items in enumerate(draws):
        errors[at], gaps[at] = likelihood.gradient(items)
        errors[at] -= surrogate_log_likelihood(surrogate, items, gradient)
        gaps[at], features[at] = gaps[at] - gradient, surrogate.features[:size]
    centred = (draws - draws.mean(axis=0)).transpose(1, 0, 2) * free[:, None]
    jacobians = _jacobians(problem, surrogate, draws) * free[..., None]
    weighted = jacobians @ (centred.mT @ centred)
    normal = (weighted @ jacobians.mT).sum(axis=0) + 1e-6 * np.eye(free.shape[1])
    change = np.linalg.solve(normal, (weighted @ gaps[..., None]).sum(axis=0))[free, 0]
    tilt = _narrow(surrogate.tilt[:size] + change, len(surrogate.tilt))
    return surrogate._replace(tilt=tilt), float(np.std(errors - features @ change))


def _jacobians(problem: Problem, surrogate: Surrogate, draws: Array) -> Array:
    """At each draw, the derivatives of each row's features by its own parameters."""
    width, n_items, free = problem.model.width, problem.n_items, problem.free
    jacobians = np.tile(np.eye(free.shape[1]), (*draws.shape[:2], 1, 1))
    basis = np.zeros((n_items, free.shape[1], surrogate.roots[0].size))
    basis[free[:n_items]] = surrogate.basis.reshape(-1, basis.shape[-1])
    for jacobian, items in zip(jacobians, draws, strict=True):
        chances, derivatives = curves_at(problem.model, items[:n_items], surrogate.nodes)
        of_roots = derivatives / np.sqrt(4 * chances)[:, None]
        jacobian[:n_items, :, :width] = basis @ of_roots.reshape(n_items, width, -1).mT
    return jacobians
