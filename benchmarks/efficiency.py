"""CPU seconds to a converged posterior, and effective draws per CPU second, against the rivals.

python benchmarks/efficiency.py --out DIR [--repeats 1] [--chart FILE.png] [CASE ...]

Each case is an `ogive.compare` on one core under the default priors, with four chains, each
sampler going on until it has converged. So short a run is largely warm-up, so each marginal sampler
also enters with a long one, labelled "long". The same command resumes. The rivals' defaults are
the best of rival_settings.py, and the ratios are between each side's best entries.
"""

import argparse
import warnings
from pathlib import Path

import pandas as pd
from problems import named_problem

import ogive

CASES = ("educational-2500:4pno", "fractions:3pl", "ecpe:2pl", "spm_ls:2pl")
# The marginal samplers, and the draws of their long runs.
LONG = {"collapsed": 4000, "stan-marginal": 2000, "nutpie-marginal": 2000, "pymc-marginal": 2000}
JOINT = {"spm_ls:2pl": ["stan", "pymc", "nutpie", "mmnuts"]}
_BUDGET = 3600


def measured(case, folder, repeats):
    """Joint samplers are slow, and far behind, so they get one seed."""
    problem, out = named_problem(*case.split(":")), folder / case.replace(":", "-")
    entries = {name: {} for name in (*LONG, *JOINT.get(case, ()))}
    entries |= {f"{name}-long={name}": {"draws": draws} for name, draws in LONG.items()}
    for entry, options in entries.items():
        if (stored := out.exists()) and entry.partition("=")[0] in ogive.load(out).fits:
            continue
        ogive.compare(
            *(problem.responses, problem.model, entry),
            options=options,
            repeats=1 if entry in JOINT.get(case, ()) else repeats,
            **{"budget": _BUDGET, "cores": 1, "add": stored, "out": out, "progress": False},
        )
    return ogive.load(out).table.assign(case=case)


def with_ratios(table):
    ours = table[table["sampler"] == "collapsed"].iloc[0]
    return table.assign(
        gradients_per_ess=table["gradients"] / table["min_ess"],
        us_per_gradient=1e6 * table["s_per_gradient"],
        times_sooner=table["converged_s"] / ours["converged_s"],
        times_ess_per_s=table["ess_per_s"][table["sampler"].str.startswith("collapsed")].max()
        / table["ess_per_s"],
    )


def chart(table, path):
    from matplotlib.figure import Figure

    from ogive.reports.figures import COLORS, GREY

    cases = [CASES[0], CASES[-1]]
    figure = Figure(figsize=(8, 2.9), layout="constrained")
    for axes, case in zip(figure.subplots(1, 2), cases, strict=True):
        rows = table[table["case"] == case].dropna(subset="converged_s")
        rows = rows[~rows["sampler"].str.endswith("-long")]
        times = rows.set_index("sampler")["converged_s"].sort_values(ascending=False)
        colors = [COLORS[0] if name == "collapsed" else GREY for name in times.index]
        labels = [f"{time:.0f}" if time >= 10 else f"{time:.2g}" for time in times]
        axes.bar_label(axes.barh(times.index, times, color=colors), labels, padding=3)
        axes.set(xlabel="CPU seconds to a converged posterior", xlim=(0, 1.15 * times.max()))
        axes.set_title(case.replace(":", ", "), loc="left")
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", default=CASES, help="FILE:MODEL, or 1000x60:MODEL")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--chart", type=Path)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    columns = ["case", "sampler", "converged_repeats", "agrees", "converged_s", "warmup_s", "draws"]
    columns += ["gradients_per_ess", "us_per_gradient", "ess_per_s"]
    tables = []
    for case in options.cases:
        tables.append(with_ratios(measured(case, options.out, options.repeats)))
        shown = tables[-1][[*columns, "times_sooner", "times_ess_per_s"]]
        print(shown.to_string(index=False, float_format="{:.3g}".format), flush=True)
    if options.chart:
        chart(pd.concat(tables), options.chart)


if __name__ == "__main__":
    main()
