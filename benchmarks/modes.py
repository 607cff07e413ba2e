"""Default fits of tests whose items form two clusters, and what the search for modes costs.

python benchmarks/modes.py [--tests 200] [--seed 1] [--jobs 2]

A fit is on a minor mode if the mode nearest to most of its draws has under 1% of the mass of the
best one known. Modes are known from climbs that the fit does not make: from the truth with either
cluster as the ability, from 20 random sets of steep items and, under the 4PNO, from 20 random
tests of steps with high asymptotes.
"""

import argparse
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat

import numpy as np
import pandas as pd
from problems import from_file, simulated
from scipy import special

import ogive
from ogive.likelihood.mode import find_mode
from ogive.likelihood.search import distinct, nearest_modes, search_modes
from ogive.model.curves import probabilities
from ogive.model.rival_starts import with_slopes
from ogive.model.starts import classical_items

MODELS = ("2pno", "4pno")


def two_clusters(number, seed):
    """Many moderate items on one trait and a few steep ones on another, and which are the few."""
    rng, model = np.random.default_rng([seed, number]), MODELS[number % 2]
    n_persons, n_many, n_few = (
        rng.choice([500, 1000, 2000]),
        rng.integers(6, 17),
        rng.integers(3, 6),
    )
    few = np.arange(n_many + n_few) >= n_many
    items = np.zeros((len(few), 4))
    items[:, 0] = np.where(few, rng.uniform(2, 4, len(few)), rng.uniform(0.6, 1.3, len(few)))
    items[:, 1] = rng.normal(0, 0.6, len(few)) * items[:, 0]
    if model == "4pno":
        items[:, 2:] = rng.uniform(0.02, [0.2, 0.1], (len(few), 2))
    correlation = rng.choice([0, 0.2, 0.4])
    first, second = rng.multivariate_normal(
        [0, 0], np.eye(2) * (1 - correlation) + correlation, n_persons
    ).T
    chances = np.where(few[:, None], *(probabilities(items, x, False) for x in (second, first)))
    return ogive.Responses.from_matrix(rng.random(chances.T.shape) < chances.T), model, items, few


def known_modes(problem, items, few):
    rng, classical = np.random.default_rng(0), classical_items(problem)
    every = np.arange(len(few))
    slopes = [np.where(side, items[:, 0], 0.1) for side in (few, ~few)]
    slopes += [np.where(rng.random(len(few)) < 0.3, 2.5, 0.2) for _ in range(20)]
    starts = [with_slopes(classical, every, each, problem.model) for each in slopes]
    for _ in range(20 * problem.free.all()):
        difficulty, height = rng.normal(0, 0.7, len(few)), rng.uniform(0.2, 0.9, len(few))
        above, right = special.ndtr(-difficulty), problem.responses.classical.proportion
        span = height * np.minimum(right / above, (1 - right) / (1 - above))
        guess = right - span * above
        starts.append(np.column_stack([4 + 0 * guess, 4 * difficulty, guess, 1 - guess - span]))
    return distinct(
        [find_mode(problem, start, 0.01, grid_tolerance=0.05) for start in starts], problem
    )


def judge(number, seed):
    responses, model, items, few = two_clusters(number, seed)
    with warnings.catch_warnings(action="ignore"):
        fit = ogive.fit(responses, model, seed=number, cores=1, progress=False)
        estimate = ogive.fit(responses, model, "em", cores=1, progress=False)
    modes = known_modes(fit.problem, items, few)
    behind = [
        modes[0].log_mass
        - modes[np.bincount(nearest_modes(modes, draws, fit.problem)).argmax()].log_mass
        for draws in (fit.pooled, estimate.pooled)
    ]
    return {
        "model": model,
        "several modes": len(modes) > 1,
        "two matter": len(modes) > 1 and modes[0].log_mass - modes[1].log_mass < np.log(100),
        "converged": fit.converged,
        "converged on a minor mode": fit.converged and behind[0] > np.log(100),
        "em on a minor mode": behind[1] > np.log(100),
        "CPU s": fit.record["clocks"]["cpu_s"],
    }


def search_share(responses, model):
    """Of the CPU time of a default fit, which includes it."""
    with warnings.catch_warnings(action="ignore"):
        fit = ogive.fit(responses, model, cores=1, progress=False)
    began = time.process_time()
    search_modes(fit.problem)
    return (time.process_time() - began) / fit.record["clocks"]["cpu_s"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tests", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    with ProcessPoolExecutor(arguments.jobs) as pool:
        rows = pd.DataFrame(pool.map(judge, range(arguments.tests), repeat(arguments.seed)))
    print(rows.assign(tests=1).groupby("model").sum().round().to_string())
    print("\nThe search's share of a default posterior")
    for model in ("2pl", "4pno"):
        for size in ((300, 10), (2500, 20), (1000, 60)):
            print(f"{model:5} {size!s:12} {search_share(simulated(*size, model), model):6.1%}")
        for name in ("lsat7", "spm_ls", "ecpe", "fractions"):
            print(f"{model:5} {name:12} {search_share(from_file(name), model):6.1%}")


if __name__ == "__main__":
    main()
