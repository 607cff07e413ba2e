import numpy as np
import pandas as pd
import pytest
from browser import opened
from linked_forms import answered, bank, stacked, two_forms, two_groups
from processes import run

import ogive

pytestmark = pytest.mark.filterwarnings("ignore::ogive.console.OgiveWarning")


def flagged(result):
    return result.table.query("flagged")["item"].tolist()


@pytest.mark.parametrize(
    ("model", "sampler"), [("2pl", "collapsed"), ("2pno", "em"), ("3pl", "laplace")]
)
def test_a_third_of_the_items_shifted_one_way_do_not_move_the_origin(model, sampler):
    shifts = np.r_[np.full(6, 0.9), np.zeros(12)]
    data = two_groups(np.random.default_rng(1), shifts, n_persons=2500)
    result = ogive.dif(data, model, sampler, group="group")
    assert flagged(result) == [f"q{number}" for number in range(1, 7)]
    np.testing.assert_allclose(result.table["shift"], shifts, atol=0.25)
    assert result.table["origin"].tolist() == (shifts == 0).tolist()
    assert result.population["mean"][2] == pytest.approx(0.5, abs=0.08)
    assert result.population["mean"][4] == pytest.approx(result.table["score_difference"].sum())


def test_score_differences_are_those_of_the_true_curves():
    rng, shifts = np.random.default_rng(2), np.r_[1.0, np.zeros(9)]
    items, ability = bank(rng, 10), rng.normal(-0.5, 1, 20_000)
    focal, unbiased = answered(rng, items, ability, shifts), answered(rng, items, ability)
    data = stacked(answered(rng, items, rng.normal(size=20_000)).assign(g=0), focal.assign(g=1))
    table = ogive.dif(data, sampler="em", group="g").table
    np.testing.assert_allclose(
        table["score_difference"], focal.mean() - unbiased.mean(), atol=0.015
    )
    assert table["class"].tolist() == ["C", *"A" * 9]


def test_it_says_when_no_majority_agrees():
    data = two_groups(np.random.default_rng(3), np.repeat([0, 1.0], 8), n_persons=2000)
    assert "no clear majority" in ogive.dif(data, sampler="em", group="group").verdict[0].headline


def test_three_groups_from_the_command_line(tmp_path):
    rng = np.random.default_rng(4)
    items, shift = bank(rng, 12), np.r_[-1.2, np.zeros(11)]
    parts = [
        answered(rng, items, rng.normal(size=n), s).assign(g=g)
        for g, n, s in [("a", 700, 0), ("b", 700, 0), ("=<c>", 700, shift), ("d", 9, 0)]
    ]
    stacked(*parts).to_csv(path := tmp_path / "a.csv", index=False)
    assert (
        run(
            "dif",
            path,
            "--group",
            "g",
            "--reference-group",
            "a",
            "--model",
            "rasch",
            "--out",
            tmp_path / "dif",
        )
        == 0
    )
    result = ogive.load(tmp_path / "dif")
    assert result.table.query("flagged")[["item", "group"]].to_numpy().tolist() == [["q1", "=<c>"]]
    assert set(pd.read_csv(tmp_path / "dif" / "dif.csv")["group"]) == {"b", "'=<c>"}
    with opened(ogive.report(tmp_path / "dif", "pdf", "latex")) as page:
        assert all(
            words in page.inner_text("main")
            for words in ("=<c> against a: DIF in q1", "d is left out")
        )


def test_by_form_it_finds_the_common_items_that_drifted():
    data = stacked(*two_forms(np.random.default_rng(5), 0.5, n_persons=1500, drift=-0.8))
    result = ogive.dif(data, sampler="em", group_by_form=True)
    assert flagged(result) == ["q17", "q18"] and len(result.table) == 8


def test_real_files(shared_data):
    table = ogive.dif(shared_data / "models" / "msatb.csv", group="gender").table
    assert (
        table["item"][(table["shift"] / (table["upper"] - table["lower"])).abs().idxmax()]
        == "Item49"
    )
    exam = ogive.dif(shared_data / "models" / "mathexam.csv", group="batch")
    assert "no clear majority" in exam.verdict[0].headline
    hard = ogive.dif(shared_data / "hard" / "dif.csv", group="female")
    assert flagged(hard) == ["q1", "q2", "q3"]
    assert hard.population["mean"][2] == pytest.approx(0.5, abs=0.12)
