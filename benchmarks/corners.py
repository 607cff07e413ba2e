"""CPU seconds of a default fit of real files, and of shapes that are hard to sample, on one core.

python benchmarks/corners.py [--priors NAME] [--draws N] [DATA:MODEL ...]

To compare two versions, run it under each in turn on an idle machine.
"""

import argparse
import warnings

from problems import named_data

import ogive

REAL = ("lsat7", "spm_ls", "fractions", "ecpe", "pisa12_us_math", "npi", "taylor_anxiety")
CASES = [f"{name}:4pno" for name in (*REAL, "4500x190x15")] + ["swebench_verified:2pno"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES)
    parser.add_argument("--priors", default="default")
    parser.add_argument("--draws", type=int)
    options = vars(parser.parse_args())
    warnings.simplefilter("ignore")
    print("case                     CPU s   draws    ESS  converged")
    for case in options.pop("cases"):
        name, model = case.split(":")
        fit = ogive.fit(named_data(name, model), model, cores=1, progress=False, **options)
        print(
            f"{case:23} {fit.record['clocks']['cpu_s']:6.2f} {fit.record['settings']['draws']:7} "
            f"{fit.verdict.min_ess:6.0f}  {fit.converged}",
            flush=True,
        )


if __name__ == "__main__":
    main()
