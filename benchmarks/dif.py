"""The power and false flags of `ogive dif`, beside those of purified Mantel–Haenszel.

python benchmarks/dif.py [--replications 100] [--sampler collapsed] [--seed 1]

800 + 800 persons, half an SD apart, answer 30 items of a 2PL, of which some are 0.7 logits harder
for the second group. Both methods flag a shift of at least 0.43 that is significant at 5%.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from linked_forms import two_groups
from scipy import stats

import ogive
from ogive.analysis.dif import CLASS_B

N_ITEMS, SHIFT = 30, 0.7


def mantel_haenszel(answers, focal, matched):
    """Each item's flag, matching on the total of the `matched` items and itself."""
    flags, total = [], answers[:, matched].sum(axis=1)
    for item, right in enumerate(answers.T):
        level = (total + right * ~matched[item]).astype(int)
        table = np.zeros((2, 2, level.max() + 1))
        np.add.at(table, (focal, 1 - right.astype(int), level), 1)
        (a, b), (c, d) = table = table[..., table.sum(axis=(0, 1)) > 1]
        n = table.sum(axis=(0, 1))
        variance = np.sum((a + b) * (c + d) * (a + c) * (b + d) / (n**2 * (n - 1)))
        chi2 = (abs(np.sum(a - (a + b) * (a + c) / n)) - 0.5) ** 2 / variance
        size = abs(np.log(np.sum(a * d / n) / np.sum(b * c / n)))
        flags.append(stats.chi2.sf(chi2, 1) < 0.05 and size >= CLASS_B)
    return np.array(flags)


def purified(answers, focal):
    flags = np.zeros(answers.shape[1], bool)
    for _ in range(10):
        flags, before = mantel_haenszel(answers, focal, ~flags), flags
        if (flags == before).all():
            break
    return flags


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--replications", type=int, default=100)
    parser.add_argument("--sampler", default="collapsed")
    parser.add_argument("--seed", type=int, default=1)
    options, rows = parser.parse_args(), []
    warnings.simplefilter("ignore")
    for count in (0, 6, 10):
        for replication in range(options.replications):
            rng, shifted = (
                np.random.default_rng([options.seed, count, replication]),
                np.arange(N_ITEMS) < count,
            )
            data = two_groups(rng, SHIFT * shifted)
            result = ogive.dif(data, sampler=options.sampler, group="group", cores=1)
            theirs = purified(
                data.drop(columns="group").to_numpy(), (data["group"] == "b").to_numpy(int)
            )
            row = {
                "shifted": count,
                "gap": result.population["mean"][2],
                "clear": result.focal[0]["clear"],
            }
            for name, flags in (("ogive", result.table["flagged"].to_numpy()), ("MH", theirs)):
                row |= {
                    f"power, {name}": flags[shifted].mean(),
                    f"false, {name}": flags[~shifted].mean(),
                }
            rows.append(row)
    print(pd.DataFrame(rows).groupby("shifted").mean().round(4).to_string())


if __name__ == "__main__":
    main()
