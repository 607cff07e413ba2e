import shutil
from pathlib import Path

import pytest
from browser import opened
from study_helpers import TINY, Sketch
from toy_samplers import Astray, Declines

import ogive
from ogive.text import number

pytestmark = pytest.mark.filterwarnings("ignore:A fit by")


def test_tables_and_figures_follow_the_experiments(fitted, tmp_path, monkeypatch):
    (tmp_path / "=<i>$x$.csv").write_text("item,slope,threshold\n=1+1,1,0\nNA,1,1\n")
    experiments = {"1": {"persons": [40, 60]}, "2": {"persons": 50}, "3": {"persons": 70}}
    spec = TINY | {"scenario": str(tmp_path / "=<i>$x$.csv"), "items": 2, "model": "2pl"}
    spec |= {"title": "<script>x</script>", "experiments": experiments, "include": "all"}
    study = ogive.study(spec | {"samplers": [Sketch, Astray, Declines]}, out=tmp_path / "out")
    monkeypatch.undo()
    page = ogive.report(study.folder).read_text()
    assert "<script>" not in page and "<i>" not in page
    assert "Experiment 1: " in page and "Experiments 2 and 3: " in page
    assert page.count("<img") == len(list((study.folder / "figures").iterdir())) == 2
    assert "astray: 12 of the 12 fits in its measures did not converge" in page
    assert "declines: 12 fits were skipped. It only fits Tuesdays." in page
    for row in study.summary.query("included > 0").itertuples():
        start = "†</span>" if row.converged < row.included else "<td>"
        assert f"{start}{number(row.abse, 3)} " in page
    assert set(study.recovery["item"]) == {"'=1+1", "NA"}


def test_a_study_without_usable_fits_still_has_a_report(fitted, tmp_path, monkeypatch):
    for sampler in (Astray, Declines):
        ogive.study(TINY | {"samplers": [sampler]}, out=tmp_path / sampler.name)
    monkeypatch.undo()
    assert "are left out" in ogive.report(tmp_path / "astray").read_text()
    assert "were skipped" in ogive.report(tmp_path / "declines").read_text()


def test_the_report_of_format_version_1_is_redrawn(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "study")
    with opened(ogive.report(folder)) as page:
        assert "Mean absolute error" in page.inner_text("main")
        assert page.locator("img").count() == 1
