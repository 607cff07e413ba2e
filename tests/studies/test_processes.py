"""Whole studies in real processes, some of them killed."""

import json
import os
import shutil
import signal
import socket
import subprocess
from contextlib import ExitStack, suppress
from importlib import import_module
from pathlib import Path

import psutil
import pytest
from processes import wait_for
from study_helpers import TINY, Sketch, arrivals, start
from toy_samplers import Dies, Hangs

import ogive
from ogive.cli import main

SPEC = """
scenario = "example"
persons = [40, 60]
replications = 6
samplers = ["study_helpers:Sketch"]
"""


@pytest.fixture
def spec(tmp_path):
    (tmp_path / "spec.toml").write_text(SPEC)
    return tmp_path / "spec.toml"


@pytest.fixture
def uninterrupted(spec, fitted, tmp_path, monkeypatch):
    ogive.study(spec, out=tmp_path / "whole")
    monkeypatch.undo()
    return (tmp_path / "whole" / "estimates.csv").read_bytes()


@pytest.fixture
def launch(tmp_path):
    with ExitStack() as stack:

        def launch(*arguments, **keywords):
            process = stack.enter_context(start(*arguments, gate=tmp_path, **keywords))
            stack.callback(process.kill)
            return process

        yield launch


def alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def test_killed_interrupted_and_resumed_it_equals_an_uninterrupted_run(
    spec, uninterrupted, launch, tmp_path
):
    out = tmp_path / "out"
    command = ("ogive", "study", spec, "--out", out, "--cores")
    first = launch(*command, 1)
    wait_for(lambda: len(arrivals(tmp_path)) == 5)
    with pytest.raises(ogive.InputError, match="Another run is writing"):
        ogive.study(spec, out=out)
    first.kill()
    wait_for(lambda: not any(map(alive, arrivals(tmp_path))))

    second = launch(*command, 1, stderr=subprocess.PIPE, text=True)
    wait_for(lambda: len(arrivals(tmp_path)) == 6)
    second.send_signal(signal.SIGINT)
    said = second.communicate()[1]
    assert second.returncode == 130
    assert "4 are stored already" in said and "resumes" in said and "Traceback" not in said
    assert not any(map(alive, arrivals(tmp_path)))

    (tmp_path / "open").touch()
    assert launch(*command, 2).wait() == 0
    assert len(arrivals(tmp_path)) == 6 + 8
    assert (out / "estimates.csv").read_bytes() == uninterrupted


def scheduler_without_ogive(launch, tmp_path):
    """Its address, the options that keep a process to this machine, and a broken ogive's folder."""
    (broken := tmp_path / "broken" / "ogive").mkdir(parents=True)
    (broken / "__init__.py").write_text("raise ImportError('no numba')")
    if not os.environ.get("CI"):
        pytest.importorskip("distributed")
    card, quiet = tmp_path / "scheduler.json", ("--host", "127.0.0.1", "--no-dashboard")
    quiet += ("--dashboard-address", "127.0.0.1:0")
    launch("dask", "scheduler", *quiet, "--port", 0, "--scheduler-file", card, before=broken.parent)
    wait_for(lambda: card.exists() and card.read_text().strip().endswith("}"))
    return json.loads(card.read_text())["address"], quiet, broken


@pytest.mark.parametrize("words", ["cannot import ogive .no numba", "has another version of ogive"])
def test_a_worker_without_this_ogive_stops_the_study(spec, launch, tmp_path, words):
    address, quiet, other = scheduler_without_ogive(launch, tmp_path)
    if "version" in words:
        for name in ("", "samplers", "backends"):
            home = Path(import_module(f"ogive.{name}".strip(".")).__file__).parent
            shutil.copytree(
                home, (other := tmp_path / "other" / "ogive") / name, dirs_exist_ok=True
            )
        with (other / "samplers" / "em.py").open("a") as file:
            file.write("# changed\n")
    worker = ("dask", "worker", address, *quiet, "--no-nanny", "--local-directory", tmp_path)
    launch(*worker, before=other.parent, cwd=tmp_path)
    with pytest.raises(ogive.OgiveError, match=words):
        ogive.study(spec, out=tmp_path / "out", scheduler=address, progress=False)
    with pytest.raises(ogive.InputError, match="holds no fit"):
        ogive.study(spec, out=tmp_path / "out", collect=True)


def test_on_dask_with_a_worker_killed_it_equals_a_local_run(spec, uninterrupted, launch, tmp_path):
    address, quiet, _ = scheduler_without_ogive(launch, tmp_path)
    (elsewhere := tmp_path / "elsewhere").mkdir()
    worker = ("dask", "worker", address, *quiet, "--nthreads", 1, "--local-directory", elsewhere)
    # A nanny's worker is a daemon process; the one without is not restarted when it is killed.
    survivor = launch(*worker, cwd=elsewhere)
    victim = launch(*worker, "--no-nanny", cwd=elsewhere)
    study = launch("ogive", "study", spec, "--out", tmp_path / "out", "--scheduler", address)
    wait_for(lambda: len(arrivals(tmp_path)) >= 5 and len(set(arrivals(tmp_path))) == 2)
    victim.kill()
    (tmp_path / "open").touch()
    assert study.wait() == 0
    assert (tmp_path / "out" / "estimates.csv").read_bytes() == uninterrupted
    assert set(ogive.load(tmp_path / "out").fits.host) == {socket.gethostname()}
    wait_for(lambda: not any(map(alive, arrivals(tmp_path))))
    survivor.terminate()
    survivor.wait()


@pytest.mark.filterwarnings("ignore:A fit by")
def test_a_crash_or_a_hang_costs_its_own_row(tmp_path):
    hangs = {"sampler": Hangs(pid_file=str(tmp_path / "pids")), "time_limit": 0.1}
    spec = TINY | {"samplers": {"dies": Dies, "hangs": hangs, "sketch": Sketch}}
    fits = ogive.study(spec, out=tmp_path / "out", replications=1, cores=2).fits
    assert list(fits.status) == ["failed", "timed out", "done"]
    assert "signal 9" in fits.reason[0]
    wait_for(lambda: not any(alive(int(pid)) for pid in (tmp_path / "pids").read_text().split()))


def test_exit_statuses(spec, fitted, tmp_path, capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as exit:
            main(["study", str(spec), "--out", str(tmp_path / "out"), *arguments])
        return exit.value.code, "".join(capsys.readouterr())

    status, said = run("--replications", "1")
    assert status == 0 and "2 of 2 planned fits" in said and " 1/1 " in said
    status, said = run("--replications", "1", "--samplers", "toy_samplers:Raises")
    assert status == 1 and "Raises: 2 fits failed. ZeroDivisionError" in said
    status, said = run("--include", "most")
    assert status == 2 and "include cannot be 'most'" in said
