"""Posteriors with more than one mode."""

from dataclasses import replace

import numpy as np
import pytest
from hard_cases import names, two_traits
from native_helpers import run
from scipy import special, stats
from toy_samplers import Toy

import ogive
from ogive import Problem, Responses
from ogive.diagnostics import summarise
from ogive.likelihood.mode import find_mode
from ogive.likelihood.search import nearest_modes, search_modes
from ogive.model.prior_draws import sample_prior

pytestmark = pytest.mark.filterwarnings("ignore::ogive.console.OgiveWarning")
FEW_STEEP = two_traits(1, 600, (10, 3), (0.55, 3.5))


def mirrored(extra_persons=0):
    """Two unrelated sets of five items, which swap places in half of the persons: without extra
    persons, either set is the ability in exactly half of the posterior."""
    half = two_traits(2, 150, (5, 5), (1.2, 1.2))
    return np.r_[half, np.roll(half, 5, axis=1), half[:extra_persons]]


def test_the_classical_start_leads_to_a_minor_mode():
    problem = Problem.build(Responses.from_matrix(FEW_STEEP), "2pno")
    assert find_mode(problem).log_mass < search_modes(problem)[0].log_mass - 20


@pytest.mark.parametrize(
    ("sampler", "seed"), [("collapsed", 1), ("collapsed", 2), ("em", 1), ("mmnuts", 1)]
)
def test_the_main_mode_is_found(sampler, seed):
    fit = ogive.fit(FEW_STEEP, "2pno", sampler, seed=seed, draws=300, warmup=300)
    assert fit.pooled[:, 10:, 0].mean(axis=0).min() > 1.5
    assert fit.record["modes"][0]["share"] == 1
    assert fit.record["modes"][0]["steeper"] == names(11, 13)
    assert fit.checks.structure.dimensions == (names(1, 10), names(11, 13))


def test_models_maximises_on_the_main_mode_and_does_not_call_the_winner_good():
    choice = ogive.models(FEW_STEEP, "2pno,2pl", "em")
    minor = find_mode(replace(choice.fits["2pno"].problem, priors=None))
    assert choice.table["log_likelihood"].min() > minor.log_likelihood + 20
    assert choice.verdict.startswith("None of these models fits well.")
    assert "second dimension" in repr(choice)


def test_a_mode_in_which_every_item_is_a_step_is_found():
    matrix = two_traits(4, 2000, (10, 5), (1.0, 3.0), asymptotes=(0.1, 0.05))
    problem = Problem.build(Responses.from_matrix(matrix))
    main = search_modes(problem)[0]
    assert main.items[:, 0].min() > 2
    assert main.log_likelihood > find_mode(problem).log_likelihood + 20


def test_a_sampler_that_stays_on_a_minor_mode_has_not_converged():
    minor = find_mode(Problem.build(Responses.from_matrix(FEW_STEEP), "2pno")).items

    class Stuck(Toy):
        def sample_chain(self, problem, chain):
            noise = np.random.default_rng(chain.seed).normal(0, 0.02, (chain.kept, *minor.shape))
            return ogive.Draws(minor * np.exp(noise))

    fit = ogive.fit(FEW_STEEP, "2pno", Stuck)
    assert fit.verdict.converged and not fit.converged
    assert "minor mode" in fit.status and "q11, q12 and q13 are steeper" in fit.status


def log_mass(problem, mode, grid):
    """By importance sampling from a wide t distribution."""
    density = problem.on_grid(grid).marginal()
    top, steps = density.position(mode.items), 1e-4 * np.eye(density.size)
    hessian = np.array([density(top + s)[1] - density(top - s)[1] for s in steps]) / 2e-4
    proposal = stats.multivariate_t(top, np.linalg.inv(-(hessian + hessian.T) / 2), df=10, seed=1)
    points = proposal.rvs(8000)
    return special.logsumexp([density(x)[0] for x in points] - proposal.logpdf(points))


@pytest.mark.parametrize("extra_persons", [0, 6])
def test_collapsed_weighs_two_modes_by_their_mass(extra_persons):
    fit = ogive.fit(mirrored(extra_persons), "2pno")
    assert fit.converged
    assert "2 modes" in fit.status and "q1, q2, q3, q4 and q5 are steeper" in fit.status
    modes = search_modes(fit.problem)[:2]
    masses = [log_mass(fit.problem, mode, modes[0].grid) for mode in modes]
    in_first = (nearest_modes(modes, fit.draws, fit.problem) == 0).astype(float)
    found = summarise(in_first[..., None])
    assert abs(found.mean[0] - special.softmax(masses)[0]) < 4 * found.mcse[0] + 0.02


@pytest.mark.parametrize("sampler", ["em", "gibbs"])
def test_others_say_not_converged_and_name_both_modes(sampler):
    fit = ogive.fit(mirrored(), "2pno", sampler, warmup=500, draws=1000)
    assert fit.status.startswith("Not converged")
    for items in ("q1, q2, q3, q4 and q5", "q6, q7, q8, q9 and q10"):
        assert f"{items} are steeper" in fit.status


def test_shifts_and_stretches_of_all_items_keep_the_prior():
    """With no answers the posterior is the prior, whose funnels are all that there is."""
    problem = Problem.build(Responses.from_matrix(np.full((1, 12), np.nan)), "3pno")
    rng = np.random.default_rng(1)

    def spreads(items):
        columns = np.log(items[..., 0]), items[..., 1], special.logit(items[..., 2])
        return np.stack([f(x, axis=-1) for x in columns for f in (np.mean, np.std)], axis=-1)

    exact = summarise(spreads(np.array([[sample_prior(problem, rng) for _ in range(10_000)]])))
    found = summarise(spreads(run("collapsed", problem, draws=5000).items))
    assert (np.abs(found.mean - exact.mean) < 4.5 * np.hypot(found.mcse, exact.mcse)).all()
    assert found.ess_bulk.min() > 1000
