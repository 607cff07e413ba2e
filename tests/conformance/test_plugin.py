"""The example plugin, installed by pip into a folder of its own, works in every command."""

import ast
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from processes import run

import ogive

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "ogive-hmc"
GUIDE = ROOT / "docs" / "enter-your-own.md"
SHORT = ["--warmup", "60", "--draws", "40", "--cores", "1"]


@pytest.fixture(scope="module", autouse=True)
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugin")
    source = shutil.copytree(EXAMPLE, folder / "source")  # a build leaves files behind
    offline = ["--no-deps", "--no-build-isolation", "--no-index"]
    pip = [sys.executable, "-m", "pip", "install", "--quiet", *offline]
    subprocess.run([*pip, "--target", folder / "site", source], check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder / "site")
        yield
    sys.modules.pop("ogive_hmc", None)


def test_it_is_listed(capsys):
    assert run("samplers") == 0
    assert re.search(r"hmc +yes .*Hamiltonian Monte Carlo on the items", capsys.readouterr().out)


def test_it_is_checked(tmp_path):
    # Runs this short must show no fault, but may be too short to pass.
    lengths = ["--warmup", "100", "--draws", "50", "--time-limit", "8", "--cores", "1"]
    assert run("check", "hmc", *lengths, "--option", "steps=2", "--out", tmp_path) in (0, 3)
    table = ogive.load(tmp_path).table
    assert list(table.status[:2]) == ["passed", "passed"]
    assert list(table.check[2:]) == [*["exact posterior"] * 9, "effective sample size"]


def test_it_is_compared(tmp_path):
    arguments = ["--samplers", "hmc", "--model", "2pno", "--chains", "2", *SHORT]
    assert run("compare", *arguments, "--out", tmp_path) == 0
    (row,) = pd.read_csv(tmp_path / "comparison.csv").itertuples()
    assert row.sampler == "hmc"
    assert row.min_ess > 0


def test_it_is_studied(tmp_path):
    arguments = ["--samplers", "hmc", "--replications", "1", "--only", "persons=500", *SHORT]
    assert run("study", "quick", *arguments, "--out", tmp_path) == 0
    estimates = ogive.load(tmp_path).estimates
    assert set(estimates.sampler) == {"hmc"}
    assert estimates["estimate"].notna().all()


def test_it_uses_public_names_only():
    source = (EXAMPLE / "ogive_hmc.py").read_text("utf-8")
    nodes = list(ast.walk(ast.parse(source)))
    assert not [n for n in nodes if isinstance(n, ast.ImportFrom) and "ogive" in n.module]
    assert set(re.findall(r"\bogive\.([A-Za-z]\w*)", source)) <= set(ogive.__all__)


def test_the_guide_shows_it_as_it_is():
    assert (EXAMPLE / "ogive_hmc.py").read_text("utf-8") in GUIDE.read_text("utf-8")


@pytest.mark.slow
def test_it_passes():
    ogive.assert_conforms("hmc", cores=1)


def test_the_second_example_finds_the_thresholds(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    data = ogive.simulate("example", persons=300, seed=1, model="2pl")
    fit = ogive.fit(data, "2pl", "walk:Walk", priors="weak", chains=2, warmup=300, draws=300)
    assert data.truth["threshold"].corr(fit.item_table.set_index("item")["threshold"]) > 0.9


@pytest.mark.slow
def test_the_second_example_passes(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    ogive.assert_conforms("walk:Walk", cores=1)
