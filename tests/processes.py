"""Running the command line, and watching processes come and go."""

import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from ogive.cli import main

TESTS = str(Path(__file__).parent)
# Put before a command, this makes file permissions bind it even if it is root's.
UNPRIVILEGED = (
    ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    if os.geteuid() == 0
    else []
)


def run(*arguments):
    """The exit status of a command run in this process."""
    with pytest.raises(SystemExit) as ended:
        main([str(argument) for argument in arguments])
    return ended.value.code


def launch(*arguments, setup="pass", env=None, under=()):
    """A command in a process of its own, after the Python statements `setup`."""
    path = os.pathsep.join(filter(None, [TESTS, os.environ.get("PYTHONPATH")]))
    return subprocess.Popen(
        [
            *under,
            sys.executable,
            "-c",
            f"{setup}\nfrom ogive.cli import main; main()",
            *map(str, arguments),
        ],
        env=os.environ | {"PYTHONPATH": path} | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def ending(process):
    """The exit status and all that was said, which must be free of tracebacks."""
    try:
        said = process.communicate(timeout=300)[0]
    finally:
        process.kill()
    assert "Traceback" not in said, said
    return process.returncode, said


def wait_for(condition, seconds=300):
    give_up = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < give_up, "the awaited event never came"
        time.sleep(0.02)
    return result


def assert_all_end(pids):
    def running(pid):
        try:
            return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    assert pids
    wait_for(lambda: not any(map(running, pids)), seconds=30)
