"""The wheel works outside the checkout, with CmdStan and without it."""

import csv
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from processes import UNPRIVILEGED

from ogive.backends import cmdstan
from ogive.cache import cache_folder
from ogive.results.storage import read_run

ROOT = Path(__file__).parents[1]
FOLDERS = {"src/ogive": "ogive"} | {
    name: f"ogive/{name}" for name in ("backends", "comparisons", "samplers", "stan_models")
}
FIT = ["fit", "data.csv", "--model", "2pno"]
SHORT = ["--chains", "2", "--warmup", "100", "--draws", "100"]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def uv(*arguments):
    run(sys.executable, "-m", "uv", *arguments)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    # Built from a copy, since setuptools would pack whatever an earlier build left behind.
    source = tmp_path_factory.mktemp("source")
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, source / folder)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    uv("build", "--wheel", "--python", sys.executable, source)
    (path,) = (source / "dist").glob("*.whl")
    return path


def installed(python, package, home):
    """Run the command of a read-only install, without extras, where no CmdStan can be found."""
    uv("venv", "--python", python, home / "env")
    uv("pip", "install", "-p", home / "env", "--constraint", ROOT / "constraints.txt", package)
    # Folders alone, since uv shares the files with its cache.
    for folder in list(home.glob("env/lib/*/site-packages/ogive/**/")):
        folder.chmod(0o555)
    plain = {
        key: value for key, value in os.environ.items() if key not in ("CMDSTAN", "PYTHONPATH")
    }
    plain |= {"HOME": str(home), "OGIVE_CACHE": str(cache_folder("")), "COLUMNS": "400"}

    def command(*arguments, **environment):
        program = home / "env" / "bin" / "ogive"
        return run(*UNPRIVILEGED, program, *arguments, cwd=home, env=plain | environment)

    return command


@pytest.fixture(scope="module")
def ogive(wheel, tmp_path_factory):
    """After its first fit."""
    command = installed(sys.executable, wheel, tmp_path_factory.mktemp("home é"))
    command("simulate", "example", "--persons", "200", "--out", "data.csv")
    assert "Compiling" in command(*FIT, "--out", "first")
    return command


def with_cmdstan():
    if reason := cmdstan.why_unavailable():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return {"CMDSTAN": str(cmdstan.find_cmdstan())}


def rows(path):
    with path.open(encoding="utf-8-sig") as table:
        return list(csv.DictReader(table))


def compared(folder):
    return {row["sampler"] for row in rows(folder / "comparison.csv") if row["min_ess"]}


def test_the_wheel_holds_every_file_of_the_package(wheel):
    expected = {
        f"{package}/{path.relative_to(ROOT / folder).as_posix()}"
        for folder, package in FOLDERS.items()
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if name.startswith("ogive/")} == expected


def test_a_second_run_compiles_nothing(ogive):
    assert "Compiling" not in ogive(*FIT, "--out", "second")


def test_without_cmdstan_it_says_how_to_get_it_and_compares_the_rest(ogive, tmp_path):
    listing = ogive("samplers")
    assert "CmdStan is not installed" in listing
    assert "cmdstanpy.install_cmdstan" in listing
    assert "pip install nutpie" in listing
    ogive("compare", "--samplers", "collapsed,gibbs,stan", *SHORT, "--out", tmp_path / "out")
    assert compared(tmp_path / "out") == {"collapsed", "gibbs"}
    assert (tmp_path / "out" / "report.html").stat().st_size > 10_000


def test_with_cmdstan_it_runs_stan(ogive, tmp_path):
    arguments = ["--samplers", "collapsed,stan", *SHORT, "--out", tmp_path / "out"]
    ogive("compare", *arguments, **with_cmdstan())
    assert compared(tmp_path / "out") == {"collapsed", "stan"}


def test_a_ready_made_study_runs_by_name(ogive, tmp_path):
    part = ["--samplers", "collapsed", "--replications", "1", "--cores", "1"]
    ogive("study", "quick", *part, "--out", tmp_path / "out")
    assert "slope" in (tmp_path / "out" / "recovery.csv").read_text("utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("stan", [False, True], ids=["bare", "cmdstan"])
@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.parametrize("python", ["3.12", "3.13"])
def test_every_install_compares_and_runs_a_whole_study(python, source, stan, wheel, tmp_path):
    """The git URL gives the last commit. uv fetches a Python that is not on PATH."""
    package = wheel if source == "wheel" else f"git+{ROOT.as_uri()}"
    environment = with_cmdstan() if stan else {}
    ogive = installed(python, package, tmp_path)
    ogive("compare", *SHORT, "--out", "comparison", **environment)
    ogive("study", "quick", "--out", "study", **environment)
    ogive("simulate", "example", "--model", "graded", "--group", "a,b=0.5", "--out", "survey.csv")
    ogive("fit", "survey.csv", "--model", "graded", "--group", "group", "--out", "survey")
    assert {row["group"] for row in rows(tmp_path / "survey" / "population.csv")} == {"a", "b"}
    samplers = compared(tmp_path / "comparison")
    assert samplers >= {"collapsed", "mmnuts", "gibbs", "pymc"}
    assert ("stan" in samplers) == stan
    assert [row["status"] for row in rows(tmp_path / "study" / "fits.csv")] == ["done"] * 80
    for folder in (tmp_path / "comparison", tmp_path / "study"):
        assert (folder / "report.html").stat().st_size > 10_000
        assert read_run(folder)["versions"]["python"].startswith(python)
