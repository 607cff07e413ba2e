"""Nanoseconds of CPU time per answer and gradient for each rival, on educational-2500.csv.

Usage: python benchmarks/gradients.py [SAMPLER ...]

One short chain of the 4PNO. All that the sampler does while sampling is counted, its tree
building and its files too; compiling and choosing the grid are not.
"""

import sys
from pathlib import Path

import numpy as np

from ogive import Chain, MarginalSampler, Problem, Run
from ogive.backends import ogive_samplers
from ogive.data.dataset import load_dataset
from ogive.likelihood.mode import quadrature_near_mode
from ogive.machine import blas_threads, cpu_seconds
from ogive.model.starts import dispersed_start

DATA = Path(__file__).parent / "data" / "educational-2500.csv"


def main(names: list[str]) -> None:
    problem = Problem.build(load_dataset(DATA).responses, "4pno", "educational")
    grid = quadrature_near_mode(problem)
    problem, cells = problem.on_grid(grid), problem.responses.n_responses
    start = dispersed_start(problem, np.random.default_rng(1))
    run = Run([Chain(0, 1, *start, warmup=40, draws=20)])
    print(f"{cells:,} answers, {len(problem.patterns.counts):,} patterns, {grid.n_nodes} nodes")
    print(f"{'sampler':16} {'gradients':>9} {'µs each':>8} {'ns a cell':>9}")
    for sampler in ogive_samplers():
        if sampler.approximate or (names and sampler.name not in names):
            continue
        if reason := sampler.unavailable():
            print(f"{sampler.name:16} {reason}")
            continue
        sampler.prepare(problem)
        sample = sampler.sample_on_grid if isinstance(sampler, MarginalSampler) else sampler.sample
        with blas_threads(1):
            before = cpu_seconds()
            (draws,) = sample(problem, run)
            each = (cpu_seconds() - before) / draws.gradients
        print(
            f"{sampler.name:16} {draws.gradients:9.0f} {each * 1e6:8.0f} {each * 1e9 / cells:9.1f}"
        )


if __name__ == "__main__":
    main(sys.argv[1:])
