import subprocess
import sys
import threading
from dataclasses import replace

import numpy as np
import pytest
from toy_samplers import Point, Toy

import ogive
from ogive import InputError, Problem
from ogive.sampling.failures import SamplerError, TimeLimitError, UnsupportedError
from ogive.sampling.runner import Settings, run_sampler
from ogive.sampling.settings import chain_seeds


@pytest.fixture(scope="module")
def problem():
    return Problem.build(ogive.simulate("example", 40, seed=1).responses, "3pno")


def doing(sample_chain):
    methods = {"sample_chain": lambda self, problem, chain: sample_chain(problem, chain)}
    return type("Custom", (Toy,), methods)()


def orders(problem, settings):
    seen = {}
    sampler = doing(
        lambda problem, chain: Toy().sample_chain(problem, seen.setdefault(chain.index, chain))
    )
    run_sampler(sampler, problem, settings)
    return [seen[index] for index in sorted(seen)]


def test_seeds_differ_across_chains_and_neighbouring_seeds():
    seeds = [seed for base in range(500) for seed in chain_seeds(base, 8)]
    assert len(set(seeds)) == len(seeds)
    assert 0 < min(seeds) <= max(seeds) < 2**31
    assert chain_seeds(3, 8)[:2] == chain_seeds(3, 2)


def test_draws_follow_the_seed_and_not_the_cores(problem):
    one, three, other = (
        run_sampler(Toy(), problem, Settings(seed=seed, cores=cores))
        for seed, cores in ((5, 1), (5, 3), (6, 3))
    )
    np.testing.assert_array_equal(one.items, three.items)
    np.testing.assert_array_equal(one.abilities.draws, three.abilities.draws)
    assert not np.isin(one.items[..., 0], other.items[..., 0]).any()


def test_starts_are_dispersed_and_shared(problem):
    first, second = orders(problem, Settings()), orders(problem, Settings(draws=9, warmup=0))
    for one, other in zip(first, second, strict=True):
        np.testing.assert_array_equal(one.start_items, other.start_items)
        np.testing.assert_array_equal(one.start_ability, other.start_ability)
    assert len({chain.start_items[0, 0] for chain in first}) == 4


def test_chains_run_side_by_side(problem):
    meeting = threading.Barrier(2, timeout=30)
    sampler = doing(lambda problem, chain: (meeting.wait(), Toy().sample_chain(problem, chain))[1])
    assert len(run_sampler(sampler, problem, Settings(cores=2)).chains) == 4


@pytest.mark.parametrize("reaped", [True, False])
def test_the_clock_counts_children_but_not_preparing(problem, reaped):
    burn = "import time\nwhile time.process_time() < {}: pass\nprint(flush=True); input()"
    children = []

    def spend(seconds):
        command = [sys.executable, "-S", "-c", burn.format(seconds)]
        children.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        children[-1].stdout.readline()
        if reaped:
            children.pop().communicate(b"\n")

    class Spender(Toy):
        def prepare(self, problem):
            spend(0.5)

        def sample(self, problem, run):
            spend(0.2)
            return super().sample(problem, run)

    outcome = run_sampler(Spender(), problem, Settings(draws=5))
    for child in children:
        child.communicate(b"\n")
    assert 0.17 < outcome.cpu_s < 0.65


def test_one_chains_error_stops_the_others(problem):
    def sample_chain(problem, chain):
        while chain.index:
            chain.advance(1)
        raise KeyError("planted")

    threads = threading.active_count()
    with pytest.raises(SamplerError, match=r"KeyError: 'planted' \(test_runner.py, line"):
        run_sampler(doing(sample_chain), problem, Settings(cores=4))
    assert threading.active_count() == threads


def test_time_limit_and_progress(problem):
    events = []
    with pytest.raises(TimeLimitError, match=r"0\.3 s"):
        run_sampler(Toy(pause=1), problem, Settings(time_limit=0.3, cores=1), events.append)
    assert events[0].phase == "preparing"
    assert events[-1].phase == "sampling"
    assert events[-1].done < events[-1].total == 4 * 510


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda draws: draws.items, "ogive.Draws"),
        (lambda draws: replace(draws, items=draws.items[1:]), "shape"),
        (lambda draws: replace(draws, items=draws.items * np.nan), "NaN"),
        (lambda draws: replace(draws, items=draws.items * [-1, 1, 1, 1]), "slope"),
        (lambda draws: replace(draws, items=draws.items * [1, 1, 9, 1]), "guess \\+ slip"),
        (lambda draws: replace(draws, items=draws.items + 0.01), "fixed"),
        (lambda draws: replace(draws, stats={"lp": np.zeros(3)}), "'lp'"),
        (lambda draws: replace(draws, abilities=np.zeros(40)), "ogive.Abilities"),
    ],
)
def test_a_broken_contract_is_named(problem, spoil, message):
    sampler = doing(lambda problem, chain: spoil(Toy().sample_chain(problem, chain)))
    with pytest.raises(SamplerError, match=message):
        run_sampler(sampler, problem, Settings(draws=10))


def test_abilities_pool_the_chains(problem):
    abilities = run_sampler(Toy(), problem, Settings(keep_abilities=True)).abilities
    assert abilities.draws.shape == (2000, 40)
    np.testing.assert_allclose(abilities.mean, abilities.draws.mean(axis=0))
    np.testing.assert_allclose(abilities.sd, abilities.draws.std(axis=0))


def test_abilities_are_derived_if_absent(problem):
    sampler = doing(lambda problem, chain: ogive.Draws(Toy().sample_chain(problem, chain).items))
    abilities = run_sampler(sampler, problem, Settings(draws=20)).abilities
    assert np.corrcoef(abilities.mean, problem.responses.to_matrix().sum(axis=1))[0, 1] > 0.9


def test_only_an_estimator_runs_without_priors_and_it_runs_once(problem):
    flat = replace(problem, priors=None)
    assert run_sampler(Point(), flat, Settings()).items.shape == (1, 1, 8, 4)
    with pytest.raises(UnsupportedError, match="needs priors"):
        run_sampler(Toy(), flat, Settings())


@pytest.mark.parametrize(
    "settings",
    [
        {"chains": 0},
        {"chains": 10**6},
        {"draws": 10**12},
        {"draws": 2.5},
        {"seed": -1},
        {"time_limit": float("nan")},
        {"cores": 0},
        {"draws": 10**8, "chains": 1000},
    ],
)
def test_absurd_settings_are_refused(problem, settings):
    with pytest.raises(InputError, match=next(iter(settings)).replace("_", "-")):
        run_sampler(Toy(), problem, Settings(**settings))


def test_a_joint_plugin_has_its_density_compiled_off_the_clock():
    program = """
import numpy as np, ogive
from ogive.kernels.cells import joint_log_likelihood
problem = ogive.Problem.build(ogive.Responses.from_matrix(np.eye(5)))
ogive.Sampler().prepare(problem)
joint_log_likelihood.disable_compile()
density = problem.joint()
assert np.isfinite(density(np.full(density.size, -1.0))[0])
"""
    subprocess.run([sys.executable, "-c", program], check=True)
