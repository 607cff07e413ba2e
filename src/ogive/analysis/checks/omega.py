"""How much of a score's reliability is left when dependent clusters are allowed for."""

import numpy as np
from numpy.typing import NDArray

from ogive.arrays import Array
from ogive.data.covariances import Covariances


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


def correlation_between(
    covariances: Covariances, predicted: Array, sides: tuple[NDArray[np.intp], ...]
) -> float:
    """Of what two sets of items measure: their covariances with each other, over those within
    each, all as shares of the predicted ones."""
    first, second = (np.isin(covariances.items, side) for side in sides)
    weights = covariances.counts * predicted * (1 - np.eye(len(predicted)))
    products, squares = weights * covariances.values, weights * predicted
    between, *within = (
        (rows @ products @ columns) / (rows @ squares @ columns + 1e-300)
        for rows, columns in ((first, second), (first, first), (second, second))
    )
    return float(between / np.sqrt(np.prod(within))) if min(within) > 0 else 0.0
