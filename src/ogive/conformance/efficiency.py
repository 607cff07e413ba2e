"""Is the ESS that a run's draws suggest the one that they have?

Draws that are shuffled, repeated or shared among chains look more independent than they are.
Then the means of separate chains and runs differ by more than their Monte Carlo errors say.
"""

import numpy as np

from ogive.arrays import Array
from ogive.conformance.cases import Case
from ogive.conformance.exact import exact_posterior
from ogive.conformance.harness import Harness, lengths
from ogive.conformance.moments import scores
from ogive.conformance.posterior import MOST_DRAWS, Effort
from ogive.conformance.result import Finding
from ogive.diagnostics import mean_errors

NAME = "effective sample size"
_CHAINS, _MOST_KEPT = 2, 1000
# With fewer effective draws, any sampler's errors are underestimated.
_LEAST_ESS = 60  # a chain
_TIME_SHARE = 0.02
# For correct samplers the ratio of variances is 1.05 ± 0.2 in a batch of ten runs.
_SUSPECT, _LIMIT = 1.35, 1.6


def check_ess(harness: Harness, case: Case, effort: Effort) -> Finding:
    problem, exact = case.problem(), exact_posterior(case, effort.points)

    def run(draws: float, number: int) -> tuple[Array, Array, float]:
        """Each chain's means and their errors, by itself, and how much longer it may be."""
        outcome = harness.run(
            problem,
            [exact.starts[(_CHAINS * number + at) % len(exact.starts)] for at in range(_CHAINS)],
            chains=_CHAINS,
            warmup=harness.warmup(int(max(200, draws // 4))),
            seed=harness.seed(case, NAME, number),
            **lengths(draws, _MOST_KEPT),
        )
        values = scores(outcome.items[:, :, problem.free], exact)
        errors = np.nan_to_num([mean_errors(chain[None]) for chain in values], nan=np.inf)
        return values.mean(axis=1), errors, harness.affordable(outcome, _TIME_SHARE)

    def ratio(draws: float, numbers: range) -> float:
        means, errors, _ = zip(*(run(draws, number) for number in numbers), strict=True)
        of_chains = np.concatenate(means).var(axis=0, ddof=1)
        # This is the larger if a run's chains share draws.
        of_runs = _CHAINS * np.mean(means, axis=1).var(axis=0, ddof=1)
        return float(
            np.mean([of_chains, of_runs] / np.mean(np.square(errors), (0, 1)), axis=1).max()
        )

    draws = min(harness.sampler.default_draws, 2000) / 4 + 50
    while (shortfall := _LEAST_ESS * (pilot := run(draws, 0))[1].max() ** 2) > 1:
        if (growth := min(1.3 * shortfall, 30, pilot[2], MOST_DRAWS / draws)) < 1.3:
            message = "The chains mix too slowly to be judged. Allow a larger --time-limit."
            return Finding(NAME, str(case), "inconclusive", message)
        draws *= growth
    count = effort.runs
    if (found := ratio(draws, range(1, 1 + count))) > _SUSPECT:
        found = ratio(draws, range(1 + count, 1 + 3 * count))
    if found > _LIMIT:
        message = (
            f"The draws overstate their ESS about {found:.1f} times: in two batches, separate runs "
            "differed by more than their errors allow. Are draws shuffled, repeated or shared?"
        )
        return Finding(NAME, str(case), "failed", message)
    message = f"Separate runs differ as their errors say: the variances' ratio is {found:.2f}."
    return Finding(NAME, str(case), "passed", message)
