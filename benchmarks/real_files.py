"""CPU seconds to a default posterior on each real file, on one core.

python benchmarks/real_files.py [--seeds 1,2,3] [NAME ...]

To compare two versions, run it under each in turn on an idle machine.
"""

import argparse
import warnings

from problems import from_file

import ogive

MODELS = {
    **dict.fromkeys(("lsat6", "lsat7", "spm_ls", "fractions", "psvtr_rotation", "ecpe"), "4pno"),
    **dict.fromkeys(("pisa12_us_math", "npi", "taylor_anxiety"), "4pno"),
    "swebench_verified": "2pno",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(MODELS))
    parser.add_argument("--seeds", default="1")
    parser.add_argument("--model")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print("file               model  seed  CPU s   draws    ESS  converged")
    for name in arguments.names:
        responses, model = from_file(name), arguments.model or MODELS[name]
        for seed in map(int, arguments.seeds.split(",")):
            fit = ogive.fit(responses, model, seed=seed, cores=1, progress=False)
            print(
                f"{name:18} {model:5} {seed:5} {fit.record['clocks']['cpu_s']:6.2f} "
                f"{fit.record['settings']['draws']:7} {fit.verdict.min_ess:6.0f}  {fit.converged}",
                flush=True,
            )


if __name__ == "__main__":
    main()
