"""ArviZ's own functions work on `to_arviz()`."""

import arviz as az
import numpy as np
import pytest
from matplotlib import pyplot
from scipy import stats

import ogive
from ogive.analysis.model_selection.loo import thinned
from ogive.model.curves import probabilities


@pytest.fixture(scope="module")
def choice():
    matrix = ogive.simulate("example", 150, seed=2).data.to_numpy(float, copy=True)
    matrix[::7, :3] = matrix[5] = np.nan
    fix = {"guess": {"q1": 0.2}}
    with pytest.warns(UserWarning):
        return ogive.models(matrix, "2pno,3pno", priors="weak", fix=fix, chains=3, progress=False)


@pytest.fixture(scope="module")
def trees(choice):
    return {name: fit.to_arviz() for name, fit in choice.fits.items()}


def test_its_elpd_is_that_of_models(choice, trees):
    table = choice.table.set_index("model")
    for name, tree in trees.items():
        assert az.loo(tree, reff=1.0).elpd == pytest.approx(table["elpd_loo"][name], abs=1e-6)
        assert az.loo(tree).elpd == pytest.approx(table["elpd_loo"][name], abs=0.05)
    assert az.compare(trees).index[0] == table["elpd_loo"].idxmax()


def test_the_groups_hold_what_they_say(choice, trees):
    fit, tree = choice.fits["3pno"], trees["3pno"]
    items = fit.draws[1, thinned(fit.problem, *fit.draws.shape[:2])[4]]
    draw = {"chain": 1, "draw": 4}
    assert (tree.posterior["slope"].sel(draw) == items[:, 0]).all()
    answers, nodes = np.delete(fit.problem.responses.to_matrix(), 5, 0), np.linspace(-8, 8, 401)
    right = probabilities(items, nodes, False).clip(1e-300, 1 - 1e-16)
    by_node = np.exp((answers == 1) @ np.log(right) + (answers == 0) @ np.log1p(-right))
    wanted = np.log(by_node @ stats.norm.pdf(nodes) * 0.04)
    np.testing.assert_allclose(tree.log_likelihood["score"].sel(draw), wanted, atol=1e-3)
    for name, prior in {"slope": stats.lognorm(0.75), "guess": stats.beta(2, 10)}.items():
        assert (
            np.ptp((tree.log_prior[name] - prior.logpdf(tree.posterior[name]).sum(-1)).values)
            < 1e-9
        )
        assert stats.kstest(tree.prior[name].values.ravel(), prior.cdf).pvalue > 0.001
    observed, replicated = (
        tree[group]["score"].values for group in ("observed_data", "posterior_predictive")
    )
    assert (observed == np.nansum(answers, axis=1)).all()
    assert (replicated <= np.isfinite(answers).sum(axis=1)).all()
    assert replicated.mean() == pytest.approx(observed.mean(), abs=0.1)
    assert replicated.std() == pytest.approx(observed.std(), rel=0.1)


def test_prior_sensitivity_falls_as_the_data_grow(trees):
    large = ogive.simulate("example", 5000, model="2pno", seed=2)
    tree = ogive.fit(large, "2pno", priors="weak", progress=False).to_arviz()
    assert (
        az.psense_summary(tree)["prior"].max()
        < 0.05
        < az.psense_summary(trees["3pno"])["prior"].mean()
    )


@pytest.mark.parametrize(
    ("plot", "keywords"),
    [
        ("plot_ppc_dist", {}),
        ("plot_ppc_dist", {"group": "prior_predictive"}),
        ("plot_ppc_rootogram", {}),
        ("plot_ppc_tstat", {"t_stat": "std"}),
        ("plot_loo_pit", {}),
        ("plot_prior_posterior", {"var_names": ["slope"]}),
        ("plot_psense_dist", {"var_names": ["slope"], "coords": {"item": ["q1"]}}),
    ],
)
def test_its_plots_draw(trees, plot, keywords):
    figure = getattr(az, plot)(trees["3pno"], backend="matplotlib", **keywords).viz["figure"].item()
    assert any(axes.has_data() for axes in figure.axes)
    pyplot.close(figure)


def test_many_persons_get_fewer_draws_and_an_estimate_none():
    data = ogive.simulate("example", 100_000, model="2pl", seed=1)
    tree = ogive.fit(data, "2pl", "laplace", progress=False).to_arviz()
    assert tree.log_likelihood["score"].shape == (1, 200, 100_000)
    with pytest.raises(ogive.InputError, match="gives no draws"):
        ogive.fit(data, "2pl", "em", progress=False).to_arviz()
