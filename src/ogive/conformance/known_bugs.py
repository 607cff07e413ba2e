"""Naming the likely bug: integrate the posterior that each common mistake would sample."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ogive.arrays import Array
from ogive.conformance.exact import Exact, Tilt, integrate
from ogive.conformance.moments import Moments
from ogive.data.responses import Responses
from ogive.model.family import GUESS, SLIP, SLOPE
from ogive.model.priors import Priors
from ogive.model.problem import Problem

_POINTS = 2**11
# Draws that match a posterior have a root mean square z near 1. The z's are correlated, so twice
# this limit serves where every other posterior is ten times as far off.
_MATCH = 1.6
_PRIOR_NAMES = {"slope": "slope", "location": "threshold", "guess": "guess", "slip": "slip"}


class _Bug(NamedTuple):
    mistake: str
    problem: Problem
    tilt: Tilt | None = None


def likely_cause(moments: Moments) -> str:
    """A sentence, or nothing if no known mistake explains the draws."""
    fits = {mistake: _misfit(moments, each) for mistake, each in _posteriors(moments.problem)}
    best = min(fits, key=fits.__getitem__)
    true = _misfit(moments, moments.exact)
    others = min(true, *(misfit for mistake, misfit in fits.items() if mistake != best))
    if fits[best] < max(min(_MATCH, true / 2), min(2 * _MATCH, others / 10)):
        return f"The draws match the posterior that you get if {best}."
    if np.abs(moments.means).max() > 0.5:  # a shifted mean matters more than the spread
        return ""
    sds = moments.sds[: -moments.problem.n_persons]
    if (sds < 1).all():
        return (
            f"All item parameters vary too little, by about {1 - np.median(sds):.0%}. Are draws "
            "averaged or shrunk toward their mean, or is the log density counted more than once?"
        )
    if np.mean(moments.sds > 1) > 0.8:
        return (
            f"The draws vary too much, by about {np.median(moments.sds) - 1:.0%}. Is the "
            "Metropolis correction missing, or its acceptance ratio wrong?"
        )
    return ""


def _posteriors(problem: Problem) -> Iterator[tuple[str, Exact]]:
    for bug in _bugs(problem):
        yield bug.mistake, integrate(bug.problem, _POINTS, bug.tilt, rough=True)
    if problem.binary and problem.free.all():
        # Swapped in the curve alone, or in the result alone.
        order = np.arange(problem.free.size).reshape(-1, 4)[:, [0, 1, SLIP, GUESS]].ravel()
        for posed in (replace(problem, priors=_swapped(problem.priors)), problem):
            yield (
                "guess and slip are swapped",
                integrate(posed, _POINTS, rough=True).reordered(order),
            )


def _swapped(priors: Priors | None) -> Priors:
    assert priors is not None
    weights = (*priors.weights[:GUESS], priors.weights[SLIP], priors.weights[GUESS])
    return replace(priors, guess=priors.slip, slip=priors.guess, weights=weights)


def _misfit(moments: Moments, posterior: Exact) -> float:
    """Over the items' means and squares. The abilities are many, and say little of priors."""
    n_free, z = int(moments.problem.free.sum()), moments.z(posterior)
    return float(np.sqrt(np.mean(np.square([z[:n_free], z[moments.n_variables :][:n_free]]))))


def _bugs(problem: Problem) -> Iterator[_Bug]:
    answers, model = problem.responses.to_matrix(), problem.model

    def answered(matrix: Array) -> Responses:
        responses = Responses.from_matrix(matrix, n_categories=problem.responses.top + 1)
        return replace(responses, background=problem.responses.background)

    if np.isnan(answers).any():
        for value, word in enumerate(("wrong", "right")):
            filled = answered(np.nan_to_num(answers, nan=value))
            yield _Bug(f"missing answers are read as {word}", replace(problem, responses=filled))
    nothing = answered(np.full_like(answers, np.nan))
    yield _Bug("the answers are ignored", replace(problem, responses=nothing))
    if problem.binary:
        link = "normal ogive" if model.logistic else "logistic function"
        other = replace(model, logistic=not model.logistic)
        yield _Bug(f"the curve is the {link}", replace(problem, model=other))
    assert problem.priors is not None
    yield from _jacobians(problem)
    yield from _wrong_priors(problem, problem.priors)


def _jacobians(problem: Problem) -> Iterator[_Bug]:
    def slopes(items: Array) -> Array:
        return problem.items_of(items)[..., SLOPE].prod(axis=-1)

    def asymptotes(items: Array) -> Array:
        values = items[:, problem.layout.asymptotes]
        return (values * (1 - values)).prod(axis=-1)

    yield _Bug("the Jacobian of log slope is dropped", problem, lambda x: 1 / slopes(x))
    extra = "the slope's density lacks a factor 1/slope, or its Jacobian is counted twice"
    yield _Bug(extra, problem, slopes)
    if problem.layout.asymptotes.any():
        logits = "the Jacobians of logit guess and logit slip are dropped"
        yield _Bug(logits, problem, lambda x: 1 / asymptotes(x))
        every = "the Jacobians of the log and logit transforms are dropped"
        yield _Bug(every, problem, lambda x: 1 / (slopes(x) * asymptotes(x)))


def _wrong_priors(problem: Problem, priors: Priors) -> Iterator[_Bug]:
    def bug(mistake: str, **changes: Any) -> _Bug:
        return _Bug(mistake, replace(problem, priors=replace(priors, **changes)))

    used = list(_PRIOR_NAMES)[: problem.model.n_parameters]
    normal = {name: getattr(priors, name) for name in used if getattr(priors, name)[0] != "beta"}
    for power, mistake in (
        (0.5, "SD is taken as its variance"),
        (2, "variance is taken as its SD"),
    ):
        wrong = {name: prior._replace(second=prior.second**power) for name, prior in normal.items()}
        yield bug(f"each prior's {mistake}", **wrong)
        for name, prior in wrong.items():
            yield bug(f"the {_PRIOR_NAMES[name]} prior's {mistake}", **{name: prior})
    if any(priors.weights):
        yield bug("the learned priors are taken as fixed", weights=(None,) * 4)
    if priors.on_difficulty:
        yield bug("the prior on difficulty is put on the threshold", on_difficulty=False)
    if problem.free[:, SLIP].any():
        swapped = replace(problem, priors=_swapped(priors))
        yield _Bug("the priors of guess and slip are swapped", swapped)
