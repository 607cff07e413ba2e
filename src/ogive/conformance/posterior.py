"""Does a sampler draw from the exact posterior?

Chains start at exact posterior draws, so a correct sampler is unbiased however slowly it mixes.
A difference counts only if a second run, with another seed, shows it again.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ogive.conformance.cases import Case
from ogive.conformance.conditionals import conditional_departures
from ogive.conformance.departures import Z_LIMIT, Departures
from ogive.conformance.exact import exact_posterior
from ogive.conformance.harness import Harness, lengths
from ogive.conformance.known_bugs import likely_cause
from ogive.conformance.moments import Moments, variable_names
from ogive.conformance.result import Finding, Status
from ogive.conformance.tails import tail_departures
from ogive.diagnostics import MIN_ESS
from ogive.sampling.runner import Outcome
from ogive.text import number, significant

# A bias of this many standard errors passes the limit five times in six.
VISIBLE = Z_LIMIT + 1
# With fewer effective draws, a Monte Carlo error is itself too uncertain to convict on.
_LEAST_ESS_TO_FAIL = 100
# Exact draws have a root mean square of 1 SD. No correct chain stays this far out.
_ASTRAY = 6.0
_CHAINS = 4
# The second run is so many times as long as the first, or it could not confirm an empty tail.
_LONGER = 3
MOST_DRAWS = 2_000_000
# A run grows only until it takes this share of the time limit.
_TIME_SHARE = 0.1


class Effort(NamedTuple):
    ess: int  # runs grow until every variable has about this many effective draws
    kept: int  # for each chain, at most
    points: int  # for each scramble of the integration
    runs: int  # whose means are set against their errors


QUICK, THOROUGH = Effort(1500, 1500, 2**15, 10), Effort(15_000, 10_000, 2**17, 40)


class _Trial(NamedTuple):
    draws: int
    outcome: Outcome
    moments: Moments

    def departures(self) -> list[Departures]:
        items, problem = self.outcome.items, self.moments.problem
        ability = self.outcome.abilities.draws.reshape(*items.shape[:2], -1).astype(float)
        tails = tail_departures(items, problem, self.moments.exact)
        return [self.moments.departures, tails, conditional_departures(items, ability, problem)]


@dataclass(frozen=True)
class PosteriorCheck:
    harness: Harness
    case: Case
    effort: Effort

    def run(self) -> Finding:
        first = self._long_enough()
        if _wanders(first.moments):
            return self._finding("failed", _wandering(first.moments))
        if stuck := _stuck(first):
            return self._finding(
                "failed", f"No chain ever moves {stuck}. Is it left out of a loop?"
            )
        if first.moments.least_ess < _LEAST_ESS_TO_FAIL:
            return self._too_slow(first)
        if fault := self._departure(first) or _summary_fault(first):
            return self._finding("failed", fault)
        return self._too_slow(first) if first.moments.least_ess < MIN_ESS else self._passed(first)

    def _departure(self, first: _Trial) -> str | None:
        suspected = first.departures()
        if not any(each.suspect.any() for each in suspected):
            return None
        second = self._trial(_LONGER * first.draws, "again", _LONGER)
        for kind, (before, again) in enumerate(zip(suspected, second.departures(), strict=True)):
            if (z := before.confirmed_by(again)).max() > Z_LIMIT:
                others = int((z > Z_LIMIT).sum()) - 1
                return (
                    f"In two runs the draws missed the exact posterior: "
                    f"{again.describe(int(z.argmax()))} ({z.max():.0f} standard errors"
                    f"{f'; {others} more are off' if others else ''}). "
                    f"{'' if kind else likely_cause(second.moments)}"
                ).strip()
        return None

    def _long_enough(self) -> _Trial:
        draws = self.harness.settings.draws or min(self.harness.sampler.default_draws, 2000)
        trial = self._trial(draws, "first")
        while trial.moments.least_ess < self.effort.ess:
            if _wanders(trial.moments) or _stuck(trial):
                break
            wanted = min(1.4 * self.effort.ess / max(trial.moments.least_ess, 1), 30)
            affordable = self.harness.affordable(trial.outcome, _TIME_SHARE)
            growth = min(wanted, affordable, MOST_DRAWS / trial.draws)
            if growth < 1.4:
                break
            trial = self._trial(int(growth * trial.draws) + 1, "longer")
        return trial

    def _trial(self, draws: int, name: str, times: int = 1) -> _Trial:
        problem, exact = self.case.problem(), exact_posterior(self.case, self.effort.points)
        outcome = self.harness.run(
            problem,
            exact.starts[_CHAINS:] if name == "again" else exact.starts[:_CHAINS],
            chains=_CHAINS,
            warmup=self.harness.warmup(2000),
            seed=self.harness.seed(self.case, name, draws),
            keep_abilities=True,
            **lengths(max(draws, 20), times * self.effort.kept),
        )
        return _Trial(draws, outcome, Moments.of(outcome, problem, exact))

    def _passed(self, trial: _Trial) -> Finding:
        moments, count = trial.moments, trial.moments.n_variables
        visible = VISIBLE * moments.total_error(moments.exact)
        in_mean, in_sd = float(visible[:count].max()), visible[count : 2 * count].max() / 2
        message = (
            f"{len(visible)} moments, the tails and the abilities given the items agree. An error "
            f"of {significant(in_mean, 2)} SDs in a mean, or {in_sd:.0%} in an SD, would have "
            f"shown (ESS {moments.least_ess:,.0f})."
        )
        return self._finding("passed", message, in_mean)

    def _too_slow(self, trial: _Trial) -> Finding:
        moments = trial.moments
        slowest = variable_names(moments.problem)[moments.ess.argmin()]
        return self._finding(
            "inconclusive",
            f"The chains mix too slowly to be judged: {_CHAINS} × {trial.draws:,} draws give "
            f"{slowest} an ESS of {moments.least_ess:.0f}, and {MIN_ESS} are needed. Tune the "
            "sampler, or allow longer runs with a larger --time-limit.",
        )

    def _finding(self, status: Status, message: str, resolution: float | None = None) -> Finding:
        return Finding("exact posterior", str(self.case), status, message, resolution)


def _stuck(trial: _Trial) -> str | None:
    """The name of a variable that stands still while others move."""
    problem, items = trial.moments.problem, trial.outcome.items
    ability = trial.outcome.abilities.draws.reshape(*items.shape[:2], -1)
    moves = np.count_nonzero(
        np.diff(np.dstack([items[:, :, problem.free], ability]), axis=1), (0, 1)
    )
    stuck = moves.min() == 0 and np.median(moves) > _LEAST_ESS_TO_FAIL
    return variable_names(problem)[moves.argmin()] if stuck else None


def _wanders(moments: Moments) -> bool:
    return bool(moments.squares.max() > _ASTRAY**2)


def _wandering(moments: Moments) -> str:
    name = variable_names(moments.problem)[moments.squares.argmax()]
    distance = significant(np.sqrt(moments.squares.max()), 2)
    return (
        f"The chains began in the posterior and left it: {name} is typically {distance} posterior "
        "SDs from its mean. Is the Metropolis correction missing, or a prior left out?"
    )


def _summary_fault(trial: _Trial) -> str | None:
    """Means and SDs of abilities travel apart from their draws, and may rest on few item draws."""
    moments, abilities = trial.moments, trial.outcome.abilities
    persons = slice(moments.n_variables - moments.problem.n_persons, moments.n_variables)
    mean, sd = moments.exact.mean[persons], moments.exact.sd[persons]
    allowed = (0.25 + VISIBLE * moments.error[persons]) * sd
    for name, found, exact in (("mean", abilities.mean, mean), ("sd", abilities.sd, sd)):
        excess = np.abs(found - exact) - allowed
        if excess[worst := excess.argmax()] > 0:
            return (
                f"The draws are right, but Abilities.{name} is {number(found[worst])} for person "
                f"{worst + 1}, where it should be {number(exact[worst])}."
            )
    return None
