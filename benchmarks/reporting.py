"""Time a fit's checks and report beside its sampling, and on large data.

python benchmarks/reporting.py [FILE.csv ...]

Files get the default fit. The large shapes are simulated, and their "posterior" is the true items
with noise, since only the time after sampling is wanted. Each case has a fresh process, and its
time includes importing matplotlib and loading the compiled checks.
"""

import subprocess
import sys
import tempfile
import time
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
from reading import peak_megabytes, random_items

import ogive

# Persons, items, and answers a person.
SHAPES = {
    "100,000 × 40": (100_000, 40, 40),
    "150 × 2,000": (150, 2000, 2000),
    "200,000 × 1,000, 30 answers each": (200_000, 1000, 30),
}


def simulated_fit(n_persons, n_items, length):
    rng = np.random.default_rng(1)
    items = random_items(rng, n_items) * [0.6, 0.6, 0, 0]
    blocks = np.linspace(0, n_items, length + 1).astype(np.int32)
    item = rng.integers(blocks[:-1], blocks[1:], (n_persons, length), np.int32)
    linear = items[item, 0] * rng.normal(size=(n_persons, 1)) - items[item, 1]
    correct = (rng.normal(size=item.shape) < linear).astype(np.int8).ravel()
    names, offsets = tuple(f"q{at}" for at in range(n_items)), length * np.arange(n_persons + 1)
    responses = ogive.Responses(offsets, item.ravel(), correct, np.arange(n_persons), names)
    fit = ogive.fit(responses, "2pno", "em", options="standard_errors=false")
    fit.record["sampler"]["approximate"] = False
    draws = fit.draws * np.exp(rng.normal(0, 0.02, (4, 250, *fit.draws.shape[2:])))
    return replace(fit, draws=draws, standard_errors=None)


def measure(case):
    warnings.simplefilter("ignore")
    fit = simulated_fit(*SHAPES[case]) if case in SHAPES else ogive.fit(case)
    assert len(fit.items)  # the diagnostics are not ours to time
    sampling = "" if case in SHAPES else f"{fit.record['clocks']['cpu_s']:.2f}"
    before, clocks = peak_megabytes(), [time.process_time()]
    assert len(fit.item_table) and len(fit.persons)
    clocks.append(time.process_time())
    with tempfile.TemporaryDirectory() as folder:
        fit.save(folder)
    clocks.append(time.process_time())
    checks, writing = np.diff(clocks)
    memory = f"{before:.0f} | {peak_megabytes():.0f}"
    print(f"| {Path(case).name} | {sampling} | {checks:.2f} | {writing:.2f} | {memory} |")


def main(files):
    print("| data | sampling, CPU s | checks | files and report | peak MB before | after |")
    print("| --- " * 6 + "|", flush=True)
    for case in [*files, *SHAPES]:
        subprocess.run([sys.executable, __file__, "--measure", case], check=True)


if __name__ == "__main__":
    measure(sys.argv[2]) if sys.argv[1:2] == ["--measure"] else main(sys.argv[1:])
