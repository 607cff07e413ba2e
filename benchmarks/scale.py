"""Memory and time on large data, and the gain from a second core.

python benchmarks/scale.py

Each line comes from a process of its own. The large fits are short: they show the cost of a
gradient, which should grow no faster than the number of answers.
"""

import multiprocessing
import time

from problems import four_parameter_problem, peak_gigabytes, simulated, simulated_sparse

import ogive
from ogive.sampling.registry import resolve_sampler
from ogive.sampling.runner import Settings, run_sampler


def default_fit(sampler):
    fit = ogive.fit(four_parameter_problem("tobacco-alcohol").responses, sampler=sampler)
    print(f"11,154 × 12, {sampler}, defaults: {fit.status}, peak {peak_gigabytes():.2f} GB")


def short_fit(make, *shape):
    problem = ogive.Problem.build(make(*shape), shape[-1])
    settings = Settings(chains=2, warmup=20, draws=10)
    outcome = run_sampler(resolve_sampler("collapsed"), problem, settings)
    answers = problem.responses.n_responses
    print(
        f"{shape}: {answers:,} answers, {outcome.chains[0].grid.n_nodes} nodes, "
        f"{outcome.cpu_s:.1f} CPU s, {1e9 * outcome.cpu_s / outcome.gradients / answers:.2f} ns "
        f"an answer and gradient, peak {peak_gigabytes():.2f} GB"
    )


def two_cores(sampler, warmup, draws):
    problem = four_parameter_problem("educational-2500")

    def seconds(cores):
        settings = Settings(4, warmup, draws, cores=cores)
        return run_sampler(resolve_sampler(sampler), problem, settings).wall_s

    one, two = (min(seconds(cores) for _ in range(3)) for cores in (1, 2))
    print(f"{sampler}: four chains are {one / two:.2f} times as fast on two cores")


JOBS = [
    (default_fit, "collapsed"),
    (default_fit, "mmnuts"),
    (short_fit, simulated, 10_000, 40, "4pno"),
    (short_fit, simulated, 100_000, 40, "4pno"),
    (short_fit, simulated_sparse, 20_000, 1000, 30, "2pl"),
    (short_fit, simulated_sparse, 200_000, 1000, 30, "2pl"),
    (two_cores, "collapsed", None, None),
    (two_cores, "mmnuts", 300, 300),
    (two_cores, "gibbs", 2000, 2000),
    (two_cores, "metropolis", None, None),
]

if __name__ == "__main__":
    began = time.perf_counter()
    for function, *arguments in JOBS:
        process = multiprocessing.get_context("spawn").Process(target=function, args=arguments)
        process.start()
        process.join()
    print(f"{time.perf_counter() - began:.0f} s in all")
