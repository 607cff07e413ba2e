"""Smallest ESS per CPU second, warm-up included, of the native samplers and their rivals.

python benchmarks/efficiency.py --out DIR [--jobs 2] [--table] [--chart FILE.png]

It takes about an hour and a half of CPU time. Each run is stored in DIR as it ends, and the same
command resumes. `collapsed` runs with its defaults for each of three seeds. Every other sampler
runs one chain for each seed, the marginal ones on the grid that `collapsed` ended on. The smallest
of many ESS estimates is biased low in a single chain, so a rival is credited with the better of
its chains' mean and the figure from all its chains together.
"""

import argparse
import pickle
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from problems import four_parameter_problem

from ogive.diagnostics import summarise
from ogive.results.agreement import z_limit, z_scores
from ogive.sampling.registry import resolve_sampler
from ogive.sampling.runner import Settings, run_sampler

FIRST = "educational-2500"
FILES = (FIRST, "tobacco-alcohol", "ecpe", "1000x60", "pisa12_us_math")
MARGINAL = ("stan-marginal", "nutpie-marginal", "pymc-marginal")
SEEDS = (1, 2, 3)


def rounds():
    """`collapsed` first, for its grids; then so that a run cut short has the most to show."""
    yield [(name, "collapsed", seed) for name in FILES for seed in SEEDS]
    yield [
        *((FIRST, sampler, 1) for sampler in ("stan", "mmnuts", "gibbs", "metropolis")),
        *((FIRST, sampler, seed) for seed in SEEDS for sampler in MARGINAL),
        *((name, MARGINAL[0], seed) for seed in SEEDS for name in FILES[1:]),
        *((FIRST, sampler, 1) for sampler in ("nutpie", "pymc")),
        *(
            (name, sampler, seed)
            for seed in SEEDS
            for name in FILES[1:]
            for sampler in MARGINAL[1:]
        ),
    ]


def stored(folder, name, sampler, seed):
    return folder / f"{name}.{sampler}.{seed}.pickle"


def run(folder, name, sampler_name, seed):
    if (path := stored(folder, name, sampler_name, seed)).exists():
        return
    problem, chains = four_parameter_problem(name), 4 if sampler_name == "collapsed" else 1
    if sampler_name in MARGINAL:
        ours = pickle.loads(stored(folder, name, "collapsed", seed).read_bytes())
        problem = problem.on_grid(ours["grid"])
    settings = Settings(chains=chains, seed=seed, cores=1)
    outcome = run_sampler(resolve_sampler(sampler_name), problem, settings)
    result = {
        "draws": outcome.items[:, :, problem.free],
        "cpu_s": outcome.cpu_s,
        "gradients": outcome.gradients or np.nan,
        "iterations": chains * (outcome.plan.warmup + outcome.plan.draws),
        "cells": problem.responses.n_responses,
        "grid": outcome.chains[0].grid,
    }
    path.with_suffix(".part").write_bytes(pickle.dumps(result))
    path.with_suffix(".part").rename(path)
    print(f"{name} {sampler_name} seed {seed}: {outcome.cpu_s:.1f} s", flush=True)


def least_ess(draws):
    summary = summarise(draws)
    return min(summary.ess_bulk.min(), summary.ess_tail.min())


def row(name, sampler, runs, reference):
    rates = [least_ess(one["draws"]) / one["cpu_s"] for one in runs]
    draws = np.concatenate([one["draws"] for one in runs])
    seconds, rate = sum(one["cpu_s"] for one in runs), np.mean(rates)
    scores = np.abs(z_scores(summarise(draws), reference))
    return {
        "data": name,
        "sampler": sampler,
        "seeds": len(runs),
        "nodes": "/".join(sorted({str(one["grid"].n_nodes) for one in runs if one["grid"]})),
        "cpu_s": seconds / len(runs),
        "us_an_iteration": 1e6 * seconds / sum(one["iterations"] for one in runs),
        "ns_a_cell": 1e9 * seconds / sum(one["gradients"] for one in runs) / runs[0]["cells"],
        "ess_per_s": rate if sampler == "collapsed" else max(rate, least_ess(draws) / seconds),
        "lowest": min(rates),
        "highest": max(rates),
        "largest_z": scores.max(),
        "agrees": scores.max() <= z_limit(scores.size),
    }


def table(folder):
    runs = {}
    for name, sampler, seed in (job for jobs in rounds() for job in jobs):
        if (path := stored(folder, name, sampler, seed)).exists():
            runs.setdefault(name, {}).setdefault(sampler, []).append(
                pickle.loads(path.read_bytes())
            )
    rows = []
    for name, by_sampler in runs.items():
        reference = summarise(np.concatenate([one["draws"] for one in by_sampler["collapsed"]]))
        rows += [row(name, *entry, reference) for entry in by_sampler.items()]
    frame = pd.DataFrame(rows)
    frame["collapsed_ahead"] = frame.groupby("data").ess_per_s.transform("first") / frame.ess_per_s
    return frame


def chart(frame, path):
    from matplotlib.figure import Figure

    rows = frame[frame.data == FIRST].set_index("sampler").sort_values("ess_per_s")
    rates, rough = rows.ess_per_s, rows.ess_per_s * rows.cpu_s < 20
    figure = Figure(figsize=(7, 3.4), layout="constrained")
    axes = figure.subplots()
    colors = ["#0072b2" if name == "collapsed" else "#999999" for name in rates.index]
    labels = [f"{rate:,.0f}" if rate >= 100 else f"{rate:.2g}" for rate in rates]
    labels = [
        text + " (rough: ESS under 20)" * few for text, few in zip(labels, rough, strict=True)
    ]
    axes.bar_label(axes.barh(rates.index, rates, color=colors), labels, padding=3)
    axes.set(xlabel="smallest ESS per CPU second, warm-up included", xlim=(0, 1.1 * rates.max()))
    axes.set_title("4PNO, 2,500 persons × 20 items", loc="left")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time, each on one core")
    parser.add_argument("--table", action="store_true", help="run nothing; show what is stored")
    parser.add_argument("--chart", type=Path)
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(options.jobs) as pool:
        for jobs in () if options.table else rounds():
            for future in [pool.submit(run, options.out, *job) for job in jobs]:
                future.result()
    frame = table(options.out)
    print(frame.to_string(index=False, float_format="{:.4g}".format))
    if options.chart:
        chart(frame, options.chart)


if __name__ == "__main__":
    main()
