"""Abilities that are not normal, missing answers, and a fitted model that is not the true one."""

import numpy as np
import pytest
from scipy import stats

import ogive
from ogive.studies.abilities import ABILITIES

SPEC = {"scenario": "example", "persons": 1500, "model": "2pno", "replications": 2}


@pytest.mark.parametrize(
    ("name", "skewness", "kurtosis"),
    [
        ("normal", 0, 0),
        ("skewed", 1, 1.5),
        ("left-skewed", -1, 1.5),
        ("bimodal", 0, -1.04),
        ("uniform", 0, -1.2),
        ("heavy-tailed", 0, 6),
    ],
)
def test_each_shape_is_standardised(name, skewness, kurtosis):
    values = ABILITIES[name](np.random.default_rng(1), 400_000)
    assert (values.mean(), values.std()) == pytest.approx((0, 1), abs=0.01)
    assert stats.skew(values) == pytest.approx(skewness, abs=0.1)
    assert stats.kurtosis(values) == pytest.approx(kurtosis, abs=0.05, rel=0.35)


def test_the_factors_are_crossed_and_reach_the_data(tmp_path):
    factors = {"ability": ["normal", "skewed"], "missing": [0, 0.5], "fit_model": ["2pno", "3pl"]}
    out = {"out": tmp_path / "out", "progress": False, "cores": 1}
    study = ogive.study(SPEC | factors | {"samplers": ["quick=em"]}, **out)
    assert len(study.cells) == 8
    assert set(study.cells["sampler"]) == {"quick"}
    fits = study.fits.merge(study.cells[["condition", *factors]])
    assert (fits.groupby(["ability", "missing", "replication"])["data_hash"].nunique() == 1).all()
    assert fits["data_hash"].nunique() == 8
    rows = study.estimates.merge(study.cells[["condition", *factors]])
    slopes = rows.query("parameter == 'slope'")
    truths = slopes.groupby("fit_model")["truth"].mean()
    assert truths["3pl"] == pytest.approx(1.702 * truths["2pno"])
    guesses = rows.query("parameter == 'guess'")
    assert (set(guesses["fit_model"]), set(guesses["truth"])) == ({"3pl"}, {0})
    errors = slopes.query("fit_model == '2pno'").groupby("missing")["sd"].mean()
    assert errors[0.5] > 1.4 * errors[0]
    usual = ogive.study(SPEC | {"samplers": ["em"]}, collect=True, **out)
    assert list(usual.fits["status"]) == ["done"] * 2  # the same fits as without the factors


@pytest.mark.parametrize(
    ("factor", "words"),
    [
        ({"ability": "flat"}, "no shape 'flat'.*skewed"),
        ({"missing": 20}, "missing cannot be '20'"),
        ({"fit_model": "5pl"}, "There is no model"),
    ],
)
def test_a_bad_level_is_named(factor, words, tmp_path):
    with pytest.raises(ogive.InputError, match=words):
        ogive.study(SPEC | factor | {"samplers": ["em"]}, out=tmp_path / "out")
