"""R-hat, effective sample sizes and Monte Carlo errors, and the verdict drawn from them.

The estimators are those of Vehtari and others (2021) as ArviZ computes them, and a test holds
them to ArviZ's. They are restated for many parameters at once because ArviZ's loop over
parameters takes longer than a default fit's sampling. Draws are (chains, draws, parameters).
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft, special

from ogive.arrays import Array

MAX_RHAT = 1.01
MIN_ESS = 400
MAX_DIVERGENT_SHARE = 0.001
MAX_CLASSIC_RHAT = 1.1  # the papers' rule
MIN_DRAWS = 4
_BATCH = 2**16  # values worked on at a time, so that they stay in the processor's cache


class Summary(NamedTuple):
    """One value a parameter. `lower` and `upper` bound the central 95%; tails are the outer 5%."""

    mean: Array
    sd: Array
    lower: Array
    upper: Array
    mcse: Array
    mcse_sd: Array
    ess_bulk: Array
    ess_tail: Array
    rhat: Array
    rhat_classic: Array


@dataclass(frozen=True)
class Verdict:
    """The worst of each measure over the parameters. A NaN fails every rule."""

    max_rhat: float
    max_rhat_classic: float
    min_ess: float
    divergences: int
    transitions: int

    @property
    def faults(self) -> list[str]:
        """The rules that are broken, in words."""
        if math.isnan(self.max_rhat) or math.isnan(self.min_ess):
            return ["R-hat cannot be computed (it needs two chains, and draws that move)"]
        faults = []
        if self.max_rhat > MAX_RHAT:
            shown = max(self.max_rhat, MAX_RHAT + 0.001)
            faults.append(f"R-hat reaches {shown:.4g} (limit {MAX_RHAT})")
        if self.min_ess < MIN_ESS:
            faults.append(
                f"the smallest ESS is {min(round(self.min_ess), MIN_ESS - 1)} ({MIN_ESS} needed)"
            )
        if self.diverged:
            faults.append(f"{self.divergences:,} of {self.transitions:,} transitions diverged")
        return faults

    @property
    def shortfall(self) -> float:
        """About how many times longer the chains must be. R-hat − 1 falls as 1 / length."""
        factors = MIN_ESS / self.min_ess, (self.max_rhat - 1) / (MAX_RHAT - 1)
        return math.inf if math.isnan(sum(factors)) else max(factors)

    @property
    def diverged(self) -> bool:
        return self.divergences > MAX_DIVERGENT_SHARE * self.transitions

    @property
    def converged(self) -> bool:
        return not self.faults

    @property
    def converged_classic(self) -> bool:
        return self.max_rhat_classic < MAX_CLASSIC_RHAT


def summarise(draws: Array) -> Summary:
    return Summary(*_for_all(_summarise, draws, len(Summary._fields)))


def judge(summary: Summary, stats: Mapping[str, NDArray]) -> Verdict:
    """`summary` is that of the free item parameters; `stats` are (chains, draws)."""
    return Verdict(
        float(summary.rhat.max()),
        float(summary.rhat_classic.max()),
        float(np.minimum(summary.ess_bulk, summary.ess_tail).min()),
        *_divergences(stats),
    )


def mixing_verdict(draws: Array, stats: Mapping[str, NDArray]) -> Verdict:
    """`judge(summarise(draws), stats)` for less work, without the classic R-hat."""
    if draws.shape[1] < MIN_DRAWS:
        return Verdict(math.nan, math.nan, math.nan, *_divergences(stats))
    bulk, tail, rhat = _for_all(
        lambda batch: _mixing(batch, np.quantile(_pooled(batch), [0.05, 0.95], axis=1)), draws, 3
    )
    return Verdict(rhat.max(), math.nan, np.minimum(bulk, tail).min(), *_divergences(stats))


def mean_errors(draws: Array) -> Array:
    """The Monte Carlo error of each mean."""
    if draws.shape[1] < MIN_DRAWS:
        return np.full(draws.shape[2], np.nan)
    ess = _for_all(lambda batch: [_ess(_split(batch))], draws, 1)[0]
    return draws.std(axis=(0, 1)) / np.sqrt(ess)


def rank_rhat(draws: Array) -> Array:
    return _for_all(lambda batch: [_rank_rhat(_split(batch))[0]], draws, 1)[0]


def classic_rhat(draws: Array) -> Array:
    """Gelman and Rubin's, on whole chains."""
    return _for_all(lambda batch: [_rhat(batch)], draws, 1)[0]


def _divergences(stats: Mapping[str, NDArray]) -> tuple[int, int]:
    diverging = np.asarray(stats.get("diverging", ()))
    updates = int(np.sum(stats["n_updates"])) if "n_updates" in stats else diverging.size
    return int(diverging.sum()), updates


def _for_all(measure: Callable[[Array], list[Array]], draws: Array, n_measures: int) -> Array:
    if draws.shape[2] == 0:
        return np.empty((n_measures, 0))
    with np.errstate(all="ignore"):
        return np.concatenate([measure(batch) for batch in _batches(draws)], axis=1)


def _batches(draws: Array) -> Iterator[Array]:
    """From here on, arrays are (parameters, chains, draws)."""
    size = max(1, _BATCH // (draws.shape[0] * draws.shape[1]))
    for first in range(0, draws.shape[2], size):
        yield np.ascontiguousarray(draws[..., first : first + size].transpose(2, 0, 1), dtype=float)


def _summarise(batch: Array) -> list[Array]:
    pooled = _pooled(batch)
    mean = pooled.mean(axis=1)
    lower, *tails, upper = np.quantile(np.sort(pooled), [0.025, 0.05, 0.95, 0.975], axis=1)
    squares = (batch - mean[:, None, None]) ** 2
    variance = squares.mean(axis=(1, 2))
    sd = np.sqrt(squares.sum(axis=(1, 2)) / (pooled.shape[1] - 1))
    if batch.shape[2] < MIN_DRAWS:
        return [mean, sd, lower, upper, *np.full((6, len(batch)), np.nan)]
    mcse = sd / np.sqrt(_ess(_split(batch)))
    mcse_sd = np.sqrt(squares.var(axis=(1, 2)) / _ess(_split(squares)) / variance / 4)
    return [mean, sd, lower, upper, mcse, mcse_sd, *_mixing(batch, tails), _rhat(batch)]


def _mixing(batch: Array, tails: Array | list[Array]) -> list[Array]:
    """Bulk ESS, tail ESS and R-hat."""
    halves = _split(batch)
    rhat, scores = _rank_rhat(halves)
    low, high = (_ess((halves <= tail[:, None, None]).astype(float)) for tail in tails)
    # An indicator that never changes has as many effective draws as draws, as in ArviZ.
    tail = np.nan_to_num([low, high], nan=halves[0].size).min(axis=0)
    bulk = _ess(scores)
    return [bulk, np.where(np.isnan(bulk), np.nan, tail), rhat]


def _pooled(batch: Array) -> Array:
    return batch.reshape(len(batch), -1)


def _split(batch: Array) -> Array:
    half = batch.shape[2] // 2
    return np.concatenate([batch[..., :half], batch[..., batch.shape[2] - half :]], axis=1)


def _rank_rhat(halves: Array) -> tuple[Array, Array]:
    """The larger of the bulk's and the folded draws' R-hat, and the bulk's normal scores."""
    scores, median = _normal_scores(halves)
    if halves.shape[1] < 4:
        return np.full(len(halves), np.nan), scores
    folded, _ = _normal_scores(np.abs(halves - median[:, None, None]))
    return np.fmax(_rhat(scores), _rhat(folded)), scores


def _normal_scores(batch: Array) -> tuple[Array, Array]:
    """Normal quantiles of the ranks, ties sharing their mean rank; and the medians."""
    size = batch[0].size
    order = (np.argsort(_pooled(batch)) + size * np.arange(len(batch))[:, None]).ravel()
    ordered = batch.ravel()[order]
    starts_run = np.concatenate([[True], ordered[1:] != ordered[:-1]])
    starts_run[::size] = True
    first = np.flatnonzero(starts_run)
    length = np.diff(first, append=len(ordered))
    scores = np.empty(batch.size)
    scores[order] = np.repeat(_score_table(size)[2 * (first % size) + length - 1], length)
    rows = ordered.reshape(-1, size)
    useless = ~np.isfinite(rows[:, 0] + rows[:, -1]) | (rows[:, 0] == rows[:, -1])
    scores.reshape(-1, size)[useless] = np.nan
    return scores.reshape(batch.shape), (rows[:, (size - 1) // 2] + rows[:, size // 2]) / 2


@lru_cache(maxsize=2)
def _score_table(size: int) -> Array:
    """Blom's scores of the ranks 1, 1.5, 2, … size."""
    return special.ndtri((1 + np.arange(2 * size - 1) / 2 - 3 / 8) / (size + 1 / 4))


def _rhat(batch: Array) -> Array:
    _, n_chains, n_draws = batch.shape
    if n_chains < 2:
        return np.full(len(batch), np.nan)
    between = batch.mean(axis=2).var(axis=1, ddof=1)
    within = batch.var(axis=2, ddof=1).mean(axis=1)
    return np.sqrt(between / within + (n_draws - 1) / n_draws)


def _ess(halves: Array) -> Array:
    """Geyer's initial monotone sequence estimator."""
    n_parameters, n_chains, n_draws = halves.shape
    rho = _autocorrelation(halves)
    n_pairs = max(1, (n_draws - 1) // 2)
    pairs = rho[:, : 2 * n_pairs : 2] + rho[:, 1 : 2 * n_pairs : 2]
    ends = pairs <= 0
    ends[:, -1] = True
    end, rows = ends.argmax(axis=1), np.arange(n_parameters)
    monotone = np.minimum.accumulate(pairs, axis=1)
    total = np.sum(monotone, axis=1, where=np.arange(n_pairs) < end[:, None])
    last = rho[rows, 2 * end]
    tau = 2 * total - 1 + np.where(pairs[rows, end] >= 0, last, np.maximum(last, 0))
    size = n_chains * n_draws
    return np.where(np.isnan(rho[:, 1]), np.nan, size / np.maximum(tau, 1 / np.log10(size)))


def _autocorrelation(halves: Array) -> Array:
    _, n_chains, n_draws = halves.shape
    means = halves.mean(axis=2, keepdims=True)
    length = fft.next_fast_len(2 * n_draws, real=True)
    spectrum = fft.rfft(halves - means, length).view(float)
    power = np.einsum("pcf,pcf->pf", spectrum, spectrum)  # summing first saves inverse transforms
    covariance = fft.irfft(power[:, ::2] + power[:, 1::2], length)[:, :n_draws]
    covariance /= n_chains * n_draws
    within = covariance[:, :1] * n_draws / (n_draws - 1)
    rho = 1 - (within - covariance) / (covariance[:, :1] + means.var(axis=1, ddof=1))
    rho[:, 0] = 1
    return rho
