"""Draws that are not a Markov chain: near the posterior, and judged by their error alone."""

import numpy as np
import pytest

import ogive

NAMES = ["laplace", "stan-pathfinder", "pymc-advi"]


@pytest.fixture(scope="module")
def data():
    return ogive.simulate("example", 3000, model="2pl", seed=4)


@pytest.fixture(scope="module")
def comparison(rival, data, tmp_path_factory):
    rival("stan")
    out = tmp_path_factory.mktemp("approximations") / "out"
    options = {"collapsed": {"draws": 2000}}
    return ogive.compare(
        data, "2pl", ["collapsed", *NAMES], options=options, out=out, progress=False
    )


@pytest.mark.parametrize("name", NAMES)
def test_each_is_near_a_posterior_that_is_nearly_normal(comparison, name):
    row = comparison.table.set_index("sampler").loc[name]
    assert (row.status, row.kind, row.converged) == ("ok", "approximation", True), row.reason
    assert row.mean_error < 0.2
    assert row.sd_error < 0.1
    assert row.interval_error < 0.35
    assert row[["max_rhat", "min_ess", "ess_per_s", "converged_s", "agrees"]].isna().all()


def test_the_errors_are_those_of_the_item_tables(comparison):
    exact, rough = (
        comparison[name].items.query("parameter != 'difficulty'")
        for name in ("collapsed", "laplace")
    )
    gaps = (rough[["mean", "sd", "lower", "upper"]] - exact[["mean", "sd", "lower", "upper"]]).T
    squares = ((gaps / exact["sd"]) ** 2).T.mean()
    row = comparison.table.set_index("sampler").loc["laplace"]
    wanted = np.sqrt([squares["mean"], squares["sd"], squares[["lower", "upper"]].mean()])
    assert row[["mean_error", "sd_error", "interval_error"]].tolist() == pytest.approx(wanted)
    assert rough[["rhat", "ess_bulk", "mcse"]].isna().all(axis=None)


def test_it_is_stored_and_never_called_the_exact_posterior(comparison):
    stored = ogive.load(comparison.folder)
    assert stored["laplace"].draws.shape[:2] == (1, 4000)
    assert "laplace is an approximation" in repr(stored)
    assert (comparison.folder / "figures" / "accuracy.svg").exists()
    page = (comparison.folder / "laplace" / "report.html").read_text()
    assert "This is not the exact posterior." in page
    assert "can be trusted" not in page


def test_without_a_converged_sampler_no_error_is_given(data):
    with pytest.warns(match="No MCMC sampler converged"):
        alone = ogive.compare(
            data, "2pl", "collapsed,laplace", options="collapsed.draws=20", progress=False
        )
    assert alone.table["mean_error"].isna().all()
    assert "Its error is not judged" in repr(alone)


@pytest.mark.parametrize("name", NAMES)
def test_each_follows_its_seed(rival, data, name):
    rival("stan")
    first, again, other = (
        ogive.fit(data, "2pl", name, draws=100, seed=seed, progress=False).draws
        for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_laplace_has_the_spread_of_ems_standard_errors(data):
    laplace, em = (ogive.fit(data, "2pl", name, progress=False).items for name in ("laplace", "em"))
    np.testing.assert_allclose(laplace["sd"], em["sd"], rtol=0.06)


def test_a_study_and_a_check_take_it(tmp_path):
    spec = {"scenario": "example", "model": "2pl", "samplers": ["laplace"], "replications": 3}
    study = ogive.study(spec, out=tmp_path / "study", progress=False, cores=1)
    assert study.summary["coverage"].min() > 0.75
    assert ogive.check("laplace", model="2pl", priors="weak", progress=False).passed
