"""Each rival runs for real. All use one problem's structure, so each compiles once."""

import os
import signal
import tempfile
import time
from dataclasses import replace

import numpy as np
import psutil
import pytest

from ogive import Chain, InputError, OgiveError, Problem, Responses, Run
from ogive.backends import ogive_samplers
from ogive.backends.forking import map_chains
from ogive.backends.rivals import MAX_DESIGN_CELLS
from ogive.cache import cache_folder
from ogive.diagnostics import summarise
from ogive.kernels.jit import on_compile
from ogive.model.family import GUESS, SLOPE, THRESHOLD
from ogive.model.prior_draws import sample_prior
from ogive.model.quadrature import Quadrature
from ogive.model.starts import dispersed_start
from ogive.sampling.failures import TimeLimitError
from ogive.sampling.runner import Settings, run_sampler, why_not
from ogive.sampling.settings import Size, plan_run

NAMES = ["stan", "stan-marginal", "pymc", "pymc-marginal", "nutpie", "nutpie-marginal"]
STATS = {"lp", "diverging", "n_steps", "tree_depth", "reached_max_treedepth", "energy"}
STATS |= {"step_size", "acceptance_rate"}


@pytest.fixture(scope="module")
def problem(make_problem):
    # Flat asymptotes put much of the posterior against guess + slip = 1.
    flat = {"family": "beta", "alpha": 1, "beta": 1}
    slope = {"family": "log-normal", "mean": 0, "sd": 0.3}
    threshold = {"family": "normal", "mean": 0, "sd": 0.7}
    priors = {"slope": slope, "threshold": threshold, "guess": flat, "slip": flat}
    return make_problem(priors=priors, n_persons=12)


@pytest.fixture(params=NAMES)
def sampler(request, rival, problem, tmp_path_factory):
    sampler, scratch = rival(request.param), tmp_path_factory.mktemp("scratch")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tempfile, "tempdir", str(scratch))
        sampler.prepare(problem)
    assert not list(scratch.iterdir()), "compiling left temporary files"
    return sampler


@pytest.fixture(scope="module")
def posterior_mean(problem):
    """By weighting draws from the prior, in plain NumPy, with its own error."""
    from scipy.special import ndtr

    rng, grid, matrix = np.random.default_rng(5), Quadrature.even(21), problem.responses.to_matrix()
    items = np.array([sample_prior(problem, rng) for _ in range(60_000)])
    slope, threshold, guess, slip = np.moveaxis(items, -1, 0)[..., None]
    chance = guess + (1 - guess - slip) * ndtr(slope * grid.nodes - threshold)
    by_node = (matrix == 1) @ np.log(chance) + (matrix == 0) @ np.log1p(-chance + 1e-16)
    weights = (np.exp(by_node) @ grid.weights).prod(axis=1)
    weights /= weights.sum()
    mean = weights @ items[:, problem.free]
    return mean, np.sqrt(weights**2 @ (items[:, problem.free] - mean) ** 2)


def one_chain(sampler, problem, grid=None, **orders):
    start = dispersed_start(problem, np.random.default_rng(1))
    chain = replace(Chain(0, 1, *start, warmup=20, draws=20), **orders)
    sample = sampler.sample_on_grid if sampler.marginal else sampler.sample
    (draws,) = sample(problem.on_grid(grid or Quadrature.even(21)), Run([chain]))
    return draws


def test_the_plugin_offers_eight_samplers_and_ranks_two():
    ranks = {sampler.name: sampler.default_rank for sampler in ogive_samplers()}
    assert ranks == dict.fromkeys([*NAMES, "stan-pathfinder", "pymc-advi"]) | {"pymc": 4, "stan": 5}


def test_it_finds_the_posterior_quietly(sampler, problem, posterior_mean, capfd):
    outcome = run_sampler(sampler, problem, Settings(chains=2, warmup=300, draws=500, cores=1))
    summary = summarise(outcome.items[:, :, problem.free])
    mean, error = posterior_mean
    assert np.abs((summary.mean - mean) / np.hypot(summary.mcse, error)).max() < 4.5
    assert set(outcome.stats) == STATS
    # Trajectories would hit a wall at guess + slip = 1 all the time.
    assert (outcome.items[..., GUESS:].sum(axis=-1) > 0.9).any(axis=-1).mean() > 0.05
    assert outcome.stats["diverging"].mean() < 0.005
    assert capfd.readouterr() == ("", "")


def test_draws_follow_the_seed_and_not_the_cores(sampler, problem):
    def items(**settings):
        short = Settings(chains=3, warmup=20, draws=10, **settings)
        return run_sampler(sampler, problem, short).items

    first = items(seed=1, cores=1)
    np.testing.assert_array_equal(items(seed=1, cores=2), first)
    assert not np.isin(items(seed=2, cores=1)[..., SLOPE], first[..., SLOPE]).any()


@pytest.mark.parametrize("name", ["stan", "pymc", "nutpie"])
def test_a_joint_one_begins_at_the_given_start(rival, name, problem):
    sampler = rival(name)
    start, _ = dispersed_start(problem, np.random.default_rng(1))
    start[:, THRESHOLD] = [1e3, -1e3, 1e3, -1e3, 1e3]  # too far to leave in a few iterations
    near = one_chain(sampler, problem, warmup=1, draws=1).items[0, :, THRESHOLD]
    far = one_chain(sampler, problem, start_items=start, warmup=1, draws=1).items[0, :, THRESHOLD]
    assert np.abs(near).max() < 10 < np.abs(far).max()


def test_thinning_progress_gradients_and_abilities(sampler, problem):
    steps = []
    whole = one_chain(sampler, problem, keep_abilities=True, advance=steps.append)
    thinned = one_chain(sampler, problem, thin=3)
    assert sum(steps) == 40
    np.testing.assert_array_equal(thinned.items, whole.items[2::3])
    assert (
        thinned.gradients
        == whole.gradients
        == whole.stats["n_steps"].sum() + whole.warmup_gradients
    )
    assert whole.warmup_gradients >= 15
    if sampler.marginal:
        assert whole.abilities is None
    else:
        kept = whole.abilities.draws[2::3]
        np.testing.assert_allclose(thinned.abilities.mean, kept.mean(axis=0))
        np.testing.assert_allclose(thinned.abilities.sd, kept.std(axis=0))
        spaced = np.arange(1, 6) * len(kept) // 5 - 1
        np.testing.assert_array_equal(thinned.abilities.draws, kept[spaced])


def test_new_answers_and_a_new_grid_compile_nothing(sampler, problem):
    complete = np.nan_to_num(problem.responses.to_matrix())
    other = replace(problem, responses=Responses.from_matrix(complete))
    compiles, builds = [], cache_folder("").glob("*stan*/**/*")
    before = {path: path.stat().st_mtime_ns for path in builds if path.suffix != ".lock"}
    assert before or not sampler.name.startswith("stan")
    with on_compile(lambda: compiles.append(True)):
        runs = [one_chain(sampler, problem), one_chain(sampler, other, Quadrature.even(33))]
    assert not compiles
    builds = cache_folder("").glob("*stan*/**/*")
    assert {path: path.stat().st_mtime_ns for path in builds if path.suffix != ".lock"} == before
    assert not np.array_equal(runs[0].items, runs[1].items)


def test_the_other_metric_runs(sampler, problem):
    correlated = replace(sampler, metric=sampler.metrics[1])
    usual, other = (one_chain(each, problem, warmup=150) for each in (sampler, correlated))
    assert np.isfinite(other.items).all()
    assert not np.array_equal(usual.items, other.items)


def test_stopping_leaves_no_process_or_file(sampler, problem, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    before = psutil.Process().children(recursive=True)
    endless = Settings(chains=2, cores=2, warmup=1_000_000, draws=10, time_limit=0.5)
    with pytest.raises(TimeLimitError):
        run_sampler(sampler, problem, endless)
    assert psutil.Process().children(recursive=True) == before
    assert not list(tmp_path.iterdir())


def test_stan_runs_under_a_path_with_spaces_and_accents(rival, problem, tmp_path, monkeypatch):
    expected = one_chain(rival("stan"), problem).items
    (folder := tmp_path / "é tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    np.testing.assert_array_equal(one_chain(rival("stan"), problem).items, expected)


@pytest.mark.parametrize(
    ("fault", "message"),
    [(lambda: 1 / 0, "ZeroDivisionError"), (lambda: os.kill(os.getpid(), signal.SIGKILL), "died")],
)
def test_a_forked_chain_that_fails_stops_the_others(problem, fault, message):
    start = dispersed_start(problem, np.random.default_rng(1))
    run = Run([Chain(index, index, *start, 1, 1) for index in range(2)], cores=2)
    before = psutil.Process().children()
    with pytest.raises(OgiveError, match=message):
        map_chains(lambda chain: fault() if chain.index else time.sleep(600), run)
    assert psutil.Process().children() == before


def test_bad_options_and_problems_are_declined(rival, problem):
    with pytest.raises(InputError, match="diagonal or dense or unit"):
        replace(rival("pymc"), metric="low-rank")
    with pytest.raises(InputError, match="between 0 and 1"):
        replace(rival("pymc"), target_accept=1.0)
    assert "needs priors" in why_not(rival("pymc"), replace(problem, priors=None))
    n_persons = MAX_DESIGN_CELLS // 5 + 1
    offsets, none = np.zeros(n_persons + 1, np.int64), np.zeros(0, np.int32)
    large = Problem.build(Responses(offsets, none, none, np.arange(n_persons), tuple("abcde")))
    assert "collapsed" in rival("pymc-marginal").unsupported(large)
    assert rival("pymc").unsupported(large) is None


@pytest.mark.parametrize("metric", ["diagonal", "dense", "unit"])
@pytest.mark.parametrize("name", ["stan", "stan-marginal", "pymc", "pymc-marginal"])
def test_a_chain_goes_on_with_its_position_step_and_metric(rival, problem, name, metric):
    sampler = replace(rival(name), metric=metric)
    sampler.prepare(problem)
    chain = Chain(0, 5, *dispersed_start(problem, np.random.default_rng(1)), warmup=300, draws=200)
    (first,) = sampler.sample(problem, Run([chain]))
    step = first.state.step_size

    def resumed(factor):
        later = replace(chain, seed=6, warmup=0, resume=first.state, step_factor=factor)
        return sampler.sample(problem, Run([replace(later, draws=200 if factor == 1 else 1)]))[0]

    second, creeping = resumed(1), resumed(1e-7)
    assert second.state.step_size == pytest.approx(step)
    assert first.stats["step_size"] == pytest.approx(step)
    assert second.stats["step_size"] == pytest.approx(step)
    for statistic in ("acceptance_rate", "n_steps"):
        assert second.stats[statistic].mean() == pytest.approx(first.stats[statistic].mean(), 0.2)
    np.testing.assert_allclose(creeping.items[0], first.items[-1], atol=0.01)


@pytest.mark.parametrize("name", NAMES)
def test_the_shortest_warm_up_tunes_and_a_shorter_is_declined(rival, problem, name):
    sampler = rival(name)
    with pytest.raises(InputError, match="needs a --warmup of at least"):
        run_sampler(sampler, problem, Settings(warmup=0))
    shortest = Settings(warmup=sampler.least_warmup, draws=50, cores=1)
    assert run_sampler(sampler, problem, shortest).stats["diverging"].mean() < 0.25


def test_single_precision_in_the_users_settings_changes_nothing(rival, make_problem):
    import pytensor

    problem, short = make_problem("2pl", n_persons=9), Settings(1, 20, 10)
    with pytensor.config.change_flags(floatX="float32"):
        items = run_sampler(rival("pymc"), problem, short).items
    np.testing.assert_array_equal(run_sampler(rival("pymc"), problem, short).items, items)
    assert (items != items.astype(np.float32)).any()


def test_nothing_forks_on_macos(problem, monkeypatch):
    monkeypatch.setattr("sys.platform", "darwin")
    start = dispersed_start(problem, np.random.default_rng(1))
    run = Run([Chain(index, index, *start, 1, 1) for index in range(2)], cores=2)
    assert map_chains(lambda chain: os.getpid(), run) == [os.getpid()] * 2


def test_an_old_nutpie_is_named(rival, monkeypatch):
    sampler = rival("nutpie")
    monkeypatch.setattr("importlib.metadata.version", lambda _: "0.16.8")
    assert "0.16.8 is too old" in sampler.unavailable()


def test_the_memory_guard_counts_what_the_libraries_hold(rival, monkeypatch):
    monkeypatch.setattr("ogive.sampling.settings.memory_limit", lambda: 10**9)
    size, settings = Size(2500, 20, 50_000, 80), Settings(cores=2)
    plan_run(rival("pymc"), size, settings)
    with pytest.raises(InputError, match="Most of it is pymc's own"):
        plan_run(replace(rival("pymc"), metric="dense"), size, settings)
    plan_run(rival("stan"), size, replace(settings, draws=20_000))
    with pytest.raises(InputError, match="Most of it is nutpie's own"):
        plan_run(rival("nutpie"), size, replace(settings, draws=20_000))
