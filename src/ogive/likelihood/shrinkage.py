"""Learned priors at a mode.

The joint mode shrinks items too far together, since it takes estimates for true values when it
judges how much they differ. EM on the shared SD σ adds each item's posterior variance, a share u of
σ², to the sum of squares, and is slow. MacKay's (1992) form has the same fixed point: the item
counts u less. But a maximisation under so light a prior overshoots where the data say little. So
an item counts u³ less, and the rest of its variance is added.
"""

import numpy as np

from ogive.arrays import Array
from ogive.kernels.hyperprior import Hyperprior
from ogive.kernels.prior import PriorTerms, tangent_terms
from ogive.model.family import SLOPE, THRESHOLD
from ogive.model.layout import Layout


def learned_roles(prior: PriorTerms, layout: Layout) -> list[int]:
    return [
        role for role, each in enumerate(prior.hyperpriors) if each.scatter and role in layout.roles
    ]


def first_guess(prior: PriorTerms) -> PriorTerms:
    """With each σ held where its hyperprior centres: rough items say nothing about it."""
    hyperpriors = tuple(
        each._replace(scatter=1e8 * each.scatter, sd_weight=1e8 * each.sd_weight)
        for each in prior.hyperpriors
    )
    return prior._replace(hyperpriors=hyperpriors)


def discounted(
    prior: PriorTerms, last: PriorTerms, items: Array, layout: Layout, covariance: Array
) -> tuple[PriorTerms, Array]:
    """The priors to maximise under next, where `last` led to these items. And for each role the
    sum of u: how many parameters' worth of it the prior decides."""
    counts, tangent = np.zeros(4), tangent_terms(last, items, layout.roles)
    hyperpriors = list(prior.hyperpriors)
    for role in learned_roles(prior, layout):
        precision, own = tangent.factors[role].precision, hyperpriors[role]
        shares = np.minimum(covariance.diagonal(0, 1, 2)[layout.roles == role] * precision, 1)
        counts[role], fewer = shares.sum(), float(np.sum(shares**3))
        scatter = own.scatter + float(counts[role] - fewer) / precision
        own = own._replace(sd_weight=own.sd_weight - fewer, scatter=scatter)
        if role == THRESHOLD:
            own = _held(own, precision, items, layout, covariance)
        hyperpriors[role] = own
    return prior._replace(hyperpriors=tuple(hyperpriors)), counts


def _held(
    own: Hyperprior, precision: float, items: Array, layout: Layout, covariance: Array
) -> Hyperprior:
    """Shifting ability by m takes slope·m off each threshold, which changes its posterior variance
    too. A mode that ignores this runs far out if items outnumber persons, since the errors of the
    slopes can then explain the thresholds. The change is a further normal prior on their mean."""
    row, column = np.nonzero(layout.roles == THRESHOLD)
    slopes, count, mean = items[row, SLOPE], len(row), items[row, column].mean()
    per_shift = slopes * layout.free[row, SLOPE] / slopes.mean()
    stated = own.mean_weight * count / (own.mean_weight + count)
    weight = stated + min(per_shift**2 @ covariance[row, SLOPE, SLOPE], 0.9 * (count - stated))
    gap = (stated * (mean - own.mean) + per_shift @ covariance[row, SLOPE, column]) / weight
    # The further prior must leave σ as it is.
    more = precision * (weight * gap**2 - stated * (mean - own.mean) ** 2)
    scatter, sd_weight = own.scatter + max(-more, 0) / precision, own.sd_weight + max(more, 0)
    return Hyperprior(*map(float, (mean - gap, scatter, weight / (1 - weight / count), sd_weight)))


def log_mass_correction(prior: PriorTerms, last: PriorTerms, items: Array, layout: Layout) -> float:
    """With half of the sum of u, this turns the log prior under `last` into its part of a
    variational bound on the mass."""
    total, tangent = 0.0, tangent_terms(last, items, layout.roles)
    for role in learned_roles(prior, layout):
        count, precision = np.sum(layout.roles == role), tangent.factors[role].precision
        weight, whole = (each.hyperpriors[role].sd_weight + count for each in (last, prior))
        total += weight * np.log(weight / precision) - whole * np.log(whole / precision)
    return 0.5 * total


def couplings(prior: PriorTerms, items: Array, layout: Layout) -> list[Array]:
    """Arrays like `items` whose outer products, taken from the tangent prior's information, leave
    the learned prior's: one for each shared mean and one for each shared SD. They are on slopes,
    thresholds and the logits of asymptotes."""
    vectors, tangent = [], tangent_terms(prior, items, layout.roles)
    for role in learned_roles(prior, layout):
        _, _, mean, precision = tangent.factors[role]
        hyperprior, own = prior.hyperpriors[role], layout.roles == role
        rate = own / np.where(layout.logged, items, 1)
        vectors.append(rate * np.sqrt(precision / (hyperprior.mean_weight + own.sum())))
        pull = precision * (layout.to_standard(items) - mean)
        vectors.append(rate * pull * np.sqrt(2 / (hyperprior.sd_weight + own.sum())))
    return vectors
