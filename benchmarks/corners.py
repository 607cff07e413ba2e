"""CPU seconds of default fits that are hard to sample, on one core, beside another version's.

python benchmarks/corners.py [--against PYTHON] [--limit SECONDS] [DATA:MODEL[,MODEL] ...]

PYTHON is an interpreter with another version of ogive. Each case runs from a CSV file in a new
process, after a small fit that loads the kernels. Several models mean `ogive.models`.
"""

import argparse
import json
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
import json, signal, sys, time, warnings, ogive
warnings.simplefilter("ignore")
path, models, limit = sys.argv[1], sys.argv[2].split(","), int(sys.argv[3])
ogive.fit(ogive.simulate(persons=500, seed=1), "2pno", warmup=10, draws=4, cores=1)
signal.alarm(limit)
began, settings = time.process_time(), {"cores": 1, "seed": 1}
if len(models) > 1:
    converged = ogive.models(path, models, "em", **settings).table["converged"].all()
else:
    converged = ogive.fit(path, *models, **settings).converged
print(json.dumps([time.process_time() - began, bool(converged)]))
"""


def measured(python, path, models, limit):
    command = python, "-c", _PROGRAM, path, models, str(limit)
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if done.returncode == -signal.SIGALRM:
        return f"over {limit} s"
    done.check_returncode()
    seconds, converged = json.loads(done.stdout)
    return f"{seconds:.1f} s{'' if converged else ', not converged'}"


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
