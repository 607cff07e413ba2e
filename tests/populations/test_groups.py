import arviz as az
import numpy as np
import pandas as pd
import pytest
from browser import opened
from data_helpers import flagged, followed, load, refusal
from hard_cases import in_booklets
from linked_forms import answered, bank, stacked, two_forms, two_groups

import ogive
from ogive.likelihood.marginal import MarginalLikelihood
from ogive.model.quadrature import Quadrature

pytestmark = pytest.mark.filterwarnings("ignore::ogive.console.OgiveWarning")
BACKGROUND = {"group": "group", "covariates": "x"}


@pytest.fixture(scope="module")
def data():
    return ogive.simulate(
        "example", 900, model="2pl", group="a,<b>=0.6:1.3", covariates="x=0.4", seed=1
    ).data


@pytest.fixture(scope="module")
def fit(data, tmp_path_factory):
    return ogive.fit(
        data, "2pl", reference_group="a", out=tmp_path_factory.mktemp("fit"), **BACKGROUND
    )


def em(data, model="2pl", **options):
    return ogive.fit(data, model, "em", **options)


def test_the_truth_is_covered_and_stored_whole(fit):
    rows = pd.read_csv(fit.folder / "population.csv")
    assert rows["parameter"].tolist() == ["mean", "sd", "mean", "sd", "x"]
    assert (np.abs(rows["mean"] - [0, 1, 0.6, 1.3, 0.4]) <= 2.5 * rows["sd"]).all()
    assert fit.converged and fit.checks.flags == []
    loaded = ogive.load(fit.folder)
    pd.testing.assert_frame_equal(loaded.population, fit.population)
    pd.testing.assert_frame_equal(loaded.item_table, fit.item_table)
    assert loaded.idata.posterior["coefficient"].mean() == pytest.approx(rows["mean"][4])
    with opened(fit.folder / "report.html") as page:
        assert "<b>" in page.inner_text("table")


def test_a_covariates_origin_and_unit_change_nothing(data):
    plain, years = em(data, **BACKGROUND), em(data.assign(x=1990 + 10 * data["x"]), **BACKGROUND)
    np.testing.assert_allclose(years.items["mean"], plain.items["mean"], atol=1e-6)
    np.testing.assert_allclose(
        years.population["mean"] * [1, 1, 1, 1, 10], plain.population["mean"], atol=1e-6
    )


def test_a_category_as_covariate_gives_a_gap_between_means(data):
    rows = em(data, covariates="group", drop="x").population.set_index("parameter")
    assert rows.loc["group=a", "mean"] == pytest.approx(-0.5, abs=0.15)


def test_a_long_table_has_the_same_background(data):
    wide = data.assign(id=range(900))
    long = wide.melt(["id", "group", "x"], var_name="item", value_name="response").sample(
        frac=1, random_state=0
    )
    assert load(long, **BACKGROUND).responses.digest == load(wide, **BACKGROUND).responses.digest
    long.iloc[0, 1] = "c"
    assert "more than one group" in refusal(long, **BACKGROUND)


def test_missing_background_loses_nobody(data):
    gaps = data.assign(
        x=data["x"].mask(data.index % 9 == 0), group=data["group"].mask(data.index % 10 == 0)
    )
    fit = em(gaps, **BACKGROUND)
    assert set(fit.population["group"]) == {"a", "<b>", "(missing)", "all"}
    assert fit.persons["ability"].count() == 900 and "x=(missing)" in set(
        fit.population["parameter"]
    )


@pytest.mark.parametrize(
    ("changes", "options", "words"),
    [
        ({"x": 3}, BACKGROUND, "x is constant"),
        ({"x": lambda f: f["group"] == "a"}, BACKGROUND, "follows from the group"),
        ({"x": lambda f: f["x"].astype(object).mask(f.index == 3, "n.k.")}, BACKGROUND, "n.k."),
        ({"group": "a"}, BACKGROUND, "one group"),
        ({}, BACKGROUND | {"reference_group": "z"}, "the groups are"),
        ({}, {"group": "sex"}, "--group names sex"),
        ({}, {"group_by_form": True, "drop": "x"}, "finds no forms"),
    ],
)
def test_refusals(data, changes, options, words):
    assert words in refusal(data.assign(**changes), **options)


def test_plausible_values_keep_the_gap_that_scores_without_groups_shrink(fit, data):
    values = fit.plausible_values(20).drop(columns="person")
    means = values.groupby(data["group"]).mean().mean(axis=1)
    wanted = (
        fit.population["mean"][2]
        + fit.population["mean"][4] * np.diff(data.groupby("group")["x"].mean()[::-1])[0]
    )
    assert means["<b>"] - means["a"] == pytest.approx(wanted, abs=0.03)
    slopes = [np.polyfit(data["x"], values[each], 1)[0] for each in values]
    assert np.mean(slopes) == pytest.approx(fit.population["mean"][4], abs=0.05)


def test_new_persons_are_scored_by_what_is_known_of_them(fit, data):
    np.testing.assert_allclose(ogive.score(fit, data)["ability"], fit.persons["ability"], atol=2e-3)
    with pytest.warns(UserWarning, match="of 900 persons are not known"):
        blind = ogive.score(fit, data.drop(columns=["group", "x"]))["ability"]
    assert blind.mean() == pytest.approx(fit.persons["ability"].mean(), abs=0.04)
    assert blind.groupby([data[name] for name in data.columns[2:]]).std().max() < 1e-9


def test_curves_information_ranks_and_plots(fit):
    at = np.array([-1, 0.499, 0.5, 0.501])
    curves, information = fit.curves(at).to_numpy(), fit.information(0.5).to_numpy()[0]
    rates = (curves[3] - curves[1]) / 0.002
    assert information == pytest.approx(rates**2 / curves[2] / (1 - curves[2]), rel=0.03)
    ranks = fit.ranks()
    assert ranks["rank"].mean() == pytest.approx(450.5)
    assert ranks["rank"].corr(ranks["ability"], method="spearman") < -0.99
    assert ((ranks["lower"] < ranks["rank"]) & (ranks["rank"] < ranks["upper"])).all()
    assert len(fit.plot(items="q1,q3").axes) == 2 and fit.plot("population").axes


def test_models_and_arviz_take_groups_and_rasch(data, tmp_path):
    choice = ogive.models(data, "rasch,2pl", draws=500, out=tmp_path, **BACKGROUND)
    assert choice.table["parameters"].tolist() == [12, 19]
    assert choice.table["lr_df"][1] == 7
    tree = choice.fits["rasch"].to_arviz()
    assert az.loo(tree).elpd == pytest.approx(choice.table["elpd_loo"][0], abs=0.05)
    assert set(tree.log_prior.data_vars) == {
        "threshold",
        "population_sd",
        "population_mean",
        "coefficient",
    }


def test_a_comparison_covers_the_population(data, tmp_path):
    samplers = ["collapsed", "again=collapsed", "em", "mmnuts"]
    result = ogive.compare(data, "rasch", samplers, out=tmp_path, **BACKGROUND)
    assert result.table["status"].tolist() == ["ok", "ok", "ok", "skipped"]
    assert result.estimates.iloc[-1, :2].tolist() == ["x", "coefficient"]
    assert "group a" in (tmp_path / "report.html").read_text()


def test_a_tiny_group_is_not_the_reference_unless_asked(data):
    data = data.drop(columns="x").assign(group=np.where(data.index < 3, "a", "b"))
    assert load(data, group="group").responses.persons.group_names == ("b", "a")
    fit = ogive.fit(data, "2pl", group="group", reference_group="a", draws=300)
    assert fit.population["sd"][2] > 0.3


def test_a_column_named_like_a_group_is_not_an_item_in_silence(data):
    female = (data["group"] == "a") * 1
    assert flagged(load(data.iloc[:, 2:].assign(female=female), keep="all"), "background") == [
        "female"
    ]


def test_infit_and_outfit_show_a_noisy_item():
    rng = np.random.default_rng(2)
    items = np.r_[0.4, np.full(19, 1.5)], rng.normal(0, 0.7, 20)
    fit = em(answered(rng, items, rng.normal(size=3000)), "rasch")
    squares = fit.item_table[["infit", "outfit"]]
    assert (squares.iloc[0] > 1.2).all() and np.abs(squares.iloc[1:].mean() - 1).max() < 0.05
    assert fit.population["mean"][1] == pytest.approx(1.4, abs=0.1)


def test_other_samplers_decline_by_name(data, tmp_path):
    with pytest.raises(ogive.OgiveError, match="free populations"):
        ogive.fit(data, "2pl", "mmnuts", **BACKGROUND)
    with pytest.raises(ogive.InputError, match="rasch"):
        ogive.study({"scenario": "example", "model": "rasch", "samplers": ["em"]}, out=tmp_path)


def test_forms_whose_takers_differ_are_never_one_group_in_silence():
    data = stacked(*two_forms(rng := np.random.default_rng(3), gap=0.6))
    data = data.mask(rng.random(data.shape) < 0.03)
    assert np.bincount(followed(data).responses.persons.group).tolist() == [1000, 1000]
    assert followed(data, choice=1).responses.background is None
    fit = em(data, group_by_form=True)
    assert fit.population["mean"][2] == pytest.approx(0.6, abs=0.12)
    assert fit.checks.flags == [] and not fit.checks.targeted
    np.testing.assert_allclose(
        ogive.score(fit, data[-50:])["ability"], fit.persons["ability"][-50:], atol=1e-3
    )
    assert "different forms" in refusal(data.assign(sex=data.index % 2), group="sex")
    assert load(data.assign(year=data.index // 1000), covariates="year")


def test_forms_with_nothing_in_common_are_refused():
    data = stacked(*two_forms(np.random.default_rng(4), gap=0, common=0))
    assert "cannot be put on one scale" in refusal(data)
    assert "cannot be put on one scale" in refusal(data, group_by_form=True)
    assert followed(data).responses.n_items == 32


def routed(rng, frame):
    """A multistage test: the first items' score chooses the rest."""
    high = frame.iloc[:, :8].sum(axis=1) > 4
    frame.iloc[high.to_numpy(), 8:16] = frame.iloc[~high.to_numpy(), 16:] = np.nan
    return frame


def broken_off(rng, frame):
    reached = np.where(
        rng.random(len(frame)) < 0.3, 8 + frame.sum(axis=1) * rng.uniform(0.3, 1, len(frame)), 99
    )
    return frame.mask(np.arange(24) >= reached[:, None])


@pytest.mark.parametrize("design", [lambda _, frame: in_booklets(frame), routed, broken_off])
def test_designs_with_one_population_need_no_option(design):
    for rng in map(np.random.default_rng, range(10)):
        data = design(rng, answered(rng, bank(rng, 24), rng.normal(size=2000)))
        assert load(data, keep="all").responses.background is None


def test_a_fit_names_items_that_differ_between_groups():
    data = two_groups(np.random.default_rng(5), np.r_[0.9, -0.9, np.zeros(18)])
    table = em(data, group="group").item_table
    assert table["item"][table["flags"].str.contains("dif")].tolist() == ["q1", "q2"]


def test_a_narrow_population_gains_nothing_by_sitting_on_a_node():
    answers = np.random.default_rng(1).integers(2, size=(50, 3))
    problem, grid = (
        ogive.Problem.build(ogive.Responses.from_matrix(answers), "rasch"),
        Quadrature(33),
    )
    items = np.nan_to_num(problem.fixed)
    items[-1, 0] = 1e-9
    found = MarginalLikelihood(problem, grid).log_likelihood(items)
    assert found == pytest.approx(150 * np.log(0.5), abs=1)


@pytest.mark.parametrize("sampler", ["em", "collapsed"])
def test_a_narrow_group_is_found_to_be_narrow(sampler):
    data = ogive.simulate("educational", 3000, model="2pl", group="a,b=1:0.15", seed=1).data
    assert ogive.fit(data, "2pl", sampler, group="group").population["mean"][3] < 0.3


def test_a_notebook_shows_the_population(data):
    assert "&lt;b&gt;" in ogive.fit(data, "2pl", "em", **BACKGROUND)._repr_html_()
