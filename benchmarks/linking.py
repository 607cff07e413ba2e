"""The bias and coverage of a new cohort's mean, by concurrent calibration and by anchors.

python benchmarks/linking.py [--links 100] [--seed 1]

Two forms of 24 items share 8, and each has 1,000 takers. The true gaps run from 0 to 1.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from linked_forms import stacked, two_forms

import ogive


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--links", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    options, rows = parser.parse_args(), []
    warnings.simplefilter("ignore")
    for link, gap in enumerate(np.linspace(0, 1, options.links)):
        before, after = two_forms(np.random.default_rng([options.seed, link]), gap)
        old = ogive.fit(before, "2pl", cores=1)
        fits = {
            "concurrent": ogive.fit(stacked(before, after), "2pl", group_by_form=True, cores=1),
            "anchored": ogive.fit(after, anchor=old, cores=1),
            "anchored, by a CSV": ogive.fit(after, sampler="em", anchor=ogive.export(old), cores=1),
        }
        for name, fit in fits.items():
            mean, sd = fit.population.tail(2).to_dict("records")
            row = {
                "method": name,
                "bias": mean["mean"] - gap,
                "covered": mean["lower"] < gap < mean["upper"],
            }
            row |= {"SD's bias": sd["mean"] - 1, "SD covered": sd["lower"] < 1 < sd["upper"]}
            flags = (
                fit.drift.table["flagged"].any() if fit.drift else len(fit.checks.differential) > 0
            )
            rows.append(row | {"converged": fit.converged, "false flag": flags})
    print(pd.DataFrame(rows).groupby("method", sort=False).mean().round(3).to_string())


if __name__ == "__main__":
    main()
