import json
import shutil
from pathlib import Path

import arviz_stats
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from toy_samplers import Point, Toy

import ogive
from ogive import InputError

STORED = Path(__file__).parent / "format-1"


@pytest.fixture(scope="module")
def data():
    frame = ogive.simulate("example", 120, seed=2).data.astype(float)
    frame.insert(2, "easy", 1.0)
    frame.iloc[5] = np.nan
    frame.insert(0, "id", [f"{number:04d}" for number in range(120)])
    return frame


def fitted(data, *arguments, **settings):
    return ogive.fit(data, *arguments, progress=True, **settings)


@pytest.fixture(scope="module")
def fit(data, tmp_path_factory):
    out = tmp_path_factory.mktemp("fit") / "résultats de l'été"
    return fitted(data, "3pl", Toy, priors="tu2008", fix={"guess": {"q1": 0.25}}, out=out)


def test_every_item_and_person_keeps_its_place(fit, data):
    items = pd.read_csv(fit.folder / "items.csv").set_index(["item", "parameter"])
    assert list(items) == ["mean", "sd", "lower", "upper", "mcse", "ess_bulk", "ess_tail", "rhat"]
    assert list(items.index.unique("item")) == list(data)[1:]
    assert list(items.loc["q2"].index) == ["slope", "threshold", "difficulty", "guess"]
    assert items.loc["easy"].isna().all(axis=None)
    assert items.loc["q1", "guess"].dropna().tolist() == [0.25, 0, 0.25, 0.25]
    persons = pd.read_csv(fit.folder / "persons.csv", dtype={"person": str})
    assert persons["person"].tolist() == data["id"].tolist()
    assert persons.index[persons["ability"].isna()].tolist() == [5]
    assert "easy" in " ".join(fit.findings)


def test_the_file_is_the_tree_and_arviz_finds_our_numbers_in_it(fit):
    with xr.open_datatree(fit.folder / "fit.nc") as tree:
        xr.testing.assert_equal(tree, fit.idata)
        assert tree.sample_stats["diverging"].dtype == bool
        assert tree.posterior["slope"].dims == ("chain", "draw", "item")
        theirs = arviz_stats.summary(tree, var_names=["slope", "difficulty"], round_to="none")
    ours = fit.items.set_index(["item", "parameter"])
    for their_name, our_name in {"mean": "mean", "r_hat": "rhat", "ess_bulk": "ess_bulk"}.items():
        for parameter in ("slope", "difficulty"):
            expected = theirs.loc[f"{parameter}[q4]", their_name]
            assert ours.loc[("q4", parameter), our_name] == pytest.approx(expected)


def assert_same(loaded, fit):
    pd.testing.assert_frame_equal(loaded.items, fit.items)
    pd.testing.assert_frame_equal(loaded.persons, fit.persons)
    xr.testing.assert_identical(loaded.idata, fit.idata)
    assert (loaded.problem.priors, loaded.status) == (fit.problem.priors, fit.status)
    assert loaded.notes == fit.notes


def test_a_stored_fit_comes_back_whole(fit):
    assert_same(ogive.load(fit.folder), fit)


def test_all_abilities_and_an_estimate_come_back_whole(data, tmp_path, monkeypatch):
    monkeypatch.setattr("ogive.reports.fit.write_report", lambda fit, folder: None)
    kept = fitted(data, "2pno", Toy, draws=20, keep_abilities=True, out=tmp_path / "kept")
    assert kept.idata.posterior["ability"].shape == (4, 20, 120)
    assert_same(ogive.load(kept.folder), kept)
    point = fitted(data, "4pl", Point, priors="none")
    assert_same(ogive.load(point.save(tmp_path / "point")), point)
    guess = point.items.query("parameter == 'guess'").dropna(subset="mean")
    assert (guess["lower"] > 0).all()
    assert guess["rhat"].isna().all()
    assert "A &lt;b&gt;note" in point._repr_html_()


def test_findings_are_warnings_when_nothing_is_shown(data):
    with pytest.warns(UserWarning) as caught:
        ogive.fit(data, "2pl", Toy, progress=False)
    assert any("easy" in str(warning.message) for warning in caught)


def test_format_1_opens():
    fit = ogive.load(STORED / "fit")
    stored = pd.read_csv(STORED / "fit" / "items.csv")
    pd.testing.assert_frame_equal(fit.items, stored, rtol=1e-6)
    comparison = ogive.load(STORED / "comparison")
    stored = pd.read_csv(STORED / "comparison" / "comparison.csv")
    for column in ("sampler", "status"):
        assert comparison.table[column].tolist() == stored[column].tolist()
    np.testing.assert_allclose(comparison.table["ess_per_s"], stored["ess_per_s"])


def test_report_finishes_a_folder_that_was_cut_short(tmp_path):
    folder = shutil.copytree(STORED / "fit", tmp_path / "fit")
    (folder / "persons.csv").unlink()
    assert ogive.load(folder).problem.model.equation in ogive.report(folder).read_text("utf-8")
    written, stored = (pd.read_csv(each / "persons.csv") for each in (folder, STORED / "fit"))
    pd.testing.assert_series_equal(written["ability"], stored["ability"])


@pytest.mark.parametrize("name", ["fit.nc", "run.json"])
@pytest.mark.parametrize("share", [0, 0.5, 0.99])
def test_a_truncated_file_is_named(tmp_path, name, share):
    path = shutil.copytree(STORED / "fit", tmp_path / "fit") / name
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=f"{name}: it is damaged"):
        ogive.load(path.parent)


def test_a_later_format_is_refused_and_left_alone(tmp_path, data):
    (tmp_path / "run.json").write_text(json.dumps({"format_version": 3, "kind": "fit"}))
    for attempt in (ogive.load, lambda out: fitted(data, "2pl", Toy, out=out, overwrite=True)):
        with pytest.raises(InputError, match=r"format version 3.*Upgrade"):
            attempt(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["run.json"]
