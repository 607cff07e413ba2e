"""Who gets which priors when the user has not named them."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from study_helpers import TINY, Sketch
from toy_samplers import Toy

import ogive
from ogive import InputError
from ogive.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::ogive.console.OgiveWarning")
DATA = ogive.simulate("example", 60, seed=1, model="2pno").data
FORMAT_1 = Path(__file__).parents[1] / "results" / "format-1"
SLOPE = {"slope": {"family": "log-normal", "mean": 0, "sd": 2}}


class Undeclared(Toy):
    name = "undeclared"
    features = ()


class UndeclaredSketch(Sketch):
    features = ()


def test_a_sampler_that_has_declared_them_gets_learned_priors():
    fit = ogive.fit(DATA, "2pno", Toy)
    assert fit.problem.priors.name == "default" and fit.problem.features
    assert "declared" not in repr(fit)


def test_one_that_has_not_gives_the_whole_run_weak_priors_with_a_note(tmp_path):
    with pytest.warns(UserWarning, match="undeclared has not declared learned priors"):
        comparison = ogive.compare(DATA, "2pno", [Toy, Undeclared], out=tmp_path)
    assert [fit.problem.priors.name for fit in comparison.fits.values()] == ["weak", "weak"]
    assert "has not declared learned priors" in (tmp_path / "report.html").read_text()
    choice = ogive.models(DATA, "2pno,2pl", Undeclared)
    assert [fit.problem.priors.name for fit in choice.fits.values()] == ["weak", "weak"]


def test_the_command_line_tells_unnamed_priors_from_default_ones(tmp_path, capsys):
    DATA.to_csv(tmp_path / "data.csv", index=False)
    command = ["fit", str(tmp_path / "data.csv"), "--sampler", f"{__name__}:Undeclared"]
    with pytest.raises(SystemExit, match="2"):
        main([*command, "--priors", "default", "--out", str(tmp_path / "named")])
    assert "--priors weak" in capsys.readouterr().err
    with pytest.raises(SystemExit, match="0"):
        main([*command, "--out", str(tmp_path / "unnamed")])
    assert ogive.load(tmp_path / "unnamed").problem.priors.name == "weak"


def test_what_a_file_leaves_out_falls_back_too():
    priors = ogive.fit(DATA, "2pno", Undeclared, priors=SLOPE).problem.priors
    assert (priors.slope.second, priors.location.second, priors.weights[1]) == (2, 2.5, None)


def test_a_result_of_format_1_keeps_its_priors_under_their_new_name(tmp_path):
    comparison = ogive.load(FORMAT_1 / "comparison")
    fit = comparison["collapsed"]
    assert comparison.record["priors"]["name"] == fit.problem.priors.name == "weak"
    assert fit.problem.priors == ogive.Problem.build(fit.problem.responses, "2pl", "weak").priors
    assert ogive.load(fit.save(tmp_path)).record["format_version"] == 2
    assert ogive.load(tmp_path).status == fit.status
    assert ogive.report(shutil.copytree(FORMAT_1 / "comparison", tmp_path / "again")).exists()


def test_a_reference_passes_its_priors_on(tmp_path):
    ogive.fit(DATA, "2pno", Toy, priors="tu2008", out=tmp_path)
    comparison = ogive.compare(DATA, "2pno", [Undeclared], reference=tmp_path)
    assert comparison["undeclared"].problem.priors.name == "tu2008"
    with pytest.raises(InputError, match="fitted with --priors tu2008"):
        ogive.compare(DATA, "2pno", [Toy], reference=tmp_path, priors="default")


def test_a_plugin_cannot_be_judged_by_a_reference_with_learned_priors():
    reference = ogive.fit(DATA, "2pno", Toy)
    with pytest.raises(InputError, match="--priors weak"):
        ogive.compare(DATA, "2pno", [Undeclared], reference=reference)


@pytest.mark.parametrize(
    ("first", "priors", "status"),
    [(Sketch, "default", "skipped"), (UndeclaredSketch, "weak", "done")],
)
def test_a_resumed_study_keeps_its_priors(tmp_path, first, priors, status):
    spec = TINY | {"replications": 1}
    began = ogive.study(spec | {"samplers": {"first": first}}, out=tmp_path).fits
    samplers = {"first": first, "declared": Toy, "undeclared": Undeclared}
    resumed = ogive.study(spec | {"samplers": samplers}, out=tmp_path)
    assert set(resumed.cells["priors"]) == {priors}
    assert resumed.fits["status"].tolist() == ["done", "done", status]
    pd.testing.assert_series_equal(resumed.fits["cpu_s"][:1], began["cpu_s"])
    assert status == "done" or "--priors weak" in resumed.fits["reason"][2]
