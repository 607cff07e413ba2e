"""Time reading, scoring and screening against `pandas.read_csv` on the same files.

python benchmarks/reading.py [PERSONS]

Each measurement has a fresh process, so that its peak memory is its own. Imports are not timed.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from ogive import Model
from ogive.api.simulate import simulate
from ogive.data.dataset import load_dataset
from ogive.data.options import DataOptions
from ogive.model.simulation import simulate_responses

READERS = {
    "pandas": lambda path, _: pd.read_csv(path),
    "ogive": lambda path, options: load_dataset(path, DataOptions(**options)),
}


def random_items(rng, count):
    return np.column_stack(
        [rng.uniform(0.7, 2, count), rng.normal(size=count), *np.zeros((2, count))]
    )


def write_files(folder, n_persons):
    """Each case's name, file and options."""
    rng = np.random.default_rng(1)
    simulate("educational", seed=1, out=folder / "small.csv")
    yield "2,500 × 20", folder / "small.csv", {}

    responses = simulate_responses(
        random_items(rng, 40), rng.normal(size=n_persons), Model(4, False), rng
    )
    matrix = responses.correct.reshape(n_persons, 40)
    gaps = rng.random(matrix.shape, np.float32) < 0.1
    choices = np.where(matrix, 2, rng.integers(3, 6, matrix.shape, np.int8))
    for name, cells, with_ids, options in (
        ("0 and 1 alone", matrix, False, {}),
        ("ids, 10% NA", np.where(gaps, 6, matrix), True, {}),
        ("ids, choices and a key", choices, True, {"key": ["A"] * 40}),
    ):
        texts = ["0", "1", "A", "B", "C", "D", "NA"]
        with (folder / "wide.csv").open("w") as file:
            print(*["id"] * with_ids, *responses.item_names, sep=",", file=file)
            for person, row in enumerate(cells):
                line = ",".join(map(texts.__getitem__, row.tolist()))
                file.write(f"p{person},{line}\n" if with_ids else f"{line}\n")
        yield f"{n_persons:,} × 40, {name}", folder / "wide.csv", options

    n_persons //= 5
    person = np.repeat(np.arange(n_persons), 30)
    item = (rng.integers(1000, size=(n_persons, 1)) + 33 * np.arange(30)).ravel() % 1000
    slope, threshold = random_items(rng, 1000)[item, :2].T
    right = slope * rng.normal(size=n_persons)[person] - threshold > rng.normal(size=len(item))
    long = pd.DataFrame({"id": person, "item": item, "response": right.astype(int)})
    long.to_csv(folder / "long.csv", index=False)
    yield f"long, {n_persons:,} × 1,000, 30 answers each", folder / "long.csv", {}


def measure(reader, path, options):
    """The best CPU time of a few, and the process's peak memory in MB."""
    times = []
    for _ in range(20 if Path(path).stat().st_size < 1e6 else 4):
        start = time.process_time()
        READERS[reader](path, json.loads(options))
        times.append(time.process_time() - start)
    return min(times), peak_megabytes()


def peak_megabytes():
    # On Linux, ru_maxrss starts from the parent's peak; VmHWM does not.
    if (status := Path("/proc/self/status")).exists():
        return int(status.read_text().split("VmHWM:")[1].split()[0]) / 1e3
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def in_fresh_process(reader, path, options):
    command = [sys.executable, __file__, "--measure", reader, path, json.dumps(options)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def main(n_persons=1_000_000):
    print("| file | pandas, s | ogive, s | ratio | pandas, MB | ogive, MB |\n" + "| --- " * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for name, path, options in write_files(Path(folder), n_persons):
            (theirs, their_peak), (ours, peak) = (
                in_fresh_process(r, path, options) for r in READERS
            )
            figures = (
                f"{theirs:.3g} | {ours:.3g} | {ours / theirs:.2f} | {their_peak:.0f} | {peak:.0f}"
            )
            print(f"| {name} | {figures} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        print(json.dumps(measure(*sys.argv[2:])))
    else:
        main(*map(int, sys.argv[1:]))
