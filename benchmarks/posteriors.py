"""A default converged posterior beside the estimate of R's mirt, in CPU seconds on one core each.

OGIVE_RSCRIPT=…/Rscript python benchmarks/posteriors.py [DATA:MODEL[:GROUP] ...]

Both start from a table in memory in a warm process. mirt has its defaults, and standard errors
for all but the 4PL; its time is the best of up to three. Ours is the median over three seeds of
all of `ogive.fit` and its verdict.
"""

import os
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from linked_forms import two_groups
from problems import named_data
from timing import from_r, timed

import ogive

FRESH = 20_270_108  # a seed on which nothing was tuned
CASES = [
    *(f"{name}:2pl" for name in ("lsat7", "spm_ls", "fractions", "psvtr_rotation", "ecpe")),
    *(f"{name}:2pl" for name in ("pisa12_us_math", "1000x20", "5000x40")),
    *(f"{name}:3pl" for name in ("spm_ls", "fractions", "psvtr_rotation", "ecpe", "2500x20")),
    *(f"{name}:4pl" for name in ("fractions", "psvtr_rotation", "ecpe", "2500x20")),
    *(f"{name}:graded" for name in ("science", "aggression", "anxiety", "2000x20")),
    *("mathexam:2pl:gender", "msatb:2pl:gender", "1600x30:2pl:group"),
]
_R = """
d <- read.csv(given[1]); y <- d[names(d) != "group"]; equal <- c(names(y), "free_means", "free_var")
run <- function() if ("group" %in% names(d)) {
  multipleGroup(y, 1, factor(d$group), invariance = equal, SE = TRUE, verbose = FALSE)
} else mirt(y, 1, given[2], SE = given[2] != "4PL", verbose = FALSE)
times <- cpu(run())
while (length(times) < 3 && sum(times) < 2) times <- c(times, cpu(run()))
cat(min(times))
"""


def table_of(name, model, group=None):
    if not group:
        return pd.DataFrame(named_data(name, model, FRESH).to_matrix()).add_prefix("q")
    if group == "group":
        n_persons, n_items = map(int, name.split("x"))
        return two_groups(np.random.default_rng(FRESH), np.zeros(n_items), 0.5, n_persons // 2)
    table = pd.read_csv(Path(os.environ["OGIVE_TEST_DATA"], "models", f"{name}.csv"))
    return table.rename(columns={group: "group"}).drop(columns="batch", errors="ignore")


def converges(table, model, seed):
    group = "group" if "group" in table else None
    return ogive.fit(table, model, group=group, cores=1, seed=seed).converged


def main(cases):
    print("case                    ogive    mirt  ratio  converged")
    for case in cases:
        table, model = table_of(*case.split(":")), case.split(":")[1]
        with tempfile.TemporaryDirectory() as folder:
            table.to_csv(path := Path(folder, "data.csv"), index=False)
            [theirs] = from_r(_R, path, model.replace("pl", "PL"))
        ogive.fit(table.drop(columns="group", errors="ignore"), model, draws=4, warmup=1)
        runs = [timed(partial(converges, table, model, seed)) for seed in (1, 2, 3)]
        ours, converged = np.median([run[0] for run in runs]), sum(run[1] for run in runs)
        print(f"{case:22} {ours:6.2f} {theirs:7.2f} {ours / theirs:6.2f}  {converged}", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(sys.argv[1:] or CASES)
