"""Run one sampler on one problem. The runner owns seeds, starts, cores and clocks."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from ogive.console import OnProgress, Progress
from ogive.errors import OgiveError
from ogive.machine import blas_threads
from ogive.model.abilities import Abilities
from ogive.model.features import WITHOUT
from ogive.model.problem import Problem
from ogive.model.starts import dispersed_start
from ogive.sampling import workers
from ogive.sampling.contract import Chain, Draws, Run, Sampler
from ogive.sampling.failures import SamplerError, UnsupportedError, describe
from ogive.sampling.forecast import Forecast, quicker_ways
from ogive.sampling.history import Event
from ogive.sampling.joining import pooled
from ogive.sampling.monitor import GRACE, Monitor, time_limit_error
from ogive.sampling.outcome import Outcome
from ogive.sampling.settings import Plan, Settings, Size, chain_seeds, derive_seed, plan_run
from ogive.sampling.stages import Stages

if TYPE_CHECKING:
    from ogive.likelihood.mode import Mode

__all__ = ["Outcome", "Settings", "run_in_worker", "run_sampler", "why_not"]

# Under a time limit, compiling gets this long: Stan takes minutes.
PREPARE_LIMIT = 900.0
# The search for modes also tries this many dispersed starts, which find those of one item.
_DISPERSED_STARTS = 3


def run_sampler(
    sampler: Sampler, problem: Problem, settings: Settings, progress: OnProgress | None = None
) -> Outcome:
    """Run in this process. Whatever goes wrong in the sampler is raised as an `OgiveError`.

    The time limit takes effect at a chain's next `advance` or, inside a `Worker`, by force.
    """
    with _blamed_on_sampler():
        if reason := why_not(sampler, problem):
            raise UnsupportedError(reason)
        plan = plan_run(sampler, Size.of(problem), settings)
        if plan.warmup < sampler.least_warmup:
            raise UnsupportedError(
                f"{sampler.name} needs a --warmup of at least {sampler.least_warmup}."
            )
        # No sampler profits from what another left in a cache.
        fresh = replace(problem, responses=replace(problem.responses))
        prepare_s = _prepare(sampler, fresh, settings, progress)
        with blas_threads(1):
            return replace(_timed(sampler, fresh, plan, settings, progress), prepare_s=prepare_s)


def _timed(
    sampler: Sampler, problem: Problem, plan: Plan, settings: Settings, progress: OnProgress | None
) -> Outcome:
    """All that is on the sampler's clock."""
    from ogive.sampling.modes import described, mode_faults, started_on

    budget = settings.budget if plan.max_draws > plan.draws else None
    forecast = _forecast(sampler, problem, plan, settings)
    monitor = Monitor(plan.cores, plan.chains, settings.time_limit, budget, progress, forecast)
    monitor.expect(plan.warmup + plan.draws)
    monitor.report()
    history: list[Event] = []
    approximate = bool(sampler.approximate)
    modes = cache(lambda: _modes(problem, settings.seed, approximate, monitor))
    with monitor.deadline():
        chains = _chains(problem, plan, settings, monitor)
        if not approximate and len(modes()) > 1:
            chains = started_on(modes(), chains, problem, settings.seed)
    run = Run(chains, plan.cores, monitor.map, modes, history.append)
    stages = Stages(sampler, problem, run, plan, settings, monitor)
    draws = stages.draw()
    if monitor.hurried:
        history.insert(0, Event("short warm-up", "it had taken half of the time limit"))
    found = described(modes(), draws, problem) if modes.cache_info().currsize else []
    faults = [*stages.faults, *(mode_faults(found, approximate) if problem.priors else ())]
    abilities = _abilities(problem, run, draws, settings.seed)
    spent = monitor.clocks() - stages.abandoned
    warmup_s = None if approximate else stages.warmup_s
    results = history, stages.stopped, found, faults, warmup_s
    return Outcome(draws, abilities, stages.plan, 0.0, spent.wall_s, spent.cpu_s, *results)


def run_in_worker(
    worker: workers.Worker,
    sampler: Sampler,
    problem: Problem,
    settings: Settings,
    progress: OnProgress | None = None,
) -> Outcome:
    """`run_sampler` in another process, so that a crash or a hang is only an error here."""
    relay = workers.notify if progress else None
    return worker.call(run_sampler, sampler, problem, settings, relay, on_message=progress)


def why_not(sampler: Sampler, problem: Problem) -> str | None:
    """Why this sampler cannot fit this problem on this machine."""
    with _blamed_on_sampler():
        if problem.priors is None and sampler.approximate is not True:
            return (
                "A posterior needs priors. Give --priors a preset or a file, "
                "or use a point estimator for maximum likelihood."
            )
        if undeclared := sorted(problem.features.difference(sampler.features)):
            return (
                f"{sampler.name} has not declared that it handles {' or '.join(undeclared)}. "
                f"Give {', or '.join(dict.fromkeys(map(WITHOUT.get, undeclared, undeclared)))}, "
                "or see `features` in the guide to plugins."
            )
        return sampler.unavailable() or sampler.unsupported(problem)


@contextmanager
def _blamed_on_sampler() -> Iterator[None]:
    try:
        yield
    except OgiveError:
        raise
    except MemoryError:
        raise SamplerError("Out of memory. Lower --draws, --chains or --cores.") from None
    except (Exception, SystemExit) as error:
        raise SamplerError(describe(error)) from error


def _prepare(
    sampler: Sampler, problem: Problem, settings: Settings, progress: OnProgress | None
) -> float:
    report = progress or (lambda event: None)
    report(Progress("preparing"))
    began = time.perf_counter()
    from ogive.kernels.jit import on_compile
    from ogive.likelihood.warm import compile_core

    limit = settings.time_limit and max(settings.time_limit, PREPARE_LIMIT)
    deadline = workers.deadline(limit and limit + GRACE, lambda: time_limit_error(limit))
    compiling = Progress("compiling", message="Compiling. The first run takes longest.")
    with deadline, on_compile(lambda: report(compiling)), _relayed_log(progress):
        compile_core(problem.model)
        sampler.prepare(problem)
    return time.perf_counter() - began


@contextmanager
def _relayed_log(progress: OnProgress | None) -> Iterator[None]:
    """A sampler with a compiler of its own announces it through the logger "ogive"."""

    class Relay(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if progress:
                progress(Progress("compiling", message=record.getMessage()))

    logger, relay = logging.getLogger("ogive"), Relay()
    if progress:
        logger.addHandler(relay)
    try:
        yield
    finally:
        logger.removeHandler(relay)


def _chains(problem: Problem, plan: Plan, settings: Settings, monitor: Monitor) -> list[Chain]:
    """Starts depend on the seed and the problem alone, so all samplers share them."""
    from ogive.sampling.modes import start_rng

    keep = settings.keep_abilities and plan.draws > 1
    hurry = monitor.hurry if settings.keep_partial else lambda: False
    chains = []
    for index, seed in enumerate(chain_seeds(settings.seed, plan.chains)):
        items, ability = dispersed_start(problem, start_rng(settings.seed, index))
        chain = Chain(index, seed, items, ability, plan.warmup, plan.draws, plan.thin, keep)
        chains.append(replace(chain, advance=monitor.advance, hurry=hurry))
    return chains


def _modes(problem: Problem, seed: int, approximate: bool, monitor: Monitor) -> list[Mode]:
    """Outside MCMC the search has no random starts, so that no estimate depends on the seed."""
    from ogive.likelihood.search import search_modes
    from ogive.sampling.modes import start_rng

    indexes = range(0 if approximate else _DISPERSED_STARTS)
    starts = [dispersed_start(problem, start_rng(seed, index))[0] for index in indexes]
    return search_modes(problem, starts, monitor.advance, monitor.map)


def _forecast(
    sampler: Sampler, problem: Problem, plan: Plan, settings: Settings
) -> Forecast | None:
    if sampler.approximate or settings.budget:
        return None
    open_ended = sampler.continues and plan.max_draws > plan.draws
    counts = (
        int(plan.chains * (plan.warmup + share * plan.draws)) for share in (sampler.first_look, 1)
    )
    fewest, usual = counts
    return Forecast(fewest, usual, open_ended, sampler.form == "marginal", quicker_ways(problem))


def _abilities(problem: Problem, run: Run, chains: Sequence[Draws], seed: int) -> Abilities:
    from ogive.likelihood.abilities import summarise_abilities

    keep_all = run.chains[0].keep_abilities
    if (grid := chains[0].grid) is None and not all(chain.abilities for chain in chains):
        rng = np.random.default_rng(derive_seed(seed, "abilities"))
        return summarise_abilities(
            problem, np.concatenate([c.items for c in chains]), rng, keep_all
        )

    def of_chain(pair: tuple[Chain, Draws]) -> Abilities:
        chain, draws = pair
        rng = np.random.default_rng([chain.seed, 1])
        return draws.abilities or summarise_abilities(
            replace(problem, grid=grid), draws.items, rng, keep_all
        )

    parts = run.map(of_chain, zip(run.chains, chains, strict=True))
    return pooled(parts, [1] * len(parts), keep_all)
