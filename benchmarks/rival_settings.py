"""Which warm-up and metric give each marginal rival the most effective draws per CPU second.

python benchmarks/rival_settings.py [FILE:MODEL ...] [--samplers stan-marginal] [--draws 500]
"""

import argparse

from problems import named_problem

from ogive.diagnostics import mixing_verdict
from ogive.sampling.registry import resolve_sampler
from ogive.sampling.runner import Settings, run_sampler

SETTINGS = {
    "stan-marginal": [(40, "unit"), (75, "unit"), (150, "diagonal"), (300, "diagonal")],
    "pymc-marginal": [(40, "unit"), (75, "unit"), (150, "diagonal"), (300, "diagonal")],
    "nutpie-marginal": [(75, "diagonal"), (150, "diagonal"), (150, "low-rank"), (300, "diagonal")],
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "cases", nargs="*", default=["spm_ls:2pl", "fractions:3pl", "psvtr_rotation:4pno"]
    )
    parser.add_argument("--samplers", default=",".join(SETTINGS))
    parser.add_argument("--draws", type=int, default=500)
    arguments = parser.parse_args()
    for case in arguments.cases:
        problem = named_problem(*case.split(":"))
        for name in arguments.samplers.split(","):
            for warmup, metric in SETTINGS[name]:
                sampler = resolve_sampler(name, {"metric": metric})
                outcome = run_sampler(
                    sampler, problem, Settings(4, warmup, arguments.draws, cores=1)
                )
                ess = mixing_verdict(outcome.items[:, :, problem.free], {}).min_ess
                print(
                    f"{case:22} {name:16} {warmup:4} {metric:9} {outcome.cpu_s:6.1f} CPU s "
                    f"{ess / outcome.cpu_s:6.1f} ESS/s",
                    f"{outcome.stats['diverging'].sum():4} divergent",
                    flush=True,
                )


if __name__ == "__main__":
    main()
