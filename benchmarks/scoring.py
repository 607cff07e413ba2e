"""Time `ogive.score` against mirt's `fscores` on the same persons and 2PL items.

python benchmarks/scoring.py [PERSONS]

OGIVE_RSCRIPT names an Rscript that has mirt. Both get one core and a fresh process. "Scoring"
starts from a table in memory; "whole command" adds starting up, reading and writing CSV.
mirt gets its quickest route: the data is in its model beforehand, and no errors are asked for.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from reading import peak_megabytes, random_items
from timing import from_r, output_of

import ogive

N_ITEMS = 40
MIRT = """
items <- read.csv("items.csv"); new <- as.matrix(read.csv("new.csv", colClasses = "integer"))
values <- mirt(new[1:3000, ], 1, "2PL", pars = "values")
for (name in c("a1", "d")) values$value[values$name == name] <- items[[name]]
model <- mirt(new, 1, "2PL", pars = values, TOL = NaN, verbose = FALSE)
spent <- cpu(scores <- fscores(model))
write.csv(head(scores, 10000), "mirt.csv", row.names = FALSE)
peak <- grep("VmHWM", readLines("/proc/self/status"), value = TRUE)
cat(spent, as.numeric(gsub("[^0-9]", "", peak)) / 1000)
"""


def prepare(folder, n_persons):
    items = pd.DataFrame(random_items(np.random.default_rng(1), N_ITEMS)[:, :2])
    items = items.set_axis(["slope", "threshold"], axis=1)
    items.insert(0, "item", [f"q{number}" for number in range(N_ITEMS)])
    ogive.simulate(items, 3000, seed=1, model="2pl", out=folder / "old.csv")
    ogive.simulate(items, n_persons, seed=2, model="2pl", out=folder / "new.csv")
    for sampler in ("em", "collapsed"):
        ogive.fit(folder / "old.csv", "2pl", sampler, out=folder / sampler)
    ogive.export(folder / "em", out=folder / "items.csv")


def in_memory(sampler):
    fit, data = ogive.load(sampler), pd.read_csv("new.csv", dtype=np.int8)
    ogive.score(fit, data[:100])  # loads the compiled kernels
    start = time.process_time()
    ogive.score(fit, data, cores=1)
    return time.process_time() - start


def whole_command(sampler):
    ogive.score(sampler, "new.csv", cores=1, out=f"{sampler}.csv")
    return time.process_time()


def main(n_persons=1_000_000):
    with tempfile.TemporaryDirectory() as name:
        prepare(folder := Path(name), n_persons)
        theirs, peak = from_r(MIRT, folder=folder)
        print(
            f"| {n_persons:,} × {N_ITEMS} | CPU s | times faster | peak MB |\n" + "| --- " * 4 + "|"
        )
        print(f"| mirt's fscores | {theirs:.3g} | | {peak:.0f} |", flush=True)
        script = sys.executable, Path(__file__).resolve()
        for sampler in ("em", "collapsed"):
            for what, job in (("scoring", "in_memory"), ("whole command", "whole_command")):
                ours, peak = map(float, output_of(*script, job, sampler, folder=folder).split())
                print(
                    f"| {what}, fit by {sampler} | {ours:.3g} | {theirs / ours:.1f} | {peak:.0f} |"
                )
        reference = pd.read_csv(folder / "mirt.csv")["F1"]
        gap = (pd.read_csv(folder / "em.csv")["ability"] - reference).abs().max()
        print(f"\nLargest difference from mirt's scores, with the same items: {gap:.1e}")


if __name__ == "__main__":
    if len(sys.argv) == 3:
        job = {"in_memory": in_memory, "whole_command": whole_command}[sys.argv[1]]
        print(job(sys.argv[2]), peak_megabytes())
    else:
        main(*map(int, sys.argv[1:]))
