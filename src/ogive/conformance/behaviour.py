"""Checks that need no statistics: the result's form, the inputs, and the seeds."""

from itertools import combinations
from typing import Any

import numpy as np

from ogive.conformance.cases import Case
from ogive.conformance.harness import Harness
from ogive.conformance.result import Finding
from ogive.model.starts import dispersed_start
from ogive.sampling.runner import Outcome

_CHAINS = 3


def check_contract(harness: Harness, case: Case) -> Finding:
    """The runner and the harness raise if shape, support, fixed values or inputs are wrong."""
    problem = case.problem()
    # A thinning that does not divide the draws finds those who count kept draws their own way.
    harness.run(problem, (), **_short(harness) | {"draws": 50, "thin": 3})
    harness.run(problem, (), **_short(harness) | {"chains": 1, "keep_abilities": True})
    message = "The result has the right shape and support, and the inputs are unchanged."
    return Finding("contract", str(case), "passed", message)


def check_seeds(harness: Harness, case: Case) -> Finding:
    if fault := _seed_fault(harness, case):
        return Finding("seeds", str(case), "failed", fault)
    message = "The same seed gives the same result on one core or two"
    if not harness.sampler.approximate:
        message += ", and chains from one start differ"
    return Finding("seeds", str(case), "passed", f"{message}.")


def _seed_fault(harness: Harness, case: Case) -> str | None:
    problem = case.problem()
    starts = [dispersed_start(problem, np.random.default_rng(harness.seed("start")))] * _CHAINS

    def run(seed: int, cores: int) -> Outcome:
        return harness.run(problem, starts, **_short(harness) | {"seed": seed, "cores": cores})

    first = run(harness.seed("first"), 1)
    if not _same(first, run(harness.seed("first"), 1)):
        return (
            "Two runs with the same seed gave different results. Take all randomness from "
            "chain.seed, as in np.random.default_rng(chain.seed), and keep no state between runs."
        )
    if not _same(first, run(harness.seed("first"), 2)):
        return (
            "The same seed gave different results on one core and on two. Chains run in threads, "
            "so each needs its own random generator, density and working arrays."
        )
    if harness.sampler.approximate:
        return None
    if np.ptp(first.items, axis=1).max() == 0:
        return "The chains never move: every draw of a chain is the same."
    if any(np.array_equal(one, other) for one, other in combinations(first.items, 2)):
        return (
            "Chains that began at the same point made the same draws, so they share one seed. "
            "Seed each chain from its own chain.seed."
        )
    others = run(harness.seed("second"), 1).items
    if any(np.array_equal(one, other) for one in first.items for other in others):
        return "Another seed gave the same draws. Seed each chain from its chain.seed."
    return None


def _short(harness: Harness) -> dict[str, Any]:
    return {"chains": _CHAINS, "warmup": harness.warmup(150), "draws": 30, "thin": 1}


def _same(one: Outcome, other: Outcome) -> bool:
    return np.array_equal(one.items, other.items) and np.array_equal(
        one.abilities.mean, other.abilities.mean
    )
