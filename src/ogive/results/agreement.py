"""Whether samplers found the same posterior, judged in units of their Monte Carlo error."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.diagnostics import Summary
from ogive.results.measures import Fact, Measures

# The chance, at most, that a comparison of correct samplers reports any disagreement.
FALSE_ALARMS = 0.01
# Monte Carlo errors are estimates too, so z-scores between correct samplers are wider than
# standard normal. This is the largest root mean square that was observed.
SPREAD = 1.2


@dataclass(frozen=True)
class Pair:
    """The largest difference between two samplers, over all the facts that are compared."""

    first: str
    second: str
    z: float  # in Monte Carlo errors
    rms: float  # of the differences whose errors are known, in the same units
    fact: Fact
    values: tuple[float, float]
    size: float  # in posterior SDs; a correlation's as it is
    limit: float
    judged: bool  # both converged

    @property
    def agrees(self) -> bool:
        return self.z <= self.limit


@dataclass(frozen=True)
class Agreement:
    """`agrees` has the converged samplers, if there are two or more.

    `odd` are those that differ from the reference or from a larger group. Where neither side of a
    disagreement is the larger, both fail to agree and neither is odd.
    """

    pairs: list[Pair]
    agrees: dict[str, bool]
    odd: list[str]

    @property
    def disputes(self) -> list[Pair]:
        """Worst first."""
        disputes = (pair for pair in self.pairs if pair.judged and not pair.agrees)
        return sorted(disputes, key=lambda pair: -pair.z)


def z_limit(n_differences: int) -> float:
    """The largest of so many differences that chance can explain (Bonferroni's bound)."""
    return float(-SPREAD * special.ndtri(FALSE_ALARMS / 2 / max(1, n_differences)))


def z_scores(first: Summary, second: Summary) -> Array:
    """Differences of the means and of the SDs in Monte Carlo errors, as (2, parameters)."""
    with np.errstate(all="ignore"):
        means = (first.mean - second.mean) / np.hypot(first.mcse, second.mcse)
        sds = (first.sd - second.sd) / np.hypot(first.mcse_sd, second.mcse_sd)
    return np.stack([means, sds])


def assess(
    measures: Mapping[str, Measures], converged: Collection[str], reference: str | None = None
) -> Agreement:
    """Compare every pair. Only converged samplers are judged: others' errors are unreliable."""
    judged = [label for label in measures if label in converged]
    n_pairs = max(1, len(judged) * (len(judged) - 1) // 2)
    pairs = [
        _pair(measures, labels, n_pairs, set(labels) <= set(judged))
        for labels in combinations(measures, 2)
    ]
    disputes = [{pair.first, pair.second} for pair in pairs if pair.judged and not pair.agrees]
    odd = _odd_ones(judged, disputes, reference)
    at_odds = set(odd).union(*(dispute for dispute in disputes if dispute.isdisjoint(odd)))
    agrees = {label: label not in at_odds for label in judged if len(judged) > 1}
    return Agreement(pairs, agrees, odd)


def _pair(
    measures: Mapping[str, Measures], labels: tuple[str, str], n_pairs: int, judged: bool
) -> Pair:
    first, second = (measures[label] for label in labels)
    with np.errstate(all="ignore"):
        gaps = np.abs(first.values - second.values)
        z = np.where(gaps == 0, 0, gaps / np.hypot(first.errors, second.errors))
        at = z.argmax()  # a NaN counts as the largest
        size = gaps[at] / ((first.units[at] + second.units[at]) / 2)
    rms, limit = float(np.sqrt(np.mean(z[~first.bounded] ** 2))), z_limit(z.size * n_pairs)
    values = float(first.values[at]), float(second.values[at])
    return Pair(*labels, float(z[at]), rms, first.facts[at], values, float(size), limit, judged)


def _odd_ones(labels: list[str], disputes: list[set[str]], reference: str | None) -> list[str]:
    """Set aside those in the most disputes for as long as two or more others are left."""
    odd = [label for label in labels if {label, reference} in disputes]
    while open_disputes := [dispute for dispute in disputes if dispute.isdisjoint(odd)]:
        counts = Counter(label for dispute in open_disputes for label in dispute)
        worst = [label for label in labels if counts[label] == max(counts.values())]
        if max(counts.values()) < 2 or len(labels) - len(odd) - len(worst) < 2:
            break
        odd += worst
    return odd
