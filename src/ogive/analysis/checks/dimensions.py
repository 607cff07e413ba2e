"""Is there a second dimension, or are there clusters of items that depend on each other?

Both show in the z-scores of the pairs' residual products (see `local_dependence`), which are nearly
independent under the model. A second dimension gives their matrix a large eigenvalue, and a
cluster a block with a large sum.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ogive.analysis.checks.local_dependence import Pairs
from ogive.arrays import Array

type Items = NDArray[np.intp]

_MOST_ITEMS = 600
# With enough persons every test has both, so each also needs a size that matters. A cluster's is
# its mean residual correlation, and twice this for a pair.
LEAST_WITHIN = 0.05
# A dimension's is what it adds to an eigenvalue of 1: this share of the items, within these bounds.
# The upper one is Linacre's rule for residual components, "the strength of two items".
LEAST_SHARE, LEAST_EIGENVALUE = 0.02, (0.4, 1.0)
# These sizes are for binary items. Finer categories show one dependence as a larger correlation.
_FINER = 1.5
# The Bonferroni bound on the chance of any false cluster of one size.
_CLUSTER_LEVEL = 0.02
# In units of the largest eigenvalue's own spread. Tracy and Widom's 99.9% point is 3.3; binary
# answers have longer tails than that law assumes, so false alarms come to about 1%.
_EIGENVALUE_LIMIT = 3.3
# A set of items that is a larger share of the test is a dimension, and not a cluster.
_CLUSTER_SHARE, _LARGEST_CLUSTER = 0.3, 40
_SEEDS = 10  # pairs from which a cluster is grown
# An eigenvalue is owed to one cluster that holds this share of its vector, or to several without
# which less than this share of it is left.
_LEFT = 0.6
_LOADING = 0.25  # of the largest, for an item to be named


class Dimensions(NamedTuple):
    sides: tuple[Items, Items] | None  # the two sets of items that measure different things
    clusters: list[Items]


def find_dimensions(pairs: Pairs, ordered_share: float = 0.0) -> Dimensions:
    """`ordered_share` of the items have three or more categories."""
    items, z, persons = _matrices(pairs)
    if len(items) < 4 or not persons.any():
        return Dimensions(None, [])
    typical = persons[persons > 0].mean()
    to_correlation = pairs.spread / np.sqrt(np.maximum(persons, 1)) / _FINER**ordered_share
    clusters = _clusters(z, to_correlation, typical)
    left = _without_clusters(z, clusters)
    value, vector = _leading(left)
    partners = int((persons > 0).sum(axis=0).max()) + 1
    clear = value > _chance_eigenvalue(partners, typical)
    # Noise raises a true eigenvalue θ to θ + partners / θ (Baik, Ben Arous and Péché, 2005).
    true = (value + np.sqrt(max(value**2 - 4 * partners, 0))) / 2
    size = vector @ (left * to_correlation) @ vector * true / max(value, 1e-9)
    if not clear or size < np.clip(LEAST_SHARE * partners, *LEAST_EIGENVALUE):
        return Dimensions(None, [items[cluster] for cluster in clusters])
    rest = z - value * np.outer(vector, vector) * (persons > 0)
    clusters = _clusters(rest, to_correlation, typical)
    first, second = _sides(vector)
    return Dimensions((items[first], items[second]), [items[cluster] for cluster in clusters])


def _matrices(pairs: Pairs) -> tuple[Items, Array, Array]:
    """The items with the most data, their z-scores and their counts of persons."""
    first, second = np.searchsorted(pairs.items, [pairs.first, pairs.second])
    z, persons = np.zeros((2, len(pairs.items), len(pairs.items)))
    z[first, second] = pairs.correlation * np.sqrt(pairs.persons) / pairs.spread
    persons[first, second] = pairs.persons
    z, persons = z + z.T, persons + persons.T
    kept = np.sort(np.argsort(-persons.sum(axis=0), kind="stable")[:_MOST_ITEMS])
    return pairs.items[kept], z[np.ix_(kept, kept)], persons[np.ix_(kept, kept)]


def _leading(z: Array) -> tuple[float, Array]:
    values, vectors = np.linalg.eigh(z)
    return values[-1], vectors[:, -1] * np.sign(np.sum(vectors[:, -1] ** 3) or 1)


def _without_clusters(z: Array, clusters: list[Items]) -> Array:
    """`z` less the clusters, if they explain its largest eigenvalue. Otherwise they may be mere
    parts of a dimension, and stay."""
    z = z.copy()
    for _ in clusters:
        weights = _leading(z)[1] ** 2
        heaviest = max(clusters, key=lambda cluster: weights[cluster].sum())
        if weights[heaviest].sum() < _LEFT:
            break
        z[heaviest] = z[:, heaviest] = 0
    apart = z.copy()
    for cluster in clusters:
        apart[np.ix_(cluster, cluster)] = 0
    return apart if clusters and _leading(apart)[0] < _LEFT * _leading(z)[0] else z


def _chance_eigenvalue(partners: int, persons: float) -> float:
    """Johnstone's (2001) law for a sample covariance matrix, less the identity, times √n."""
    root, root_n = np.sqrt(partners), np.sqrt(persons)
    spread = (1 + root / root_n) * (1 / root_n + 1 / root) ** (1 / 3)
    return float(2 * root + partners / root_n + _EIGENVALUE_LIMIT * spread)


def _sides(vector: Array) -> tuple[Items, Items]:
    """Items that ability already explains have no residual, so a side may be just the rest."""
    high, low = (sign * vector > _LOADING * np.abs(vector).max() for sign in (1, -1))
    return np.flatnonzero(high), np.flatnonzero(low if 2 * low.sum() > (~high).sum() else ~high)


def _clusters(z: Array, to_correlation: Array, persons: float) -> list[Items]:
    """The clearest cluster, then the clearest among the other items, and so on."""
    z, found = z.copy(), []
    largest = int(np.clip(_CLUSTER_SHARE * len(z), 3, _LARGEST_CLUSTER))
    tested, correlations = (z != 0).astype(float), z * to_correlation
    left = np.arange(len(z))
    while len(left) > 1:
        among = np.ix_(left, left)
        evidence, members = _clearest(z[among], tested[among], len(z), largest, persons)
        if evidence < -np.log(_CLUSTER_LEVEL):
            break
        cluster, left = np.sort(left[members]), np.delete(left, members)
        block = np.ix_(cluster, cluster)
        within = correlations[block].sum() / tested[block].sum()
        if len(cluster) <= largest and within >= LEAST_WITHIN * (1 + (len(cluster) == 2)):
            found.append(cluster)
    return sorted(found, key=lambda cluster: cluster[0])


def _clearest(
    z: Array, tested: Array, n_items: int, largest: int, persons: float
) -> tuple[float, Items]:
    """Grow a set from each of the strongest pairs, by the item that adds most. Evidence is
    −log(p-value × the number of sets of that size). Growth goes past `largest`, so that part of a
    dimension is not taken for a cluster."""
    rows = np.argsort(-z.max(axis=1))[:_SEEDS]
    seeds, order = np.arange(len(rows)), [rows]
    links, counts, (sums, n_pairs) = z[rows], tested[rows], np.zeros((2, len(rows)))
    evidence = []
    for size in range(2, min(len(z), 2 * largest) + 1):
        links[seeds, order[-1]] = -np.inf
        order.append(added := links.argmax(axis=1))
        sums, n_pairs = sums + links[seeds, added], n_pairs + counts[seeds, added]
        links, counts = links + z[added], counts + tested[added]
        log_sets = -np.log(n_items + 1) - special.betaln(n_items - size + 1, size + 1)
        evidence.append(_surprise(sums / np.sqrt(np.maximum(n_pairs, 1)), persons) - log_sets)
    step, seed = np.unravel_index(np.argmax(evidence), (len(evidence), len(rows)))
    return evidence[step][seed], np.array(order)[: step + 2, seed]


def _surprise(z: Array, persons: float) -> Array:
    """−log p of a block's standardised sum. That sum is the variance of the block's total residual,
    less a constant, so it is χ² on `persons` degrees of freedom; this is its signed-root form."""
    excess = np.maximum(z, 0) * np.sqrt(2 / persons)
    return -special.log_ndtr(-np.sqrt(persons * (excess - np.log1p(excess))))
