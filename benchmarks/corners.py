"""CPU seconds of default fits that are hard to sample, on one core, beside another version's.

python benchmarks/corners.py [--against PYTHON] [--limit SECONDS] [DATA:MODEL[,MODEL] ...]

PYTHON is an interpreter with another version of ogive. Each case runs from a CSV file in a new
process, after a small fit that loads the kernels. Several models mean `ogive.models`, whose
chains are cut short to show its maxima and cross-validation.
"""

import argparse
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from problems import named_data

CASES = ["taylor_anxiety:4pno", "swebench_verified:2pno", "4500x190x15:4pno"]
CASES += ["8x1100:2pno", "150x2000:2pno,3pno"]
_PROGRAM = """
import signal, sys, time, warnings, ogive
warnings.simplefilter("ignore")
path, models, limit = sys.argv[1], sys.argv[2].split(","), int(sys.argv[3])
ogive.fit(ogive.simulate(persons=500, seed=1), "2pno", warmup=10, draws=4, cores=1)
signal.alarm(limit)
began, note, settings = time.process_time(), "", {"cores": 1, "seed": 1, "keep": "all"}
if len(models) > 1:
    ogive.models(path, models, chains=2, warmup=20, draws=20, **settings)
else:
    note = "" if ogive.fit(path, *models, **settings).converged else ", not converged"
print(f"{time.process_time() - began:.1f} s{note}")
"""


def measured(python, path, models, limit):
    command = python, "-c", _PROGRAM, path, models, str(limit)
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if done.returncode == -signal.SIGALRM:
        return f"over {limit} s"
    done.check_returncode()
    return done.stdout.decode().strip()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES)
    parser.add_argument("--against")
    parser.add_argument("--limit", type=int, default=300)
    options = parser.parse_args()
    for case in options.cases:
        name, models = case.split(":")
        with tempfile.TemporaryDirectory() as folder:
            table = pd.DataFrame(named_data(name, models.split(",")[-1]).to_matrix())
            table.add_prefix("q").to_csv(path := Path(folder, "data.csv"), index=False)
            pythons = filter(None, (sys.executable, options.against))
            times = [measured(python, path, models, options.limit) for python in pythons]
        print(f"{case:24}", *(f"{time:26}" for time in times), flush=True)


if __name__ == "__main__":
    main()
