"""Item families' compiled curves: the one statement of each family's derivative.

A family's function is a `@kernel` of (items, nodes, out). With K categories, `out[item]` has a row
of the nodes for each category's probability, and then, parameter by parameter, a row for the
derivative of each of the categories 1 … K − 1. Nodes come in whole vectors, in the precision
of `out`, which starts as zeros.

The engine calls it by its address, so a new family needs no new engine to be compiled.
"""

from functools import cache, singledispatch
from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from ogive.kernels.binary_item import row_of
from ogive.kernels.jit import address_for, call_at, inlined, kernel
from ogive.kernels.ordered_item import graded_item, partial_credit_item, top_of
from ogive.kernels.simd import load, store, width_of, zeros_for
from ogive.kernels.special import curve
from ogive.model.family import Family
from ogive.model.spec import Model, Ordered

_NEVER = 1e-250  # the probability of a category that an item lacks: 0, but fit to divide by


@singledispatch
def curves_of(family: Family) -> Any:
    """Register a new family's function here."""
    raise NotImplementedError(f"The family {family.name} has no curves.")


@cache
def address_of(curves: Any, dtype: np.dtype) -> int:
    return address_for(curves, np.empty((1, 1)), np.empty(1, dtype), np.empty((1, 1, 1), dtype))


call_curves = call_at(types.none)


@inlined
def _binary_item(items: NDArray, item: int, nodes: NDArray, out: NDArray, logistic: bool) -> None:
    """It may be one among items with more categories, each of which adds a column."""
    n_nodes, upper = len(nodes), (items.shape[1] - 3) * len(nodes)
    slope, threshold, guess, slip = row_of(items, item)
    span = 1 - guess - slip
    for node in range(0, n_nodes, width_of(out)):
        ability, at = load(nodes, node), item * out.shape[1] * n_nodes + node
        # A node at which an answer is as unlikely as 1e-26 has no say, so `lost` is moot.
        above, below, density, _ = curve(ability * slope - threshold, logistic)
        store(out, at, below * span + slip)
        store(out, at + n_nodes, above * span + guess)
        store(out, at + n_nodes + upper, density * span * ability)
        store(out, at + n_nodes + 2 * upper, density * -span)
        if out.shape[1] > 4:
            store(out, at + n_nodes + 3 * upper, below)
        if out.shape[1] > 5:
            store(out, at + n_nodes + 4 * upper, 0 - above)


@kernel
def binary_logistic(items: NDArray, nodes: NDArray, out: NDArray) -> None:
    for item in range(len(items)):
        _binary_item(items, item, nodes, out, True)


@kernel
def binary_normal(items: NDArray, nodes: NDArray, out: NDArray) -> None:
    for item in range(len(items)):
        _binary_item(items, item, nodes, out, False)


@inlined
def _ordered(items: NDArray, nodes: NDArray, out: NDArray, increasing: bool) -> None:
    for item in range(len(items)):
        top = top_of(items, item)
        if top == 1:
            _binary_item(items, item, nodes, out, True)
        elif increasing:
            graded_item(items, item, top, nodes, out)
        else:
            partial_credit_item(items, item, top, nodes, out)
        first = item * out.shape[1] * len(nodes)
        for at in range((top + 1) * len(nodes), (items.shape[1] - 2) * len(nodes), width_of(out)):
            store(out, first + at, zeros_for(out) + _NEVER)


@kernel
def graded(items: NDArray, nodes: NDArray, out: NDArray) -> None:
    _ordered(items, nodes, out, True)


@kernel
def partial_credit(items: NDArray, nodes: NDArray, out: NDArray) -> None:
    _ordered(items, nodes, out, False)


curves_of.register(Model, lambda model: binary_logistic if model.logistic else binary_normal)
curves_of.register(Ordered, lambda model: graded if model.increasing else partial_credit)
