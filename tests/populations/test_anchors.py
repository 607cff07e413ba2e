from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from browser import opened
from linked_forms import bank, stacked, two_forms

import ogive
from ogive.likelihood.mode import find_mode

pytestmark = pytest.mark.filterwarnings("ignore::ogive.console.OgiveWarning")


@pytest.fixture(scope="module")
def forms():
    return two_forms(np.random.default_rng(1), gap=0.7, sd=1.2)


@pytest.fixture(scope="module")
def old(forms, tmp_path_factory):
    return ogive.fit(forms[0], "2pl", out=tmp_path_factory.mktemp("old"))


@pytest.fixture(scope="module")
def new(old, forms, tmp_path_factory):
    return ogive.fit(forms[1], anchor=old.folder, out=tmp_path_factory.mktemp("new"))


def test_the_new_form_lands_on_the_old_scale(old, new, forms):
    assert new.problem.model.name == "2pl" and new.converged and new.link_flags == []
    common = new.items.merge(old.items, on=["item", "parameter"]).query("parameter != 'difficulty'")
    assert len(common) == 16 and (common["sd_x"] == 0).all()
    np.testing.assert_allclose(common["mean_x"], common["mean_y"])
    together = ogive.fit(stacked(*forms), "2pl", group_by_form=True).population[2:]
    np.testing.assert_allclose(new.population["mean"], together["mean"], atol=0.05)
    # Concurrent calibration has the same sources of error, so its SDs are the measure.
    np.testing.assert_allclose(new.population["sd"], together["sd"], rtol=0.25)
    assert new.pooled[:, -1, 1].std() < 0.8 * new.population["sd"][0]


@pytest.mark.parametrize("model", ["rasch", "3pl"])
def test_the_link_follows_each_draw_of_the_anchors_as_a_fit_of_its_own_would(forms, model):
    fit = ogive.fit(forms[1], sampler="em", anchor=ogive.fit(forms[0], model, "em"))
    problem, alone = fit.problem, []
    for values in problem.anchors.draws[:30]:
        fixed = problem.fixed.copy()
        fixed[np.flatnonzero(problem.anchored)] = values
        alone.append(find_mode(replace(problem, fixed=fixed)).items[problem.free])
    sd = fit.uncertain_draws[:, problem.free].std(axis=0)
    assert np.abs((fit.link[:30, problem.free] - alone) / sd).max() < 0.1
    assert (np.std(alone, axis=0) / sd).max() > 0.3


def test_it_is_stored_whole(new):
    loaded = ogive.load(new.folder)
    for table in ("items", "population"):
        pd.testing.assert_frame_equal(getattr(loaded, table), getattr(new, table))
    assert len(pd.read_csv(new.folder / "anchors.csv")) == 8
    with opened(new.folder / "report.html") as page:
        assert "intervals include the anchors' own uncertainty" in page.inner_text("main")


def test_point_estimates_carry_the_anchors_errors_too(new, forms):
    rough = ogive.fit(forms[1], sampler="em", anchor=ogive.fit(forms[0], "2pl", "em"))
    np.testing.assert_allclose(rough.population["sd"], new.population["sd"], rtol=0.2)


def banks(old):
    table, mirt = old.item_table, ogive.export(old)
    yield from (
        old.folder / "item_table.csv",
        old.folder / "items.csv",
        mirt,
        ogive.export(old, "bilog"),
    )
    yield pd.DataFrame(
        {"item": table["item"], "a": table["slope"], "b1": table["threshold"] / table["slope"]}
    )
    mirt.set_index("item").rename_axis(None).to_csv(path := old.folder.parent / "from r.csv")
    yield path


def test_every_convention_of_a_bank_gives_one_link_and_one_score(old, forms):
    wanted = ogive.fit(forms[1], sampler="em", anchor=old).population["mean"]
    scores = []
    for table in banks(old):
        fit = ogive.fit(forms[1], sampler="em", anchor=table)
        np.testing.assert_allclose(fit.population["mean"], wanted, atol=1e-4)
        assert "intervals omit it" in fit.link_flags[0]
        scores.append(ogive.score(table, forms[0])["ability"])
    assert np.ptp(scores, axis=0).max() < 1e-4
    np.testing.assert_allclose(scores[0], old.persons["ability"], atol=0.03)


def test_a_bank_with_a_falling_curve_scores_the_data_as_they_stand(forms):
    turned = forms[0].assign(q3=1 - forms[0]["q3"])
    fit = ogive.fit(turned, "4pl", "em", reverse="q3")
    np.testing.assert_allclose(
        ogive.score(ogive.export(fit), turned)["ability"], fit.persons["ability"], atol=1e-3
    )


def test_drifted_anchors_are_named_with_their_effect():
    before, after = two_forms(np.random.default_rng(2), gap=0.5, n_persons=2000, drift=-0.9)
    old = ogive.fit(before, "2pl", "em")
    fit = ogive.fit(after, sampler="em", anchor=old)
    assert fit.item_table.query("flags.str.contains('drift')")["item"].tolist() == ["q17", "q18"]
    assert "q17" in fit.link_flags[0] and "easier" in fit.link_flags[0]
    mended = ogive.fit(after, sampler="em", anchor=old, free_anchors="q17,q18")
    assert fit.drift.without.mean == pytest.approx(mended.population["mean"][0], abs=0.005)
    assert fit.drift.without.mean == pytest.approx(0.5, abs=0.08)
    assert fit.population["mean"][0] > 0.6 and mended.link_flags == []


def test_anchors_link_forms_that_have_nothing_in_common():
    old, new = two_forms(np.random.default_rng(3), gap=1, common=0)
    slope, difficulty = bank(np.random.default_rng(3), 32)
    known = pd.DataFrame({"item": [*old, *new], "a": slope, "b": difficulty})[::2]
    rows = ogive.fit(stacked(old, new), sampler="em", anchor=known).population
    np.testing.assert_allclose(rows["mean"], [0, 1, 1, 1], atol=0.1)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"model": "2pno"}, "Use --model 2pl"),
        ({"model": "rasch"}, "Use --model 2pl"),
        ({"free_anchors": "*"}, "leaves no anchor"),
        ({"anchor": pd.DataFrame({"item": ["z"], "a": 1, "b": 0})}, "None of the anchors"),
        ({"anchor": pd.DataFrame({"item": ["q20"], "slope": 1, "threshold": 0})}, "--model"),
        ({"anchor": pd.DataFrame({"item": ["q20"], "a": 1, "b": [None]})}, "need a slope"),
        ({"anchor": pd.DataFrame({"item": ["q20"], "a1": 1, "a2": 0.8, "d": 0})}, "second slope"),
    ],
)
def test_refusals(old, forms, options, words):
    with pytest.raises(ogive.InputError, match=words):
        ogive.fit(forms[1], **{"anchor": old} | options)
