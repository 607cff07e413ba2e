"""`ogive check` as its users meet it."""

import os
import warnings
from dataclasses import dataclass, replace

import numpy as np
import pytest
from browser import opened
from planted_samplers import Walk
from toy_samplers import Declines, Dies, Raises

import ogive
from ogive.cli import main
from ogive.conformance.cases import CASES, FEATURE_CASES
from ogive.sampling.registry import resolve_sampler

SLOW = pytest.mark.slow
NATIVE = ["collapsed", "mmnuts", "gibbs", "metropolis"]
OTHERS = ["stan", "pymc", "pymc-marginal", "stan-marginal", "nutpie", "nutpie-marginal"]


@pytest.mark.parametrize("name", [*NATIVE, *(pytest.param(name, marks=SLOW) for name in OTHERS)])
def test_built_in_samplers_pass(name):
    if not os.environ.get("CI") and (reason := resolve_sampler(name).unavailable()):
        pytest.skip(reason)
    result = ogive.assert_conforms(name, cores=1)
    declared = [each for each in FEATURE_CASES.values() if each in resolve_sampler(name).features]
    assert list(result.table.check).count("exact posterior") == len(CASES) + len(declared)
    assert result.resolution < 0.25


@pytest.mark.parametrize("name", ["stan", "pymc"])
def test_the_rivals_find_a_free_population(name):
    if not os.environ.get("CI") and (reason := resolve_sampler(name).unavailable()):
        pytest.skip(reason)
    data = ogive.simulate("example", 200, model="2pl", group="a,b=1", covariates="x=1", seed=1).data
    options = {"group": "group", "covariates": "x", "chains": 2, "cores": 1, "progress": False}
    exact = ogive.fit(data, "2pl", **options).population[2:]
    with warnings.catch_warnings(action="ignore"):
        found = ogive.fit(data, "2pl", name, warmup=150, draws=200, **options).population[2:]
    assert (abs(found["mean"] - exact["mean"]) < 0.6 * exact["sd"]).all()


def test_an_estimator_gets_the_checks_that_apply():
    result = ogive.assert_conforms("em", thorough=True)
    assert set(result.table.check) == {"contract", "seeds", "near the posterior", "recovery"}
    assert "only gross errors" in result.verdict


class Careless(ogive.Sampler):
    name = "careless"
    approximate = True

    def unsupported(self, problem):
        return None if problem.model.name == "2pno" else "Only the 2pno."

    def sample(self, problem, run):
        filled = ogive.Responses.from_matrix(np.nan_to_num(problem.responses.to_matrix()))
        return resolve_sampler("em").sample(replace(problem, responses=filled), run)


def test_an_estimator_that_reads_missing_as_wrong_fails():
    failed = {finding.check for finding in ogive.check(Careless).faults}
    assert failed == {"near the posterior", "recovery"}


def test_declining_everything_fails():
    with pytest.raises(AssertionError, match="declined every model"):
        ogive.assert_conforms(Declines)


@pytest.mark.parametrize(("sampler", "words"), [(Raises, "planted"), (Dies, "killed by signal 9")])
def test_a_crash_is_a_failed_check(sampler, words):
    (finding,) = ogive.check(sampler).faults
    assert (finding.check, finding.status) == ("contract", "failed")
    assert words in finding.message


@dataclass(frozen=True)
class Absent(Declines):
    def unavailable(self):
        return "Install the missing part."


@pytest.mark.parametrize(
    ("sampler", "settings", "words"),
    [
        ("no-such", {}, "There is no sampler"),
        (Absent, {}, "Install the missing part"),
        (Walk, {"replications": 50}, "add --thorough"),
        (Walk, {"thorough": True, "replications": 3}, "--replications takes"),
        (Walk, {"time_limit": 0}, "--time-limit takes"),
        (Walk, {"options": "stride=3"}, "no option 'stride'"),
        (Walk, {"draws": 10**8}, "at most"),
    ],
)
def test_bad_input(sampler, settings, words):
    with pytest.raises(ogive.InputError, match=words):
        ogive.check(sampler, **settings)


def test_a_thorough_check_of_a_sampler_with_one_model_and_its_report(tmp_path, capsys, monkeypatch):
    from ogive.api import check
    from ogive.conformance import session

    monkeypatch.setattr(check, "THOROUGH", check.QUICK)
    monkeypatch.setattr(session, "CASES", CASES[:1])
    arguments = ["check", "planted_samplers:Walk", "--option", "only=2pl", "--cores", "1"]
    with pytest.raises(SystemExit) as stopped:
        main([*arguments, "--thorough", "--replications", "20", "--out", str(tmp_path)])
    said = capsys.readouterr().out
    assert not stopped.value.code, said
    assert "declined: coverage (2pno" in said
    assert "passed: exact posterior (2pl, log-normal priors, missing cells)" in said
    result = ogive.load(tmp_path)
    assert result.verdict in said
    assert {row["model"] for row in result.ranks} == {"2pl"}
    assert (tmp_path / "figures" / "ranks-2pl.svg").is_file()
    with opened(tmp_path / "report.html") as page:
        assert result.verdict in page.inner_text("main")
        assert page.locator("figure img").count() == 1


@SLOW
@pytest.mark.parametrize("name", NATIVE)
def test_native_samplers_pass_the_thorough_check(name):
    ogive.assert_conforms(name, thorough=True)


@SLOW
def test_false_alarms_are_rare():
    results = [ogive.check("mmnuts", seed=seed, cores=1) for seed in range(1, 51)]
    alarms = [repr(result) for result in results if not result.passed]
    assert len(alarms) <= 1, "\n".join(alarms)
