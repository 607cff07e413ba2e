import numba
import numpy as np
import pytest
from scipy import special, stats

from ogive.kernels.simd import load, store, width_of
from ogive.kernels.special import exp, log, logistic_curve, normal_curve, normal_quantile


@numba.njit
def evaluate(x, p, out):
    n = len(x)
    for at in range(0, n, width_of(x)):
        value, share = load(x, at), load(p, at)
        results = (exp(value), log(share), normal_quantile(share, 0 * share))
        for row, result in enumerate(results + normal_curve(value) + logistic_curve(value)):
            store(out, row * n + at, result)


@pytest.mark.parametrize(("dtype", "least", "error"), [("f8", -290, 2e-11), ("f4", -36, 3e-5)])
def test_lanes_match_scipy_into_the_far_tails(dtype, least, error):
    x = np.linspace(-70, 70, 1600).astype(dtype)
    p = np.r_[np.logspace(least, -1, 800), np.linspace(0.1, 0.9999, 800)].astype(dtype)
    out = np.empty((11, 1600), dtype)
    evaluate(x, p, out)
    x, p, out = x.astype(float), p.astype(float), out.astype(float)
    np.testing.assert_allclose(out[0], np.exp(x), rtol=error)
    np.testing.assert_allclose(out[1], np.log(p), rtol=error, atol=error / 100)
    np.testing.assert_allclose(out[2], special.ndtri(p), atol=error)
    for (above, below, density, lost), link in ((out[3:7], stats.norm), (out[7:], stats.logistic)):
        close = {"atol": error, "rtol": error / 100}
        np.testing.assert_allclose(np.log(above) + lost * (x < 0), link.logcdf(x), **close)
        np.testing.assert_allclose(np.log(below) + lost * (x > 0), link.logcdf(-x), **close)
        np.testing.assert_allclose(np.log(density) + lost, link.logpdf(x), **close)
