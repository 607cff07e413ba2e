"""Run one sampler on one problem. The runner owns seeds, starts, cores and clocks."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from ogive.errors import OgiveError
from ogive.model.features import WITHOUT
from ogive.model.problem import Problem
from ogive.sampling import workers
from ogive.sampling.contract import PLAUSIBLE_VALUES, Abilities, Chain, Draws, Run, Sampler
from ogive.sampling.failures import SamplerError, UnsupportedError, describe
from ogive.sampling.machine import blas_threads, cpu_seconds
from ogive.sampling.monitor import Monitor, OnProgress, Progress, time_limit_error
from ogive.sampling.outcome import Outcome, checked, stack_stats
from ogive.sampling.settings import Plan, Settings, chain_seeds, derive_seed, plan_run

__all__ = ["Outcome", "Settings", "run_in_worker", "run_sampler", "why_not"]

# Under a time limit, compiling gets this long: Stan takes minutes.
PREPARE_LIMIT = 900.0
# A worker whose sampler has not stopped this long after the time limit is killed.
GRACE = 1.0


def run_sampler(
    sampler: Sampler, problem: Problem, settings: Settings, progress: OnProgress | None = None
) -> Outcome:
    """Run in this process. Whatever goes wrong in the sampler is raised as an `OgiveError`.

    The time limit takes effect at a chain's next `advance` or, inside a `Worker`, by force.
    """
    with _blamed_on_sampler():
        if reason := why_not(sampler, problem):
            raise UnsupportedError(reason)
        plan = plan_run(sampler, problem, settings)
        # No sampler profits from what another left in a cache.
        fresh = replace(problem, responses=replace(problem.responses))
        prepare_s = _prepare(sampler, fresh, settings, progress)
        with blas_threads(1), _deadline(settings.time_limit):
            chains = _chains(problem, plan, settings)
            total = plan.chains * (plan.warmup + plan.draws)
            cpu_before = cpu_seconds()
            monitor = Monitor(total, plan.cores, settings.time_limit, progress)
            monitor.report()
            returned = sampler.sample(fresh, _run(fresh, chains, plan, settings, monitor))
            draws = checked(returned, problem, plan, chains[0].keep_abilities)
            abilities = _abilities(fresh, draws, settings.seed, chains[0].keep_abilities)
            wall_s, cpu_s = monitor.elapsed, cpu_seconds() - cpu_before
    return Outcome(draws, abilities, plan, prepare_s, wall_s, cpu_s)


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
        if problem.priors is None and not sampler.approximate:
            return (
                "MCMC needs priors. Give --priors a preset or a file, "
                "or use an estimator that is not MCMC for maximum likelihood."
            )
        if undeclared := sorted(problem.features.difference(sampler.features)):
            return (
                f"{sampler.name} has not declared that it handles {' or '.join(undeclared)}. "
                f"Give {' '.join(WITHOUT[feature] for feature in undeclared)}, "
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


@contextmanager
def _deadline(limit: float | None) -> Iterator[None]:
    with workers.deadline(limit and limit + GRACE, lambda: time_limit_error(limit)):
        yield


def _prepare(
    sampler: Sampler, problem: Problem, settings: Settings, progress: OnProgress | None
) -> float:
    report = progress or (lambda event: None)
    report(Progress("preparing"))
    began = time.perf_counter()
    from ogive.kernels.jit import on_compile
    from ogive.likelihood.warm import compile_core

    limit = settings.time_limit and max(settings.time_limit, PREPARE_LIMIT)
    compiling = Progress("compiling", message="Compiling. The first run takes longest.")
    with _deadline(limit), on_compile(lambda: report(compiling)), _relayed_log(progress):
        compile_core()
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


def _chains(problem: Problem, plan: Plan, settings: Settings) -> list[Chain]:
    """Starts depend on the seed and the problem alone, so all samplers share them."""
    from ogive.model.starts import dispersed_start

    keep = settings.keep_abilities and plan.draws > 1
    chains = []
    for index, seed in enumerate(chain_seeds(settings.seed, plan.chains)):
        rng = np.random.default_rng(derive_seed(settings.seed, "start", index))
        items, ability = dispersed_start(problem, rng)
        chains.append(Chain(index, seed, items, ability, plan.warmup, plan.draws, plan.thin, keep))
    return chains


def _run(
    problem: Problem, chains: list[Chain], plan: Plan, settings: Settings, monitor: Monitor
) -> Run:
    extendable = plan.max_draws > plan.draws
    return Run(
        chains=[replace(chain, advance=monitor.advance) for chain in chains],
        cores=plan.cores,
        map=monitor.map,
        converged=_stopping_rule(problem, settings, monitor) if extendable else None,
        max_draws=plan.max_draws,
        extend=lambda draws: monitor.extend(draws * plan.chains),
    )


def _stopping_rule(
    problem: Problem, settings: Settings, monitor: Monitor
) -> Callable[[Sequence[Draws]], bool]:
    def enough(chains: Sequence[Draws]) -> bool:
        from ogive.results.diagnostics import has_converged

        # An extension cut off by the time limit would lose the draws already made.
        if settings.time_limit and monitor.elapsed > settings.time_limit / 3:
            return True
        items = np.stack([chain.items[:, problem.free] for chain in chains])
        return has_converged(items, stack_stats(chains))

    return enough


def _abilities(problem: Problem, chains: list[Draws], seed: int, keep_all: bool) -> Abilities:
    parts = [chain.abilities for chain in chains if chain.abilities is not None]
    if len(parts) < len(chains):
        from ogive.likelihood.abilities import summarise_abilities

        rng = np.random.default_rng(derive_seed(seed, "abilities"))
        pooled = np.concatenate([chain.items for chain in chains])
        if chains[0].grid is not None:
            problem = problem.on_grid(chains[0].grid)
        return summarise_abilities(problem, pooled, rng, keep_all=keep_all)
    means = np.stack([part.mean for part in parts])
    variance = np.mean([part.sd**2 for part in parts], axis=0) + means.var(axis=0)
    rows = [row for part in parts for row in part.draws]
    if not keep_all and len(rows) > PLAUSIBLE_VALUES:
        rows = [rows[at] for at in np.linspace(0, len(rows) - 1, PLAUSIBLE_VALUES).astype(int)]
    draws = np.array(rows).reshape(len(rows), problem.n_persons)
    return Abilities(means.mean(axis=0), np.sqrt(variance), draws)
