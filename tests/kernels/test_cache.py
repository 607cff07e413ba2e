import os
import subprocess
import sys

import pytest
from numba.core.dispatcher import Dispatcher

from ogive.kernels import marginal

PROGRAM = """
import numpy as np
from ogive.kernels.jit import on_compile
from ogive.likelihood.marginal import MarginalLikelihood
from ogive.likelihood.warm import compile_core, toy_problem
with on_compile(lambda: print("compiling")):
    toy = toy_problem()
    compile_core(toy.model)
    items = toy.model.start(toy)
    print(f"{MarginalLikelihood(toy, toy.grid).log_likelihood(items):.9f}")
"""


def start(cache, **environment):
    environment = os.environ | {"OGIVE_CACHE": str(cache)} | environment
    command = [sys.executable, "-c", PROGRAM]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)


def words(process):
    output = process.communicate()[0]
    assert process.returncode == 0
    return output.split()


@pytest.fixture(scope="module")
def first_runs(tmp_path_factory):
    cache = tmp_path_factory.mktemp("caché with spaces")
    return cache, [words(process) for process in [start(cache), start(cache)]]


def test_two_first_runs_at_once_both_work_and_a_later_one_compiles_nothing(first_runs):
    cache, (one, other) = first_runs
    assert "compiling" in one + other
    assert words(start(cache)) == one[-1:] == other[-1:]


def test_a_cpu_without_wide_vectors_gives_the_same_number(first_runs):
    cache, (one, _) = first_runs
    assert words(start(cache, NUMBA_CPU_NAME="generic")) == ["compiling", one[-1]]


def test_files_that_were_cut_short_are_rebuilt(first_runs):
    cache, (one, _) = first_runs
    for pattern in ("*.nbi", "*.nbc"):
        path = min(cache.rglob(pattern), key=lambda path: (path.stat().st_size, path.name))
        path.write_bytes(path.read_bytes()[:100])
    assert words(start(cache))[-1] == one[-1]
    assert "compiling" not in words(start(cache))


def test_variants_of_a_function_have_names_of_their_own():
    """Or code cached by one process calls the wrong variant of code cached by another."""
    functions = [value for value in vars(marginal).values() if isinstance(value, Dispatcher)]
    names = [function.py_func.__qualname__ for function in functions]
    assert len(set(names)) == len(names) > 5
