"""A reusable process in which code may raise, crash or hang at no cost to its caller.

It is a plain subprocess, since Dask's daemons may not start `multiprocessing` children.
"""

from __future__ import annotations

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any, Self

import cloudpickle
import psutil

from ogive.errors import OgiveError
from ogive.sampling.failures import SamplerError, TimeLimitError, describe

_SERVE = (
    "import sys; sys.path[:0] = sys.argv[2:]; "
    "from ogive.sampling.workers import serve; serve(int(sys.argv[1]))"
)
# The guard's input closes when the caller ends, even by SIGKILL. It then kills the worker's
# process group and clears its temporary files. A thread could not: a stuck worker holds the GIL.
_GUARD = 'read _; kill -s KILL -- "-$1"; rm -rf -- "$2"'
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

_caller: Connection | None = None  # set only inside a worker
_sending = threading.Lock()


class Worker:
    """Starts on first use, and again after a crash. For one thread at a time."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def start(self) -> None:
        if self._process is not None and self._process.poll() is None:
            return
        self.close()
        scratch = tempfile.mkdtemp(prefix="ogive-")
        self._connection, theirs = Pipe()
        with theirs:
            process = subprocess.Popen(
                [sys.executable, "-P", "-c", _SERVE, str(theirs.fileno()), *map(str, sys.path)],
                stdin=subprocess.DEVNULL,
                stdout=2,  # what a sampler prints is not the command's output
                pass_fds=[theirs.fileno()],
                env=os.environ | _ONE_THREAD | {"TMPDIR": scratch},
                start_new_session=True,
            )
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", _GUARD, "ogive-guard", str(process.pid), scratch],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._process = process

    def call[Result](
        self,
        function: Callable[..., Result],
        *arguments: Any,
        timeout: float | None = None,
        on_message: Callable[[Any], None] | None = None,
    ) -> Result:
        """`function(*arguments)` in the worker; `on_message` receives what it passes to `notify`.

        An `OgiveError` is raised here as it was there. Any other exception, or a crash, becomes a
        `SamplerError`, and a call that outlasts `timeout` or a `deadline` a `TimeLimitError`.
        """
        try:
            task = cloudpickle.dumps((function, arguments))
        except Exception as error:
            raise SamplerError(f"Cannot be sent to a worker process: {describe(error)}") from error
        self.start()
        try:
            self._send(task)
            kind, value = self._answer(timeout, on_message)
        except BaseException:
            self.close()
            raise
        if kind == "result":
            return value
        if isinstance(value, SamplerError):
            self.close()  # it may have left threads or processes running
        raise value

    def close(self) -> None:
        """Kill the worker and all that it started."""
        process, self._process = self._process, None
        if process is None:
            return
        descendants = []
        if process.returncode is None:
            with suppress(psutil.Error):
                descendants = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        for descendant in descendants:  # some may have left the process group
            with suppress(psutil.Error):
                descendant.kill()
        self._guard.communicate(b"\n")
        process.wait()
        self._connection.close()

    def _send(self, task: bytes) -> None:
        with suppress(ConnectionError):  # a dead worker is reported when its answer is awaited
            self._connection.send((sys.path, os.getcwd()))  # noqa: PTH109
            self._connection.send_bytes(task)

    def _answer(
        self, timeout: float | None, on_message: Callable[[Any], None] | None
    ) -> tuple[str, Any]:
        limits: dict[str, tuple[float, OgiveError]] = {}
        if timeout is not None:
            late = TimeLimitError(f"Stopped after {timeout:g} s without an answer.")
            limits["call"] = (time.monotonic() + timeout, late)
        while True:
            kind, value = self._receive()
            if kind in ("result", "error"):
                return kind, value
            if kind == "deadline":
                limits[kind] = (time.monotonic() + value[0], value[1])
            elif kind == "in time":
                del limits["deadline"]
            elif kind == "message" and on_message:
                on_message(value)
            for moment, error in limits.values():
                if time.monotonic() > moment:
                    raise error

    def _receive(self) -> tuple[str, Any]:
        assert self._process is not None
        with suppress(EOFError, OSError):
            if self._connection.poll(0.2):
                return pickle.loads(self._connection.recv_bytes())
            # A child of a dead worker can hold the connection open.
            if self._process.poll() is None:
                return "nothing", None
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(2)
        raise SamplerError(_cause_of_death(self._process.returncode))


def _cause_of_death(status: int | None) -> str:
    if status is None or status >= 0:
        return f"Its process ended without a result, with exit status {status}."
    hint = " It may have run out of memory." if status == -signal.SIGKILL else ""
    return f"Its process was killed by signal {-status} ({signal.strsignal(-status)}).{hint}"


def inside_worker() -> bool:
    return _caller is not None


def notify(message: Any) -> None:
    """Inside a worker, pass `message` to the caller's `on_message`."""
    _tell("message", message)


@contextmanager
def deadline(seconds: float | None, error: Callable[[], OgiveError]) -> Iterator[None]:
    """Inside a worker, have the caller kill it and raise `error()` if this block takes longer."""
    if seconds is None:
        yield
        return
    _tell("deadline", (seconds, error()))
    try:
        yield
    finally:
        _tell("in time", None)


def _tell(kind: str, value: Any) -> None:
    if _caller is not None:
        message = cloudpickle.dumps((kind, value))
        with _sending:
            _caller.send_bytes(message)


def serve(descriptor: int) -> None:
    """The worker's life: answer calls until the caller goes away."""
    global _caller
    _caller = Connection(descriptor)
    os.set_inheritable(descriptor, False)
    with suppress(EOFError, ConnectionError):
        while True:
            sys.path[:], folder = _caller.recv()
            os.chdir(folder)
            _carry_out(_caller.recv_bytes())


def _carry_out(task: bytes) -> None:
    try:
        function, arguments = pickle.loads(task)
        result = function(*arguments)
        sys.stdout.flush()
        _tell("result", result)
    except OgiveError as error:
        _tell("error", error)
    except BaseException as error:
        _tell("error", SamplerError(describe(error)))
