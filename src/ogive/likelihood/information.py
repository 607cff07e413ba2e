"""The observed information at a mode, on (slope, threshold, logit guess, logit slip).

By Louis' identity it is the information that known abilities would give, which has a block for
each item, less the posterior covariance of each person's score.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas

from ogive.kernels.jit import compile_for
from ogive.kernels.prior import add_standard_prior, tangent_terms
from ogive.kernels.scores import NEGLIGIBLE, fill_deviations, subtract_block
from ogive.likelihood.marginal import MarginalLikelihood
from ogive.likelihood.mode import Mode, items_at, position_of
from ogive.likelihood.shrinkage import couplings
from ogive.model.problem import Problem
from ogive.model.quadrature import Quadrature
from ogive.model.spec import SLOPE

type Array = NDArray[np.float64]

_STEP = 1e-5
_MASSES_AT_ONCE, _ROWS_AT_ONCE = 2_000_000, 1024


def compile_information() -> None:
    matrix = np.zeros((2, 2))
    compile_for(fill_deviations, matrix, matrix.astype(np.uint32), matrix, matrix[0], matrix)
    compile_for(subtract_block, matrix, np.arange(2), matrix)


def observed_information(
    problem: Problem, mode: Mode, wanted: NDArray[np.bool_], advance: Callable[[int], None]
) -> Array:
    """Its lower triangle, for the `wanted` parameters item by item."""
    axes = np.cumsum(wanted).reshape(wanted.shape) - 1
    information = np.zeros((wanted.sum(),) * 2)
    item, row, column = np.nonzero(wanted[:, :, None] & wanted[:, None, :])
    blocks = _complete_information(problem, mode)
    information[axes[item, row], axes[item, column]] = blocks[item, row, column]
    for vector in couplings(mode.prior, mode.items, problem.free):
        blas.dsyr(-1.0, vector[wanted], a=information.T, overwrite_a=True)
    for columns, deviations in _deviations(problem, mode.grid, mode.items, wanted):
        advance(0)
        if len(columns) == len(information):  # in place, which matters at thousands of items
            blas.dsyrk(-1.0, deviations.T, 1.0, information.T, overwrite_c=True)
        elif len(columns):
            subtract_block(information, columns, blas.dsyrk(1.0, deviations.T).T)
    return information


def _scores(curves: MarginalLikelihood, grid: Quadrature, items: Array) -> Array:
    """The derivatives of the log of each answer's chance, (items, 4, 2, nodes)."""
    curves.log_likelihood(items)
    above, below, density = curves.tables.curves[..., : grid.n_nodes].transpose(1, 0, 2)
    _, _, guess, slip = items.T[..., None]
    span = 1 - guess - slip
    rate = span * density
    rates = (
        rate * grid.nodes,
        -rate,
        guess * (1 - guess) * below,
        slip * (slip - 1) * above,
    )
    per_chance = np.array([[-1], [1]]) / curves.last_probabilities(items)
    return np.stack(rates, axis=1)[:, :, None] * per_chance[:, None]


def _complete_information(problem: Problem, mode: Mode) -> Array:
    """With the expected counts and any learned priors held, items do not interact, so all are
    nudged at once."""
    grid, items = mode.grid, mode.items
    counts = MarginalLikelihood(problem, grid).expected_counts(items)
    prior = tangent_terms(mode.prior, items, problem.free)
    curves = MarginalLikelihood(problem, grid, chosen=np.arange(0), merge=False)

    def gradient(position: Array) -> Array:
        nudged, of_prior = items_at(position, problem), np.zeros(items.shape)
        add_standard_prior(prior, nudged, problem.free, of_prior)
        of_prior[:, SLOPE] /= nudged[:, SLOPE]
        scores = _scores(curves, grid, nudged)
        return of_prior + np.einsum("ipan,ian->ip", scores, counts)

    blocks, top = np.zeros((*items.shape, 4)), position_of(items)
    for column, step in enumerate(_STEP * np.eye(4)[: problem.model.n_parameters]):
        blocks[:, column] = (gradient(top - step) - gradient(top + step)) / (2 * _STEP)
    return blocks


def _deviations(
    problem: Problem, grid: Quadrature, items: Array, wanted: NDArray[np.bool_]
) -> Iterator[tuple[NDArray, Array]]:
    """For a few patterns at a time: which of the wanted parameters they bear on, and rows whose
    cross products are their missing information."""
    patterns, axes = problem.patterns.responses, np.cumsum(wanted).reshape(wanted.shape) - 1
    curves = MarginalLikelihood(problem, grid, chosen=np.arange(0), merge=False)
    scores = _scores(curves, grid, items).reshape(-1, grid.n_nodes).T.copy()
    for booklet, posteriors, n_rows in _booklets(problem, grid, items):
        starts, stop = patterns.offsets[booklet], patterns.offsets[booklet[0] + 1]
        place, parameter = np.nonzero(wanted[answered := patterns.item[starts[0] : stop]])
        item = answered[place]
        correct = patterns.correct[starts[:, None] + place]
        answers = (8 * item + 2 * parameter + correct).astype(np.uint32)
        deviations = np.empty((n_rows, len(place)))
        fill_deviations(scores, answers, posteriors, problem.patterns.counts[booklet], deviations)
        yield axes[item, parameter], deviations


def _booklets(
    problem: Problem, grid: Quadrature, items: Array
) -> Iterator[tuple[NDArray, NDArray, int]]:
    """Patterns that hold the same items, their posteriors, and how many nodes have mass in them."""
    patterns = problem.patterns.responses
    design = replace(patterns, correct=np.zeros_like(patterns.correct)).patterns.of_person
    order = np.argsort(design, kind="stable")
    for chosen in np.array_split(order, 1 + len(order) * grid.n_nodes // _MASSES_AT_ONCE):
        posteriors = MarginalLikelihood(problem, grid, chosen=chosen).posteriors(items).copy()
        rows = np.r_[0, np.cumsum(np.count_nonzero(posteriors > NEGLIGIBLE, axis=1))]
        apart = np.diff(design[chosen]) | np.diff(rows[:-1] // _ROWS_AT_ONCE)
        for first, stop in pairwise([0, *(np.flatnonzero(apart) + 1).tolist(), len(chosen)]):
            yield chosen[first:stop], posteriors[first:stop], rows[stop] - rows[first]
