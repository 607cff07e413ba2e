"""The observed information at a mode, on slopes, thresholds and the logits of asymptotes.

By Louis' identity it is the information that known abilities would give, which has a block for
each item, less the posterior covariance of each person's score.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, lapack

from ogive.arrays import Array, Mask
from ogive.kernels.jit import compile_for
from ogive.kernels.prior import tangent_terms
from ogive.kernels.scores import NEGLIGIBLE, fill_deviations, subtract_block
from ogive.likelihood.curves import curves_at
from ogive.likelihood.marginal import MarginalLikelihood
from ogive.likelihood.mode import Mode, Objective, add_prior_at, items_at, position_of
from ogive.likelihood.shrinkage import couplings
from ogive.model.family import FIXED
from ogive.model.layout import axes_of
from ogive.model.problem import Problem
from ogive.model.quadrature import Quadrature

MOST_PARAMETERS = 12_000  # their information is a dense matrix, here of 1.2 GB
_STEP = 1e-5
_MASSES_AT_ONCE, _ROWS_AT_ONCE = 2_000_000, 1024


def compile_information() -> None:
    matrix = np.zeros((2, 2))
    compile_for(fill_deviations, matrix, matrix.astype(np.uint32), matrix, matrix[0], matrix)
    compile_for(subtract_block, matrix, np.arange(2), matrix)


def observed_information(
    problem: Problem, mode: Mode, wanted: Mask, advance: Callable[[int], None]
) -> Array:
    """Its lower triangle, for the `wanted` parameters item by item."""
    axes = axes_of(wanted)
    information = np.zeros((wanted.sum(),) * 2)
    item, row, column = np.nonzero(wanted[:, :, None] & wanted[:, None, :])
    blocks = _complete_information(problem, mode)
    information[axes[item, row], axes[item, column]] = blocks[item, row, column]
    for vector in couplings(mode.prior, mode.items, problem.layout):
        blas.dsyr(-1.0, vector[wanted], a=information.T, overwrite_a=True)
    for columns, deviations in _deviations(problem, mode.grid, mode.items, wanted):
        advance(0)
        if len(columns) == len(information):  # in place, which matters at thousands of items
            blas.dsyrk(-1.0, deviations.T, 1.0, information.T, overwrite_c=True)
        elif len(columns):
            subtract_block(information, columns, blas.dsyrk(1.0, deviations.T).T)
    if (population := wanted & (problem.layout.roles < FIXED)).any():
        for axis, whole in zip(
            axes[population], _differenced(problem, mode, population), strict=True
        ):
            advance(0)
            information[axis] = whole[wanted]
    return information


def _differenced(problem: Problem, mode: Mode, chosen: Mask) -> Iterator[Array]:
    """Whole rows of the information. The population has few, so two gradients each cost little."""
    objective = Objective(problem, mode.grid, mode.prior)
    top = position_of(mode.items, problem.layout)
    for at in np.flatnonzero(chosen):
        step = _STEP * (np.arange(top.size) == at).reshape(top.shape)
        yield (objective.at(top - step).gradient - objective.at(top + step).gradient) / (2 * _STEP)


def inverse_root(information: Array) -> Array | None:
    """The R with R·Rᵀ its inverse, if it is positive definite. LAPACK works in place, which
    matters at thousands of parameters."""
    root, unidentified = lapack.dpotrf(information.T, overwrite_a=True)
    return None if unidentified else lapack.dtrtri(root, overwrite_c=True)[0]


def _scores(problem: Problem, grid: Quadrature, items: Array) -> Array:
    """The derivatives of each answer's log probability, (items, parameters, categories, nodes)."""
    probabilities, derivatives = curves_at(problem.model, problem.items_of(items), grid.nodes)
    rates = problem.items_of(np.where(problem.layout.logged, 1, problem.layout.rates(items)))
    return derivatives * rates[:, : derivatives.shape[1], None, None] / probabilities[:, None]


def _complete_information(problem: Problem, mode: Mode) -> Array:
    """With the expected counts and any learned priors held, items do not interact, so all are
    nudged at once."""
    layout, n_parameters = problem.layout, problem.model.width
    counts = MarginalLikelihood(problem, mode.grid).expected_counts(mode.items)
    prior = tangent_terms(mode.prior, mode.items, layout.roles)

    def gradient(position: Array) -> Array:
        items, total = items_at(position, layout), np.zeros(position.shape)
        probabilities, derivatives = curves_at(
            problem.model, problem.items_of(items), mode.grid.nodes
        )
        total[: problem.n_items, :n_parameters] = np.einsum(
            "ipan,ian->ip", derivatives, counts / probabilities
        )
        add_prior_at(prior, items, problem, total)
        return total

    top = position_of(mode.items, layout)
    blocks = np.zeros((*top.shape, top.shape[1]))
    for column, step in enumerate(_STEP * np.eye(top.shape[1])[:n_parameters]):
        blocks[:, column] = (gradient(top - step) - gradient(top + step)) / (2 * _STEP)
    return blocks


def _deviations(
    problem: Problem, grid: Quadrature, items: Array, wanted: Mask
) -> Iterator[tuple[NDArray, Array]]:
    """For a few patterns at a time: which of the wanted parameters they bear on, and rows whose
    cross products are their missing information."""
    patterns, axes = problem.patterns.responses, axes_of(wanted)
    n_parameters, n_categories = problem.model.width, problem.model.n_categories
    scores = _scores(problem, grid, items).reshape(-1, grid.n_nodes).T.copy()
    for booklet, posteriors, n_rows in _booklets(problem, grid, items):
        starts, stop = patterns.offsets[booklet], patterns.offsets[booklet[0] + 1]
        place, parameter = np.nonzero(wanted[answered := patterns.item[starts[0] : stop]])
        item = answered[place]
        correct = patterns.correct[starts[:, None] + place]
        answers = ((item * n_parameters + parameter) * n_categories + correct).astype(np.uint32)
        deviations = np.empty((n_rows, len(place)))
        fill_deviations(scores, answers, posteriors, problem.patterns.counts[booklet], deviations)
        yield axes[item, parameter], deviations


def _booklets(
    problem: Problem, grid: Quadrature, items: Array
) -> Iterator[tuple[NDArray, NDArray, int]]:
    """Patterns that hold the same items, their posteriors, and how many nodes have mass in them."""
    design = problem.patterns.responses.booklets.of_person
    order = np.argsort(design, kind="stable")
    for chosen in np.array_split(order, 1 + len(order) * grid.n_nodes // _MASSES_AT_ONCE):
        posteriors = MarginalLikelihood(problem, grid, chosen=chosen).posteriors(items).copy()
        rows = np.r_[0, np.cumsum(np.count_nonzero(posteriors > NEGLIGIBLE, axis=1))]
        apart = np.diff(design[chosen]) | np.diff(rows[:-1] // _ROWS_AT_ONCE)
        for first, stop in pairwise([0, *(np.flatnonzero(apart) + 1).tolist(), len(chosen)]):
            yield chosen[first:stop], posteriors[first:stop], rows[stop] - rows[first]
