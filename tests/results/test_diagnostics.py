import numpy as np
import pytest
from arviz_stats.base import array_stats as arviz
from scipy.signal import lfilter

from ogive.diagnostics import classic_rhat, judge, mixing_verdict, rank_rhat, summarise


def assorted_draws(n_chains, n_draws):
    """Antithetic to sticky, skewed, tied, and with one chain astray."""
    rng = np.random.default_rng(n_draws)
    noise = rng.normal(size=(6, n_chains, n_draws))
    memory = (-0.7, 0, 0.3, 0.8, 0.95, 0.999)
    series = [lfilter([1], [1, -each], row) for each, row in zip(memory, noise, strict=True)]
    series += [np.exp(series[2]), np.round(series[3]), series[1] + np.arange(n_chains)[:, None]]
    return np.stack(series, axis=-1)


@pytest.mark.parametrize("shape", [(4, 1000), (4, 5001), (2, 101), (3, 14), (1, 300), (4, 5)])
def test_numbers_are_arvizs(shape):
    draws = assorted_draws(*shape)
    summary, axes = summarise(draws), {"chain_axis": 0, "draw_axis": 1}
    expected = {
        "rhat": arviz.rhat(draws, **axes),
        "rhat_classic": arviz.rhat(draws, method="identity", **axes),
        "ess_bulk": arviz.ess(draws, method="bulk", **axes),
        "ess_tail": arviz.ess(draws, method="tail", prob=0.05, **axes),
        "mcse": arviz.mcse(draws, method="mean", **axes),
        "mcse_sd": arviz.mcse(draws, method="sd", **axes),
        "sd": draws.std(axis=(0, 1), ddof=1),
        "upper": np.quantile(draws, 0.975, axis=(0, 1)),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(getattr(summary, name), values, rtol=1e-8, err_msg=name)
    np.testing.assert_array_equal(rank_rhat(draws), summary.rhat)
    np.testing.assert_array_equal(classic_rhat(draws), summary.rhat_classic)


def good_draws():
    return np.random.default_rng(0).normal(size=(4, 1000, 40))


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda draws: draws, None),
        (lambda draws: draws + (np.arange(4) == 0)[:, None, None] * 0.5, "R-hat reaches"),
        (lambda draws: draws[:, :60], "smallest ESS"),
        (lambda draws: draws[:1], "cannot be computed"),
        (lambda draws: draws[:, :3], "cannot be computed"),
        (lambda draws: np.where(np.arange(40) == 39, 0.1, draws), "cannot be computed"),
        (lambda draws: np.where(draws == draws.max(), np.nan, draws), "cannot be computed"),
    ],
)
def test_verdict(spoil, fault):
    draws = spoil(good_draws())
    verdict = judge(summarise(draws), {})
    assert verdict.converged == mixing_verdict(draws, {}).converged == (fault is None)
    assert fault in " ".join(verdict.faults) if fault else verdict.faults == []


def test_divergences_are_a_share_of_block_updates():
    summary, diverging = summarise(good_draws()), np.zeros((4, 1000), dtype=int)
    diverging[0, :4] = 1
    assert judge(summary, {"diverging": diverging}).converged
    diverging[1, 0] = 1
    assert not judge(summary, {"diverging": diverging}).converged
    assert judge(summary, {"diverging": diverging, "n_updates": np.full((4, 1000), 2)}).converged
