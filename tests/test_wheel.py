"""The wheel works outside the checkout, with CmdStan and without it."""

import csv
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from ogive.backends import cmdstan
from ogive.cache import cache_folder

ROOT = Path(__file__).parents[1]
FOLDERS = {"src/ogive": "ogive"} | {
    name: f"ogive/{name}" for name in ("backends", "comparisons", "samplers", "stan_models")
}
SHORT = ["--chains", "2", "--warmup", "100", "--draws", "100"]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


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


@pytest.fixture(
    scope="module",
    params=[
        pytest.param((sys.executable, "wheel"), id="wheel"),
        pytest.param(("3.12", "git"), id="3.12-git", marks=pytest.mark.slow),
    ],
)
def ogive(request, wheel, tmp_path_factory):
    """Run the command of a plain install, without extras, where no CmdStan can be found."""
    home = tmp_path_factory.mktemp("home é")
    python, package = request.param[0], wheel
    if request.param[1] == "git":
        package = f"git+{ROOT.as_uri()}"
    uv("venv", "--python", python, home / "env")
    uv("pip", "install", "-p", home / "env", "--constraint", ROOT / "constraints.txt", package)
    plain = {
        key: value for key, value in os.environ.items() if key not in ("CMDSTAN", "PYTHONPATH")
    }
    plain |= {"HOME": str(home), "OGIVE_CACHE": str(cache_folder("")), "COLUMNS": "400"}

    def command(*arguments, **environment):
        return run(home / "env" / "bin" / "ogive", *arguments, cwd=home, env=plain | environment)

    yield command
    # So an install may be read-only.
    assert not list((home / "env").glob("lib/*/site-packages/ogive/**/*.nb[ic]"))


def compared(folder):
    with (folder / "comparison.csv").open(encoding="utf-8-sig") as table:
        return {row["sampler"] for row in csv.DictReader(table) if row["min_ess"]}


def test_the_wheel_holds_every_file_of_the_package(wheel):
    expected = {
        f"{package}/{path.relative_to(ROOT / folder).as_posix()}"
        for folder, package in FOLDERS.items()
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if name.startswith("ogive/")} == expected


def test_without_cmdstan_it_says_how_to_get_it_and_compares_the_rest(ogive, tmp_path):
    listing = ogive("samplers")
    assert "CmdStan is not installed" in listing
    assert "cmdstanpy.install_cmdstan" in listing
    assert "pip install nutpie" in listing
    ogive("compare", "--samplers", "collapsed,gibbs,stan", *SHORT, "--out", tmp_path / "out")
    assert compared(tmp_path / "out") == {"collapsed", "gibbs"}
    assert (tmp_path / "out" / "report.html").stat().st_size > 10_000


def test_with_cmdstan_it_runs_stan(ogive, tmp_path):
    if reason := cmdstan.why_unavailable():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    arguments = ["--samplers", "collapsed,stan", *SHORT, "--out", tmp_path / "out"]
    ogive("compare", *arguments, CMDSTAN=str(cmdstan.find_cmdstan()))
    assert compared(tmp_path / "out") == {"collapsed", "stan"}


def test_a_ready_made_study_runs_by_name(ogive, tmp_path):
    part = ["--samplers", "collapsed", "--replications", "1", "--cores", "1"]
    ogive("study", "quick", *part, "--out", tmp_path / "out")
    assert "slope" in (tmp_path / "out" / "recovery.csv").read_text("utf-8")
