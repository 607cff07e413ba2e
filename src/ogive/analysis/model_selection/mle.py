"""Maximised marginal likelihoods of several models, some of them nested in others."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from ogive.arrays import Array
from ogive.likelihood.mode import Mode, find_mode, maximise_on
from ogive.likelihood.quadrature import TOLERANCE, initial_quadrature
from ogive.likelihood.search import search_modes
from ogive.model.problem import Problem
from ogive.model.spec import ASYMPTOTES
from ogive.threads import Map

# In log-likelihood, per parameter; AIC charges 1 for each. With thousands of parameters, the local
# maxima lie much further apart than a tighter tolerance would gain.
_TOLERANCE = 2e-7
# Starts for an asymptote that the nested model fixes at 0. From the second, the climb cannot end
# below the nested maximum, but its logit hardly moves; from the first it moves freely.
_NEW_ASYMPTOTES = (0.02, 1e-10)
_MOST_MODES = 3
_LONG_TEST, _FIRST_STEPS = 200, 30


def is_nested(smaller: Problem, larger: Problem) -> bool:
    if smaller.model.increasing != larger.model.increasing and larger.model.n_categories > 2:
        return False
    if smaller.model.rasch and not larger.model.rasch and not smaller.anchors:  # its SD is a slope
        return larger.model.logistic and not np.nan_to_num(larger.fixed[:, ASYMPTOTES]).any()
    return (
        smaller.model.rasch >= larger.model.rasch
        and smaller.model.logistic == larger.model.logistic
        and bool(smaller.free.sum() < larger.free.sum())
        and bool(np.all(larger.free | (larger.fixed == smaller.fixed)))
    )


def maximum_likelihoods(
    problems: Mapping[str, Problem], hints: Mapping[str, Array], each: Map
) -> dict[str, Mode]:
    """The likelihood has many local maxima, so start from each model's hint, from classical
    values, from the posterior's modes and from the best model nested in it."""
    modes: dict[str, Mode] = {}
    for name in sorted(problems, key=lambda name: problems[name].free.sum()):
        problem = replace(problems[name], priors=None)
        alike = [other for other in modes if problems[other].model.rasch == problem.model.rasch]
        nested = [modes[other] for other in alike if is_nested(problems[other], problem)]
        nested = sorted(nested, key=lambda mode: mode.log_likelihood)[-1:]
        found = search_modes(problems[name], each=each)
        starts = [None, hints[name], *(start for mode in nested for start in _from(mode, problem))]
        starts += [mode.items for mode in found[:_MOST_MODES] if len(found) > 1]
        tolerance = _TOLERANCE * problem.free.sum()
        if problem.layout.size > problem.n_persons and problem.n_items > _LONG_TEST:
            starts = [_leader(problem, starts, tolerance, each)]
        found = each(partial(find_mode, problem, tolerance=tolerance), starts)
        # The nested maximum is a point of this model too, on its boundary.
        modes[name] = max(found + nested, key=lambda mode: mode.log_likelihood)
    return modes


def _leader(problem: Problem, starts: list, tolerance: float, each: Map) -> Array:
    """With more parameters than persons, slopes creep to their bounds for thousands of steps, and
    all starts end within a few units of each other. So only the best after some steps goes on."""
    grid = initial_quadrature(problem, starts[1], TOLERANCE)
    climb = partial(maximise_on, problem, grid, tolerance=tolerance, most_steps=_FIRST_STEPS)
    found = each(climb, [problem.start(start) for start in starts])
    return max(found, key=lambda mode: mode.log_likelihood).items


def _from(nested: Mode, problem: Problem) -> Iterator[Array]:
    room = 1 - nested.items[:, ASYMPTOTES].sum(axis=1, keepdims=True)
    freed = problem.layout.asymptotes
    for least in _NEW_ASYMPTOTES:
        yield np.where(freed, np.maximum(nested.items, least * room), nested.items)
