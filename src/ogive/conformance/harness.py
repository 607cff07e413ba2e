"""Running the sampler under test: in a worker process, from chosen starts, its inputs watched."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

import cloudpickle
import numpy as np
from numpy.typing import NDArray

from ogive.conformance.exact import Start
from ogive.console import OnProgress
from ogive.model.features import ALL_FEATURES
from ogive.model.problem import Problem
from ogive.sampling.contract import Draws, Run, Sampler
from ogive.sampling.failures import SamplerError
from ogive.sampling.runner import Outcome, Settings, run_in_worker
from ogive.sampling.settings import derive_seed
from ogive.sampling.workers import Worker


@dataclass(frozen=True)
class Harness:
    """`settings` are the user's: the lengths to begin with, the seed, cores and time limit."""

    sampler: Sampler
    settings: Settings
    worker: Worker
    progress: OnProgress | None = None

    def seed(self, *names: object) -> int:
        return derive_seed(self.settings.seed, "check", *names)

    def warmup(self, most: int) -> int:
        """The user's, or the sampler's own cut down to what a small problem needs."""
        if self.settings.warmup is not None:
            return self.settings.warmup
        default = self.sampler.default_warmup
        return (
            default
            if self.sampler.approximate
            else min(default, max(most, self.sampler.least_warmup))
        )

    def run(self, problem: Problem, starts: Sequence[Start] = (), **changes: Any) -> Outcome:
        """Without `starts`, chains begin at the runner's dispersed values."""
        settings = replace(self.settings, **changes)
        watched = _Watched(self.sampler, tuple(starts))
        return run_in_worker(self.worker, watched, problem, settings, self.progress)

    def affordable(self, outcome: Outcome, share: float) -> float:
        """How many times longer a run can be and still take only this share of the time limit."""
        assert self.settings.time_limit is not None
        # By CPU time as far as is safe, so that a busy machine does not change the verdict.
        return share * self.settings.time_limit / max(outcome.cpu_s, outcome.wall_s / 4)


@contextmanager
def reachable(sampler: Sampler, worker: Worker) -> Iterator[None]:
    """A class written in a test file may be one that no other process can import: send it whole."""
    name = type(sampler).__module__
    if name not in sys.modules or worker.call(_importable, name):
        yield
        return
    cloudpickle.register_pickle_by_value(sys.modules[name])
    try:
        yield
    finally:
        cloudpickle.unregister_pickle_by_value(sys.modules[name])


def _importable(module: str) -> bool:
    try:
        import_module(module)
    except ImportError:
        return False
    return True


def lengths(draws: float, most_kept: int) -> dict[str, Any]:
    thin = int(np.ceil(draws / most_kept))
    return {"draws": thin * int(draws / thin), "thin": thin}


@dataclass(frozen=True)
class _Watched(Sampler):
    inner: Sampler
    starts: tuple[Start, ...]

    features = ALL_FEATURES  # the sampler itself has been asked

    def __post_init__(self) -> None:
        shared = ("name", "approximate", "least_warmup", "default_draws")
        vars(self).update({name: getattr(self.inner, name) for name in shared})

    def prepare(self, problem: Problem) -> None:
        self.inner.prepare(problem)

    def sample(self, problem: Problem, run: Run) -> Sequence[Draws]:
        if self.starts:
            chains = [
                replace(chain, start_items=items.copy(), start_ability=ability.copy())
                for chain, (items, ability) in zip(run.chains, self.starts, strict=False)
            ]
            run = replace(run, chains=chains)
        complain_of_changes = _watch(_inputs(problem, run))
        draws = self.inner.sample(problem, run)
        complain_of_changes()
        return draws


def _inputs(problem: Problem, run: Run) -> list[tuple[str, NDArray]]:
    arrays = [("chain.start_items", chain.start_items) for chain in run.chains]
    arrays += [("chain.start_ability", chain.start_ability) for chain in run.chains]
    return [
        *arrays,
        ("problem.fixed", problem.fixed),
        ("problem.free", problem.free),
        ("problem.patterns.counts", problem.patterns.counts),
        ("problem.responses.offsets", problem.responses.offsets),
        ("problem.responses.item", problem.responses.item),
        ("problem.responses.correct", problem.responses.correct),
    ]


def _watch(arrays: list[tuple[str, NDArray]]) -> Callable[[], None]:
    before = [array.tobytes() for _, array in arrays]

    def complain_of_changes() -> None:
        for (name, array), content in zip(arrays, before, strict=True):
            if array.tobytes() != content:
                raise SamplerError(f"The sampler changed its input {name}. Work on a copy.")

    return complain_of_changes
