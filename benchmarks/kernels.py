"""Compile time and the cost of an iteration for each native sampler, on a chosen processor.

[NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES=] python benchmarks/kernels.py

One chain of a 4-parameter model on educational-2500.csv, from an empty cache. The first sampler's
compile time includes the core's kernels.
"""

import os
import tempfile

from problems import from_file

import ogive
from ogive.sampling.registry import resolve_sampler
from ogive.sampling.runner import Settings, run_sampler

ITERATIONS = {"collapsed": 500, "mmnuts": 200, "gibbs": 1500, "metropolis": 1500}


def main():
    responses = from_file("educational-2500")
    for name, iterations in ITERATIONS.items():
        sampler, settings = resolve_sampler(name), Settings(1, iterations, iterations)
        for model in ("4pno", "4pl"):
            problem = ogive.Problem.build(responses, model)
            if not sampler.unsupported(problem):
                outcome = run_sampler(sampler, problem, settings)
                each, mean = outcome.cpu_s / (2 * iterations), outcome.items[..., 1].mean()
                print(
                    f"{name:10} {model:4} compile {outcome.prepare_s:4.1f} s, "
                    f"{1e6 * each:5.0f} µs an iteration, mean threshold {mean:.3f}"
                )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["OGIVE_CACHE"]:
        main()
