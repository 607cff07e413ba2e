"""`em` beside other programs' EM, and the default 4PNO fit beside R's mirt.

OGIVE_RSCRIPT=…/Rscript python benchmarks/peers.py PYTHON

PYTHON is an interpreter that has `mirt` and `theta-irt`; R needs `mirt`. Each program maximises
the likelihood with its own grid and stopping rule, without standard errors. Times are wall
seconds in a warm process, the best in two seconds of repeats. All estimates are judged on one
fine grid.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

R_PROGRAM = """
suppressMessages(library(mirt)); given <- commandArgs(TRUE); data <- read.table(given[1])
run <- function(d) suppressMessages(suppressWarnings(mirt(d, 1, given[2], verbose = FALSE)))
invisible(run(expand.table(LSAT7)))
seconds <- system.time(fit <- run(data))[["elapsed"]]
items <- coef(fit, simplify = TRUE)$items
cat(sprintf("%.17g", c(seconds, t(cbind(items[, 1], -items[, 2], items[, 3], 1 - items[, 4])))))
"""


def best_of(function, budget=2.0):
    function()
    times = []
    while sum(times) < budget:
        began = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - began)
    return min(times), result


def python_peers(path, model):
    """Runs in PYTHON, which need not have ogive."""
    import mirt
    import theta

    data = np.loadtxt(path, dtype=int)

    def items(slope, difficulty, guess):
        slope = np.ravel(slope)
        return np.column_stack([slope, slope * np.ravel(difficulty), guess + 0 * slope, 0 * slope])

    def by_theta():
        fit = theta.fit(data.astype(float), model, priors=theta.Priors(c_a=None, c_b=None))
        return items(np.asarray(fit.a), np.asarray(fit.b), np.asarray(fit.c))

    def by_mirt(**options):
        fit = mirt.fit_mirt(data, model, compute_standard_errors=False, **options)
        found = fit.model.parameters
        return items(found["discrimination"], found["difficulty"], found.get("guessing", 0))

    peers = {"theta-irt": by_theta, "PyPI mirt": by_mirt}
    if model == "2PL":  # for the 3PL its acceleration is many times slower
        peers["PyPI mirt, SQUAREM"] = lambda: by_mirt(accelerate="squarem")
        peers["the same, 121 nodes"] = lambda: by_mirt(accelerate="squarem", n_quadpts=121)
    timed = {name: best_of(function) for name, function in peers.items()}
    print(json.dumps({name: (seconds, found.tolist()) for name, (seconds, found) in timed.items()}))


def r_mirt(path, model):
    command = [os.environ["OGIVE_RSCRIPT"], "-e", R_PROGRAM, path, model]
    seconds, *items = map(float, subprocess.check_output(command).split())
    return seconds, np.reshape(items, (-1, 4))


def main(python, path):
    from problems import from_file, simulated

    import ogive
    from ogive.likelihood.marginal import MarginalLikelihood
    from ogive.model.quadrature import Quadrature

    for size in ((2500, 20), (3000, 150)):
        for model in ("2PL", "3PL"):
            responses = simulated(*size, model)
            np.savetxt(path, matrix := responses.to_matrix(), fmt="%d")

            def em(standard_errors, matrix=matrix, model=model):
                options = {"standard_errors": standard_errors}
                return ogive.fit(matrix, model, "em", priors="none", options=options).pooled[0]

            results = {"em": best_of(lambda: em(False))}
            results["em, with standard errors"] = best_of(lambda: em(True))
            results["R mirt"] = r_mirt(path, model)
            results |= json.loads(subprocess.check_output([python, __file__, path, model]))
            judge = MarginalLikelihood(
                ogive.Problem.build(responses, "4pl"), Quadrature.even(512, 8)
            )
            ours = judge.log_likelihood(results["em"][1])
            print(f"{model}, {size[0]} × {size[1]}: seconds, ratio, log-likelihood less em's")
            for name, (seconds, items) in results.items():
                gap = judge.log_likelihood(np.array(items)) - ours
                print(f"  {name:25} {seconds:8.4f} {seconds / results['em'][0]:7.1f} {gap:10.4f}")

    np.savetxt(path, matrix := from_file("educational-2500").to_matrix(), fmt="%d")
    seconds, fit = best_of(lambda: ogive.fit(matrix))
    print(f"educational-2500: ogive.fit {seconds:.2f} s ({fit.status})", end=", ")
    print(f"R mirt 4PL {min(r_mirt(path, '4PL')[0] for _ in range(2)):.2f} s")


if __name__ == "__main__":
    if len(sys.argv) == 3:
        python_peers(*sys.argv[1:])
    else:
        with tempfile.TemporaryDirectory() as folder:
            main(sys.argv[1], str(Path(folder, "data.txt")))
