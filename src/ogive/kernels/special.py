"""exp, log, Φ and Φ⁻¹ on lanes, good to about 1e-12. Only `exp` also takes float32.

Each polynomial is a Chebyshev interpolant of SciPy's function, worked out while compiling.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ogive.kernels.jit import inlined
from ogive.kernels.lanes import lanewise, larger
from ogive.kernels.traced import Traced, where

# Curves are held at their value beyond these points, where it is about 1e-150.
NORMAL_REACH, LOGISTIC_REACH = 26.0, 340.0
_SMALLEST = 1e-300


def _interpolant(function: Callable, low: float, high: float, degree: int, x: Traced) -> Traced:
    """By Horner's rule in two halves, even and odd, which the CPU overlaps."""
    fitted = np.polynomial.Chebyshev.interpolate(function, degree, (low, high))
    coefficients = np.polynomial.chebyshev.cheb2poly(fitted.coef).tolist()
    shift, scale = fitted.mapparms()
    unit = x * scale + shift if shift else x * scale
    square = unit * unit
    halves = []
    for *lower, top in (coefficients[0::2], coefficients[1::2]):
        half = x.like(top)
        for coefficient in reversed(lower):
            half = half * square + coefficient
        halves.append(half)
    return halves[1] * unit + halves[0]


@lanewise()
def exp(x: Any) -> Any:
    """For x ≤ 0, or moderately above. It never falls to 0."""
    fraction_bits, floor, degree = (52, -700.0, 10) if x.n_bits == 64 else (23, -86.0, 5)
    x = larger(x, x.like(floor))
    # Adding this rounds to a whole number and leaves it in the lowest bits.
    rounder = 1.5 * 2.0**fraction_bits
    shifted = x * (1 / math.log(2)) + rounder
    rest = x - (shifted - rounder) * math.log(2)
    near_one = _interpolant(np.exp, -0.35, 0.35, degree, rest)
    return (near_one.reinterpreted() + (shifted.reinterpreted() << fraction_bits)).reinterpreted()


@lanewise(2)
def split(x: Any) -> Any:
    """(m, e) with x = m·2**e and m in [1, 2): one log can then serve a long product."""
    bits = x.reinterpreted()
    exponent = ((bits >> 52) | (1075 << 52)).reinterpreted() - (2.0**52 + 1023)
    return ((bits & (2**52 - 1)) | (1023 << 52)).reinterpreted(), exponent


@lanewise()
def log(x: Any) -> Any:
    mantissa, exponent = split(x * math.sqrt(2))
    ratio = (mantissa - math.sqrt(2)) / (mantissa + math.sqrt(2))
    series = _interpolant(lambda s: 2 * np.arctanh(s**0.5) / s**0.5, 0, 0.0295, 6, ratio * ratio)
    return exponent * math.log(2) + ratio * series


def _by_side(x: Traced, tail: Traced, density: Traced) -> tuple[Traced, Traced, Traced]:
    body = 1 - tail
    return where(x < 0, tail, body), where(x < 0, body, tail), density


@lanewise(3)
def normal_curve(x: Any) -> Any:
    """Φ(x), Φ(−x) and φ(x), which share one exp. Both tails keep their relative accuracy."""
    from scipy.special import erfcx

    def mills_ratio(t: Any) -> Any:
        return erfcx((1 / t - 5) / math.sqrt(2)) * math.sqrt(math.pi / 2) / t

    size = where(abs(x) < NORMAL_REACH, abs(x), NORMAL_REACH)
    density = exp(size * size * -0.5 - 0.5 * math.log(2 * math.pi))
    t = 1 / (size + 5)
    tail = density * t * _interpolant(mills_ratio, 1 / (5 + NORMAL_REACH), 1 / 5, 15, t)
    return _by_side(x, tail, density)


@lanewise(3)
def logistic_curve(x: Any) -> Any:
    odds = exp(larger(-abs(x), x.like(-LOGISTIC_REACH)))
    body = 1 / (1 + odds)
    return _by_side(x, odds * body, odds * body * body)


@inlined
def curve(x: Any, logistic: bool) -> Any:
    """F(x), F(−x) and F′(x)."""
    return logistic_curve(x) if logistic else normal_curve(x)


@lanewise()
def normal_quantile(p: Any) -> Any:
    from scipy.special import ndtri_exp

    def correction(t: Any) -> Any:
        radius = t**-2 - 1
        return radius + ndtri_exp(-0.5 * radius**2)

    tail = larger(where(p < 0.5, p, 1 - p), p.like(_SMALLEST))
    radius = (log(tail) * -2).sqrt()
    ends = [(math.sqrt(-2 * math.log(end)) + 1) ** -0.5 for end in (_SMALLEST, 0.5)]
    size = radius - _interpolant(correction, ends[0], ends[1], 17, 1 / (radius + 1).sqrt())
    return where(p < 0.5, -size, size)
