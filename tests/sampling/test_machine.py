"""A container's limits, and the share of a run that was warm-up."""

import pytest

from ogive import Chain, Run, machine
from ogive.sampling import warmup_share


@pytest.fixture
def container(tmp_path, monkeypatch):
    def enter(membership, files):
        for name, text in (files | {"cgroup": membership}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64))
    for name in ("_cpu_quotas", "memory_limit"):
        monkeypatch.setattr(machine, name, getattr(machine, name).__wrapped__)
    return enter


def test_the_tightest_of_nested_limits_holds(container):
    files = {"a/cpu.max": "300000 100000", "a/b/cpu.max": "max 100000", "other/memory.max": "5"}
    container("0::/a/b\n", files | {"a/memory.max": "1000", "a/b/memory.max": "max"})
    assert (machine.usable_cores(), machine.memory_limit()) == (3, 1000)


def test_so_do_those_of_the_first_version_of_control_groups(container):
    files = {f"cpu/{group}cpu.cfs_period_us": "100000" for group in ("", "job/")}
    files |= {"cpu/cpu.cfs_quota_us": "-1", "cpu/job/cpu.cfs_quota_us": "20000"}
    container(
        "3:cpu,cpuacct:/job\n2:memory:/job\n", files | {"memory/job/memory.limit_in_bytes": "7"}
    )
    assert (machine.usable_cores(), machine.memory_limit()) == (1, 7)


def test_time_counts_for_the_iterations_that_are_reported_next(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(warmup_share.time, "perf_counter", lambda: clock[0])
    timer = warmup_share.WarmupShare(Run([Chain(at, at, None, None, 10, 20) for at in range(2)]))

    def sample(chain):
        for seconds, iterations in ((1, 0), (5, 5), (4, 10), (2, 15)):
            clock[0] += seconds
            chain.advance(iterations)

    timer.run.map(sample, timer.run.chains)
    assert timer.share == pytest.approx((1 + 5 + 2) / 12)
