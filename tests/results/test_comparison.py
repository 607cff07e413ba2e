from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from browser import opened
from processes import assert_all_end, run
from toy_samplers import Astray, Declines, Point, Toy

import ogive
from ogive import InputError

NAMES = ["$\\frac{", "<script>alert(1)</script>", "=1+1", "[/red]", "数学", "a\x1b[2Jb", "q7", "q8"]


@pytest.fixture(scope="module")
def data():
    return ogive.simulate("example", 150, seed=3).data.set_axis(NAMES, axis=1)


@pytest.fixture(scope="module")
def comparison(data, tmp_path_factory):
    samplers = {"quick": Toy, "slow": Toy(pause=0.01), "biased": Toy(bias=0.5), "astray": Astray}
    samplers |= {"point": Point, "declines": Declines}
    out = tmp_path_factory.mktemp("comparison")
    return ogive.compare(data, "2pno", samplers, repeats=2, out=out, progress=True)


def test_a_planted_bias_is_the_first_thing_said(comparison):
    table = pd.read_csv(comparison.folder / "comparison.csv", index_col="sampler")
    assert table["agrees"].dropna().to_dict() == {"quick": True, "slow": True, "biased": False}
    assert table["converged"].dropna().tolist() == [True, True, True, False, True]
    assert table.loc["declines", "status"] == "skipped"
    assert table.loc["point", ["min_ess", "max_rhat", "ess_per_s"]].isna().all()
    assert comparison.verdict[0].headline.startswith("biased is the odd one out")
    assert f"mean of {NAMES[0]}'s threshold" in comparison.verdict[0].detail


class Shuffled(Toy):
    """Right one parameter at a time, but with two of them tied together."""

    def sample_chain(self, problem, chain):
        draws = super().sample_chain(problem, chain)
        slopes, thresholds = draws.items[:, 1, 0], draws.items[:, 1, 1]
        order = np.argsort(slopes + np.random.default_rng(chain.seed).normal(0, 0.2, len(slopes)))
        thresholds[order] = np.sort(thresholds)
        return draws


class Flattering(Toy):
    def sample_chain(self, problem, chain):
        draws = super().sample_chain(problem, chain)
        abilities = replace(draws.abilities, mean=draws.abilities.mean + 0.15)
        return replace(draws, abilities=abilities)


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        (Shuffled, "correlation of q2's slope and threshold"),
        (Flattering, "average of the abilities' posterior means"),
    ],
)
def test_agreement_covers_dependence_and_abilities(wrong, words):
    samplers = {"a": Toy, "b": Toy(pause=1e-9), "wrong": wrong}
    data = ogive.simulate("example", 150, seed=3)
    comparison = ogive.compare(data, "2pno", samplers, progress=True)
    assert comparison.agreement.odd == ["wrong"]
    assert words in comparison.verdict[0].detail


def test_only_the_converged_and_undisputed_can_win(comparison):
    entries = [
        replace(entry, runs=[dict(run) for run in entry.runs]) for entry in comparison.entries
    ]
    for entry, rate in zip(entries, (30, 10, 1000, 1000), strict=False):
        for each in entry.runs:
            each["ess_per_s"], each["converged_s"] = rate, 60 / rate
    said = repr(ogive.Comparison(entries, comparison.record))
    assert (
        "quick is fastest. It reached a converged posterior in 2.0 CPU seconds; slow in 6" in said
    )
    assert "It gave 30.0 effective draws per CPU second: 3.0 times slow's." in said


def test_repeats_give_an_interval(comparison):
    runs, row = comparison.repeats.query("sampler == 'quick'"), comparison.table.iloc[0]
    assert runs["seed"].nunique() == runs["min_ess"].nunique() == 2
    low, high = np.log(sorted(runs["ess_per_s"]))
    assert np.log(row.ess_per_s_upper) == pytest.approx(
        (low + high) / 2 + 12.7062 * (high - low) / 2
    )
    assert row.ess_per_s == pytest.approx(row.min_ess / row.cpu_s)


def test_it_comes_back_whole(comparison):
    loaded = ogive.load(comparison.folder)
    pd.testing.assert_frame_equal(loaded.table, comparison.table)
    pd.testing.assert_frame_equal(loaded.estimates, comparison.estimates)
    assert loaded._repr_html_() == comparison._repr_html_()
    assert ogive.load(comparison.folder / "biased").sampler == "toy"


def test_the_report_opens_with_the_verdict_and_keeps_names_as_text(comparison):
    figures = {path.stem for path in (comparison.folder / "figures").iterdir()}
    assert {"efficiency", "rhat", "differences", "forest", "chains-astray"} <= figures
    assert (comparison.folder / "point" / "report.html").exists()
    with opened(comparison.folder / "report.html") as page:
        assert page.locator("main p").first.inner_text().startswith("biased is the odd one out")
        assert page.locator("img").count() == len(figures)
        assert page.locator(".tables td.bad").count() == 1
        assert all(name in page.inner_text("main") for name in NAMES[:5])


def test_a_long_test_without_a_baseline_shows_its_first_items(tmp_path, monkeypatch):
    monkeypatch.setattr("ogive.reports.fit.write_report", lambda fit, folder: None)
    rng = np.random.default_rng(0)
    answers = (rng.normal(size=(200, 32)) < rng.normal(size=(200, 1))) * 1
    ogive.compare(answers, "2pl", "em,laplace", out=tmp_path, progress=True)
    assert "These are the first 12 items;" in (tmp_path / "report.html").read_text()


def test_a_stored_reference_settles_a_dispute(comparison, data):
    again = ogive.compare(data, "2pno", [Toy(bias=0.6)], reference=comparison.folder, progress=True)
    assert again.table["status"].tolist() == ["ok", "stored"]
    assert again.agreement.odd == ["toy"]
    np.testing.assert_array_equal(again["reference"].draws, comparison[comparison.baseline].draws)


@pytest.mark.parametrize(
    ("folder", "changes", "message"),
    [
        ("quick", {"model": "2pl"}, "--model 2pno"),
        ("quick", {"priors": "educational"}, "--priors default"),
        ("quick", {"drop": "q8"}, "other responses"),
        ("astray", {}, "Not converged"),
        ("point", {}, "not MCMC"),
        ("absent", {}, "holds no results"),
    ],
)
def test_a_reference_must_be_a_converged_run_of_this_posterior(
    comparison, data, folder, changes, message
):
    settings = {"model": "2pno", "samplers": [Toy], "progress": True} | changes
    with pytest.raises(InputError, match=message):
        ogive.compare(data, reference=comparison.folder / folder, **settings)


def test_each_fault_costs_its_own_row(tmp_path, monkeypatch, capsys):
    (tmp_path / "unimportable.py").write_text("import absent_module")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("ogive.reports.fit.write_report", lambda fit, folder: None)
    field = "unimportable:X," + ",".join(
        f"toy_samplers:{n}" for n in ("Raises", "Dies", "Hangs", "Toy")
    )
    options = ("--option", f"hangs.pid_file={tmp_path}/pids", "--time-limit", 1, "--draws", 10)
    assert run("compare", "--samplers", field, *options, "--out", tmp_path / "out") == 1
    table = pd.read_csv(tmp_path / "out" / "comparison.csv")
    assert table["status"].tolist() == ["failed", "failed", "failed", "timed out", "ok"]
    causes = ("absent_module", "ZeroDivisionError: planted", "signal 9", "time limit")
    said = capsys.readouterr().out + (tmp_path / "out" / "report.html").read_text("utf-8")
    for cause, reason in zip(causes, table["reason"], strict=False):
        assert cause in reason
        assert said.count(cause) >= 2
    assert_all_end((tmp_path / "pids").read_text().split())
