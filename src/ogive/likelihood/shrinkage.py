"""Learned priors at a mode.

The joint mode shrinks items too far together, since it takes estimates for true values when it
judges how much they differ. EM on the shared SD would add each item's posterior variance to the
sum of squares. MacKay's (1992) form of that update has the same fixed point and gets there
sooner: an item counts only by the share of its precision that the data supply.
"""

import numpy as np

from ogive.arrays import Array
from ogive.kernels.prior import PriorTerms, tangent_terms
from ogive.model.layout import Layout


def learned_roles(prior: PriorTerms, layout: Layout) -> list[int]:
    return [
        role for role, each in enumerate(prior.hyperpriors) if each.scatter and role in layout.roles
    ]


def undetermined(prior: PriorTerms, items: Array, layout: Layout, covariance: Array) -> Array:
    """For each learned role, how many parameters' worth of it the prior decides. Otherwise 0."""
    counts, tangent = np.zeros(4), tangent_terms(prior, items, layout.roles)
    for role in learned_roles(prior, layout):
        variances = covariance.diagonal(0, 1, 2)[layout.roles == role]
        counts[role] = np.minimum(variances * tangent.factors[role].precision, 1).sum()
    return counts


def discounted(prior: PriorTerms, counts: Array) -> PriorTerms:
    """The priors with so many fewer items informing each shared SD."""
    hyperpriors = tuple(
        each._replace(sd_weight=each.sd_weight - count)
        for each, count in zip(prior.hyperpriors, counts.tolist(), strict=True)
    )
    return prior._replace(hyperpriors=hyperpriors)


def log_mass_correction(prior: PriorTerms, items: Array, layout: Layout, counts: Array) -> float:
    """What turns the `discounted` log prior into its part of a variational bound on the mass."""
    total, tangent = 0.0, tangent_terms(prior, items, layout.roles)
    for role in learned_roles(prior, layout):
        weight = prior.hyperpriors[role].sd_weight + np.sum(layout.roles == role)
        whole, precision = weight + counts[role], tangent.factors[role].precision
        total += weight * np.log(weight / precision) - whole * np.log(whole / precision)
    return 0.5 * (total + counts.sum())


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
