"""How the benchmarks time things, and run other programs on one core."""

import os
import subprocess
import time

_ONE_CORE = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"), "1")
_R_START = """
suppressMessages(library(mirt)); given <- commandArgs(TRUE)
quietly <- function(job) suppressMessages(suppressWarnings(job))
cpu <- function(job) sum(system.time(quietly(job))[1:2])
invisible(quietly(mirt(Science, 1, SE = TRUE, verbose = FALSE)))
"""


def timed(job):
    """CPU seconds, and the result."""
    began, result = time.process_time(), job()
    return time.process_time() - began, result


def best_of(job, budget=1.0):
    """The least CPU seconds in about so many of repeats, after one to warm up, and the result."""
    job()
    runs = [timed(job)]
    while sum(seconds for seconds, _ in runs) < budget:
        runs = [(seconds, None) for seconds, _ in runs] + [timed(job)]
    return min(seconds for seconds, _ in runs), runs[-1][1]


def output_of(*command, folder=None):
    return subprocess.check_output(command, cwd=folder, env=os.environ | _ONE_CORE)


def from_r(program, *arguments, folder=None):
    """The numbers that a program prints in a warm R, where `cpu(job)` times a job and `given` holds
    the arguments."""
    command = os.environ.get("OGIVE_RSCRIPT", "Rscript"), "-e", _R_START + program, *arguments
    return [float(word) for word in output_of(*command, folder=folder).split()]
