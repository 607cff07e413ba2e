import os
import subprocess

import numpy as np
import pytest
from native_helpers import differences, file_problem, make_problem, run

from ogive import Problem, Responses
from ogive.likelihood.marginal import MarginalLikelihood
from ogive.likelihood.mode import LARGEST_SLOPE, find_mode
from ogive.model.quadrature import Quadrature

# Bock and Lieberman (1970), section 7: the counts of the patterns 00000, 00001, … 11111.
LSAT_7 = [12, 19, 1, 7, 3, 19, 3, 17, 10, 5, 3, 7, 7, 23, 8, 28]
LSAT_7 += [7, 39, 11, 34, 14, 51, 15, 90, 6, 25, 7, 35, 18, 136, 32, 308]

R_MIRT = """
suppressMessages(library(mirt)); data <- read.table(commandArgs(TRUE)[1], na.strings = "nan")
data <- data[rowSums(!is.na(data)) > 0, ]
fit <- mirt(data, 1, "2PL", quadpts = 121, TOL = 1e-6, verbose = FALSE)
cat(sprintf("%.12g", c(extract.mirt(fit, "logLik"), t(coef(fit, simplify = TRUE)$items[, 1:2]))))
"""


def test_it_gives_the_published_lsat_estimates():
    patterns = (np.arange(32)[:, None] >> np.arange(4, -1, -1)) & 1
    responses = Responses.from_matrix(np.repeat(patterns, LSAT_7, axis=0))
    (estimate,) = run("em", Problem.build(responses, "2pl", "none")).chains
    assert estimate.items[0, :, 0] == pytest.approx([0.988, 1.081, 1.706, 0.765, 0.736], abs=2e-3)
    assert -estimate.items[0, :, 1] == pytest.approx([1.856, 0.808, 1.804, 0.486, 1.855], abs=2e-3)
    assert estimate.info["log_likelihood"] == pytest.approx(-2658.805, abs=1e-3)


def test_it_gives_the_published_likelihood_of_lsat_6(shared_data):
    mode = find_mode(file_problem(shared_data / "real/lsat6.csv", "2pl", "none"))
    assert mode.log_likelihood == pytest.approx(-2466.653, abs=1e-3)


SLOWER_IN_R = ("ecpe", "fractions", "npi", "pisa12_us_math", "psvtr_rotation", "taylor_anxiety")


@pytest.mark.parametrize(
    "name", ["spm_ls", *(pytest.param(name, marks=pytest.mark.slow) for name in SLOWER_IN_R)]
)
def test_it_agrees_with_r_mirt(name, shared_data, tmp_path):
    if not (rscript := os.environ.get("OGIVE_RSCRIPT")):
        assert not os.environ.get("CI"), "CI must provide R's mirt"
        pytest.skip("OGIVE_RSCRIPT does not name an Rscript that has mirt")
    problem = file_problem(shared_data / f"real/{name}.csv", "2pl", "none")
    np.savetxt(tmp_path / "data", problem.responses.to_matrix(), fmt="%g")
    output = subprocess.check_output([rscript, "-e", R_MIRT, tmp_path / "data"])
    log_likelihood, *line = map(float, output.split())
    mode = find_mode(problem)
    assert mode.log_likelihood == pytest.approx(log_likelihood, abs=0.01)
    assert np.allclose(mode.items[:, :2] * [1, -1], np.reshape(line, (-1, 2)), atol=0.005)


@pytest.mark.parametrize(
    ("priors", "n_persons", "n_items", "model", "missing"),
    [
        *((p, 800, 6, "4pl", 0.3) for p in ("weak", "educational", "psychological-conjugate")),
        ("tu2008", 800, 6, "4pl", 0.3),
        ("weak", 300, 75, "2pno", 0),  # a long test, with narrow posteriors
        ("weak", 600, 20, "3pno", 0.8),  # where some persons answer nothing
    ],
)
def test_the_mode_is_flat_and_its_errors_come_from_the_curvature(
    priors, n_persons, n_items, model, missing
):
    fix = {"slip": [0] + [np.nan] * (n_items - 1)}
    problem, _ = make_problem(n_persons, n_items, model, priors, missing=missing, fix=fix)
    (estimate,) = run("em", problem).chains
    density = problem.on_grid(estimate.grid).marginal()
    top = density.position(estimate.items[0])
    assert estimate.settled
    assert np.abs(differences(lambda x: density(x)[0], top)).max() < 0.01
    steps = 1e-5 * np.eye(density.size)
    hessian = [(density(top + step)[1] - density(top - step)[1]) / 2e-5 for step in steps]
    moved = density.items(top + steps) - density.items(top - steps)
    rates = np.diag(moved[:, problem.free]) / 2e-5
    expected = rates * np.sqrt(np.diag(np.linalg.inv(-np.array(hessian))))
    assert np.allclose(estimate.standard_errors[:, :4][problem.free], expected, rtol=0.005)
    assert np.isnan(estimate.standard_errors[0, 3])
    slope, threshold = estimate.items[0, 0, :2]
    along = np.array([-threshold, 1]) / slope  # the difficulty, by log slope and threshold
    variance = along @ np.linalg.inv(-np.array(hessian))[:2, :2] @ along
    assert estimate.standard_errors[0, 4] == pytest.approx(np.sqrt(variance), rel=0.005)


@pytest.mark.parametrize(("n_persons", "n_items", "model"), [(1000, 20, "2pl"), (200, 40, "2pno")])
def test_under_learned_priors_it_stands_near_the_posterior(n_persons, n_items, model):
    """The joint mode would shrink the items too far together, and understate their errors."""
    problem, _ = make_problem(n_persons, n_items, model)
    (estimate,) = run("em", problem).chains
    draws = run("collapsed", problem, draws=500).items.reshape(-1, n_items, 4)[..., :2]
    shifts = (estimate.items[0, :, :2] - np.median(draws, axis=0)) / draws.std(axis=0)
    assert np.abs(shifts).max() < 0.5
    ratios = estimate.standard_errors[:, :2] / draws.std(axis=0)
    assert np.median(ratios, axis=0) == pytest.approx([1, 1], abs=0.07)


def test_a_long_test_takes_few_steps():
    """Plain EM needs hundreds here, since it is slow to stretch and shift the ability scale."""
    assert find_mode(make_problem(2000, 100, "2pl", "none")[0]).evaluations < 15


def test_a_slope_with_no_finite_maximum_is_capped_and_named():
    matrix = make_problem(300, 6, "2pno")[0].responses.to_matrix()
    problem = Problem.build(Responses.from_matrix(np.c_[matrix, matrix[:, 0]]), "2pno", "none")
    (estimate,) = run("em", problem).chains
    assert estimate.items[0, [0, 6], 0].tolist() == [LARGEST_SLOPE] * 2
    assert "q1 and q7" in estimate.notes[0]
    fine = MarginalLikelihood(problem, Quadrature.even(2001)).log_likelihood(estimate.items[0])
    assert estimate.info["log_likelihood"] == pytest.approx(fine, abs=0.005)


def test_items_that_all_stop_at_a_bound_have_no_errors():
    matrix = np.repeat(np.arange(40)[:, None] % 2, 3, axis=1)
    (estimate,) = run("em", Problem.build(Responses.from_matrix(matrix), "2pno", "none")).chains
    assert estimate.items[0, :, 0].tolist() == [LARGEST_SLOPE] * 3
    assert np.isnan(estimate.standard_errors).all()


def test_learned_priors_leave_the_items_as_far_apart_as_the_posterior_does():
    """The joint mode would shrink them too far together."""
    problem, _ = make_problem(40, 60, "2pl")
    estimate = run("em", problem).items[0, 0, :, 0]
    posterior = np.log(run("collapsed", problem, draws=300).items[..., 0]).mean(axis=(0, 1))
    assert np.log(estimate).std() / posterior.std() == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize("n_persons", [8, 30])
def test_learned_priors_keep_the_scale_where_items_outnumber_persons(n_persons):
    problem, truth = make_problem(n_persons, 1000, "2pl", "default")
    found = run("em", problem)
    thresholds = found.items[0, 0, :, 1]
    assert abs(found.abilities.mean.mean()) < 0.4 and 0.6 < found.abilities.mean.std() < 1.4
    assert np.corrcoef(thresholds, truth[:, 1])[0, 1] > 0.6
    assert 0.5 < thresholds.std() / truth[:, 1].std() < 1.1
