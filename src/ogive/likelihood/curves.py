"""A family's probabilities and their derivatives at given abilities, as arrays."""

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ogive.arrays import Array
from ogive.kernels.curves import curves_of
from ogive.kernels.simd import aligned, padded, widened
from ogive.model.family import THRESHOLD, Family


def workspace(family: Family, n_items: int, n_nodes: int, dtype: DTypeLike = float) -> NDArray:
    """What a family's compiled curves write into."""
    n_rows = family.n_categories + family.width * (family.n_categories - 1)
    return aligned((n_items, n_rows, n_nodes), dtype)


def curves_at(family: Family, items: Array, abilities: Array) -> tuple[Array, Array]:
    """Probabilities, (items, categories, abilities), and their derivatives, (items, parameters,
    categories, abilities)."""
    nodes, n_categories = widened(abilities, padded(len(abilities))), family.n_categories
    out = workspace(family, len(items), len(nodes))
    curves_of(family)(np.array(items, dtype=float, order="C"), nodes, out)
    out = out[..., : len(abilities)]
    upper = out[:, n_categories:].reshape(len(items), -1, n_categories - 1, len(abilities))
    return out[:, :n_categories], np.concatenate([-upper.sum(2, keepdims=True), upper], axis=2)


def information_at(family: Family, items: Array, abilities: Array) -> Array:
    """Each item's Fisher information about ability. A rise in ability does what a fall in
    every threshold does, times the slope."""
    probabilities, derivatives = curves_at(family, items, abilities)
    thresholds = np.equal(family.roles[: family.width], THRESHOLD)
    rates = items[:, :1, None] * derivatives[:, thresholds].sum(axis=1)
    return (rates**2 / np.maximum(probabilities, 1e-300)).sum(axis=1)
