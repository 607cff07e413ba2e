"""Watching a run: its threads, its progress, and when it must stop."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple

from ogive.sampling.failures import TimeLimitError

_REPORT_EVERY = 0.1
# How long stopped chains get to reach their next `advance` and tidy up.
_PATIENCE = 5.0


class Progress(NamedTuple):
    """`done` and `total` count the iterations of all chains."""

    phase: Literal["preparing", "compiling", "sampling"]
    done: int = 0
    total: int = 0
    message: str = ""


type OnProgress = Callable[[Progress], None]


class _Stopped(Exception):
    """Raised in a chain when another has failed or the user has interrupted."""


def time_limit_error(limit: float | None) -> TimeLimitError:
    return TimeLimitError(
        f"Stopped at the time limit of {limit:g} s. Raise --time-limit or lower --draws."
    )


class Monitor:
    """The services that a `Run` and its chains lend to a sampler."""

    def __init__(
        self,
        total: int = 0,
        cores: int = 1,
        time_limit: float | None = None,
        progress: OnProgress | None = None,
    ) -> None:
        self._done, self._total = 0, total
        self._cores, self._time_limit, self._progress = cores, time_limit, progress
        self._began = self._reported = time.perf_counter()
        self._lock = threading.Lock()
        self._stopped = False

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self._began

    def check_time(self) -> None:
        if self._time_limit and self.elapsed > self._time_limit:
            raise time_limit_error(self._time_limit)

    def advance(self, iterations: int) -> None:
        if self._stopped:
            raise _Stopped
        self.check_time()
        with self._lock:
            self._done += int(iterations)
            if time.perf_counter() - self._reported > _REPORT_EVERY:
                self.report()

    def extend(self, iterations: int) -> None:
        with self._lock:
            self._total += int(iterations)

    def report(self) -> None:
        self._reported = time.perf_counter()
        if self._progress:
            self._progress(Progress("sampling", min(self._done, self._total), self._total))

    def map(self, function: Callable[[Any], Any], things: Iterable[Any]) -> list[Any]:
        """The first error stops the other threads, and is the one raised."""
        pending = list(enumerate(things))[::-1]
        if min(self._cores, len(pending)) <= 1:
            return [function(thing) for _, thing in reversed(pending)]
        results: list[Any] = [None] * len(pending)
        errors: list[BaseException] = []
        ended = threading.Semaphore(0)

        def work() -> None:
            try:
                while not errors and (task := self._take(pending)):
                    results[task[0]] = function(task[1])
            except BaseException as error:
                errors.append(error)
            ended.release()

        # Daemons, unlike an executor's threads, cannot hold up Ctrl-C if a chain is stuck.
        n_threads = min(self._cores, len(pending))
        threads = [threading.Thread(target=work, daemon=True) for _ in range(n_threads)]
        try:
            for thread in threads:
                thread.start()
            for _ in threads:
                # A signal that lands on another thread does not wake this one.
                while not ended.acquire(timeout=_REPORT_EVERY):
                    pass
                if errors:
                    raise errors[0]
        except BaseException:
            self._stop(threads)
            raise
        return results

    def _take(self, pending: list[Any]) -> Any:
        with self._lock:
            return pending.pop() if pending and not self._stopped else None

    def _stop(self, threads: list[threading.Thread]) -> None:
        self._stopped = True
        give_up = time.perf_counter() + _PATIENCE
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join(max(0.0, give_up - time.perf_counter()))
        # A sampler may catch the error and try again, but not beside a chain that is stuck.
        self._stopped = any(thread.is_alive() for thread in threads)
