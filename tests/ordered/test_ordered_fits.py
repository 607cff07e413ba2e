"""Everything that follows from a fit of ordered items."""

import arviz as az
import numpy as np
import pandas as pd
import pytest
from browser import opened

import ogive
from ogive.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::ogive.console.OgiveWarning")


@pytest.fixture(scope="module", params=["graded", "3pl+gpcm"])
def made(request):
    return request.param, ogive.simulate("educational", 1200, model=request.param, seed=3)


@pytest.fixture(scope="module")
def fit(made, tmp_path_factory):
    return ogive.fit(made[1].data, made[0], out=tmp_path_factory.mktemp("fit"))


def test_the_truth_is_recovered_and_nothing_is_flagged(made, fit):
    truth = made[1].truth.stack().dropna()
    rows = fit.items[~fit.items["parameter"].str.startswith("difficulty")]
    true = truth[
        list(zip(rows["item"], rows["parameter"].replace("threshold", "threshold_1"), strict=True))
    ]
    assert fit.converged and fit.checks.flags == []
    assert true.reset_index(drop=True).between(*rows[["lower", "upper"]].T.to_numpy()).mean() > 0.85
    assert fit.persons["person_fit"].std() == pytest.approx(1, abs=0.15)
    assert np.corrcoef(fit.persons["ability"], made[1].abilities)[0, 1] > 0.85


def test_it_is_stored_whole_and_shown(fit):
    again = ogive.load(fit.folder)
    np.testing.assert_array_equal(again.draws, fit.draws)
    pd.testing.assert_frame_equal(again.item_table, fit.item_table)
    assert fit.item_table.select_dtypes(float).abs().max().max() < 100
    assert "threshold_4" in fit._repr_html_() and fit.plot("curves", "q1").axes[0].lines[4:]
    with opened(fit.folder / "report.html") as page:
        assert "difficulty 4" in page.inner_text("body")


def test_curves_information_and_arviz(fit):
    at = np.linspace(-2, 2, 401)
    curves = fit.category_curves(at)
    assert curves.T.groupby("item").sum().to_numpy() == pytest.approx(1)
    assert (curves["q1"] @ np.arange(5)).to_numpy() == pytest.approx(
        fit.curves(at)["q1"].to_numpy()
    )
    fisher = (np.gradient(curves["q1"], at, axis=0) ** 2 / curves["q1"]).sum(axis=1)
    assert fit.information(at)["q1"].to_numpy() == pytest.approx(fisher.to_numpy(), rel=0.03)
    tree = fit.to_arviz()
    assert np.isfinite(az.loo(tree).elpd) and az.summary(tree)["mean"].abs().max() < 100


def test_every_table_of_items_scores_as_the_fit_does(made, fit):
    new = made[1].data[:60]
    expected = fit.persons["ability"][:60].to_numpy()
    for source in (fit, fit.folder / "items.csv", fit.folder / "item_table.csv", ogive.export(fit)):
        assert ogive.score(source, new)["ability"].to_numpy() == pytest.approx(expected, abs=0.06)


def test_anchors_carry_the_scale_and_drift_is_named(made, fit):
    new = ogive.simulate("educational", 1500, model=made[0], group="new=0.7", seed=4).data
    new["q1"] = (new["q1"] - (new.index % 2)).clip(lower=0)
    linked = ogive.fit(new.drop(columns="group"), sampler="em", anchor=fit)
    assert linked.population["mean"][0] == pytest.approx(0.65, abs=0.15)
    assert linked.drift.table.query("flagged")["item"].tolist() == ["q1"]


@pytest.mark.parametrize("model", ["graded", "gpcm"])
@pytest.mark.parametrize("settings", [{}, {"sampler": "em"}, {"sampler": "em", "priors": "none"}])
def test_a_category_that_nobody_chose_can_still_be_scored(model, settings):
    data = ogive.simulate("example", model=model, seed=1).data + 1
    data["q1"], data["q2"] = data["q1"].replace(3, 2), data["q2"].clip(upper=4)
    fit = ogive.fit(data, model, **settings)
    assert fit.converged and any("3 on q1" in finding for finding in fit.findings)
    new = pd.DataFrame(3, range(3), data.columns).assign(q1=[2, 3, 4], q2=[4, 5, 5])
    assert ogive.score(fit, new)["ability"].diff()[1:].min() > 0
    assert ogive.table(fit)["total"][0] == 8


@pytest.mark.parametrize("model", ["graded", "gpcm"])
def test_a_reversed_item_is_exported_for_the_data_as_they_stand(model):
    data = ogive.simulate("example", model=model, seed=1).data
    data["q2"] = 4 - data["q2"]
    fit = ogive.fit(data, model, "em", reverse="q2")
    assert (bank := ogive.export(fit))["a1"][1] < 0
    assert ogive.score(bank, data)["ability"].tolist() == pytest.approx(
        fit.persons["ability"].tolist(), abs=1e-3
    )


@pytest.mark.parametrize("model", ["graded", "gpcm"])
def test_models_finds_the_family_and_dif_the_item(model):
    truth = ogive.simulate("educational", 1, model=model).truth
    groups = [ogive.simulate(truth, 900, model=model, seed=1).data.assign(group="a")]
    choice = ogive.models(groups[0], "graded,gpcm,pcm", "laplace", drop="group").table
    assert choice.query("chosen")["model"].tolist() == [model]
    assert choice["lr_against"].fillna("").tolist() == ["", "pcm", ""]
    truth.loc["q3", truth.columns.str.startswith("threshold")] += 0.9
    groups.append(ogive.simulate(truth, 900, model=model, group="b=0.5", seed=2).data)
    found = ogive.dif(pd.concat(groups, ignore_index=True), model, "em", group="group")
    assert found.table.query("flagged")["item"].tolist() == ["q3"]


def test_a_stored_choice_among_ordered_models_loads(tmp_path):
    data = ogive.simulate("example", model="graded", seed=1).data
    choice = ogive.models(data, "graded,2pl+gpcm", "em", out=tmp_path)
    loaded = ogive.load(tmp_path)
    assert list(loaded.fits) == ["graded", "2pl+gpcm"] and loaded.verdict == choice.verdict


def test_the_dif_report_speaks_of_scores(tmp_path):
    data = ogive.simulate("example", 600, model="graded", group="a,b=0.3", seed=1).data
    result = ogive.dif(data, "graded", "em", group="group", out=tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "The expected score" in page and "right answer" not in page
    assert "<strong>DIF</strong>" in result._repr_html_()


def test_a_short_comparison_of_mixed_items_shows_them_all(tmp_path):
    data = ogive.simulate("example", model="pcm", seed=1).data
    ogive.compare(data.assign(q1=(data["q1"] > 1) * 1), "pcm", "em", out=tmp_path)
    assert "estimates.csv has all" not in (tmp_path / "report.html").read_text()


def test_misfit_dependence_and_a_second_dimension_are_found():
    first, second = (
        ogive.simulate("educational", 1000, model="graded", seed=s).data for s in (1, 2)
    )
    two = pd.concat(
        [first.iloc[:, :10], first.iloc[:, 10:].where(first.index.to_series() % 2 == 0, second)],
        axis=1,
    )
    assert ogive.fit(two, "graded", "em").checks.structure.dimensions
    first["q2"] = first["q2"].where(first.index % 2 == 0, first["q1"])
    first["q9"] = first["q9"].where(first.sum(axis=1) < first.sum(axis=1).quantile(0.8), 2)
    checks = ogive.fit(first, "graded", "em").checks
    assert checks.dependent.iloc[0, :2].tolist() == ["q1", "q2"] and checks.misfitting[8]


def test_the_commands_a_study_and_the_samplers_that_decline(tmp_path, capsys):
    file, samplers = tmp_path / "a.csv", "collapsed,laplace,em,mmnuts"
    for command in (
        f"simulate example --model pcm --seed 1 --out {file}",
        f"fit {file} --model pcm --out {tmp_path / 'fit'}",
        f"compare {file} --model 3pl+graded --samplers {samplers} --out {tmp_path / 'c'}",
    ):
        with pytest.raises(SystemExit, match=r"^0$"):
            main(command.split())
    assert "ordered categories" in " ".join(capsys.readouterr().out.split())
    assert ogive.load(tmp_path / "fit").item_table["infit"].between(0.85, 1.15).all()
    spec = {
        "scenario": "example",
        "model": "2pl+graded",
        "samplers": ["em", "collapsed"],
        "replications": 4,
    }
    study = ogive.study(spec, out=tmp_path / "study", cores=1)
    assert study.recovery["rmse"].between(0, 2).all()
    assert study.summary.query("parameter == 'threshold_4'")["coverage"].min() > 0.7


@pytest.mark.parametrize(
    ("file", "items", "found"), [("anxiety", "R*", False), ("aggression", "S*", True)]
)
def test_facets_of_one_trait_are_no_second_dimension(shared_data, file, items, found):
    fit = ogive.fit(shared_data / f"models/{file}.csv", "graded", "em", items=items)
    assert bool(fit.checks.structure.dimensions) == found
