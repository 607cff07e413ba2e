"""A stand-in for the log-likelihood, whose cost does not grow with the number of persons.

Skew and ridges come from the way parameters bend the item curves. In the square roots of the
curves, which steady a proportion's variance, the log-likelihood is close to quadratic. So

    log L ≈ rates·(p − p₀) − ½·fᵀ·information·f,    f = basis·(√p − √p₀),

where p holds each category's probability at each node, and f has one feature for each free
parameter. The population's parameters are their own features. A `tilt` adds a term linear in f.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive.arrays import Array
from ogive.kernels.curves import call_curves
from ogive.kernels.denormals import flush_denormals, restore_denormals
from ogive.kernels.jit import addressed, inlined
from ogive.kernels.marginal import fill_gradient
from ogive.kernels.simd import aligned, load, load_strip, sqrt, store, sum_of, width_of, zeros_for

STRIP = 32  # float32 features that are worked on at a time


class Surrogate(NamedTuple):
    """In float32: its rounding, like its error, costs only acceptance."""

    family: int  # these four as in `Tables`
    n_categories: int
    spans: NDArray[np.int64]
    nodes: NDArray
    axes: NDArray[np.int64]  # each parameter's feature, or one past the last if it is fixed
    centre: Array  # the parameters at p₀
    roots: NDArray  # √p₀, as (items, categories, nodes)
    rates: NDArray
    basis: NDArray  # (features of items, categories, nodes)
    information: NDArray  # (features, padded features)
    tilt: NDArray
    # All below is written by the kernel.
    curves: NDArray
    expected: NDArray
    per_probability: NDArray
    features: NDArray
    pulls: NDArray  # the gradient by the features

    def for_a_thread(self) -> "Surrogate":
        written = Surrogate._fields[Surrogate._fields.index("curves") :]
        own: dict = {name: aligned(getattr(self, name).shape, np.float32) for name in written}
        return self._replace(**own)


NO_SURROGATE = Surrogate(
    0,
    0,
    np.zeros((0, 0, 0), np.int64),
    np.zeros(0, np.float32),
    np.zeros((0, 0), np.int64),
    np.zeros((0, 0)),
    *(np.zeros((0,) * n_axes, np.float32) for n_axes in (3, 3, 3, 2, 1, 3, 2, 2, 1, 1)),
)


@inlined
def _fill_features(surrogate: Surrogate, items: Array) -> float:
    """Returns the linear term, and leaves √p − √p₀ in `expected`."""
    curves, changes, axes = surrogate.curves, surrogate.expected, surrogate.axes
    length, linear = surrogate.n_categories * len(surrogate.nodes), zeros_for(curves)
    for item in range(len(curves)):
        first, own = item * curves.shape[1] * curves.shape[2], item * length
        for at in range(0, length, width_of(curves)):
            chance, root = load(curves, first + at), load(surrogate.roots, own + at)
            linear += load(surrogate.rates, own + at) * (chance - root * root)
            store(changes, own + at, sqrt(chance) - root)
        for column in range(axes.shape[1]):
            axis = axes[item, column]
            if axis < len(surrogate.basis):
                total = zeros_for(curves)
                for at in range(0, length, width_of(curves)):
                    total += load(surrogate.basis, axis * length + at) * load(changes, own + at)
                surrogate.features[axis] = sum_of(total)
    for row in range(len(curves), len(items)):
        for column in range(axes.shape[1]):
            gap = items[row, column] - surrogate.centre[row, column]
            surrogate.features[axes[row, column]] = gap
    return sum_of(linear)


@inlined
def _fill_pulls(surrogate: Surrogate) -> float:
    """Returns the log-likelihood's part that the features carry."""
    features, (size, length), total = surrogate.features, surrogate.information.shape, 0.0
    for first in range(0, length, STRIP):
        pull = tilt = load_strip(surrogate.tilt, first, 2)
        for axis in range(size):
            pull -= load_strip(surrogate.information, axis * length + first, 2) * features[axis]
        store(surrogate.pulls, first, pull)
        total += sum_of((tilt + pull) * load_strip(features, first, 2))
    return total / 2


@inlined
def _fill_counts(surrogate: Surrogate) -> None:
    """What an E-step's expected counts are: each probability times the derivative by it."""
    curves, axes = surrogate.curves, surrogate.axes
    length = surrogate.n_categories * len(surrogate.nodes)
    for item in range(len(curves)):
        first, own = item * curves.shape[1] * curves.shape[2], item * length
        for at in range(0, length, width_of(curves)):
            by_root, chance = zeros_for(curves), load(curves, first + at)
            for column in range(axes.shape[1]):
                axis = axes[item, column]
                if axis < len(surrogate.basis):
                    by_root += load(surrogate.basis, axis * length + at) * surrogate.pulls[axis]
            count = load(surrogate.rates, own + at) * chance + by_root * sqrt(chance) * 0.5
            store(surrogate.expected, own + at, count)


@addressed
def surrogate_log_likelihood(surrogate: Surrogate, items: Array, gradient: Array) -> float:
    """Up to a constant. An empty `gradient` is skipped."""
    before, n_items = flush_denormals(), len(surrogate.curves)
    call_curves(surrogate.family, items[:n_items], surrogate.nodes, surrogate.curves)
    total = _fill_features(surrogate, items) + _fill_pulls(surrogate)
    if len(gradient):
        _fill_counts(surrogate)
        fill_gradient(surrogate, gradient)
    for row in range(n_items, len(gradient)):
        for column in range(gradient.shape[1]):
            gradient[row, column] = surrogate.pulls[surrogate.axes[row, column]]
    restore_denormals(before)
    return total
