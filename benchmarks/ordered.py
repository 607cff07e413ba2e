"""Graded and partial-credit items: against both mirts, against Stan, at scale, and their checks.

OGIVE_RSCRIPT=…/Rscript python benchmarks/ordered.py [peers PYTHON] [stan] [scale] [files] [flags]

Everyone has one core and a warm process. PYTHON is an interpreter that has PyPI's `mirt`, which
gets the quickest of its settings that come within 0.1 of the maximum, or else the nearest.
"""

import json
import sys
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from problems import RATINGS, from_file, named_data, peak_gigabytes, simulated
from timing import best_of, from_r, output_of

import ogive
from ogive.likelihood.marginal import MarginalLikelihood
from ogive.likelihood.mode import find_mode
from ogive.model.family import NO_THRESHOLD
from ogive.model.quadrature import Quadrature

_R = """
d <- read.table(given[1]); seconds <- cpu(fit <- mirt(d, 1, given[2], verbose = FALSE))
cat(seconds, sprintf("%.3f", logLik(fit)))
"""
_PYTHON = """
import json, sys, time, mirt, numpy as np
data, found = np.loadtxt(sys.argv[1], dtype=int), []
options = {"n_categories": (data.max(axis=0) + 1).tolist(), "compute_standard_errors": False}
mirt.fit_mirt(data[:200], sys.argv[2], max_iter=3, **options)
for nodes in (21, 41, 81, 161):
    for way in ("none", "squarem"):
        began = time.perf_counter()
        fit = mirt.fit_mirt(data, sys.argv[2], n_quadpts=nodes, accelerate=way, **options)
        values = [np.asarray(x).tolist() for x in fit.model.parameters.values()]
        found.append([time.perf_counter() - began, f"{nodes} nodes, {way}", *values])
print(json.dumps(found))
"""
CASES = ("anxiety:graded", "czmatura:gpcm", "2000x20:graded", "2000x20:gpcm", "10000x40:graded")


def data_of(case):
    name, model = case.split(":")
    return named_data(name, model, seed=16), model


def best_python_peer(python, path, em):
    """Its seconds, settings, and how far it falls short of `em` on a fine grid."""
    model, top = em.problem.model, em.problem.responses.top
    judge, rows = MarginalLikelihood(em.problem, Quadrature.even(512, 8)), []
    name = "GRM" if model.increasing else "GPCM"
    for seconds, settings, slope, steps in json.loads(output_of(python, "-c", _PYTHON, path, name)):
        items, inside = np.nan_to_num(em.problem.fixed), np.arange(top.max()) < top[:, None]
        items[:, 0] = slope
        items[:, model.thresholds] = np.where(inside, items[:, :1] * steps, NO_THRESHOLD)
        gap = judge.log_likelihood(em.pooled[0]) - judge.log_likelihood(items)
        rows.append((max(gap, 0.1), seconds, settings, gap))
    return min(rows)[1:]


def peers(python):
    for case in CASES:
        responses, model = data_of(case)
        data = responses.to_matrix()
        options = {"priors": "none", "cores": 1, "options": {"standard_errors": False}}
        ours, em = best_of(lambda: ogive.fit(data, model, "em", **options))  # noqa: B023
        with tempfile.TemporaryDirectory() as folder:
            np.savetxt(path := Path(folder, "data.txt"), data, fmt="%d")
            plain, height = from_r(_R, path, model)
            seconds, settings, gap = best_python_peer(python, path, em)
        lead = em.record["info"][0]["log_likelihood"] - height
        print(f"{case}: em {ours:.3g} s; R {plain:.3g} s ({plain / ours:.0f} times, {lead:+.2f}); ")
        print(f"  PyPI {seconds:.3g} s ({seconds / ours:.1f} times, {gap:+.2f}; {settings})")


def stan():
    for case in ("500x12:graded", "500x12:3pl+gpcm", "aggression:pcm"):
        samplers = ["collapsed", "stan", "stan-marginal"]
        table = ogive.compare(*data_of(case), samplers, cores=1, budget=600).table
        table["times"] = table["ess_per_s"][0] / table["ess_per_s"]
        columns = ["sampler", "converged", "agrees", "converged_s", "ess_per_s", "times"]
        print(case, table[columns].round(2).to_string(index=False), sep="\n", flush=True)


def scale():
    truth = ogive.fit(from_file("czmatura"), "gpcm", "em").item_table
    for n_persons in (15_702, 157_020):
        data = ogive.simulate(truth, n_persons, model="gpcm", seed=1).data
        clocks = [ogive.fit(data, "gpcm", x, cores=1).record["clocks"] for x in ("em", "collapsed")]
        times = " and ".join(f"{each['cpu_s']:.3g}" for each in clocks)
        print(f"{n_persons}: em and collapsed {times} s, {peak_gigabytes():.2f} GB so far")


def files():
    """Whether each converges by default, and how far a far finer quadrature moves its mode."""
    for name in RATINGS:
        for model in ("graded", "gpcm", "pcm", *["3pl+gpcm"] * (name == "czmatura")):
            fit = ogive.fit(from_file(name), model, cores=1)
            nodes, problem = fit.record["info"][0]["grid_nodes"], fit.problem
            usual = find_mode(problem)
            finer = replace(usual.grid, n_nodes=8 * usual.grid.n_nodes, low=-9, high=9)
            moved = (find_mode(problem.on_grid(finer)).items - usual.items)[problem.free]
            print(
                f"{name} {model}: {fit.converged}, {fit.record['clocks']['cpu_s']:.2g} CPU s, "
                f"{nodes} nodes, error {fit.record['info'][0]['grid_error']:.2g}; "
                f"finer moves {np.abs(moved / fit.summary.sd).max():.2g} SDs",
                flush=True,
            )


def flags():
    """How often each check speaks where the model is true."""
    rows = []
    for seed, case in enumerate(["300x10:graded", "1000x30:graded", "1000x20:3pl+gpcm"] * 100):
        size, model = case.split(":")
        checks = ogive.fit(simulated(*map(int, size.split("x")), model, seed), model, "em").checks
        found = {"totals": checks.total_flags, "items": checks.misfitting.any()}
        found |= {"pairs": len(checks.dependent), "structure": checks.structure.faults}
        rows.append({"case": case} | {name: bool(each) for name, each in found.items()})
    print(pd.DataFrame(rows).groupby("case").mean())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    words = iter(sys.argv[1:])
    for word in words:
        part = {"peers": peers, "stan": stan, "scale": scale, "files": files, "flags": flags}[word]
        part(*[next(words)] if word == "peers" else ())
