"""Where the time of every command and of its Python twin goes, each in a new process.

python benchmarks/phases.py --out FILE.jsonl [--sizes …] [--commands …] [--samplers …] [--table]

`fit` runs for each native sampler and both links. MCMC chains are cut short, unless --full is
given. Runs that are in FILE already are not made again.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from linked_forms import two_groups
from problems import simulated, simulated_sparse, true_items
from stopwatch import PHASES

SIZES = {
    "tiny": (200, 10),
    "usual": (5_000, 30),
    "large": (50_000, 30),
    "long": (3_000, 150),
    "wide": (150, 2_000),
    "sparse": (20_000, 1_000),  # 30 answers each, as a long table
}
SAMPLERS = ("em", "mmnuts", "gibbs", "metropolis", "collapsed")
COMMANDS = ("fit", "score", "export", "report", "compare", "models", "simulate", "study", "check")
FITS = ("groups", "covariates", "link", "graded")  # kinds of `fit`
COMMANDS += ("dif", *FITS)
SHORT = {"chains": 2, "warmup": 20, "draws": 20}
SEED = 20_270_104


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


def write_inputs(size, model, folder):
    n_persons, n_items = SIZES[size]
    if size == "sparse":
        answers = simulated_sparse(n_persons, n_items, 30, model, SEED)
        table = {"person": answers.person, "item": answers.item, "response": answers.correct}
    else:
        answers = simulated(n_persons, n_items, model, SEED)
        table = dict(zip(answers.item_names, answers.to_matrix().T.astype(int), strict=True))
    pd.DataFrame(table).to_csv(folder / "data.csv", index=False)
    if size != "sparse":
        rng = np.random.default_rng(SEED)
        grouped = two_groups(rng, np.zeros(n_items), n_persons=n_persons // 2)
        grouped.assign(age=rng.normal(size=n_persons)).to_csv(folder / "groups.csv", index=False)
        ratings = simulated(n_persons, n_items, "graded", SEED).to_matrix().astype(int)
        pd.DataFrame(ratings).add_prefix("q").to_csv(folder / "ratings.csv", index=False)
        new_form = pd.DataFrame(table).rename(columns={f"q{at}": f"new{at}" for at in range(1, 6)})
        new_form.to_csv(folder / "form.csv", index=False)
    items = true_items(n_items, model, np.random.default_rng(SEED))
    truth = pd.DataFrame(items, answers.item_names, ["slope", "threshold", "guess", "slip"])
    truth.to_csv(folder / "truth.csv", index_label="item")
    spec = f'scenario = "truth.csv"\npersons = {n_persons}\nmodel = "{model}"\nreplications = 2\n'
    (folder / "study.toml").write_text(spec + 'samplers = ["collapsed"]\n')


def calls(size, model, samplers, lengths):
    """Each (command, sampler, arguments, options). Those after `fit` use the last fit's folder."""
    samplers = [name for name in samplers if name != "gibbs" or model.endswith("pno")]
    for sampler in samplers:
        options = {"model": model, "sampler": sampler, **lengths}
        yield "fit", sampler, ["data.csv"], options | {"out": "fit"}
    yield "score", sampler, ["fit", "data.csv"], {"out": "scores.csv"}
    yield "export", sampler, ["fit"], {"out": "items.csv"}
    yield "report", sampler, ["fit"], {}
    options = {"out": "out", **lengths}
    yield "compare", "all", ["data.csv"], options | {"model": model, "samplers": ",".join(samplers)}
    yield "models", "collapsed", ["data.csv"], options | {"models": f"2{model[1:]},{model}"}
    if size != "sparse":  # simulated data are complete
        persons = {"persons": SIZES[size][0], "model": model, "out": "simulated.csv"}
        yield "simulate", "", ["truth.csv"], persons
        yield "study", "collapsed", ["study.toml"], options
        two = options | {"model": "2pl", "group": "group"}
        yield "groups", "collapsed", ["groups.csv"], two | {"drop": "age"}
        yield "covariates", "collapsed", ["groups.csv"], two | {"covariates": "age"}
        yield "dif", "collapsed", ["groups.csv"], two | {"drop": "age"}
        yield "link", "collapsed", ["form.csv"], options | {"model": model, "anchor": "fit"}
        yield "graded", "collapsed", ["ratings.csv"], options | {"model": "graded"}
    if size == "tiny" and model.endswith("pno"):  # it brings its own data and models
        yield from (("check", sampler, [sampler], {"out": "out"}) for sampler in samplers)


def timed(way, command, arguments, options, folder):
    command = "fit" if command in FITS else command
    if way == "python":
        code = f"import ogive; ogive.{command}(*{arguments!r}, **{options!r})"
    else:
        words = [command, *arguments, *(f"--{name}={value}" for name, value in options.items())]
        code = f"import sys, ogive.cli; sys.argv[1:] = {words!r}; ogive.cli.main()"
    if out := options.get("out"):
        shutil.rmtree(folder / out, ignore_errors=True)
        for file in folder.glob(f"{Path(out).stem}.*"):
            file.unlink()
    program = [sys.executable, Path(__file__).resolve().with_name("stopwatch.py"), "phases.json"]
    began = time.perf_counter()
    ended = subprocess.run([*program, code], cwd=folder, capture_output=True, text=True)
    total = time.perf_counter() - began
    if ended.returncode not in (0, 3):  # 3: a short chain has not converged
        raise SystemExit(f"{code}\n{ended.stderr}")
    return json.loads((folder / "phases.json").read_text()) | {"total": total}


def measure(given):
    done = list(map(json.loads, given.out.read_text().splitlines())) if given.out.exists() else []
    for size, model in product(given.sizes, given.models):
        with tempfile.TemporaryDirectory() as name:
            write_inputs(size, model, folder := Path(name))
            planned = calls(size, model, given.samplers, {} if given.full else SHORT)
            for (command, sampler, *call), way in product(planned, given.ways):
                row = {"size": size, "model": model, "command": command}
                row |= {"sampler": sampler, "way": way}
                if command in given.commands and not any(row.items() <= r.items() for r in done):
                    row |= timed(way, command, *call, folder)
                    with given.out.open("a") as file:
                        print(json.dumps(row), file=file)


def tables(path):
    runs = pd.read_json(path, lines=True).fillna(0)
    phases = [name for name in (*PHASES, "other", "total") if name in runs]
    print("Wall seconds: the median over links, samplers and ways")
    print(runs.groupby(["command", "size"], sort=False)[phases].median().round(2).to_string())
    print("\nSampling within `fit`")
    fits = runs.query("command == 'fit'")
    print(
        fits.pivot_table("sampling", "size", ["sampler", "model"], sort=False).round(2).to_string()
    )
    print("\nThe whole, by way")
    print(runs.pivot_table("total", "command", "way", "median", sort=False).round(2).to_string())
    print("\nThe longest phases besides sampling")
    labels = ["size", "model", "command", "sampler", "way"]
    others = runs.drop(columns=["sampling", "total"]).melt(labels, var_name="phase")
    print(others.nlargest(12, "value").round(2).to_string(index=False))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    choices = {"sizes": SIZES, "commands": COMMANDS, "samplers": SAMPLERS}
    for name, known in (choices | {"ways": ("command", "python")}).items():
        parser.add_argument(f"--{name}", nargs="+", choices=known, default=list(known))
    parser.add_argument("--models", nargs="+", default=["3pno", "3pl"])
    parser.add_argument("--full", action="store_true", help="chains of the default length")
    parser.add_argument("--table", action="store_true", help="only print what is stored")
    given = parser.parse_args()
    if not given.table:
        start_up()
        measure(given)
    tables(given.out)


if __name__ == "__main__":
    main()
