"""Classical item statistics. They allow for who was given which items."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ogive.arrays import Array, Mask
from ogive.data.responses import Responses
from ogive.data.sums import Sums


def excess_scores(sums: Sums, mean: Array, among: Mask) -> tuple[Array, Array]:
    """Each person's total on these items, each taken from its own mean, and how many they are.

    That allows for booklets of unequal difficulty, and is the usual score in complete data.
    """
    scores, counted = np.arange(sums.n_categories)[:, None], among.astype(float)
    return sums.by_person(*(scores - mean) * counted), sums.by_person(*[counted] * len(scores))


def item_rest(responses: Responses, among: Mask) -> tuple[Array, Array]:
    """Each item's correlation with the score on the others `among`, and the persons it rests on."""
    moments, tally = np.zeros((3, responses.n_categories, responses.n_items)), responses.tally
    own = (tally.scores - tally.mean) * among
    for batch in responses.batches():
        excess, count = excess_scores(sums := Sums(batch), tally.mean, among)
        for items, others in ((among, count - 1), (~among, count)):
            if items.any():
                moments += items * _rest_moments(sums, excess, others, own)
    n, total, squares = moments.sum(axis=1)
    own_total, products, _ = (moments * tally.scores).sum(axis=1)
    variance = np.where(n * squares - total**2 > 1e-12 * n**2, n * squares - total**2, 0)
    spread = variance * (n * (moments[0] * tally.scores**2).sum(axis=0) - own_total**2)
    covariance = n * products - own_total * total
    correlation = covariance / np.sqrt(np.where(spread > 0, spread, np.nan))
    return correlation.clip(-1, 1), n


def _rest_moments(sums: Sums, excess: Array, others: Array, own: Array) -> Array:
    """Σ 1, Σ rest and Σ rest² for each answer, where rest = (excess − own) / others."""
    share = (others > 0) / np.maximum(others, 1)
    mean = share * excess
    by_person = np.array([others > 0, share, mean, share**2, share * mean, mean**2])
    n, shares, means, shares_2, both, means_2 = sums.by_answer(by_person).swapaxes(0, 1)
    return np.array([n, means - own * shares, means_2 - 2 * own * both + own**2 * shares_2])


def cronbach_alpha(responses: Responses) -> float:
    """From the items' mean variance and mean covariance. With missing answers those are over the
    persons who have both items, and the test's length is the mean number answered."""
    tally, sums = responses.tally, np.zeros(2)
    for batch in responses.batches():
        excess, count = excess_scores(Sums(batch), tally.mean, np.ones(batch.n_items, bool))
        sums += excess @ excess, count @ (count - 1)
    squares = tally.squares.sum()
    variance, covariance = squares / responses.n_responses, (sums[0] - squares) / max(sums[1], 1)
    length = responses.n_responses / np.count_nonzero(responses.answered)
    with np.errstate(all="ignore"):
        return float(length * covariance / (variance + (length - 1) * covariance))


class Classical(NamedTuple):
    """Each item's proportion correct and correlation with `score`, a standardised total."""

    proportion: Array
    correlation: Array
    score: Array

    @classmethod
    def of(cls, responses: Responses) -> Classical:
        """For starting values, so half an answer of each kind keeps every item off the bounds."""
        tally, every_item = responses.tally, np.ones(responses.n_items, bool)
        mean = (tally.smoothed * tally.scores).sum(axis=0)
        variance = (tally.smoothed * (tally.scores - mean) ** 2).sum(axis=0)
        scores, totals = [], np.zeros(tally.counts.shape)
        for batch in responses.batches():
            excess, count = excess_scores(sums := Sums(batch), mean, every_item)
            scores.append(excess / np.maximum(count, 1))
            totals += sums.by_answer(scores[-1])
        score = np.concatenate(scores)
        sd = max(score.std(), 1e-6)
        covariance = ((tally.scores - mean) * totals).sum(axis=0) / (tally.answers + 1)
        return cls(mean / tally.top, covariance / sd / np.sqrt(variance), score / sd)
