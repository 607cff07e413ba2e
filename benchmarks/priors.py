"""How often 95% intervals hold the truth, and the RMSE, under `default` and `weak` priors.

python benchmarks/priors.py [--replications 20] [--seed 1] [--jobs 2]

Each data set is fitted as a 4PNO by `ogive.fit` with no other options. In the truths named
"unlike", the first two items differ from the rest, and only they are counted.
"""

import argparse
import itertools
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd

import ogive
from ogive.model.simulation import scenario_items, simulate_responses
from ogive.model.spec import PARAMETERS

N_ITEMS = 20
SIZES = (500, 2500)
SCENARIOS = ("educational", "psychological", "tobacco-alcohol")
UNLIKE = ("unlike slopes", "unlike thresholds", "unlike guesses")
TRUTHS = ("no asymptotes", "guessing only", "slipping only", *SCENARIOS, *UNLIKE)


def true_items(truth, rng):
    if truth in SCENARIOS:
        return scenario_items(truth).to_numpy()
    items = np.zeros((N_ITEMS, 4))
    items[:, 0], items[:, 1] = rng.lognormal(0, 0.3, N_ITEMS), rng.normal(0, 0.9, N_ITEMS)
    if truth in ("guessing only", "unlike slopes", "unlike thresholds"):
        items[:, 2] = rng.uniform(0.15, 0.3, N_ITEMS)
    if truth == "slipping only":
        items[:, 3] = rng.uniform(0.05, 0.2, N_ITEMS)
    if truth == "unlike slopes":
        items[:2, 0] = 2.5, 0.35
    if truth == "unlike thresholds":
        items[:2, 1] = 2.5, -2.5
    if truth == "unlike guesses":  # two multiple-choice items among open questions
        items[:2, 2] = 0.25
    return items


def measure(truth, n_persons, replication, seed, priors, **settings):
    rng = np.random.default_rng([seed, TRUTHS.index(truth), n_persons, replication])
    items = true_items(truth, rng)
    responses = simulate_responses(items, rng.normal(size=n_persons), ogive.Model(4, False), rng)
    with warnings.catch_warnings(action="ignore"):
        fit = ogive.fit(responses, priors=priors, cores=1, progress=False, **settings)
    counted = [
        place
        for place, name in enumerate(fit.problem.responses.item_names)
        if truth not in UNLIKE or name in ("q1", "q2")
    ]
    true = items[[int(fit.problem.responses.item_names[place][1:]) - 1 for place in counted]]
    draws = fit.pooled[:, counted]
    lower, upper = np.quantile(draws, [0.025, 0.975], axis=0)
    covered = ((lower <= true) & (true <= upper)).mean(axis=0)
    squared = ((draws.mean(axis=0) - true) ** 2).mean(axis=0)
    row = {"truth": truth, "persons": n_persons, "converged": fit.converged}
    row |= {f"{name} covered": share for name, share in zip(PARAMETERS[:2], covered, strict=False)}
    return row | dict(zip(PARAMETERS, squared, strict=True))


def table(rows):
    means = pd.DataFrame(rows).groupby(["truth", "persons"], sort=False).mean()
    return means.assign(**np.sqrt(means[list(PARAMETERS)]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    # Two items a data set say little, so those truths get more data sets.
    cases = [
        (truth, size, replication, arguments.seed)
        for truth, size in itertools.product(TRUTHS, SIZES)
        for replication in range(arguments.replications * (2 if truth in UNLIKE else 1))
    ]
    with ProcessPoolExecutor(arguments.jobs) as pool:
        learned, weak = (
            table(pool.map(measure, *zip(*cases, strict=True), itertools.repeat(priors)))
            for priors in ("default", "weak")
        )
    ratios = (learned / weak)[list(PARAMETERS)]
    for title, frame in (("default", learned), ("weak", weak), ("RMSE, default / weak", ratios)):
        print(f"\n{title}\n{frame.round(3).to_string()}")
    print(f"\nMean ratio\n{ratios.mean().round(3).to_string()}\nall {ratios.mean(axis=None):.3f}")


if __name__ == "__main__":
    main()
