"""Where fits run: on threads here or on Dask's, each thread lending its fit a worker process."""

from __future__ import annotations

import pickle
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from contextlib import contextmanager, suppress
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from ogive.console import Display
from ogive.errors import InputError, OgiveError
from ogive.sampling.failures import describe
from ogive.sampling.workers import Worker
from ogive.studies.fingerprint import own_code
from ogive.studies.trial import SAME_PACKAGES, SetupError, Task, Trial, attempt

# Fits handed to a scheduler at a time: enough for a large cluster, and a bound on memory.
_DASK_WINDOW = 4096
_CONNECT_SECONDS = 10

# Each study's idle and busy worker processes on this host.
_pools: dict[str, dict[Worker, bool]] = {}
_dismissed: set[str] = set()
_pools_lock = threading.Lock()


class Site(NamedTuple):
    """`submit(task)` starts a fit; `window` is how many may be under way or waiting."""

    submit: Callable[[Task], futures.Future[Any]]
    window: int
    unwrap: Callable[[Any], Trial] = lambda trial: trial


def results(site: Site, tasks: Iterable[Task]) -> Iterator[Trial]:
    """Each task's trial, as it ends."""
    waiting, ended = iter(tasks), SimpleQueue[futures.Future[Trial]]()
    under_way = 0
    while True:
        for task in islice(waiting, site.window - under_way):
            site.submit(task).add_done_callback(ended.put)
            under_way += 1
        if not under_way:
            return
        under_way -= 1
        yield site.unwrap(_result(_next_of(ended)))


def _next_of[Thing](queue: SimpleQueue[Thing]) -> Thing:
    while True:
        with suppress(Empty):  # Ctrl-C does not wake this thread if it lands on another
            return queue.get(timeout=0.2)


def _result(future: futures.Future[Trial]) -> Trial:
    try:
        return future.result()
    except OgiveError:
        raise
    except Exception as error:  # a lost scheduler, say: no fault of the fit
        cause = "the scheduler has gone" if future.cancelled() else describe(error)
        raise OgiveError(f"The study stopped: {cause}. The same command resumes it.") from error


@contextmanager
def on_this_machine(n_threads: int) -> Iterator[Site]:
    study = uuid.uuid4().hex
    executor = futures.ThreadPoolExecutor(n_threads)
    try:
        yield Site(lambda task: executor.submit(carry_out, study, task), 2 * n_threads)
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
        dismiss(study)


@contextmanager
def on_dask(scheduler: Any, display: Display) -> Iterator[Site]:
    """`scheduler` is an address, or a cluster object such as dask-jobqueue's."""
    study = uuid.uuid4().hex
    with _connected(scheduler) as client:
        executor = client.get_executor(pure=False)
        errand, code = _errand(), own_code()

        def submit(task: Task) -> futures.Future[Any]:
            return executor.submit(errand, code, pickle.dumps((carry_out, study, task)))

        try:
            if not client.scheduler_info(n_workers=1)["workers"]:
                display.say("The scheduler has no workers yet. The fits start when one joins.")
            yield Site(submit, _DASK_WINDOW, _unwrapped)
        finally:
            with suppress(Exception):  # the scheduler may have gone
                if client.status == "running":
                    executor.shutdown(wait=False)
                    client.run(
                        errand,
                        code,
                        pickle.dumps((dismiss, study)),
                        on_error="ignore",
                        callback_timeout=10,
                    )


def _errand() -> Callable[[str, bytes], bytes | str]:
    """The function that Dask runs. Being an inner function it is pickled by value, and the task
    travels as bytes. So a scheduler needs no ogive, and a worker that has none, or another
    version, answers with the reason."""

    def errand(code: str, load: bytes) -> bytes | str:
        import pickle
        import socket
        from importlib import import_module

        try:
            import_module("ogive")
        except Exception as error:
            return f"{socket.gethostname()} cannot import ogive ({error})."
        try:
            same = import_module("ogive.studies.fingerprint").own_code() == code
        except (ImportError, AttributeError):
            same = False
        if not same:
            return f"{socket.gethostname()} has another version of ogive."
        function, *arguments = pickle.loads(load)
        try:
            return pickle.dumps(function(*arguments))
        except import_module("ogive").OgiveError as error:
            return pickle.dumps(error)

    return errand


def _unwrapped(answer: bytes | str) -> Trial:
    if isinstance(answer, str):
        raise SetupError(f"A worker on {answer} {SAME_PACKAGES}")
    if isinstance(trial := pickle.loads(answer), OgiveError):
        raise trial
    return trial


def _connected(scheduler: Any) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask: pip install "ogive[dask]".') from None
    try:
        return Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {scheduler}: {str(error).rstrip('.')}. "
            "Give the address that it prints, as in tcp://HOST:8786."
        ) from None


def carry_out(study: str, task: Task) -> Trial:
    """The one function that every fit goes through, wherever it runs."""
    with _pools_lock:
        pool = _pools.setdefault(study, {})
        if study in _dismissed:
            raise futures.CancelledError
        worker = next((each for each, busy in pool.items() if not busy), None) or Worker()
        pool[worker] = True
        worker.start()
    try:
        return attempt(task, worker)
    finally:
        with _pools_lock:
            pool[worker] = False
            if study in _dismissed:
                worker.close()


def dismiss(study: str) -> None:
    """End a study's worker processes on this host, in the middle of a fit if need be."""
    with _pools_lock:
        _dismissed.add(study)
        for worker in _pools.pop(study, {}):
            worker.close()
