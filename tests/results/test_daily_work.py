"""Adding to a comparison, several data sets, and what goes into a paper."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from processes import run

import ogive
from ogive.reports.latex import tabular
from ogive.reports.page import Table

FORMAT_1 = Path(__file__).parent / "format-1"
ODD = r"[a]_$x$ & 100% #1 {b} \input ~^ <c> | -- `` *"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    paths = [folder / "a" / "test.csv", folder / "b" / "test.csv"]
    for seed, path in enumerate(paths, 1):
        ogive.simulate("example", 200 * seed, model="2pl", seed=seed, out=path)
    return paths


@pytest.fixture(scope="module")
def several(files, tmp_path_factory):
    out = tmp_path_factory.mktemp("several") / "out"
    stated = "--model", "2pl", "--priors", "educational", "--seed", 5
    assert run("compare", *files, *stated, "--samplers", "collapsed,laplace", "--out", out) == 0
    return out


def compiled(folder, body, packages="graphicx,longtable"):
    """The text of the PDF that LaTeX makes."""
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("pdflatex or pdftotext is missing")
    source = rf"\documentclass{{article}}\usepackage{{{packages}}}"
    source += rf"\begin{{document}}{body}\end{{document}}"
    (folder / "paper.tex").write_text(source)
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    return subprocess.check_output(
        ["pdftotext", "-layout", "paper.pdf", "-"], cwd=folder, text=True
    )


def whole_paper(folder):
    assert run("report", folder, "--figures", "pdf", "--tables", "latex") == 0
    tables = [rf"\input{{tables/{path.stem}}}" for path in folder.glob("tables/*.tex")]
    figures = [rf"\includegraphics{{figures/{path.stem}}}" for path in folder.glob("figures/*.pdf")]
    assert tables
    assert figures
    for path in folder.glob("figures/*.pdf"):
        assert b"/Subtype /Type3" not in path.read_bytes()
    return compiled(folder, "\n\n".join(tables + figures))


def test_several_files_give_one_table_and_one_plot(several, files):
    table = pd.read_csv(several / "comparison.csv")
    assert table[["data", "sampler"]].to_numpy().tolist() == [
        [data, sampler] for data in ("test", "test-2") for sampler in ("collapsed", "laplace")
    ]
    assert (several / "figures" / "efficiency.svg").exists()
    stored = ogive.load(several)
    alone = ogive.fit(files[1], "2pl", priors="educational", seed=5, progress=False)
    assert (stored["test-2"]["collapsed"].draws == alone.draws).all()
    assert "test-2" in stored._repr_html_()


def test_the_split_multiplies_back_to_the_efficiency(several):
    row = ogive.load(several)["test"].table.iloc[0]
    assert 0 < row.warmup_s < row.cpu_s == row.converged_s
    after = 1 - row.warmup_s / row.cpu_s
    assert row.ess_per_gradient / row.s_per_gradient * after == pytest.approx(row.ess_per_s)
    steps = ogive.load(several)["test"]["collapsed"].stats["n_steps"].sum()
    assert row.ess_per_gradient == pytest.approx(row.min_ess / steps)


def test_adding_runs_only_the_new_sampler_under_what_is_stored(several, tmp_path):
    out = shutil.copytree(several, tmp_path / "out")
    before = (out / "test" / "collapsed" / "fit.nc").stat().st_mtime_ns
    assert run("compare", "--add", "--samplers", "mmnuts", "--out", out) == 0
    assert (out / "test" / "collapsed" / "fit.nc").stat().st_mtime_ns == before
    stored = ogive.load(out)
    assert list(stored.table["sampler"]) == ["collapsed", "laplace", "mmnuts"] * 2
    added = stored["test-2"]["mmnuts"].record
    assert (added["model"], added["priors"]["name"]) == ("2pl", "educational")
    assert added["settings"]["seed"] == 5
    assert stored["test-2"].agreement.agrees == {"collapsed": True, "mmnuts": True}
    assert "mmnuts" in (out / "report.html").read_text()


def test_adding_refuses_another_posterior_and_a_taken_label(several, files, tmp_path):
    out = shutil.copytree(several / "test", tmp_path / "out")
    before = (out / "run.json").read_text()
    for words, given in {
        "--model 2pl": {"model": "3pl"},
        "--priors educational": {"priors": "weak"},
        "other responses": {"data": files[1]},
        "another label": {"samplers": "laplace"},
        "takes the --samplers": {"samplers": None},
    }.items():
        with pytest.raises(ogive.InputError, match=words):
            ogive.compare(**{"samplers": "em"} | given, add=True, out=out)
    assert (out / "run.json").read_text() == before
    ogive.compare(files[0], "2pl", "laplace", draws=50, add=True, overwrite=True, out=out)
    stored = ogive.load(out)
    assert list(stored.fits) == ["collapsed", "laplace"]
    assert len(stored["laplace"].pooled) == 50


def test_a_comparison_of_format_1_takes_another_sampler(tmp_path):
    out = shutil.copytree(FORMAT_1 / "comparison", tmp_path / "out")
    earlier = ogive.load(out).table
    ogive.compare(samplers="laplace", add=True, out=out, progress=False)
    stored = ogive.load(out)
    pd.testing.assert_frame_equal(stored.table[:-1], earlier, check_dtype=False)
    assert stored["laplace"].problem.priors == stored["collapsed"].problem.priors


def test_times_from_two_processors_are_not_set_against_each_other(several, tmp_path):
    out = shutil.copytree(several / "test", tmp_path / "out")
    assert "cannot be compared" not in repr(ogive.load(out))
    record = json.loads((path := out / "laplace" / "run.json").read_text())
    path.write_text(json.dumps(record | {"hardware": record["hardware"] | {"processor": "Z80"}}))
    assert "The times cannot be compared" in repr(ogive.load(out))


def test_tables_and_figures_compile_as_they_are(several, tmp_path):
    text = whole_paper(out := shutil.copytree(several, tmp_path / "out"))
    error = ogive.load(out)["test-2"].table["mean_error"][1]
    assert any("laplace" in line and f"{error:.2f}" in line for line in text.splitlines())
    assert "CPU seconds to converge" in text  # an axis, whose label is still text
    assert "collapsed" in whole_paper(out / "test")


@pytest.mark.parametrize("folder", [FORMAT_1 / "fit", FORMAT_1.parents[1] / "studies" / "format-1"])
def test_so_do_those_of_other_results(folder, tmp_path):
    assert "threshold" in whole_paper(shutil.copytree(folder, tmp_path / "out"))


def test_a_users_text_stays_text_in_a_long_table(tmp_path):
    text = compiled(tmp_path, tabular(Table([ODD, "µs"], [[ODD, "−1"], ["*é", "–"]] * 40)))
    for piece in ("[a]", "$x$ & 100% #1 {b} \\input", "<c> | --"):
        assert text.count(piece) > 40
