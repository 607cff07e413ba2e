import csv
import json
from pathlib import Path

import pandas as pd
import pytest

import ogive
from ogive import InputError
from ogive.files import write_csv
from ogive.results.storage import claim, read_run


def store(folder, overwrite=False, **files):
    with claim(folder, files, overwrite) as output, output.storing("test", {}) as draft:
        for name, text in files.items():
            (draft / name).write_text(text)


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.name != "run.json"}


def test_results_are_replaced_only_on_request_and_never_mixed(tmp_path):
    (tmp_path / "notes").write_text("mine")
    store(tmp_path, a="old", b="old")
    (tmp_path / "report.html").write_text("old")
    with pytest.raises(InputError, match="--overwrite"):
        store(tmp_path, a="new")
    store(tmp_path, overwrite=True, a="new")
    assert contents(tmp_path) == {"a": "new", "notes": "mine"}
    with pytest.raises(InputError, match="holds notes"):
        store(tmp_path, overwrite=True, notes="theirs")


def test_old_results_outlive_a_run_that_fails(tmp_path):
    store(tmp_path, a="old")
    with pytest.raises(TypeError):
        store(tmp_path, overwrite=True, a="new", b=None)
    assert contents(tmp_path) == {"a": "old"}
    assert read_run(tmp_path)["files"] == ["a"]


def test_overwriting_stays_inside_the_folder(tmp_path):
    (tmp_path / "neighbour").write_text("safe")
    store(folder := tmp_path / "out", a="old")
    record = read_run(folder) | {"files": ["../neighbour", "..", str(tmp_path / "neighbour")]}
    (folder / "run.json").write_text(json.dumps(record))
    store(folder, overwrite=True, b="new")
    assert (tmp_path / "neighbour").read_text() == "safe"


def test_a_folder_takes_one_run_at_a_time(tmp_path):
    with claim(tmp_path / "out"), pytest.raises(InputError, match="Another run"):
        store(tmp_path / "out", a="second")
    assert not (tmp_path / "out").exists()


def test_text_does_not_become_a_formula(tmp_path):
    formulas, plain = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\tx"], ["-7", "0001", "a=b", "é"]
    table = pd.DataFrame({"=name": formulas + plain, "value": -1.5, "flag": pd.NA})
    write_csv(table, tmp_path / "table.csv")
    head, *rows = csv.reader((tmp_path / "table.csv").read_text("utf-8").splitlines())
    assert head == ["'=name", "value", "flag"]
    assert rows == [[text, "-1.5", ""] for text in [f"'{each}" for each in formulas] + plain]


@pytest.mark.parametrize("renames", range(1, 6))
def test_an_interrupt_among_the_renames_leaves_the_new_results_whole(
    tmp_path, monkeypatch, renames
):
    store(tmp_path, a="old", b="old")
    replace, made = Path.replace, []

    def interrupted(source, target):
        replace(source, target)
        if tmp_path in (source.parent, Path(target).parent):
            made.append(target)
            if len(made) == renames:
                raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        store(tmp_path, overwrite=True, a="new")
    assert contents(tmp_path) == {"a": "new"}
    assert read_run(tmp_path)["files"] == ["a"]


@pytest.mark.parametrize("name", ["mine.csv", "mine.tex"])
def test_a_users_file_among_the_tables_is_not_overwritten(tmp_path, name):
    store(tmp_path, a="old")
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables" / name).write_text("mine")
    with pytest.raises(InputError, match="holds tables"):
        store(tmp_path, overwrite=True, a="new")
    assert (tmp_path / "tables" / name).read_text() == "mine"


def test_a_reports_own_figures_and_tables_are_overwritten(tmp_path):
    data = ogive.simulate(persons=1000, seed=1)
    ogive.fit(data, "2pno", "em", out=tmp_path)
    ogive.report(tmp_path, figures="pdf", tables="latex")
    assert {path.suffix for path in tmp_path.glob("*/*")} == {".svg", ".pdf", ".tex"}
    store(tmp_path, overwrite=True, a="new")
    assert contents(tmp_path) == {"a": "new"}
