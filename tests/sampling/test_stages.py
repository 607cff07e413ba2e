"""How long runs go on, and what they put on record."""

import json
import time
from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np
import pytest
from browser import opened
from native_helpers import make_problem, run
from scipy.signal import lfilter
from toy_samplers import Toy

import ogive
from ogive.model.abilities import Abilities
from ogive.model.family import Family
from ogive.sampling import monitor, stages
from ogive.sampling.failures import TimeLimitError
from ogive.sampling.forecast import quicker_ways
from ogive.sampling.joining import pooled
from ogive.sampling.runner import Settings, run_sampler

pytestmark = pytest.mark.filterwarnings("ignore::ogive.console.OgiveWarning")
DATA = ogive.simulate("example", 60, seed=1, model="2pno").responses
PROBLEM = ogive.Problem.build(DATA, "2pno")


@dataclass(frozen=True)
class Sticky(ogive.Sampler):
    """An autoregression. Steps over `safe_step` diverge where q1's threshold is high; with `shy`,
    shorter ones never go there."""

    name = "sticky"
    features = ogive.ALL_FEATURES
    continues = True
    default_warmup = 20
    default_draws = 400
    memory: float = 0.0
    safe_step: float = 1.0
    shy: bool = False
    seconds: float = 0.0  # of CPU time an iteration

    def sample_chain(self, problem, chain):
        rng = np.random.default_rng(chain.seed)
        last, step = chain.resume or (rng.normal(size=(1, problem.n_items, 2)), 1.0)
        step *= chain.step_factor
        for _ in range(chain.warmup + chain.draws if self.seconds else 0):
            until = time.thread_time() + self.seconds
            while time.thread_time() < until:
                pass
            chain.advance(1)
        memory = self.memory**chain.thin
        noise = np.sqrt(1 - memory**2) * rng.normal(size=(chain.kept, problem.n_items, 2))
        path, _ = lfilter([1], [1, -memory], noise, axis=0, zi=memory * last)
        items = np.zeros((chain.kept, problem.n_items, 4))
        items[..., 0], items[..., 1] = np.exp(0.1 * path[..., 0]), path[..., 1]
        if self.shy and step <= self.safe_step:
            items[:, 0, 1] = np.tanh(items[:, 0, 1])
        stats = {"diverging": (items[:, 0, 1] > 2) & (step > self.safe_step)}
        state = (path[-1:], step) if self.continues else None
        return ogive.Draws(items, stats, gradients=chain.warmup + chain.draws, state=state)


class Forgetful(Sticky):
    name = "forgetful"
    continues = False


def kinds(fit):
    return [event["kind"] for event in fit.record["history"]]


def test_a_run_stops_as_soon_as_it_has_converged():
    fit = ogive.fit(DATA, "2pno", Sticky(memory=-0.2), options={"warmup": 0}, chains=16)
    assert fit.converged
    assert fit.draws.shape[1] < Sticky.default_draws


def test_every_extension_is_on_record_and_counted():
    fit = ogive.fit(DATA, "2pno", Sticky(memory=0.8))
    history = fit.record["history"]
    assert fit.converged and set(kinds(fit)) == {"extension"}
    assert history[-1]["draws"] == fit.record["settings"]["draws"] == fit.draws.shape[1] > 1000
    assert f"extended {len(history)} times" in fit.status
    assert fit.record["gradients"] == 4 * (20 + fit.draws.shape[1])


@pytest.mark.parametrize("settings", [{"draws": 30}, {"options": {"draws": 30}}])
def test_explicit_draws_fix_the_length(settings):
    fit = ogive.fit(DATA, "2pno", Sticky(memory=0.8), **settings)
    assert (fit.draws.shape[1], fit.record["history"]) == (30, [])
    assert "Try --draws" in fit.status or "or --draws" in fit.status
    assert ogive.compare(DATA, "2pno", [Sticky(memory=0.8)], **settings).table["draws"][0] == 30


def test_one_chain_is_not_extended_since_it_cannot_converge():
    assert ogive.fit(DATA, "2pno", Sticky(), chains=1).draws.shape[1] == 400


def test_a_hopeless_run_is_given_up_early():
    fit = ogive.fit(DATA, "2pno", Sticky(memory=0.99999))
    assert fit.record["stopped"] == "no progress"
    assert fit.draws.shape[1] <= Sticky.default_draws
    assert "given up" in fit.status


def test_a_run_that_would_take_too_long_is_given_up_at_the_first_look(monkeypatch):
    monkeypatch.setattr(stages, "_TOO_LONG", 0)
    assert ogive.fit(DATA, "2pno", Sticky(memory=0.99)).draws.shape[1] == 100


def test_discarded_runs_are_in_the_record_the_verdict_and_the_report(tmp_path):
    fit = ogive.fit(DATA, "2pno", Sticky(safe_step=0.3), out=tmp_path)
    history = json.loads((tmp_path / "run.json").read_text())["history"]
    retries = [event for event in history if event["kind"] == "retry"]
    count = sum(event["divergences"] for event in retries)
    assert fit.converged and len(retries) == 2 and count > 20
    assert f"2 runs with {count} divergences were discarded" in ogive.load(tmp_path).status
    with opened(tmp_path / "report.html") as page:
        assert page.locator("#history tbody tr").count() == len(history)


def test_draws_that_avoid_where_others_diverged_have_not_converged():
    fit = ogive.fit(DATA, "2pno", Sticky(safe_step=0.8, shy=True))
    assert fit.verdict.converged and not fit.converged
    assert "not come back to where discarded ones diverged" in fit.status


def test_divergences_that_no_step_cures_end_the_run():
    fit = ogive.fit(DATA, "2pno", Sticky(safe_step=0))
    assert (fit.converged, fit.record["stopped"]) == (False, "divergences")


@pytest.mark.parametrize("draws", [None, 8000])
def test_the_time_limit_keeps_the_draws_so_far(tmp_path, draws):
    slow = Sticky(memory=0.999, seconds=0.003)
    fit = ogive.fit(DATA, "2pno", slow, warmup=0, draws=draws, time_limit=3, out=tmp_path)
    stored = ogive.load(tmp_path)
    assert (stored.record["stopped"], stored.converged) == ("time limit", False)
    assert stored.draws.shape[1] == stored.record["settings"]["draws"] >= 4
    assert "The time limit of 3 s stopped the run" in fit.status


def test_a_time_limit_without_draws_is_an_error():
    with pytest.raises(TimeLimitError, match="no draws to keep"):
        ogive.fit(DATA, "2pno", Forgetful(seconds=0.01), time_limit=0.3)


@pytest.mark.parametrize("name", ["collapsed", "gibbs"])
def test_a_warm_up_gives_way_to_the_time_limit(name):
    outcome = run(name, PROBLEM, warmup=10**7, draws=50, time_limit=4, keep_partial=True)
    assert outcome.history[0].kind == "short warm-up"
    assert outcome.items.shape[1] > 0


def test_a_comparison_runs_each_sampler_until_it_converges_or_has_spent_its_budget():
    samplers = {
        "quick": Toy,
        "on": Sticky(memory=0.999),
        "again": Forgetful(memory=0.9),
        "spent": Sticky(memory=0.99, seconds=0.001),
        "late": Forgetful(seconds=0.1),
    }
    comparison = ogive.compare(DATA, "2pno", samplers, budget=4)
    table = comparison.table.set_index("sampler")
    assert table["converged_s"].notna().tolist() == [True, True, True, False, False]
    assert comparison["on"].record["settings"]["thin"] > 1  # so that memory stays bounded
    assert set(kinds(comparison["again"])) == {"restart"}
    rerun = ogive.fit(DATA, "2pno", samplers["again"], draws=int(table["draws"]["again"]))
    np.testing.assert_array_equal(comparison["again"].draws, rerun.draws)
    assert comparison["spent"].record["stopped"] == "budget"
    assert table["status"]["late"] == "over budget" and not comparison.failed
    assert "Raise --budget" in repr(comparison)


@pytest.mark.parametrize("name", ["collapsed", "mmnuts", "gibbs", "metropolis"])
def test_a_native_chain_in_stages_is_the_same_chain(name):
    problem, lengths = make_problem(50, 4, "2pno")[0], {"warmup": 100, "draws": 40, "chains": 2}
    lengths |= {"keep_abilities": True}
    whole = run(name, problem, **lengths)
    staged = run(name, problem, **lengths, time_limit=1e6, keep_partial=True)
    np.testing.assert_allclose(staged.items, whole.items, atol=1e-3)
    np.testing.assert_allclose(staged.abilities.draws, whole.abilities.draws, atol=0.02)
    assert staged.gradients == pytest.approx(whole.gradients)


def test_summaries_of_stages_pool_to_that_of_the_whole():
    draws = np.random.default_rng(1).normal(size=(100, 3)) + np.arange(100)[:, None]
    chain = ogive.Chain(0, 1, np.zeros((1, 4)), np.zeros(3), 0, 100)
    parts = [Abilities.from_draws(x, replace(chain, draws=len(x))) for x in (draws[:7], draws[7:])]
    whole = pooled(parts, [7, 93], False)
    np.testing.assert_allclose([whole.mean, whole.sd], [draws.mean(axis=0), draws.std(axis=0)])
    assert np.diff(whole.draws[:, 0]).min() > 10  # none crowd into the short stage


def test_a_long_run_says_early_how_long_it_will_take(monkeypatch):
    monkeypatch.setattr(monitor, "_FORECAST_AFTER", 0.1)
    events, settings = [], Settings(cores=1, draws=100_000, time_limit=1)
    with pytest.raises(TimeLimitError):
        run_sampler(Forgetful(seconds=0.002), PROBLEM, settings, events.append)
    (message,) = [event.message for event in events if event.phase == "forecast"]
    assert "likely to take about" in message and "--sampler em" in message


def test_a_smaller_model_is_offered_only_for_the_built_in_families():
    assert "--model 2pno" in quicker_ways(ogive.Problem.build(DATA, "3pno"))
    other = type("Other", (Family,), {"n_parameters": 3})()
    assert "--model" not in quicker_ways(SimpleNamespace(model=other))


def test_a_small_sample_is_named_before_sampling():
    matrix = make_problem(8, 60, "2pno")[0].responses.to_matrix()
    messages = [finding.message for finding in ogive.load_dataset(matrix).findings]
    assert any(message.startswith("Only 8 persons") for message in messages)
