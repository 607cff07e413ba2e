"""What the items have in common, judged by their covariances alone."""

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ogive.data.covariances import Covariances

type Array = NDArray[np.float64]

# Items have nothing in common if their mean correlation is within so many standard errors of 0,
# and is surely below that of the weakest tests in use (LSAT section 6 has 0.08).
_CHANCE, _LEAST_CORRELATION = 3.0, 0.05
# So they have if, however real the correlation, a total score's reliability stays below this.
_LEAST_RELIABILITY = 0.1
_PATTERN_LEVEL = 0.001


def nothing_in_common(covariances: Covariances) -> bool:
    counts = np.triu(covariances.counts, 1)
    if not (n_products := counts.sum()):
        return False
    correlations, error = covariances.correlations, 1 / np.sqrt(n_products)
    mean = np.sum(counts * correlations) / n_products
    # Correlations of both signs can cancel in the mean.
    if special.chdtrc(np.count_nonzero(counts), np.sum(counts * correlations**2)) < _PATTERN_LEVEL:
        return False
    most, length = mean + 2 * error, covariances.counts.sum() / covariances.counts.trace()
    undetected = mean < _CHANCE * error and most < _LEAST_CORRELATION
    return bool(undetected or length * most < _LEAST_RELIABILITY)


def general_share(
    covariances: Covariances, predicted: Array, slopes: Array, clusters: list[NDArray[np.intp]]
) -> float:
    """The share of a score's seemingly true variance that is not owed to clusters.

    Only the general ability links items of different clusters. So each item's predicted
    covariances are rescaled to match the observed ones between clusters, and then summed for a
    score that weights items by their slopes. Matching all pairs instead gives the whole. The
    ratio is that of McDonald's ω hierarchical to ω.
    """
    label = np.arange(len(slopes))
    for cluster in clusters:
        label[cluster] = cluster[0]
    label, slopes = label[covariances.items], slopes[covariances.items]

    def true_variance(counts: Array) -> float:
        products, squares = counts * predicted * covariances.values, counts * predicted**2
        factors = np.ones(len(label))
        for _ in range(30):  # alternating least squares, damped
            factors = (factors + (products @ factors + 1e-9) / (squares @ factors**2 + 1e-9)) / 2
        return float((factors * slopes) @ (covariances.counts * predicted) @ (factors * slopes))

    general = true_variance(covariances.counts * (label[:, None] != label))
    whole = true_variance(covariances.counts * (1 - np.eye(len(label))))
    return float(np.clip(general / whole, 0, 1))
