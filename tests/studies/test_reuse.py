import shutil
import sqlite3
import subprocess
import sys
import threading
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from study_helpers import TINY, Sketch

import ogive
from ogive.results.storage import write_run
from ogive.studies.wording import findings

SPEC = TINY | {"samplers": [Sketch]}
STORED = Path(__file__).with_name("format-1")


def test_more_replications_conditions_and_samplers_reuse_what_is_there(fitted, tmp_path):
    wide = {"sampler": Sketch, "options": {"spread": 0.2}, "replications": 2}
    spec = TINY | {"persons": [60, 80], "samplers": {"renamed": Sketch, "wide": wide}}
    ogive.study(SPEC, out=tmp_path / "grown", replications=2)
    part = ogive.study(spec, out=tmp_path / "grown", samplers="wide", only="persons=80")
    assert list(part.cells.attempted) == [2, 0, 0, 2]
    grown = ogive.study(spec, out=tmp_path / "grown")
    assert len(fitted) == 2 * (3 + 2)
    pd.testing.assert_frame_equal(
        grown.estimates, ogive.study(spec, out=tmp_path / "new").estimates
    )

    fitted.clear()
    fewer = ogive.study(spec, out=tmp_path / "grown", replications=1)
    assert set(fewer.estimates.replication) == {1} and not fitted
    added = ogive.study(spec, out=tmp_path / "grown", samplers="toy_samplers:Point", replications=1)
    assert list(added.cells.attempted) == [3, 2, 1] * 2 and len(fitted) == 2


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 2},
        {"persons": 61},
        {"model": "3pl"},
        {"priors": "tu2008"},
        {"hold": ["persons"]},
        {"chains": 3},
        {"warmup": 1},
        {"draws": 401},
        {"thin": 2},
        {"time_limit": 500},
        {"samplers": [Sketch(spread=0.2)]},
        {"samplers": {"sketch": {"sampler": Sketch, "priors": "tu2008"}}},
        {"samplers": [type("Child", (Sketch,), {})]},
        ("version", "2"),
        ("default_draws", 300),
    ],
    ids=str,
)
def test_a_changed_setting_never_reuses_a_result_nor_loses_it(change, fitted, tmp_path):
    first = ogive.study(SPEC, out=tmp_path, replications=1).fits
    with pytest.MonkeyPatch.context() as patch:
        if isinstance(change, tuple):
            patch.setattr(Sketch, *change)
        spec = SPEC | (change if isinstance(change, dict) else {})
        changed = ogive.study(spec, out=tmp_path, replications=1).fits
    assert len(fitted) == 2 and len(changed) == 1
    assert changed.wall_s[0] != first.wall_s[0]
    pd.testing.assert_frame_equal(ogive.study(SPEC, out=tmp_path, replications=1).fits, first)
    assert len(fitted) == 2


def test_a_worker_with_another_version_stops_the_study(fitted, tmp_path, monkeypatch):
    from ogive.studies import trial

    monkeypatch.setattr(trial, "identity", lambda sampler: {"version": "0", "options": {}})
    with pytest.raises(trial.SetupError, match="another version of sketch"):
        ogive.study(SPEC, out=tmp_path)
    with pytest.raises(ogive.InputError, match="no tables yet"):
        ogive.load(tmp_path)
    with pytest.raises(ogive.InputError, match="holds no fit"):
        ogive.study(SPEC, out=tmp_path, collect=True)


def test_other_results_are_never_replaced(fitted, tmp_path):
    write_run(tmp_path / "fit", "fit", {})
    with pytest.raises(ogive.InputError, match="holds a fit, not a study"):
        ogive.study(SPEC, out=tmp_path / "fit")
    (tmp_path / "summary.csv").write_text("mine")
    with pytest.raises(ogive.InputError, match=r"summary\.csv, which this run would replace"):
        ogive.study(SPEC, out=tmp_path)
    assert (tmp_path / "summary.csv").read_text() == "mine" and not fitted


def test_damaged_files_are_named_and_tables_come_back_from_the_store(fitted, tmp_path):
    whole = ogive.study(SPEC, out=tmp_path).estimates
    lines = (tmp_path / "estimates.csv").read_text().splitlines(keepends=True)
    (tmp_path / "estimates.csv").write_text("".join(lines[:5]))
    with pytest.raises(ogive.InputError, match=r"estimates\.csv: it is damaged"):
        _ = ogive.load(tmp_path).estimates
    (tmp_path / "run.json").unlink()
    pd.testing.assert_frame_equal(ogive.study(SPEC, out=tmp_path).estimates, whole)
    assert len(fitted) == 3
    (tmp_path / "fits.sqlite").write_bytes((tmp_path / "fits.sqlite").read_bytes()[:5000])
    with pytest.raises(ogive.InputError, match=r"fits\.sqlite is damaged"):
        ogive.study(SPEC, out=tmp_path)


def test_a_study_of_format_version_1_opens_and_resumes(fitted, tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "study")
    stored = ogive.load(folder)
    assert stored.record["format_version"] == 1 and "sketch" in stored._repr_html_()
    estimates, recovery = stored.estimates, stored.recovery
    resumed = ogive.study(SPEC, out=folder, replications=2)
    assert resumed.fits.earlier_code.all()
    assert not fitted and len(estimates) == 2 * 3 * 4
    pd.testing.assert_frame_equal(resumed.recovery, recovery)
    # Stored fits are reused on the strength of their key, so the same key must give the same data.
    fresh = ogive.study(SPEC, out=tmp_path / "new", replications=2)
    assert list(fresh.fits.data_hash) == list(resumed.fits.data_hash)


def test_fits_by_earlier_code_are_marked_and_kept_or_refitted(fitted, tmp_path, monkeypatch):
    assert not ogive.study(SPEC, out=tmp_path, replications=2).fits.earlier_code.any()
    monkeypatch.setattr("ogive.studies.design.fingerprint", lambda sampler: "changed")
    with pytest.raises(ogive.InputError, match=r"since 2 of the stored fits.*--earlier-fits keep"):
        ogive.study(SPEC, out=tmp_path)
    kept = ogive.study(SPEC, out=tmp_path, earlier_fits="keep")
    assert list(kept.fits.earlier_code) == [True, True, False] and len(fitted) == 3
    assert kept.estimates.earlier_code.mean() == 2 / 3
    assert "2 fits were made by earlier code" in (" ".join(text for _, text in findings(kept)))
    monkeypatch.setattr("ogive.console.Display.ask", lambda *_: "refit")
    assert not ogive.study(SPEC, out=tmp_path).fits.earlier_code.any() and len(fitted) == 5


def test_a_refit_that_is_skipped_leaves_the_stored_fit(fitted, tmp_path, monkeypatch):
    before = ogive.study(SPEC, out=tmp_path).estimates
    monkeypatch.setattr("ogive.studies.design.fingerprint", lambda sampler: "changed")
    monkeypatch.setattr(Sketch, "unavailable", lambda self: "Install the missing part.")
    with pytest.warns(match="skipped. Install"):
        after = ogive.study(SPEC, out=tmp_path, earlier_fits="refit").estimates
    pd.testing.assert_frame_equal(after, before.assign(earlier_code=True))


def test_a_fit_without_an_r_hat_needs_no_json_of_sqlites(fitted, tmp_path, monkeypatch):
    def connect(*arguments, real=sqlite3.connect, **keywords):
        connection = real(*arguments, **keywords)
        connection.create_function("json_extract", 2, lambda *_: 1 / 0)  # as NaN is, before 3.42
        return connection

    monkeypatch.setattr(sqlite3, "connect", connect)
    for _ in range(2):
        assert ogive.study(SPEC, out=tmp_path, chains=1).fits.max_rhat.isna().all()
    assert len(fitted) == 3


def test_two_files_samplers_of_one_name_never_share_their_fits(fitted, tmp_path):
    def study(**sources):
        for label, line in sources.items():
            source = f"from study_helpers import Sketch\nclass Mine(Sketch):\n    {line}"
            (tmp_path / f"{label}.py").write_text(source)
        samplers = {label: f"{tmp_path}/{label}.py:Mine" for label in sources}
        return ogive.study(TINY | {"samplers": samplers}, out=tmp_path / "out")

    with pytest.raises(ogive.InputError, match="old and new differ in their code"):
        study(old="size = 1", new="size = 2")
    study(old="size = 1", new="version = '2'")
    assert len(fitted) == 6


def test_the_fingerprint_follows_a_samplers_source(tmp_path):
    script = "import mine, ogive.studies.fingerprint as f; print(f.fingerprint(mine.Mine))"

    def of(size):
        (tmp_path / "mine.py").write_text(f"import ogive\nclass Mine(ogive.Sampler): size = {size}")
        return subprocess.check_output([sys.executable, "-Bc", script], cwd=tmp_path)

    assert of(1) == of(1) != of(2)


def test_a_sampler_can_be_added_under_a_label(fitted, tmp_path):
    added = ogive.study(SPEC, out=tmp_path, samplers="mine=toy_samplers:Point", replications=1)
    assert list(added.fits.sampler) == ["mine"]


@dataclass(frozen=True)
class Holding(Sketch):
    held: object = None


def test_long_arrays_that_print_alike_never_share_their_fits(fitted, tmp_path):
    for middle in (0, 1, 1):
        sampler = Holding(held=np.r_[np.zeros(1000), middle, np.zeros(1000)])
        ogive.study(TINY | {"samplers": [sampler]}, out=tmp_path, replications=1)
    assert len(fitted) == 2


def test_a_sampler_that_cannot_be_pickled_is_refused(tmp_path):
    with pytest.raises(ogive.InputError, match="sketch to its workers, but it cannot be pickled"):
        ogive.study(TINY | {"samplers": [Holding(held=threading.Lock())]}, out=tmp_path)
