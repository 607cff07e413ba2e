"""The integrals that samplers are judged by."""

import ast
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats

import ogive
from ogive.conformance import exact
from ogive.conformance import reference_model as plain
from ogive.conformance.cases import CASES, Case
from ogive.conformance.exact import exact_posterior, integrate
from ogive.conformance.posterior import QUICK


def test_it_agrees_with_a_dense_grid_on_one_item():
    """For the normal ogive, one item's chance of a right answer has a closed form."""
    answers = ogive.Responses.from_matrix([[1]] * 14 + [[0]] * 6)
    problem = ogive.Problem.build(answers, "3pno", "tu2008", {"guess": np.nan})
    axes = np.linspace(0.02, 9, 150), np.linspace(-10, 10, 150), np.linspace(0.002, 0.9, 90)
    slope, difficulty, guess = np.meshgrid(*axes, sparse=True)
    right = guess + (1 - guess) * special.ndtr(-slope * difficulty / np.hypot(1, slope))
    mass = right**14 * (1 - right) ** 6 * stats.lognorm.pdf(slope, 0.5)
    mass = mass * stats.norm.pdf(difficulty, 0, 2) * stats.beta.pdf(guess, 5, 17)
    mass /= mass.sum()
    values = slope, slope * difficulty, guess
    mean = np.array([(mass * value).sum() for value in values])
    sd = np.sqrt([(mass * value**2).sum() for value in values] - mean**2)
    found = integrate(problem, 2**13)
    assert found.mean[:3] == pytest.approx(mean, abs=2e-3)
    assert found.sd[:3] == pytest.approx(sd, rel=5e-3)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_its_own_error_is_negligible(case):
    found = exact_posterior(case, QUICK.points)
    errors = found.means.std(axis=0, ddof=1) / np.sqrt(len(found.means)) / found.sd
    assert errors.max() < 0.01  # Monte Carlo errors at the wanted ESS are 0.026


def test_finer_nodes_change_nothing(monkeypatch):
    problem = CASES[0].problem()  # it has the steepest curves
    usual = integrate(problem, 2**10)
    nodes = np.linspace(-8, 8, 161)
    for module in (plain, exact):
        monkeypatch.setattr(module, "NODES", nodes)
        monkeypatch.setattr(module, "WEIGHTS", stats.norm.pdf(nodes) / stats.norm.pdf(nodes).sum())
    finer = integrate(problem, 2**10)
    assert np.abs((finer.mean - usual.mean) / usual.sd).max() < 1e-3


def test_a_person_with_no_answers_keeps_the_prior():
    found, problem = exact_posterior(CASES[0], QUICK.points), CASES[0].problem()
    (at,) = problem.free.sum() + np.flatnonzero(problem.responses.answered == 0)[:1]
    assert (found.mean[at], found.sd[at]) == pytest.approx((0, 1), abs=1e-6)


@pytest.mark.parametrize("case", CASES[2:], ids=str)
def test_the_bound_on_guess_plus_slip_bites(case, monkeypatch):
    problem = case.problem()
    bounded = exact_posterior(case, QUICK.points)

    def unbounded(*arguments):
        items, inside = plain.items_at(*arguments)
        return items, np.ones_like(inside)

    monkeypatch.setattr(exact, "items_at", unbounded)
    assert np.abs((integrate(problem, 2**12).mean - bounded.mean) / bounded.sd).max() > 0.15


@pytest.mark.parametrize("module", [plain, exact])
def test_it_uses_none_of_the_kernels(module):
    tree = ast.parse(Path(module.__file__).read_text("utf-8"))
    used = [node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    assert not [name for name in used if name.startswith(("ogive.kernels", "ogive.likelihood"))]


def test_it_finds_a_posterior_that_is_far_narrower_than_its_priors():
    found = integrate(Case("graded", "weak").problem(), 2**14)
    assert np.median([1 / (weights @ weights) for _, weights in found.points]) > 300


def test_it_is_remembered_for_each_set_of_priors(tmp_path, monkeypatch):
    monkeypatch.setenv("OGIVE_CACHE", str(tmp_path))
    priors = CASES[0].problem().priors
    steeper = replace(priors, slope=priors.slope._replace(first=1.0))
    cases = [replace(CASES[0], priors=each) for each in (priors, steeper)]
    first, second = (exact_posterior(case, 256).mean for case in cases)
    assert second[0] > first[0]
    monkeypatch.setattr("ogive.conformance.exact.integrate", None)
    assert (exact_posterior(cases[0], 256).mean == first).all()
