"""A parallel map on threads, for code that releases the GIL."""

import threading
import time
from collections.abc import Callable, Iterable
from typing import Any

type Map = Callable[[Callable[[Any], Any], Iterable[Any]], list[Any]]

_WAKE_EVERY = 0.1
# How long the other threads get to notice an error and tidy up.
PATIENCE = 5.0


def thread_map(
    function: Callable[[Any], Any],
    things: Iterable[Any],
    cores: int = 1,
    stop: threading.Event | None = None,
) -> list[Any]:
    """The first error is the one raised. It sets `stop`, which `function` may watch, until all
    threads have ended."""
    pending, stop = list(enumerate(things))[::-1], stop or threading.Event()
    if min(cores, len(pending)) <= 1:
        return [function(thing) for _, thing in reversed(pending)]
    results: list[Any] = [None] * len(pending)
    errors: list[BaseException] = []
    ended, lock = threading.Semaphore(0), threading.Lock()

    def take() -> Any:
        with lock:
            return pending.pop() if pending and not (errors or stop.is_set()) else None

    def work() -> None:
        try:
            while task := take():
                results[task[0]] = function(task[1])
        except BaseException as error:
            errors.append(error)
        ended.release()

    # Daemons, unlike an executor's threads, cannot hold up Ctrl-C if one of them is stuck.
    threads = [threading.Thread(target=work, daemon=True) for _ in range(min(cores, len(pending)))]
    try:
        for thread in threads:
            thread.start()
        for _ in threads:
            # A signal that lands on another thread does not wake this one.
            while not ended.acquire(timeout=_WAKE_EVERY):
                pass
            if errors:
                raise errors[0]
    except BaseException:
        _wind_down(threads, stop)
        raise
    return results


def _wind_down(threads: list[threading.Thread], stop: threading.Event) -> None:
    stop.set()
    give_up = time.perf_counter() + PATIENCE
    for thread in filter(threading.Thread.is_alive, threads):
        thread.join(max(0.0, give_up - time.perf_counter()))
    # The caller may catch the error and try again, but not beside a thread that is stuck.
    if not any(thread.is_alive() for thread in threads):
        stop.clear()
