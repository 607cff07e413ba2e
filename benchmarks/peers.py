"""`em` beside other programs' EM, in CPU seconds on one core each.

OGIVE_RSCRIPT=…/Rscript python benchmarks/peers.py PYTHON

PYTHON is an interpreter that has `mirt` and `theta-irt`; R needs `mirt`. Each program maximises
the likelihood with its own grid and stopping rule, without standard errors. Times are the best in a
second of repeats, in a warm process. All estimates are judged on one fine grid.
"""

import json
import os
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
from timing import best_of, from_r, output_of

_R = """
d <- read.table(given[1]); seconds <- cpu(fit <- mirt(d, 1, given[2], verbose = FALSE))
items <- coef(fit, simplify = TRUE)$items
cat(sprintf("%.17g", c(seconds, t(cbind(items[, 1], -items[, 2], items[, 3], 1 - items[, 4])))))
"""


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
    seconds, *items = from_r(_R, path, model)
    return seconds, np.reshape(items, (-1, 4))


def main(python, path):
    from problems import simulated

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
            results |= json.loads(output_of(python, __file__, path, model))
            judge = MarginalLikelihood(
                ogive.Problem.build(responses, "4pl"), Quadrature.even(512, 8)
            )
            ours = judge.log_likelihood(results["em"][1])
            print(f"{model}, {size[0]} × {size[1]}: seconds, ratio, log-likelihood less em's")
            for name, (seconds, items) in results.items():
                gap = judge.log_likelihood(np.array(items)) - ours
                print(f"  {name:25} {seconds:8.4f} {seconds / results['em'][0]:7.1f} {gap:10.4f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    if len(sys.argv) == 3:
        python_peers(*sys.argv[1:])
    else:
        from ogive.machine import blas_threads

        # One BLAS thread, as the peers have: two on one core would wait for each other.
        with tempfile.TemporaryDirectory() as folder, blas_threads(1):
            main(sys.argv[1], str(Path(folder, "data.txt")))
