"""Watching a run: its threads, its progress, and when it must stop."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from ogive.console import OnProgress, Progress
from ogive.machine import cpu_seconds
from ogive.sampling import workers
from ogive.sampling.failures import BudgetError, TimeLimitError
from ogive.sampling.forecast import Forecast
from ogive.sampling.history import Stop
from ogive.threads import PATIENCE, thread_map

_REPORT_EVERY = 0.1
# A worker whose sampler has not stopped this long after the time limit is killed.
GRACE = 1.0
# The pace is measured for this long before a forecast is made.
_FORECAST_AFTER = 2.0


@dataclass(frozen=True)
class Clocks:
    wall_s: float
    cpu_s: float

    def __add__(self, other: Clocks) -> Clocks:
        return Clocks(self.wall_s + other.wall_s, self.cpu_s + other.cpu_s)

    def __sub__(self, other: Clocks) -> Clocks:
        return self + other * -1

    def __mul__(self, factor: float) -> Clocks:
        return Clocks(factor * self.wall_s, factor * self.cpu_s)


class _Stopped(Exception):
    """Raised in a chain when another has failed or the user has interrupted."""


def time_limit_error(limit: float | None) -> TimeLimitError:
    return TimeLimitError(
        f"Stopped at the time limit of {limit:g} s, with no draws to keep. "
        "Raise --time-limit, or lower --warmup or --draws."
    )


class Monitor:
    """The services that a `Run` and its chains lend to a sampler."""

    def __init__(
        self,
        cores: int = 1,
        n_chains: int = 1,
        time_limit: float | None = None,
        budget: float | None = None,
        progress: OnProgress | None = None,
        forecast: Forecast | None = None,
    ) -> None:
        self.done = self._total = 0
        self._cores, self._n_chains, self._progress = cores, n_chains, progress
        self._time_limit, self._budget, self._forecast = time_limit, budget, forecast
        self._began = self._reported = self._audited = self._last_idle = time.perf_counter()
        self._cpu_before, self._idle_calls = cpu_seconds(), 0
        self._lock = threading.Lock()
        self._stop, self.hurried = threading.Event(), False

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self._began

    def clocks(self) -> Clocks:
        return Clocks(self.elapsed, cpu_seconds() - self._cpu_before)

    def affordable(self, cost: Clocks) -> tuple[float, Stop]:
        """How many times that cost fits into the time left, and the limit that sets this."""
        spent = self.clocks()
        by_wall = ((self._time_limit or math.inf) - spent.wall_s) / max(cost.wall_s, 1e-12)
        by_cpu = ((self._budget or math.inf) - spent.cpu_s) / max(cost.cpu_s, 1e-12)
        return (by_wall, "time limit") if by_wall < by_cpu else (by_cpu, "budget")

    def deadline(self, patient: bool = False) -> AbstractContextManager[None]:
        """Be `patient` if there are draws that would die with the worker."""
        limit, grace = self._time_limit, GRACE + 2 * PATIENCE * patient
        left = limit and max(limit - self.elapsed, 0) + grace
        return workers.deadline(left, lambda: time_limit_error(limit))

    def hurry(self) -> bool:
        """A warm-up that takes half of the time limit ends there, so that there will be draws."""
        self.hurried = self.elapsed > (self._time_limit or math.inf) / 2
        return self.hurried

    def advance(self, iterations: int) -> None:
        if self._stop.is_set():
            raise _Stopped
        self._check_limits()
        with self._lock:
            self.done += int(iterations)
            if not self.done:
                self._last_idle, self._idle_calls = time.perf_counter(), self._idle_calls + 1
            if time.perf_counter() - self._reported > _REPORT_EVERY:
                self.report()
                self._tell_forecast()

    def _check_limits(self) -> None:
        if self._time_limit and self.elapsed > self._time_limit:
            raise time_limit_error(self._time_limit)
        # Reading the CPU time of child processes is slow.
        if self._budget and time.perf_counter() - self._audited > 5 * _REPORT_EVERY:
            self._audited = time.perf_counter()
            if self.clocks().cpu_s > self._budget:
                raise BudgetError(
                    f"It had no draws to show after {self._budget:g} CPU seconds. "
                    "Raise --budget, or fix the length with --draws."
                )

    def _tell_forecast(self) -> None:
        """By the pace of the iterations or, if they are slow to begin, of the search for modes."""
        if not (self._forecast and self._progress):
            return
        sampling = time.perf_counter() - self._last_idle
        if self.done and sampling > _FORECAST_AFTER:
            message = self._forecast.message(sampling / self.done)
        elif not self.done and self.elapsed > 2 * _FORECAST_AFTER:
            message = self._forecast.early_message(self.elapsed / self._idle_calls)
        else:
            return
        if message:
            self._progress(Progress("forecast", message=message))
            self._forecast = None

    def expect(self, iterations: int) -> None:
        """So many more iterations a chain are all that is planned."""
        self._total = self.done + iterations * self._n_chains

    def extend(self, iterations: int) -> None:
        """So many more a chain than were planned."""
        self._total += iterations * self._n_chains

    def report(self) -> None:
        self._reported = time.perf_counter()
        if self._progress:
            self._progress(Progress("sampling", min(self.done, self._total), self._total))

    def map(self, function: Callable[[Any], Any], things: Iterable[Any]) -> list[Any]:
        """After an error in one chain, the others stop at their next `advance`."""
        return thread_map(function, things, self._cores, self._stop)
