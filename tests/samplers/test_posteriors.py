from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from native_helpers import file_problem, make_problem, run

from ogive import Problem, Responses
from ogive.diagnostics import judge, summarise
from ogive.likelihood.quadrature import TOLERANCE
from ogive.model.quadrature import Quadrature
from ogive.model.spec import PARAMETERS
from ogive.results.agreement import z_limit, z_scores
from ogive.samplers.collapsed import adaptation

DATA = Path(__file__).parents[2] / "benchmarks" / "data"
REAL = ["lsat6", "lsat7", "spm_ls", "ecpe", "fractions", "psvtr_rotation", "pisa12_us_math"]
REAL += ["taylor_anxiety", "npi", "swebench_verified"]
slow = pytest.mark.slow


def summary_of(name, problem, **settings):
    return summarise(run(name, problem, **settings).items[:, :, problem.free])


def assert_agree(first, second):
    scores = np.abs(z_scores(first, second))
    assert scores.max() < z_limit(scores.size)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("collapsed", {}),
        ("mmnuts", {"chains": 2, "draws": 3000}),
        pytest.param("stan", {"chains": 2}, marks=slow),
        pytest.param("pymc", {"chains": 2}, marks=slow),
    ],
)
def test_the_reference_posterior_is_matched(name, settings):
    problem = file_problem(DATA / "educational-2500.csv", priors="educational")
    index = pd.MultiIndex.from_product([problem.responses.item_names, PARAMETERS])
    reference = pd.read_csv(DATA / "educational-2500.posterior.csv", index_col=[0, 1]).loc[index]
    found = summary_of(name, problem, **settings)
    scores = (found.mean - reference["mean"]) / np.hypot(found.mcse, reference["mcse"])
    assert scores.abs().max() < 4.5
    assert np.sqrt(np.mean(scores**2)) < 1.5
    assert np.mean(found.sd / reference["sd"]) == pytest.approx(1, abs=0.03)


def test_a_grid_that_is_too_coarse_is_refined_unasked():
    problem, _ = make_problem(500, 10, "2pno")
    outcome = run("collapsed", problem.on_grid(Quadrature.even(7)), draws=300)
    assert outcome.chains[0].info["grid_error"] <= TOLERANCE
    assert_agree(summarise(outcome.items[:, :, problem.free]), summary_of("collapsed", problem))


def test_collapsed_goes_on_until_it_has_converged():
    problem, _ = make_problem(300, 8)
    outcome = run("collapsed", problem, draws=200, until_converged=True)
    assert outcome.history[0].kind == "extension" and outcome.items.shape[1] > 100
    assert judge(summarise(outcome.items[:, :, problem.free]), outcome.stats).converged


def test_a_fit_that_ruins_the_step_size_is_undone(monkeypatch):
    problem, refit, calls = make_problem(300, 8, "2pl")[0], adaptation._refit, []

    def ruining_the_last(chains, *arguments, **keywords):
        refit(chains, *arguments, **keywords)
        calls.append(chains)
        if len(calls) == 4:
            chains.metric = replace(chains.metric, blocks=30 * chains.metric.blocks)

    monkeypatch.setattr(adaptation, "_refit", ruining_the_last)
    outcome = run("collapsed", problem, draws=50)
    assert len(calls) == 4 and outcome.stats["n_steps"].mean() < 8


def test_moves_of_the_axis_keep_the_posterior_of_more_items_than_persons():
    problem, _ = make_problem(6, 9, "4pl", "educational")
    found = summary_of("collapsed", problem, draws=6000)
    assert_agree(found, summary_of("mmnuts", problem, draws=15_000))


def test_a_test_of_three_thousand_items_neither_underflows_nor_overflows():
    problem, items = make_problem(60, 3000, "2pl")
    outcome = run("collapsed", problem, chains=1, warmup=10, draws=5)
    assert np.isfinite(outcome.stats["lp"]).all()
    assert np.corrcoef(outcome.items[0, :, :, 1].mean(axis=0), items[:, 1])[0, 1] > 0.9


@pytest.mark.parametrize("name", ["collapsed", "mmnuts", "gibbs", "metropolis"])
def test_an_item_that_nobody_answered_keeps_its_prior(name):
    matrix = make_problem(40, 3)[0].responses.to_matrix()
    responses = Responses.from_matrix(np.c_[matrix, np.full(40, np.nan)])
    problem = Problem.build(responses, "4pno", "educational-conjugate")
    found = summarise(run(name, problem, warmup=1000, draws=4000).items[:, :, 3])
    prior_means = [2 / np.sqrt(np.pi), 0, 0.2, 0.2]
    assert (np.abs(found.mean - prior_means) < 4.5 * found.mcse).all()


@pytest.mark.parametrize(
    ("name", "options"),
    [("mmnuts", {"identity_metric": True}), ("metropolis", {"adapt": False, "paper_start": True})],
)
def test_the_papers_own_settings_sample_the_same_posterior(name, options):
    problem, _ = make_problem(60, 4, "3pl", "tu2008")
    draws = 3000 if name == "mmnuts" else 40_000
    found = summary_of(name, problem, options=options, draws=draws)
    assert_agree(found, summary_of("collapsed", problem))


@slow
@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize("name", REAL)
def test_real_files_converge_by_default(name, seed, shared_data):
    model = "2pno" if name == "swebench_verified" else "4pno"
    problem = file_problem(shared_data / f"real/{name}.csv", model)
    outcome = run("collapsed", problem, seed=seed, until_converged=True)
    verdict = judge(summarise(outcome.items[:, :, problem.free]), outcome.stats)
    print(name, seed, outcome.items.shape[1], f"{outcome.cpu_s:.1f} s", verdict, outcome.history)
    assert verdict.converged and not outcome.faults


@slow
@pytest.mark.parametrize(
    ("name", "other", "draws"),
    [
        # Five items leave long tails, whose Monte Carlo error a short chain understates.
        *((name, "stan-marginal", 10_000) for name in ("lsat6", "lsat7")),
        *((name, "stan-marginal", 1000) for name in ("spm_ls", "psvtr_rotation")),
        ("spm_ls", "mmnuts", 10_000),
        ("spm_ls", "stan", 1000),
    ],
)
def test_real_files_give_the_posterior_that_others_find(name, other, draws, shared_data):
    problem = file_problem(shared_data / f"real/{name}.csv")
    assert_agree(summary_of("collapsed", problem), summary_of(other, problem, draws=draws))


@slow
@pytest.mark.parametrize("path", ["real/fractions.csv", "simulated/tobacco-alcohol.csv"])
def test_halving_the_spacing_moves_nothing(path, shared_data):
    problem = file_problem(shared_data / path)
    outcome = run("collapsed", problem)
    grid = outcome.chains[0].grid
    halved = replace(grid, n_nodes=2 * grid.n_nodes - 1)
    finer = summary_of("collapsed", problem.on_grid(halved), seed=2)
    assert_agree(summarise(outcome.items[:, :, problem.free]), finer)
