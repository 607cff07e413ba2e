"""Checks for estimators that are not MCMC. They may be approximate, but not grossly wrong."""

import numpy as np

from ogive.arrays import Array
from ogive.conformance.cases import Case
from ogive.conformance.exact import exact_posterior
from ogive.conformance.harness import Harness
from ogive.conformance.moments import variable_names
from ogive.conformance.posterior import QUICK
from ogive.conformance.reference_model import person_masses
from ogive.conformance.result import Finding
from ogive.model.problem import Problem
from ogive.sampling.runner import Outcome
from ogive.text import number

# The modes of these posteriors are well within this many SDs of their means.
_MOST_SDS = 1.0
_MOST_RATIO = 2.0
_COPIES, _PERSONS = 3, 4000


def check_nearness(harness: Harness, case: Case) -> Finding:
    problem, exact = case.problem(), exact_posterior(case, QUICK.points)
    outcome, names = _estimate(harness, problem), variable_names(problem)
    draws = outcome.items[0][:, problem.free]
    found = np.concatenate([draws.mean(axis=0), outcome.abilities.mean])
    distance = np.abs(found - exact.mean) / exact.sd
    if distance[at := distance.argmax()] > _MOST_SDS:
        message = (
            f"The estimate of {names[at]} is {number(found[at])}, which is {distance[at]:.1f} "
            f"posterior SDs from the exact mean, {number(exact.mean[at])}."
        )
        return Finding("near the posterior", str(case), "failed", message)
    message = f"Estimates are within {number(distance.max())} SDs of the exact means."
    if (errors := outcome.chains[0].standard_errors) is not None or len(draws) > 1:
        of_items = draws.std(axis=0) if errors is None else errors[np.nonzero(problem.free)]
        spread = np.concatenate([of_items, outcome.abilities.sd])
        ratio = np.nan_to_num(np.maximum(spread / exact.sd, exact.sd / spread), nan=np.inf)
        if ratio[at := ratio.argmax()] > _MOST_RATIO:
            message = (
                f"The standard error of {names[at]} is {number(spread[at], 3)}, but its exact "
                f"posterior SD is {number(exact.sd[at], 3)}."
            )
            return Finding("near the posterior", str(case), "failed", message)
        message += f" Standard errors are within a factor of {number(ratio.max())} of the SDs."
    return Finding("near the posterior", str(case), "passed", message)


def check_recovery(harness: Harness, case: Case) -> Finding:
    """With many persons, any sound estimate explains the answers about as well as the truth."""
    problem = case.problem(_COPIES, _PERSONS)
    estimate = _estimate(harness, problem).items[0].mean(axis=0)
    gain = _log_likelihood(problem, estimate) - _log_likelihood(problem, case.truth(_COPIES))
    message = (
        f"On {_PERSONS:,} simulated persons, the estimate's log-likelihood is {abs(gain):,.1f} "
        f"{'above' if gain > 0 else 'below'} that of the true values."
    )
    # The maximum lies about half the number of parameters above the truth.
    if gain < -problem.free.sum():
        hint = " Check the curve, and how missing answers are read."
        return Finding("recovery", str(case), "failed", message + hint)
    return Finding("recovery", str(case), "passed", message)


def _estimate(harness: Harness, problem: Problem) -> Outcome:
    return harness.run(problem, warmup=harness.warmup(0), seed=harness.seed("estimate"))


def _log_likelihood(problem: Problem, items: Array) -> float:
    return float(np.log(person_masses(problem, items)[1].sum(axis=1)).sum())
