"""What this machine offers, and what a run has used of it."""

import math
import os
import resource
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import psutil
import threadpoolctl

_CGROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def usable_cores() -> int:
    """Those that the process may run on, and that a container's CPU quota can keep busy."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, math.floor(min([cores or 1, *(quota + 0.5 for quota in _cpu_quotas())])))


@cache
def _cpu_quotas() -> list[float]:
    pairs = [*_limits("", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return [quota / period for quota, period in pairs]


@cache
def memory_limit() -> int:
    """Bytes: the least of the machine's memory, the process's limit and the container's."""
    limits = [psutil.virtual_memory().total]
    if (address_space := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        limits.append(address_space)
    for controller, name in (("", "memory.max"), ("memory", "memory.limit_in_bytes")):
        limits += [limit for (limit,) in _limits(controller, name)]
    return min(limits)


def _limits(controller: str, *names: str) -> Iterator[list[int]]:
    """The numbers in these files of the process's control group and of each one around it.
    Version 2 of control groups has no `controller`."""
    groups = [Path("/")]
    with suppress(OSError):
        for _, controllers, path in (
            row.split(":", 2) for row in _MEMBERSHIP.read_text().splitlines()
        ):
            groups += (
                [Path(path), *Path(path).parents] if controller in controllers.split(",") else []
            )
    for group in set(groups):
        folder = _CGROUPS / controller / group.relative_to("/")
        with suppress(OSError, ValueError):  # no such group, or its limit reads "max"
            numbers = [int(word) for name in names for word in (folder / name).read_text().split()]
            if min(numbers) > 0:
                yield numbers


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
