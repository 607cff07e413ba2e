"""What a study costs beyond its fits, in time and in memory.

    python benchmarks/study_overhead.py [--fits 40] [--tiny-fits 10000]

Time: the CPU seconds of a whole `ogive study` command and its workers, against those on the fits'
own clocks. Memory: the resident size of the command and of its worker during many tiny fits.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

import ogive

USUAL = 'scenario = "educational"\npersons = 2500\npriors = "educational"\nsamplers = ["collapsed"]'
TINY = 'scenario = "example"\npersons = 50\nitems = 4\nmodel = "2pl"\nsamplers = ["em"]'


def start(spec: str, n_fits: int, folder: Path) -> subprocess.Popen[bytes]:
    folder.mkdir()
    (folder / "spec.toml").write_text(spec)
    command = [sys.executable, "-m", "ogive", "study", folder / "spec.toml", "--out", folder]
    options = ["--replications", str(n_fits), "--cores", "1"]
    return subprocess.Popen([*command, *options], stdout=subprocess.DEVNULL)


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def extra_seconds(n_fits: int, folder: Path) -> tuple[float, float]:
    """CPU seconds outside the fits' clocks, and on them."""
    before = cpu_of_children()
    assert start(USUAL, n_fits, folder).wait() == 0
    total = cpu_of_children() - before
    fits = ogive.load(folder).fits["cpu_s"].sum()
    return total - fits, fits


def measure_time(n_fits: int, scratch: Path) -> None:
    extra_seconds(1, scratch / "compile")
    once, _ = extra_seconds(1, scratch / "one")
    extra, fits = extra_seconds(n_fits, scratch / "many")
    each = (extra - once) / (n_fits - 1)
    print(f"{n_fits} fits by collapsed, 2,500 × 20, 4PNO: {fits:.1f} CPU s in the fits")
    print(f"  all else: {extra:.1f} s, {extra / fits:.1%} of the fits' time")
    print(f"  once a command (imports, loading kernels, tables, report): {once - each:.1f} s")
    print(
        f"  each fit (data, diagnostics, storing): {each * 1e3:.0f} ms, {each * n_fits / fits:.1%}"
    )


def measure_memory(n_fits: int, scratch: Path) -> None:
    before, study = cpu_of_children(), start(TINY, n_fits, scratch / "tiny")
    command, fitting, peak = psutil.Process(study.pid), [], 0
    while study.poll() is None:
        with suppress(psutil.Error):
            own = command.memory_info().rss
            peak = max(peak, own)
            if workers := [child.memory_info().rss for child in command.children()]:
                fitting.append((own, max(workers)))
        time.sleep(0.2)
    assert study.returncode == 0
    fits = ogive.load(scratch / "tiny").fits["cpu_s"]
    extra = (cpu_of_children() - before - fits.sum()) / len(fits)
    print(f"{len(fits):,} fits by em, 50 × 4: {fits.mean() * 1e3:.1f} ms each")
    print(f"  all else: {extra * 1e3:.1f} ms a fit")
    for fifth, part in enumerate(np.array_split(np.array(fitting) / 1e6, 5), 1):
        own, worker = np.median(part, axis=0)
        print(f"  fifth {fifth} of the run: command {own:.0f} MB, worker {worker:.0f} MB")
    print(f"  the command's peak, tables and report included: {peak / 1e6:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fits", type=int, default=40)
    parser.add_argument("--tiny-fits", type=int, default=10_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.fits:
            measure_time(arguments.fits, Path(scratch))
        if arguments.tiny_fits:
            measure_memory(arguments.tiny_fits, Path(scratch))
