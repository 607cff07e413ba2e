import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from browser import opened

import ogive
from ogive.analysis.model_selection import criteria
from ogive.analysis.model_selection.loo import leave_persons_out
from ogive.analysis.model_selection.mle import is_nested, maximum_likelihoods
from ogive.analysis.model_selection.psis import smoothed_loo
from ogive.cli import main
from ogive.likelihood.marginal import MarginalLikelihood
from ogive.likelihood.mode import find_mode
from ogive.model.problem import Problem
from ogive.model.quadrature import Quadrature
from ogive.model.simulation import scenario_items
from ogive.threads import thread_map

NORMAL_OGIVES = ("2pno", "3pno", "4pno")
REAL_FILES = ("lsat6", "lsat7", "spm_ls", "fractions", "psvtr_rotation", "ecpe")
LARGE_FILES = ("pisa12_us_math", "taylor_anxiety", "npi", "swebench_verified")


@pytest.mark.parametrize("model", NORMAL_OGIVES)
def test_picks_the_generating_model_of_a_short_test(model):
    truth = pd.DataFrame({"item": list("abcdefghij"), "slope": 1.8, "guess": 0.2, "slip": 0.15})
    data = ogive.simulate(
        truth.assign(difficulty=np.linspace(-1.3, 1.3, 10)), 5000, seed=1, model=model
    )
    choice = ogive.models(data, chains=2)
    assert choice.converged
    assert choice.best == model
    assert choice.verdict.startswith(f"Use the {model.upper()}: ")


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("model", NORMAL_OGIVES)
def test_picks_the_generating_model_of_the_educational_scenario(model, seed):
    choice = ogive.models(
        ogive.simulate(scenario_items("educational"), 5000, seed=seed, model=model)
    )
    print(model, choice.verdict)
    assert choice.converged
    assert choice.best == model
    assert choice.table["log_likelihood"].is_monotonic_increasing


@pytest.mark.parametrize(
    "name", [*REAL_FILES, *(pytest.param(name, marks=pytest.mark.slow) for name in LARGE_FILES)]
)
def test_a_larger_model_never_has_a_lower_maximum(shared_data, name):
    responses = ogive.load_dataset(shared_data / f"real/{name}.csv").responses
    problems = {model: Problem.build(responses, model) for model in reversed(NORMAL_OGIVES)}
    hints = {model: find_mode(problem, tolerance=0.01).items for model, problem in problems.items()}
    modes = maximum_likelihoods(problems, hints, partial(thread_map, cores=2))
    reported = [modes[model].log_likelihood for model in NORMAL_OGIVES]
    assert reported == sorted(reported)
    assert reported[2] > reported[0]
    # Each is the likelihood of real parameters of its model, whatever the grid.
    for model, problem in problems.items():
        items = modes[model].items
        assert (items[~problem.free] == 0).all()
        exact = MarginalLikelihood(problem, Quadrature.even(2048, reach=9)).log_likelihood(items)
        assert modes[model].log_likelihood == pytest.approx(exact, abs=0.01)


def test_lsat7_has_its_published_likelihood(shared_data):
    table = ogive.models(shared_data / "real/lsat7.csv", ["2pl", "3pl", "2pno"], "em").table
    small, large, other = table.itertuples()
    assert small.log_likelihood == pytest.approx(-2658.805, abs=2e-3)
    assert (small.aic, small.bic) == pytest.approx((5337.61, 5386.69), abs=0.01)
    assert (large.lr_against, large.lr_df) == ("2pl", 5)
    assert pd.isna(other.lr_against)
    assert table["elpd_loo"].isna().all()
    assert table["chosen"].idxmax() == table["aic"].idxmin()


def test_a_fixed_guess_is_not_nested_around_the_two_parameter_model():
    data = ogive.simulate("example", seed=1)
    choice = ogive.models(data, sampler="em", fix="guess=0.2")
    assert choice.table["parameters"].tolist() == [16, 16, 24]
    assert choice.table["lr_against"].fillna("").tolist() == ["", "", "3pno"]
    assert not is_nested(choice.fits["2pno"].problem, choice.fits["4pno"].problem)


def test_loo_is_arviz_on_each_persons_marginal_likelihood():
    import arviz_base
    import arviz_stats

    data = ogive.simulate("example", 120, seed=2).data.astype(float)
    data.iloc[5], data.iloc[6, :4] = np.nan, np.nan
    fit = ogive.fit(data, "2pl", chains=2, draws=300)
    likelihood = MarginalLikelihood(fit.problem, Quadrature.even(201))
    pointwise = np.array([likelihood.by_pattern(items) for items in fit.pooled])
    by_person = np.delete(pointwise[:, fit.problem.patterns.of_person], 5, axis=1)
    groups = {"posterior": {"x": by_person[None, :, 0]}, "log_likelihood": {"y": by_person[None]}}
    expected = arviz_stats.loo(arviz_base.from_dict(groups), pointwise=True, reff=1.0)
    ours = leave_persons_out(fit.problem, fit.draws, partial(thread_map, cores=2))
    assert ours.elpd == pytest.approx(expected.elpd_i.to_numpy(), abs=2e-3)
    assert ours.penalty.sum() == pytest.approx(expected.p, abs=0.02)


@pytest.mark.parametrize(
    ("gaps", "converged", "best", "words"),
    [
        ([-30, 0, -1], [True] * 3, "3pno", "at least as well as the 4PNO"),
        ([-30, -5, 0], [True] * 3, "3pno", "the larger 4PNO predicts new persons no better"),
        ([-30, -9, 0], [True] * 3, "4pno", "ahead of the 3PNO by 9.0 ± 4.0"),
        ([-30, 0, 50], [True, True, False], "3pno", "the 4PNO did not converge"),
        ([-30, 0, -1], [False] * 3, None, "no fit converged"),
    ],
)
def test_the_verdict(gaps, converged, best, words):
    table = pd.DataFrame({"model": NORMAL_OGIVES, "elpd_diff": gaps, "converged": converged})
    table = table.assign(parameters=[2, 3, 4], aic=[3, 2, 1], bic=[1, 2, 3], elpd_loo=gaps)
    table["elpd_diff_se"] = np.where(table["elpd_diff"] == 0, 0, 4)
    assert criteria._chosen(table) == best
    assert words in criteria.verdict(table.assign(chosen=table["model"] == best), False)


def test_command_stores_a_folder_that_loads_and_redraws(tmp_path, capsys):
    data, out = tmp_path / "data.csv", tmp_path / "out"
    ogive.simulate("example", seed=1, out=data)
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["models", str(data), "--models", "2pl,3pl", "--out", str(out)])
    choice, stored = ogive.load(out), pd.read_csv(out / "models.csv")
    assert choice.verdict in capsys.readouterr().out
    assert list(stored)[:6] == ["model", "log_likelihood", "parameters", "aic", "bic", "elpd_loo"]
    pd.testing.assert_frame_equal(choice.table, stored)
    assert choice.verdict in repr(choice) and "<table>" in choice._repr_html_()
    (out / "report.html").unlink()
    with opened(ogive.report(out)) as page:
        assert page.inner_text(".verdict") == choice.verdict
    assert (out / "3pl/report.html").exists()
    with pytest.raises(ogive.InputError, match="Name one of its fits"):
        ogive.score(out, data)
    with pytest.raises(ogive.InputError, match="already holds results"):
        ogive.models(data, out=out)

    # A run that was killed after its fits has no table yet.
    record = json.loads((out / "run.json").read_text())
    (out / "run.json").write_text(json.dumps(record | {"table": None}))
    pd.testing.assert_frame_equal(ogive.load(out).table, stored)


def test_unconverged_fits_win_nothing(tmp_path):
    ogive.simulate("example", seed=1, out=tmp_path / "data.csv")
    with pytest.raises(SystemExit, match=r"^3$"):
        main(["models", str(tmp_path / "data.csv"), "--draws", "4", "--out", str(tmp_path / "out")])
    assert ogive.load(tmp_path / "out").best is None


@pytest.mark.parametrize("models", ["2pno", "2pno,2PNO", "2pno,5pl"])
def test_needs_two_models(models):
    with pytest.raises(ogive.InputError, match="model"):
        ogive.models(np.eye(4), models)


@pytest.mark.parametrize("n_draws", [30, 200, 1000])
def test_smoothing_is_arvizs_also_where_weights_are_wild(n_draws):
    from arviz_stats.base import array_stats

    rng = np.random.default_rng(n_draws)
    pointwise = -np.geomspace(0.01, 30, 40)[:, None] * rng.chisquare(2, (40, n_draws)) - 500
    expected = np.array(array_stats.loo(pointwise[:, None]))
    assert expected[1].min() < 0.5 < 1 < expected[1].max()
    np.testing.assert_allclose(smoothed_loo(pointwise), expected, rtol=1e-7, atol=1e-9)


def test_too_few_draws_or_a_stuck_chain_give_no_loo():
    assert np.isnan(smoothed_loo(np.random.default_rng(0).normal(size=(3, 24)))).all()
    assert np.isnan(smoothed_loo(np.full((3, 100), -4.0))).all()
