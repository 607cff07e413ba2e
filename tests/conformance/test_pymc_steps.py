"""The native updates as PyMC step methods."""

import numpy as np
import pymc as pm
import pytensor
import pytest

import ogive
from ogive.backends import pymc_model
from ogive.conformance.cases import Case
from ogive.diagnostics import summarise
from ogive.results.agreement import z_scores
from ogive.samplers import GibbsStep, MMNUTSStep
from ogive.sampling.runner import Settings, run_sampler

PROBLEM = Case("4pno", "difficulty", missing=True, fixed=True).problem()
QUIET = {"progressbar": False, "compute_convergence_checks": False}


@pytest.fixture(scope="module", autouse=True)
def generated_sources(tmp_path_factory):
    """Or `pm.sample` leaves them in the system's temporary folder."""
    with pytensor.config.change_flags(generated_src_dir=str(tmp_path_factory.mktemp("pytensor"))):
        yield


@pytest.fixture(scope="module")
def model():
    return pymc_model(PROBLEM)


def variables(posterior):
    items = np.stack([posterior[name] for name in PROBLEM.model.parameters], axis=-1)
    return np.concatenate([items[:, :, PROBLEM.free], posterior["ability"]], axis=-1)


@pytest.mark.parametrize(("kind", "sweeps"), [(MMNUTSStep, 3), (GibbsStep, 30)])
def test_a_step_agrees_with_its_plain_sampler(model, kind, sweeps):
    with model:
        step = kind(PROBLEM, sweeps=sweeps)
        trace = pm.sample(1000, tune=300, chains=4, cores=1, step=step, random_seed=1, **QUIET)
    settings = Settings(warmup=1000, draws=1000 * sweeps, thin=sweeps, keep_abilities=True)
    plain = run_sampler(kind.plain(), PROBLEM, settings)
    abilities = plain.abilities.draws.reshape(4, 1000, -1)
    ours = summarise(np.concatenate([plain.items[:, :, PROBLEM.free], abilities], axis=-1))
    theirs = summarise(variables(trace.posterior))
    assert theirs.ess_bulk.min() > 400
    assert np.abs(z_scores(ours, theirs)).max() < 4.5


@pytest.mark.parametrize("method", ["fork", pytest.param("spawn", marks=pytest.mark.slow)])
def test_chains_in_other_processes_make_the_same_draws(model, method):
    step = MMNUTSStep(PROBLEM, model=model, target_acceptance=0.9)
    settings = {"tune": 100, "chains": 2, "step": step, "random_seed": 1, "model": model} | QUIET
    here = pm.sample(20, cores=1, **settings)
    there = pm.sample(20, cores=2, mp_ctx=method, **settings)
    assert np.array_equal(variables(here.posterior), variables(there.posterior))
    assert not np.array_equal(*variables(here.posterior))
    assert here.sample_stats["acceptance_rate"].mean() > 0.8


@pytest.mark.parametrize("change", ["potential", "variable", "answers"])
def test_a_model_of_another_posterior_is_refused(change):
    other = Case("4pno", "difficulty", fixed=True).problem()
    with pymc_model(other if change == "answers" else PROBLEM) as changed:
        if change == "potential":
            pm.Potential("extra", changed["ability"][0])
        if change == "variable":
            pm.Normal("extra")
        with pytest.raises(ogive.InputError, match="not the posterior of this problem"):
            MMNUTSStep(PROBLEM)


def test_gibbs_declines_the_logistic_curve():
    problem = Case("2pl", "log-normal").problem()
    with pymc_model(problem), pytest.raises(ogive.InputError, match="normal ogive"):
        GibbsStep(problem)
