"""Run Python code, and write how its wall time splits into phases.

python benchmarks/stopwatch.py OUT.json CODE

A timer looks at the main thread's stack, so the code runs as it would for a user.
"""

import json
import signal
import sys
import time
from collections import Counter
from functools import cache

# A moment belongs to the first of these phases that has a part of a frame's "file:function".
PHASES = {
    "compile": ("numba/core/dispatcher.py:compile", "jit.py:compile_for"),
    "imports": ("importlib._bootstrap",),
    "diagnostics": ("ogive/diagnostics.py", "results/agreement.py", "studies/tables.py"),
    "sampling": ("sampling/runner.py", "studies/executors.py", "conformance/", ":_abilities"),
    "criteria": ("analysis/model_selection/",),
    "checks": ("analysis/checks/", "analysis/scoring.py", "analysis/linking.py"),
    "report": (":write_report",),
    "writing": ("ogive/files.py", ":write_netcdf", ":store_"),
    "reading": ("ogive/data/", ":load_fit"),
}


@cache
def phases_of(code):
    place = f"{code.co_filename}:{code.co_name}"
    return {name for name, parts in PHASES.items() if any(part in place for part in parts)}


def main(out, code):
    seconds, last = Counter(), time.perf_counter()

    def look(_, frame):
        nonlocal last
        found = set()
        while frame:
            found, frame = found | phases_of(frame.f_code), frame.f_back
        before, last = last, time.perf_counter()
        seconds[next((name for name in PHASES if name in found), "other")] += last - before

    signal.signal(signal.SIGALRM, look)
    signal.setitimer(signal.ITIMER_REAL, 0.005, 0.005)
    try:
        exec(code, {})
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        with open(out, "w") as file:  # noqa: PTH123 - importing pathlib is the code's to pay for
            json.dump(seconds, file)


if __name__ == "__main__":
    main(*sys.argv[1:])
