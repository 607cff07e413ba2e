from itertools import product

import numpy as np
import pandas as pd
import pytest
from linked_forms import answered, bank, stacked, two_forms
from processes import run

import ogive
from ogive.analysis.score_table import total_probabilities

pytestmark = pytest.mark.filterwarnings("ignore::ogive.console.OgiveWarning")


def test_the_recursion_adds_up_every_pattern():
    curves = np.random.default_rng(0).dirichlet(np.ones(3), (4, 5)).transpose(0, 2, 1)
    expected = np.zeros((9, 5))
    for pattern in product(range(3), repeat=4):
        expected[sum(pattern)] += curves[range(4), pattern].prod(axis=0)
    np.testing.assert_allclose(total_probabilities(curves), expected)


def test_the_table_describes_persons_whose_abilities_are_known():
    rng = np.random.default_rng(1)
    items, ability = bank(rng, 15), rng.normal(size=60_000)
    data, again = answered(rng, items, ability), answered(rng, items, ability).sum(axis=1)
    table = ogive.table(ogive.fit(data, "2pl", "em"), scale="mean=500,sd=100", cut_score=520)
    totals = data.sum(axis=1)
    true = pd.Series(ability).groupby(totals).agg(["mean", "std", "size"])
    np.testing.assert_allclose(table[["ability", "sd"]], true[["mean", "std"]], atol=0.04)
    np.testing.assert_allclose(table["share"], true["size"] / 60_000, atol=0.004)
    np.testing.assert_allclose(table["scale_score"], 500 + 100 * table["ability"], atol=0.5)
    least = table["total"][table["scale_score"] >= 520].min()
    assert table["passes"].tolist() == (table["total"] >= least).tolist()
    assert table["accuracy"][0] == pytest.approx(
        np.mean((totals >= least) == (ability >= 0.2)), abs=0.005
    )
    assert table["consistency"][0] == pytest.approx(
        np.mean((totals >= least) == (again >= least)), abs=0.005
    )


def test_under_rasch_a_total_is_all_that_a_score_needs():
    rng = np.random.default_rng(2)
    data = answered(rng, (np.full(12, 1.7), rng.normal(size=12)), rng.normal(size=2000))
    fit = ogive.fit(data, "rasch", "em")
    table = ogive.table(fit, scale={"mean": 50, "sd": 10})
    np.testing.assert_allclose(
        table["ability"][data.sum(axis=1)], fit.persons["ability"], atol=1e-3
    )
    variance = table["share"] @ ((table["scale_score"] - 50) ** 2 + table["scale_sd"] ** 2)
    assert variance == pytest.approx(100, rel=0.02)


def test_each_form_has_its_table_whoever_took_it(tmp_path, capsys):
    old, new = two_forms(np.random.default_rng(3), gap=1)
    fit = ogive.fit(
        stacked(old.assign(form="old"), new.assign(form="new")),
        "2pl",
        "em",
        group="form",
        reference_group="old",
        out=tmp_path / "fit",
    )
    assert (
        run(
            "table",
            fit.folder,
            "--scale",
            "mean=500,sd=100",
            "--cut-score",
            520,
            "--out",
            tmp_path / "t.csv",
        )
        == 0
    )
    assert "new: a total of" in capsys.readouterr().out
    table = pd.read_csv(tmp_path / "t.csv").query("form == 'new'")
    linked = ogive.fit(new, sampler="em", anchor=ogive.fit(old, "2pl", "em"))
    np.testing.assert_allclose(ogive.table(linked)["ability"], table["ability"], atol=0.12)
    assert len(ogive.table(fit, items="q1?")) == 11
    for options, words in [
        ({"scale": "500"}, "mean=500"),
        ({"cut_score": 520}, "separates nobody"),
    ]:
        with pytest.raises(ogive.InputError, match=words):
            ogive.table(fit, **options)
