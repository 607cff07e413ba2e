"""Simulation-based calibration (Talts and others, 2018).

Draw true values from the prior and answers from them. A correct sampler then ranks the truth
uniformly among its draws. The log-likelihood is ranked too, since a sampler that ignores the
answers would pass on the parameters alone.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ogive.arrays import Array
from ogive.conformance.cases import Case
from ogive.conformance.departures import Z_LIMIT
from ogive.conformance.harness import Harness, lengths
from ogive.conformance.posterior import VISIBLE
from ogive.conformance.reference_model import indicators, items_at, log_probabilities
from ogive.conformance.result import Finding, Status
from ogive.diagnostics import summarise
from ogive.model.family import POPULATION_SD
from ogive.model.problem import Problem
from ogive.model.spec import PARAMETERS
from ogive.text import significant

N_ITEMS, N_PERSONS = 6, 60
_CHAINS, _FIRST_DRAWS, _MOST_KEPT = 2, 200, 200
_WANTED_ESS, _LEAST_ESS = 60, 20
_MOST_GROWTH, _TIME_SHARE = 200, 0.02
_RANKED_PERSONS = 12


class _Ranks(NamedTuple):
    """Of one kind of quantity in one replication: a rank in (0, 1) and an ESS for each."""

    ranks: Array
    ess: Array


type _Replication = dict[str, _Ranks]


@dataclass
class Calibration:
    harness: Harness
    case: Case
    done: list[_Replication] = field(default_factory=list)
    _needed: list[float] = field(default_factory=list)

    def run(self, replications: int, advance: Callable[[], None]) -> Finding:
        """As for the exact posteriors, only what a second batch shows again is a fault."""
        first = self._batch(replications, advance)
        suspicious = {key: z for key, z in departures(first).items() if abs(z) > Z_LIMIT}
        ess = np.median([_least_ess(each) for each in first])
        if ess < _LEAST_ESS:
            return self._finding(
                "inconclusive",
                f"The chains mix too slowly to be ranked: a typical replication has an ESS of "
                f"{ess:.0f}. Tune the sampler, or allow longer runs with a larger --time-limit.",
            )
        if suspicious:
            second = departures(self._batch(replications, advance))
            again = {key: np.sign(z) * second[key] for key, z in suspicious.items()}
            # Few departures are looked at twice, so a lower limit serves.
            if again[worst := max(again, key=again.__getitem__)] > Z_LIMIT - 1:
                return self._finding("failed", _miscalibration(*worst, second[worst]))
        # Shifting a normal posterior by b SDs moves the mean rank by b / (2√π).
        errors = [_error(_centre(first, name)) for name in first[0] if name != "log-likelihood"]
        visible = VISIBLE * max(errors) * 2 * np.sqrt(np.pi)
        message = (
            f"Ranks are uniform over {replications} simulated data sets. A bias of "
            f"{significant(visible, 2)} SDs common to the items or persons would have shown."
        )
        return self._finding("passed", message, float(visible))

    def rows(self) -> list[dict[str, Any]]:
        """One item's and one person's ranks: unlike all of them, these are independent."""
        return [
            {"model": self.case.kind, "replication": number}
            | {name: float(each.ranks[0]) for name, each in replication.items()}
            for number, replication in enumerate(self.done, 1)
        ]

    def _batch(self, count: int, advance: Callable[[], None]) -> list[_Replication]:
        for _ in range(count):
            self.done.append(self._replicate(len(self.done)))
            advance()
        return self.done[-count:]

    def _replicate(self, number: int) -> _Replication:
        rng = np.random.default_rng(self.harness.seed(self.case, "truth", number))
        items = _prior_draw(self.case.blank(N_ITEMS), rng)
        problem, ability = self.case.simulated(items, N_PERSONS, rng)
        truth = quantities(problem, items, ability)
        most = _MOST_GROWTH * _FIRST_DRAWS
        # Beginning at what most earlier replications needed saves running twice.
        draws = np.clip(np.quantile(self._needed or [0], 0.75), _FIRST_DRAWS, most)
        while True:
            outcome = self.harness.run(
                problem,
                chains=_CHAINS,
                warmup=self.harness.warmup(max(300, int(draws) // 4)),
                seed=self.harness.seed(self.case, "chains", number),
                keep_abilities=True,
                **lengths(draws, _MOST_KEPT),
            )
            abilities = outcome.abilities.draws.reshape(_CHAINS, -1, N_PERSONS).astype(float)
            ranked = rank_truth(truth, quantities(problem, outcome.items, abilities), rng)
            shortfall = _WANTED_ESS / max(_least_ess(ranked), 1)
            growth = min(2 * shortfall, most / draws, self.harness.affordable(outcome, _TIME_SHARE))
            if shortfall <= 1 or growth < 2:
                self._needed.append(draws * min(shortfall, max(growth, 1)))
                return ranked
            draws *= growth

    def _finding(self, status: Status, message: str, resolution: float | None = None) -> Finding:
        return Finding("calibration", str(self.case), status, message, resolution)


def _prior_draw(problem: Problem, rng: np.random.Generator) -> Array:
    while True:
        items, inside = items_at(problem, rng.normal(size=problem.free.sum()))
        if inside:
            return items


def quantities(problem: Problem, items: Array, ability: Array) -> dict[str, Array]:
    logs = log_probabilities(problem, items, ability)
    log_likelihood = np.einsum("pik,...ikp->...", indicators(problem), logs)
    roles = problem.layout.roles
    kinds = {name: roles == role for role, name in enumerate(PARAMETERS)}
    kinds |= {"population SD": roles == POPULATION_SD, "population mean": roles < POPULATION_SD}
    return {name: items[..., own] for name, own in kinds.items() if own.any()} | {
        "ability": ability[..., :_RANKED_PERSONS],
        "log-likelihood": log_likelihood[..., None],
    }


def rank_truth(
    truth: dict[str, Array], draws: dict[str, Array], rng: np.random.Generator
) -> _Replication:
    values = np.concatenate(list(draws.values()), axis=-1)
    below = (values < np.concatenate(list(truth.values()))).sum(axis=(0, 1))
    ranks = (below + rng.random(len(below))) / (values[..., 0].size + 1)
    ess = np.nan_to_num(summarise(values).ess_bulk, nan=1)
    cuts = np.cumsum([len(each) for each in truth.values()])[:-1]
    return dict(zip(truth, map(_Ranks, np.split(ranks, cuts), np.split(ess, cuts)), strict=True))


def _least_ess(replication: _Replication) -> float:
    return min(float(each.ess.min()) for each in replication.values())


def departures(batch: list[_Replication]) -> dict[tuple[str, str], float]:
    """z scores of the ranks' centre and spread.

    Ranks within a replication depend on each other, so each replication gives one average.
    """
    scores: dict[tuple[str, str], float] = {}
    for name in batch[0]:
        centre = _centre(batch, name)
        scores[name, "centre"] = centre.mean() / _error(centre)
        spread = np.array([np.mean((each[name].ranks - 0.5) ** 2) - 1 / 12 for each in batch])
        # Autocorrelation alone adds up to 1 / (6·ESS) to the variance of a rank.
        allowance = np.mean([1 / (6 * each[name].ess) for each in batch])
        excess = spread.mean() - np.clip(spread.mean(), 0, allowance)
        scores[name, "spread"] = excess / _error(spread)
    return scores


def _centre(batch: list[_Replication], name: str) -> Array:
    return np.array([each[name].ranks.mean() - 0.5 for each in batch])


def _error(values: Array) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values)))


def _miscalibration(name: str, aspect: str, z: float) -> str:
    fault, sign = {
        ("centre", True): ("too low", "lies above most draws"),
        ("centre", False): ("too high", "lies below most draws"),
        ("spread", True): ("too narrowly spread", "lies in their tails"),
        ("spread", False): ("too widely spread", "lies near their middle"),
    }[aspect, bool(z > 0)]
    return (
        f"Draws of the {name} are {fault}: in two batches of simulated data sets the true value "
        f"too often {sign} ({abs(z):.0f} standard errors)."
    )
