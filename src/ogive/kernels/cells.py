"""The likelihood given abilities, one person's or one item's answers at a time.

With sign +1 for a right answer and −1 for a wrong one, the answer's probability is
floor + span·F(sign·(slope·ability − threshold)), the floor being the guess or the slip.
So neither tail is ever found by subtraction.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ogive.data.responses import Responses
from ogive.kernels.jit import inlined, inner, kernel
from ogive.kernels.lanes import WIDTH, aligned, lanewise, load, padded, product_of, spread, sum_of
from ogive.kernels.prior import Four, row_of, set_row
from ogive.kernels.special import curve, split
from ogive.kernels.traced import where


class Rows(NamedTuple):
    """Answers by person or by item, each row padded to whole vectors with sign 0."""

    logistic: bool
    offsets: NDArray[np.int64]
    partner: NDArray[np.uint32]  # the answer's item in a person's row, and the reverse
    sign: NDArray[np.int8]
    repeats: NDArray[np.bool_]  # the row has the same partners as the one before
    packed: NDArray[np.float64]  # (values a partner, longest row): written by `pack`

    def for_own_thread(self) -> "Rows":
        return self._replace(packed=aligned(self.packed.shape))


def person_and_item_rows(responses: Responses, logistic: bool) -> tuple[Rows, Rows]:
    shape = (responses.n_persons, responses.n_items)
    signs = sparse.csr_array((2 * responses.correct - 1, responses.item, responses.offsets), shape)
    return _rows(signs, logistic, 4), _rows(signs.tocsc(), logistic, 1)


def _rows(signs: Any, logistic: bool, n_values: int) -> Rows:
    lengths = np.diff(signs.indptr).astype(np.int64)
    offsets = np.concatenate([[0], np.cumsum(padded(lengths))])
    places = np.arange(signs.nnz) + np.repeat(offsets[:-1] - signs.indptr[:-1], lengths)
    partner, sign = np.zeros(offsets[-1], np.uint32), np.zeros(offsets[-1], np.int8)
    partner[places], sign[places] = signs.indices, signs.data
    complete = lengths * len(lengths) == np.prod(signs.shape)
    repeats = np.concatenate([[False], complete[1:] & complete[:-1]])
    return Rows(
        logistic, offsets, partner, sign, repeats, aligned((n_values, padded(lengths.max() + 1)))
    )


@inner
def pack(rows: Rows, row: int, values: NDArray) -> None:
    """Lay the partners' values side by side for this row. Rows must come in order, from 0."""
    if not rows.repeats[row]:
        first = rows.offsets[row]
        for kind in range(len(rows.packed)):
            for place in range(rows.offsets[row + 1] - first):
                rows.packed[kind, place] = values[rows.partner[first + place], kind]


@lanewise(2)
def answer_chance(sign: Any, agreeing: Any, guess: Any, slip: Any) -> Any:
    """The answer's probability (1 for padding) and its floor, given F(sign·x)."""
    floor = where(sign > 0, guess, slip)
    return where(abs(sign) > 0, floor + (1 - guess - slip) * agreeing, 1), floor


@inlined
def _log_of(mantissa: Any, exponent: Any) -> float:
    return math.log(product_of(mantissa)) + math.log(2) * sum_of(exponent)


@inlined
def item_log_likelihood(rows: Rows, row: int, item: Four) -> tuple[float, Four]:
    """With its gradient, for packed abilities.

    This is also the gradient of the 2026 paper's expected complete-data log-likelihood
    (equations 10–15), with F(1 − F) cancelled so that steep items do not give 0/0.
    """
    slope, threshold, guess, slip = item
    first = rows.offsets[row]
    mantissa = spread(1.0)
    exponent = by_slope = by_linear = by_span = by_guess = by_slip = spread(0.0)
    for place in range(0, rows.offsets[row + 1] - first, WIDTH):
        sign, ability = load(rows.sign, first + place), load(rows.packed, place)
        agreeing, _, density = curve(sign * (ability * slope - threshold), rows.logistic)
        chance, _ = answer_chance(sign, agreeing, guess, slip)
        mantissa, carried = split(mantissa * chance)
        exponent += carried
        signed = sign / chance
        push, inverse = signed * density, signed * sign
        by_linear += push
        by_slope += push * ability
        by_span += inverse * agreeing
        by_guess += inverse + signed  # twice 1/P, for right answers only
        by_slip += inverse - signed
    span, shrinking = 1 - guess - slip, sum_of(by_span)
    return _log_of(mantissa, exponent), (
        span * sum_of(by_slope),
        -span * sum_of(by_linear),
        0.5 * sum_of(by_guess) - shrinking,
        0.5 * sum_of(by_slip) - shrinking,
    )


@inlined
def person_log_likelihood(rows: Rows, row: int, ability: float) -> tuple[float, float]:
    """With its derivative, for packed items."""
    first, items, stride = rows.offsets[row], rows.packed, rows.packed.shape[1]
    mantissa = spread(1.0)
    exponent = derivative = spread(0.0)
    for place in range(0, rows.offsets[row + 1] - first, WIDTH):
        sign, slope = load(rows.sign, first + place), load(items, place)
        guess, slip = load(items, 2 * stride + place), load(items, 3 * stride + place)
        linear = slope * ability - load(items, stride + place)
        agreeing, _, density = curve(sign * linear, rows.logistic)
        chance, _ = answer_chance(sign, agreeing, guess, slip)
        mantissa, carried = split(mantissa * chance)
        exponent += carried
        derivative += sign * slope * (1 - guess - slip) * density / chance
    return _log_of(mantissa, exponent), sum_of(derivative)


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
