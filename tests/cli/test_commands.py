import json

import pytest
from processes import launch, run

HEAVY = {"numpy", "pandas", "numba", "pymc", "cmdstanpy", "arviz", "matplotlib", "scipy", "xarray"}
LIST_MODULES = "import atexit, sys; atexit.register(lambda: print(*sys.modules))"


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("ogive.reports.fit.write_report", lambda fit, folder: None)
    monkeypatch.setattr("ogive.reports.comparison.write_report", lambda result, folder: None)
    assert run("simulate", "example", "--persons", 100, "--seed", 1, "--out", "data.csv") == 0


def fit(sampler, *more):
    return run("fit", "data.csv", "--sampler", f"toy_samplers:{sampler}", "--out", "out", *more)


@pytest.mark.parametrize(
    ("command", "word"), [("--help", "compare"), ("samplers", "stan-marginal")]
)
def test_listing_loads_no_numerical_library(command, word):
    process = launch(command, setup=LIST_MODULES)
    words = process.communicate()[0].split()
    assert process.returncode == 0
    assert {word, "ogive.cli"} <= set(words)
    assert not HEAVY.intersection(words[words.index("builtins") :])


def test_options_reach_the_fit(tmp_path):
    more = ("--model", "3pl", "--fix", "guess=0.2", "--drop", "q1", "--option", "scale=0.5")
    assert fit("Toy", *more, "--seed", 9, "--chains", 3, "--priors", "educational") == 0
    record = json.loads((tmp_path / "out" / "run.json").read_text())
    assert (record["model"], record["priors"]["name"]) == ("3pl", "educational")
    assert (record["settings"]["seed"], record["settings"]["chains"]) == (9, 3)
    assert record["sampler"]["options"]["scale"] == 0.5
    assert (record["data"]["n_items"], record["data"]["options"]["drop"]) == (7, ["q1"])
    assert "q2,guess,0.2,0," in (tmp_path / "out" / "items.csv").read_text()


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["Raises"], 1, "ZeroDivisionError: planted"),
        (["Declines"], 2, "Tuesdays"),
        (["Toy", "--model", "5pl"], 2, "There is no model"),
        (["Toy", "--option", "toy.speed=9"], 2, "no option 'speed'"),
        (["Toy", "--draws", "many"], 2, "--draws"),
        (["Astray"], 3, "Not converged: R-hat reaches"),
    ],
)
def test_exit_statuses_of_fit(arguments, status, message, capsys, tmp_path):
    assert fit(*arguments) == status
    assert message in capsys.readouterr().err
    assert (tmp_path / "out").exists() == (status == 3)


def test_a_slow_mixer_is_a_finding_and_a_disagreement_is_not(capsys):
    field = ("--samplers", "a=toy_samplers:Toy,toy_samplers:Astray", "--model", "2pno")
    assert run("compare", *field, "--out", "first") == 0
    more = ("--reference", "toy_samplers:Astray", "--option", "b.bias=1")
    field = ("--samplers", "a=toy_samplers:Toy,b=toy_samplers:Toy")
    assert run("compare", *field, *more, "--out", "second") == 3
    said = capsys.readouterr().out
    assert "a and b disagree." in said
    assert "astray cannot serve as the reference" in said


def test_a_comparison_that_all_decline_is_bad_input(tmp_path, capsys):
    field = "a=toy_samplers:Declines,b=toy_samplers:Declines"
    assert run("compare", "--samplers", field, "--out", "out") == 2
    assert "No sampler could run. a and b: It only fits Tuesdays." in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_tables_are_latex_or_not_asked_for(tmp_path, capsys):
    assert fit("Toy") == 0
    assert run("report", "out", "--tables", "none") == 2
    assert "--tables takes latex" in capsys.readouterr().err
    assert not (tmp_path / "out" / "tables").exists()


def test_names_are_not_markup_or_escapes(tmp_path, capsys):
    text = (tmp_path / "data.csv").read_text().replace("q1", "[/red]").replace("q2", "a\x1b[2Jb")
    (tmp_path / "data.csv").write_text(text)
    assert fit("Toy") == 0
    said = "".join(capsys.readouterr())
    assert "[/red]" in said
    assert "\x1b" not in said
