"""The likelihood given abilities, one person's or one item's answers at a time.

With sign +1 for a right answer and −1 for a wrong one, the answer's probability is
floor + span·F(sign·(slope·ability − threshold)), the floor being the guess or the slip.
So neither tail is ever found by subtraction.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import sparse

from ogive.data.responses import Responses
from ogive.kernels.binary_item import Four, row_of, set_row
from ogive.kernels.jit import inlined, inner, kernel
from ogive.kernels.simd import (
    BYTES,
    aligned,
    load,
    load_signs,
    padded,
    product_of,
    sum_of,
    vectorised,
    width_of,
    zeros_for,
)
from ogive.kernels.special import curve, split
from ogive.kernels.traced import where


class Rows(NamedTuple):
    """Answers by person or by item, each row padded to whole vectors with sign 0."""

    logistic: bool
    offsets: NDArray[np.int64]
    lengths: NDArray[np.int64]  # without the padding
    partner: NDArray[np.uint32]  # the answer's item in a person's row, and the reverse
    sign: NDArray[np.int8]
    packed: NDArray  # (values a partner, longest row); its precision is that of the work

    def for_own_thread(self, n_values: int = 0) -> "Rows":
        shape = (n_values or len(self.packed), self.packed.shape[1])
        return self._replace(packed=aligned(shape, self.packed.dtype))


def person_and_item_rows(
    responses: Responses, logistic: bool, dtype: DTypeLike = np.float64
) -> tuple[Rows, Rows]:
    shape = (responses.n_persons, responses.n_items)
    signs = sparse.csr_array((2 * responses.correct - 1, responses.item, responses.offsets), shape)
    return _rows(signs, logistic, 4, dtype), _rows(signs.tocsc(), logistic, 1, dtype)


def _rows(signs: Any, logistic: bool, n_values: int, dtype: DTypeLike) -> Rows:
    lengths, width = np.diff(signs.indptr).astype(np.int64), BYTES // np.dtype(dtype).itemsize
    offsets = np.concatenate([[0], np.cumsum(padded(lengths, width))])
    places = np.arange(signs.nnz) + np.repeat(offsets[:-1] - signs.indptr[:-1], lengths)
    partner, sign = np.zeros(offsets[-1], np.uint32), np.zeros(offsets[-1], np.int8)
    partner[places], sign[places] = signs.indices, signs.data
    packed = aligned((n_values, padded(lengths.max() + 1, width)), dtype)
    return Rows(logistic, offsets, lengths, partner, sign, packed)


@inlined
def pack(rows: Rows, row: int, values: NDArray) -> None:
    """Lay the partners' values side by side for this row. Rows must come in order, from 0."""
    if row == 0 or min(rows.lengths[row - 1], rows.lengths[row]) < len(values):
        first = rows.offsets[row]
        for kind in range(len(rows.packed)):
            for place in range(rows.lengths[row]):
                rows.packed[kind, place] = values[rows.partner[first + place], kind]


@inner
def add_to_partners(rows: Rows, row: int, values: NDArray, totals: NDArray) -> None:
    """The reverse of `pack`: add a value for each of the row's answers to its partner's total."""
    if rows.lengths[row] == len(totals):
        for place in range(len(totals)):
            totals[place] += values[place]
    else:
        first = rows.offsets[row]
        for place in range(rows.lengths[row]):
            totals[rows.partner[first + place]] += values[place]


@vectorised(3)
def answer_probability(sign: Any, agreeing: Any, lost: Any, guess: Any, slip: Any) -> Any:
    """(p, lost, floor), the answer's probability being p·exp(lost), or 1 for padding."""
    floor = where(sign > 0, guess, slip)
    probability = where(abs(sign) > 0, floor + (1 - guess - slip) * agreeing, 1)
    return probability, where(floor + agreeing < 1e-20, lost, 0), floor


@inlined
def answer(rows: Rows, sign: Any, linear: Any, guess: Any, slip: Any) -> Any:
    """`answer_probability`'s p and lost, then F and F′ at sign·linear."""
    agreeing, _, density, lost = curve(sign * linear, rows.logistic)
    probability, lost, _ = answer_probability(sign, agreeing, lost, guess, slip)
    return probability, lost, agreeing, density


@inlined
def _log_of(mantissa: Any, exponent: Any, lost: Any) -> float:
    return math.log(product_of(mantissa)) + math.log(2.0) * sum_of(exponent) + sum_of(lost)


@inlined
def item_log_likelihood(rows: Rows, row: int, item: Four) -> tuple[float, Four]:
    """With its gradient, for packed abilities.

    This is also the gradient of the 2026 paper's expected complete-data log-likelihood
    (equations 10–15), with F(1 − F) cancelled so that steep items do not give 0/0.
    """
    slope, threshold, guess, slip = item
    first, zeros = rows.offsets[row], zeros_for(rows.packed)
    mantissa = zeros + 1
    exponent = all_lost = by_slope = by_linear = by_span = by_guess = by_slip = zeros
    for place in range(0, rows.lengths[row], width_of(rows.packed)):
        sign, ability = load_signs(rows.sign, first + place, zeros), load(rows.packed, place)
        probability, lost, agreeing, density = answer(
            rows, sign, ability * slope - threshold, guess, slip
        )
        mantissa, carried = split(mantissa * probability)
        exponent, all_lost = exponent + carried, all_lost + lost
        signed = sign / probability
        push, inverse = signed * density, signed * sign
        by_linear += push
        by_slope += push * ability
        by_span += inverse * agreeing
        by_guess += inverse + signed  # twice 1/P, for right answers only
        by_slip += inverse - signed
    span, shrinking = 1 - guess - slip, sum_of(by_span)
    return _log_of(mantissa, exponent, all_lost), (
        span * sum_of(by_slope),
        -span * sum_of(by_linear),
        0.5 * sum_of(by_guess) - shrinking,
        0.5 * sum_of(by_slip) - shrinking,
    )


@inlined
def person_log_likelihood(rows: Rows, row: int, ability: float) -> tuple[float, float]:
    """With its derivative, for packed items."""
    first, items, stride = rows.offsets[row], rows.packed, rows.packed.shape[1]
    zeros = exponent = all_lost = derivative = zeros_for(items)
    mantissa = zeros + 1
    for place in range(0, rows.lengths[row], width_of(items)):
        sign, slope = load_signs(rows.sign, first + place, zeros), load(items, place)
        guess, slip = load(items, 2 * stride + place), load(items, 3 * stride + place)
        linear = slope * ability - load(items, stride + place)
        probability, lost, _, density = answer(rows, sign, linear, guess, slip)
        mantissa, carried = split(mantissa * probability)
        exponent, all_lost = exponent + carried, all_lost + lost
        derivative += sign * slope * (1 - guess - slip) * density / probability
    return _log_of(mantissa, exponent, all_lost), sum_of(derivative)


@kernel
def joint_log_likelihood(
    by_person: Rows,
    by_item: Rows,
    items: NDArray,
    ability: NDArray,
    item_gradient: NDArray,
    ability_gradient: NDArray,
) -> float:
    """`ability` is a column, (persons, 1)."""
    total = 0.0
    for item in range(len(items)):
        pack(by_item, item, ability)
        value, gradient = item_log_likelihood(by_item, item, row_of(items, item))
        set_row(item_gradient, item, gradient)
        total += value
    for person in range(len(ability)):
        pack(by_person, person, items)
        ability_gradient[person] = person_log_likelihood(by_person, person, ability[person, 0])[1]
    return total
