"""Learned priors at a mode.

The joint mode shrinks items too far together, since it takes estimates for true values when it
judges how much they differ. EM on the shared SD would add each item's posterior variance to the
sum of squares. MacKay's (1992) form of that update has the same fixed point and gets there
sooner: an item counts only by the share of its precision that the data supply.
"""

import numpy as np
from numpy.typing import NDArray

from ogive.kernels.prior import PriorTerms, tangent_terms
from ogive.model.spec import SLOPE
from ogive.model.transforms import to_standard

type Array = NDArray[np.float64]


def learned_columns(prior: PriorTerms, free: NDArray[np.bool_]) -> list[int]:
    learned = [hyperprior.scatter > 0 for hyperprior in prior.hyperpriors]
    return np.flatnonzero(free.any(axis=0) & learned).tolist()


def undetermined(
    prior: PriorTerms, items: Array, free: NDArray[np.bool_], covariance: Array
) -> Array:
    """For each learned column, how many items' worth of it the prior decides. Otherwise 0."""
    counts, tangent = np.zeros(4), tangent_terms(prior, items, free)
    for column in learned_columns(prior, free):
        shares = covariance[:, column, column] * tangent.factors[column].precision
        counts[column] = np.minimum(shares, 1).sum()
    return counts


def discounted(prior: PriorTerms, counts: Array) -> PriorTerms:
    """The priors with so many fewer items informing each shared SD."""
    hyperpriors = tuple(
        each._replace(sd_weight=each.sd_weight - count)
        for each, count in zip(prior.hyperpriors, counts.tolist(), strict=True)
    )
    return prior._replace(hyperpriors=hyperpriors)


def log_mass_correction(
    prior: PriorTerms, items: Array, free: NDArray[np.bool_], counts: Array
) -> float:
    """What turns the `discounted` log prior into its part of a variational bound on the mass."""
    total, tangent = 0.0, tangent_terms(prior, items, free)
    for column in learned_columns(prior, free):
        weight = prior.hyperpriors[column].sd_weight + free[:, column].sum()
        whole, precision = weight + counts[column], tangent.factors[column].precision
        total += weight * np.log(weight / precision) - whole * np.log(whole / precision)
    return 0.5 * (total + counts.sum())


def couplings(prior: PriorTerms, items: Array, free: NDArray[np.bool_]) -> list[Array]:
    """(items, 4) vectors whose outer products, taken from the tangent prior's information, leave
    the learned prior's: one for each shared mean and one for each shared SD. They are on
    (slope, threshold, logit guess, logit slip)."""
    vectors, tangent = [], tangent_terms(prior, items, free)
    standard = to_standard(items, free)
    for column in learned_columns(prior, free):
        _, _, mean, precision = tangent.factors[column]
        hyperprior, count = prior.hyperpriors[column], free[:, column].sum()
        rate = free * (np.arange(4) == column) / (items[:, [SLOPE]] if column == SLOPE else 1)
        vectors.append(rate * np.sqrt(precision / (hyperprior.mean_weight + count)))
        pull = precision * (standard - mean)
        vectors.append(rate * pull * np.sqrt(2 / (hyperprior.sd_weight + count)))
    return vectors
