"""exp, log, Φ and Φ⁻¹ on lanes, good to about 1e-12 in float64 and 1e-6 in float32.

Each polynomial is a Chebyshev interpolant of SciPy's function, worked out while compiling.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ogive.kernels.jit import inlined
from ogive.kernels.simd import larger, vectorised
from ogive.kernels.traced import Traced, where


class _Format(NamedTuple):
    fraction_bits: int
    bias: int
    least_exponent: float  # of e, for `exp`
    least_log_density: float  # for the curves, which leave room for products
    degrees: dict[str, int]


_FORMATS = {
    64: _Format(52, 1023, -700.0, -340.0, {"exp": 10, "log": 6, "mills": 17, "quantile": 19}),
    32: _Format(23, 127, -86.0, -60.0, {"exp": 5, "log": 3, "mills": 8, "quantile": 9}),
}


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


@vectorised()
def exp(x: Any) -> Any:
    """For x ≤ 0, or moderately above. It never falls to 0."""
    form = _FORMATS[x.n_bits]
    x = larger(x, x.like(form.least_exponent))
    # Adding this rounds to a whole number and leaves it in the lowest bits.
    rounder = 1.5 * 2.0**form.fraction_bits
    shifted = x * (1 / math.log(2)) + rounder
    rest = x - (shifted - rounder) * math.log(2)
    near_one = _interpolant(np.exp, -0.35, 0.35, form.degrees["exp"], rest)
    power = shifted.reinterpreted() << form.fraction_bits
    return (near_one.reinterpreted() + power).reinterpreted()


@vectorised(2)
def split(x: Any) -> Any:
    """(m, e) with x = m·2**e and m in [1, 2): one log can then serve a long product."""
    fraction, bias, *_ = _FORMATS[x.n_bits]
    bits = x.reinterpreted()
    biased = ((bits >> fraction) | ((bias + fraction) << fraction)).reinterpreted()
    mantissa = ((bits & (2**fraction - 1)) | (bias << fraction)).reinterpreted()
    return mantissa, biased - (2.0**fraction + bias)


@vectorised()
def log(x: Any) -> Any:
    def series(square: Any) -> Any:
        return 2 * np.arctanh(square**0.5) / square**0.5

    mantissa, exponent = split(x * math.sqrt(2))
    ratio = (mantissa - math.sqrt(2)) / (mantissa + math.sqrt(2))
    degree = _FORMATS[x.n_bits].degrees["log"]
    whole = exponent * math.log(2) + x * 0.0  # which keeps a NaN from passing for a number
    return whole + ratio * _interpolant(series, 0, 0.0295, degree, ratio * ratio)


@vectorised(2)
def scaled_exp(x: Any) -> Any:
    """exp(x) as value·exp(lost), with a value that is not too small to compute with."""
    held = larger(x, x.like(_FORMATS[x.n_bits].least_log_density))
    return exp(held), x - held


def _by_side(x: Traced, tail: Traced, density: Traced, lost: Traced) -> tuple[Traced, ...]:
    body = 1 - tail
    return where(x < 0, tail, body), where(x < 0, body, tail), density, lost


@vectorised(4)
def normal_curve(x: Any) -> Any:
    """Φ(x), Φ(−x) and φ(x) share one exp. Both tails keep their relative accuracy."""
    from scipy.special import erfcx

    def mills_ratio(t: Any) -> Any:
        return erfcx((1 / t - 4) / math.sqrt(2)) * math.sqrt(math.pi / 2) / t

    density, lost = scaled_exp(x * x * -0.5 - 0.5 * math.log(2 * math.pi))
    t = 1 / (abs(x) + 4)
    ratio = t * _interpolant(mills_ratio, 0, 1 / 4, _FORMATS[x.n_bits].degrees["mills"], t)
    return _by_side(x, density * ratio, density, lost)


@vectorised(4)
def logistic_curve(x: Any) -> Any:
    odds, lost = scaled_exp(-abs(x))
    body = 1 / (1 + odds)
    return _by_side(x, odds * body, odds * body * body, lost)


@inlined
def curve(x: Any, logistic: bool) -> Any:
    """F(x), F(−x), F′(x) and `lost`.

    That is 0 except far out, where the smaller tail and F′ are exp(−lost) times too large.
    """
    return logistic_curve(x) if logistic else normal_curve(x)


@vectorised()
def normal_quantile(p: Any, lost: Any) -> Any:
    """Φ⁻¹(p·exp(lost)), where `lost` is 0 unless p is tiny."""
    from scipy.special import ndtri_exp

    def correction(t: Any) -> Any:
        radius = t**-2 - 1
        return radius + ndtri_exp(-0.5 * radius**2)

    tail = larger(where(p < 0.5, p, 1 - p), p.like(2.0 ** (1 - _FORMATS[p.n_bits].bias)))
    radius = ((log(tail) + lost) * -2).sqrt()
    far, near = (100 + 1) ** -0.5, (math.sqrt(2 * math.log(2)) + 1) ** -0.5
    degree = _FORMATS[p.n_bits].degrees["quantile"]
    t = larger(1 / (radius + 1).sqrt(), p.like(far))
    size = radius - _interpolant(correction, far, near, degree, t)
    return where(p < 0.5, -size, size)
