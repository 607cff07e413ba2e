"""Chains in forked processes, for a sampler that holds the GIL.

A fork inherits what was compiled, so nothing compiles on the clock. `pm.sample` does the same on
Linux. Elsewhere a fork can crash the system's BLAS, so chains take turns in this process.
"""

import os
import signal
import sys
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from multiprocessing.connection import Connection, Pipe, wait
from typing import NoReturn

from ogive.errors import OgiveError
from ogive.sampling.contract import Chain, Draws, Run


def map_chains(sample: Callable[[Chain], Draws], run: Run) -> Sequence[Draws]:
    """Run each chain, `run.cores` at a time. However this ends, no process is left."""
    if min(run.cores, len(run.chains)) == 1 or sys.platform != "linux":
        return [sample(chain) for chain in run.chains]
    waiting = list(enumerate(run.chains))
    running: dict[Connection, tuple[int, int]] = {}
    results: dict[int, Draws] = {}
    try:
        while waiting or running:
            while waiting and len(running) < run.cores:
                place, chain = waiting.pop(0)
                reader, pid = _fork(sample, chain, list(running))
                running[reader] = (place, pid)
            ready = wait(list(running))
            for reader in [reader for reader in running if reader in ready]:
                place, pid = running[reader]
                message = _receive(reader)
                if isinstance(message, Draws):
                    results[place] = message
                    del running[reader]
                    _end(reader, pid)
                else:
                    run.chains[place].advance(message)
    finally:
        for reader, (_, pid) in running.items():
            _end(reader, pid)
    return [results[place] for place in range(len(run.chains))]


def _fork(
    sample: Callable[[Chain], Draws], chain: Chain, others: list[Connection]
) -> tuple[Connection, int]:
    reader, writer = Pipe(duplex=False)
    with warnings.catch_warnings():
        # The child only computes and writes to its pipe: it needs no lock of another thread's.
        warnings.filterwarnings("ignore", "This process .* is multi-threaded", DeprecationWarning)
        pid = os.fork()
    if pid == 0:
        _serve(sample, chain, writer, [reader, *others])
    writer.close()
    return reader, pid


def _serve(
    sample: Callable[[Chain], Draws], chain: Chain, writer: Connection, readers: list[Connection]
) -> NoReturn:
    try:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        # With the only reader in the parent, its death ends this process at the next message.
        for reader in readers:
            reader.close()
        writer.send(sample(replace(chain, advance=writer.send)))
    except Exception as error:
        writer.send(f"{type(error).__name__}: {error}")
    finally:
        os._exit(0)


def _receive(reader: Connection) -> int | Draws:
    try:
        message = reader.recv()
    except EOFError:
        raise OgiveError("A chain's process died, perhaps for lack of memory.") from None
    if isinstance(message, str):
        raise OgiveError(f"A chain failed with {message}")
    return message


def _end(reader: Connection, pid: int) -> None:
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
    reader.close()
