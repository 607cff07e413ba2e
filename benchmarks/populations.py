"""Groups, regressions and Rasch's model: against R's mirt and TAM, against Stan, and at scale.

OGIVE_RSCRIPT=…/Rscript python benchmarks/populations.py [peers] [stan] [scale]

Everyone has one core. `em` and the R packages maximise the likelihood in a warm process, with
their default settings and no standard errors, but for TAM, which always gives the items'.
"""

import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from linked_forms import answered, bank, stacked, two_forms
from problems import peak_gigabytes
from timing import best_of, from_r

import ogive
from ogive.likelihood.marginal import MarginalLikelihood, sampling_dtype
from ogive.likelihood.mode import quadrature_near_mode

_R = """
quietly(library(TAM)); d <- read.csv(given[1])
y <- d[grep("^q", names(d))]; x <- d[grep("^x", names(d))]
run <- function() %s
times <- replicate(3, cpu(fit <<- run()))
cat(min(times), logLik(fit))
"""
_INVARIANT = "c(colnames(y), 'free_means', 'free_var')"
PEERS = {
    "2pl, groups": f"multipleGroup(y, 1, factor(d$group), invariance={_INVARIANT}, verbose=FALSE)",
    "2pl, covariates": "mirt(y, 1, covdata=x, formula=reformulate(names(x)), verbose=FALSE)",
    "rasch, none": "tam.mml(y, verbose=FALSE)",
    "rasch, groups": "tam.mml(y, group=d$group, verbose=FALSE)",
    "rasch, covariates": "tam.mml(y, Y=x, verbose=FALSE)",
}


def simulated(n_persons, n_items, kind, size):
    """The data, and the options that read them."""
    rng = np.random.default_rng(n_persons)
    ability, about, options = rng.normal(size=n_persons), pd.DataFrame(), {}
    if kind == "groups":
        group, options = rng.integers(size, size=n_persons), {"group": "group"}
        ability = rng.normal(0, 0.4, size)[group] + rng.uniform(0.8, 1.2, size)[group] * ability
        about = pd.DataFrame({"group": group})
    if kind == "covariates":
        about = pd.DataFrame(rng.normal(size=(n_persons, size)).round(3)).add_prefix("x")
        ability, options = (
            ability + about.to_numpy() @ rng.normal(0, 0.2, size),
            {"covariates": list(about)},
        )
    return pd.concat(
        [about, answered(rng, bank(rng, n_items), ability).astype(np.int8)], axis=1
    ), options


def peers():
    for n_persons, n_items in ((3000, 30), (20_000, 40)):
        for case, call in PEERS.items():
            model, kind = case.split(", ")
            data, options = simulated(n_persons, n_items, kind, 3)
            options |= {
                "priors": "none",
                "cores": 1,
                "options": {"standard_errors": model == "rasch"},
            }
            ours, fit = best_of(lambda: ogive.fit(data, model, "em", **options))  # noqa: B023
            with tempfile.TemporaryDirectory() as folder:
                data.to_csv(path := Path(folder, "data.csv"), index=False)
                theirs, height = from_r(_R % call, path)
            lead = fit.record["info"][0]["log_likelihood"] - height
            print(f"{n_persons} × {n_items} {case}: em {ours:.3g} s, R {theirs:.3g} s, ", end="")
            print(f"{theirs / ours:.1f} times; log-likelihood {lead:+.2f}", flush=True)


def stan():
    old, new = two_forms(np.random.default_rng(1), 0.5, n_persons=300, own=8, common=6)
    cases = {
        "rasch": ("rasch", *simulated(600, 14, "none", 0)),
        "groups": ("2pl", stacked(old, new), {"group_by_form": True}),
        "covariates": ("2pl", *simulated(600, 14, "covariates", 2)),
        "anchors": ("2pl", new, {"anchor": ogive.fit(old, "2pl")}),
    }
    for name, (model, data, options) in cases.items():
        samplers = ["collapsed", "stan", "stan-marginal"]
        table = ogive.compare(data, model, samplers, cores=1, budget=600, **options).table
        table["times"] = table["ess_per_s"][0] / table["ess_per_s"]
        columns = ["sampler", "converged", "agrees", "converged_s", "ess_per_s", "times"]
        print(name, table[columns].round(2).to_string(index=False), sep="\n", flush=True)


def scale():
    for kind, size in (("none", 0), ("groups", 50), ("covariates", 10)):
        data, options = simulated(100_000, 40, kind, size)
        fit = ogive.fit(data, "2pl", cores=1, chains=2, warmup=20, draws=20, **options)
        _ = fit.item_table, fit.persons
        problem, items = fit.problem, fit.pooled[-1]
        grid = quadrature_near_mode(problem)
        likelihood = MarginalLikelihood(problem, grid, sampling_dtype(problem))
        seconds, _ = best_of(lambda: likelihood.gradient(items))  # noqa: B023
        print(f"{size} {kind}: {grid.n_nodes} nodes, {1e3 * seconds:.1f} ms a gradient, ", end="")
        print(f"{peak_gigabytes():.2f} GB so far", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or ["peers", "stan", "scale"]:
        {"peers": peers, "stan": stan, "scale": scale}[part]()
