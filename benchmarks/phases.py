"""Where the time of a command goes, apart from sampling.

python benchmarks/phases.py [--sampler collapsed] [--model 2pno] [SIZE ...]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

SIZES = {
    "tiny": (200, 10),
    "usual": (5_000, 30),
    "large": (50_000, 30),
    "long": (3_000, 150),
    "wide": (150, 2_000),
    "sparse": (20_000, 1_000),  # 30 answers each, as a long table
}


def quickest(*arguments):
    """Wall seconds of a new Python process: the best of three."""

    def once():
        began = time.perf_counter()
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
        return time.perf_counter() - began

    return min(once() for _ in range(3))


def start_up():
    arviz = quickest("-c", "import arviz")
    print(f"import arviz: {arviz:.2f} s")
    for command in ("--help", "samplers"):
        seconds = quickest("-m", "ogive", command)
        print(f"ogive {command}: {seconds:.2f} s, {seconds / arviz:.2f} of that (target: 0.25)")


def write_data(size, folder):
    import numpy as np
    import pandas as pd

    import ogive

    if size == "sparse":
        from problems import simulated_sparse

        answers = simulated_sparse(*SIZES[size], 30, "2pno")
        columns = {"person": answers.person, "item": answers.item, "response": answers.correct}
        pd.DataFrame(columns).to_csv(folder / "data.csv", index=False)
        return
    (n_persons, n_items), rng = SIZES[size], np.random.default_rng(1)
    truth = {"slope": rng.uniform(0.6, 1.6, n_items), "threshold": rng.normal(0, 0.8, n_items)}
    items = pd.DataFrame({"item": [f"q{number}" for number in range(n_items)], **truth})
    ogive.simulate(items, n_persons, seed=1, out=folder / "data.csv")


def phases(folder, sampler, model):
    """The steps of `ogive fit`, in a process that has imported nothing yet."""
    marks = {"start": time.perf_counter()}

    def done(name):
        marks[name] = time.perf_counter()

    for module in ("fitting", "data.dataset", "likelihood.warm", "reports.fit"):
        import_module(f"ogive.{module}")
    import ogive
    from ogive.results import fit_files, storage

    done("imports")
    data = ogive.load_dataset(folder / "data.csv")
    done("reading")
    fit = ogive.fit(data, model, sampler, progress=True)
    done("diagnostics")
    with storage.claim(folder / "fit") as output:
        fit_files.store_draws(fit, output)
    done("writing")
    fit_files.complete_fit(fit, output.path, report=False)
    done("checks")
    fit_files.complete_fit(fit, output.path)
    done("report")
    seconds = {
        name: marks[name] - marks[last] for last, name in zip(marks, list(marks)[1:], strict=False)
    }
    clocks = fit.record["clocks"]
    seconds["diagnostics"] -= clocks["prepare_s"] + clocks["wall_s"]
    return seconds | {"loading kernels": clocks["prepare_s"], "sampling": clocks["wall_s"]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", choices=list(SIZES))
    parser.add_argument("--sampler", default="collapsed")
    parser.add_argument("--model", default="2pno")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.inside:
        print(json.dumps(phases(given.inside, given.sampler, given.model)))
        return
    start_up()
    for size in given.sizes or ("tiny", "usual"):
        with tempfile.TemporaryDirectory() as folder:
            write_data(size, Path(folder))
            command = [sys.executable, *sys.argv, "--inside", folder]
            seconds = json.loads(subprocess.check_output(command))
        split = ", ".join(f"{name} {value:.2f}" for name, value in seconds.items())
        print(f"{size} ({SIZES[size][0]:,} × {SIZES[size][1]:,}), seconds: {split}")


if __name__ == "__main__":
    main()
