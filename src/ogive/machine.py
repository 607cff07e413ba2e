"""What this machine offers, and what a run has used of it."""

import os
import resource
import sys
import time
from contextlib import AbstractContextManager, suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import psutil
import threadpoolctl


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def memory_limit() -> int:
    """Bytes: the least of the machine's memory, the process's limit and the container's."""
    limits = [psutil.virtual_memory().total]
    if (address_space := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        limits.append(address_space)
    with suppress(OSError, ValueError):  # no container, or one whose limit reads "max"
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limits)


def cpu_seconds() -> float:
    """CPU time of this process and of all its descendants, ended or still running."""
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    total = time.process_time() + ended.ru_utime + ended.ru_stime
    for child in psutil.Process().children(recursive=True) if _has_children() else ():
        with suppress(psutil.Error):
            total += sum(child.cpu_times()[:4])
    return total


def _has_children() -> bool:
    """Listing children reads the whole process table, which takes longer than a tiny fit."""
    try:
        if hasattr(os, "waitid"):
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def blas_threads(count: int) -> AbstractContextManager[Any]:
    """Usually 1: chains are the unit of parallel work, and idle threads spin on the CPU clock."""
    return _thread_pools(len(sys.modules)).limit(limits=count)


@lru_cache(maxsize=1)
def _thread_pools(n_modules: int) -> threadpoolctl.ThreadpoolController:
    # The search is slow, and only an import can change its result.
    return threadpoolctl.ThreadpoolController()
