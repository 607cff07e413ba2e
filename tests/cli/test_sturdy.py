"""No mishap loses finished results, leaves a process behind or shows a traceback."""

import errno
import os
import re
import shutil
import signal
from pathlib import Path

import psutil
import pytest
from processes import assert_all_end, launch, run, wait_for

import ogive

TOY = ("--model", "2pno", "--sampler", "toy_samplers:Toy")
STORED = Path(__file__).parents[1] / "results" / "format-1"


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    (folder := tmp_path / "mes données d'été").mkdir()
    monkeypatch.chdir(folder)
    ogive.simulate("example", 100, seed=1, out="data.csv")


def ending(process):
    said = process.communicate(timeout=300)[0]
    assert "Traceback" not in said
    return process.returncode, said


def snapshot(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_comparison_stopped_while_sampling(sent, status):
    field = ("--samplers", "toy_samplers:Toy,toy_samplers:Hangs", "--option", "hangs.pid_file=pids")
    process = launch("compare", "data.csv", *field, "--out", "out")
    wait_for(Path("pids").exists)
    descendants = [child.pid for child in psutil.Process(process.pid).children(recursive=True)]
    process.send_signal(sent)
    assert ending(process)[0] == status
    assert_all_end(descendants)
    left = ogive.load("out")
    assert left.table["status"].tolist() == ["ok", "not run"]
    assert left["toy"].converged


def test_a_fit_interrupted_while_sampling():
    setup = (
        "import os, toy_samplers\n"
        "def sample_chain(self, problem, chain):\n"
        "    if chain.index == 1: os.kill(os.getpid(), 2)\n"
        "    while True: chain.advance(1)\n"
        "toy_samplers.Toy.sample_chain = sample_chain"
    )
    assert (
        ending(launch("fit", "data.csv", *TOY, "--cores", 2, "--out", "out", setup=setup))[0] == 130
    )
    assert not Path("out").exists()


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_fit_stopped_while_writing_leaves_the_earlier_one(sent, status, monkeypatch):
    before = snapshot(shutil.copytree(STORED / "fit", "out"))
    setup = (
        "import os, time, pandas\n"
        f"pandas.DataFrame.to_csv = lambda *a, **k: (os.kill(os.getpid(), {sent}), time.sleep(9))"
    )
    command = ("fit", "data.csv", *TOY, "--out", "out", "--overwrite")
    assert ending(launch(*command, setup=setup))[0] == status
    assert snapshot("out") == before
    monkeypatch.setattr("ogive.reports.fit.write_report", lambda fit, folder: None)
    assert run(*command) == 0
    assert ogive.load("out").sampler == "toy"
    assert not list(Path("out").glob(".*"))


def test_a_disk_that_fills_up_does_not_cost_the_draws(monkeypatch, capsys, tmp_path):
    write_bytes = Path.write_bytes

    def fill_up(path, data):
        if path.parts[0] == "out" and len(data) > 10_000:
            write_bytes(path, data[:10_000])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write_bytes(path, data)

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert run("fit", "data.csv", *TOY, "--out", "out") == 2
    said = capsys.readouterr().err
    assert "No space left" in said
    assert ogive.load(re.search(r"saved in (\S+)", said)[1]).converged
    assert not Path("out").exists()


def test_a_full_disk_is_found_before_sampling():
    setup = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    command = ("fit", "data.csv", "--sampler", "toy_samplers:Dies", "--out", "out")
    status, said = ending(launch(*command, setup=setup, env={"PYTHONDONTWRITEBYTECODE": "1"}))
    assert (status, said[:23]) == (2, "Error: Cannot write out")


@pytest.mark.parametrize("out", ["data.csv", "data.csv/inside", "locked"])
def test_an_unwritable_folder_is_found_before_sampling(out, capsys):
    Path("locked").mkdir(mode=0o555)
    if out == "locked" and os.geteuid() == 0:
        pytest.skip("permissions do not bind root")
    assert run("fit", "data.csv", "--sampler", "toy_samplers:Raises", "--out", out) == 2
    assert out in capsys.readouterr().err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (("fit", "data.csv", *TOY, "--draws", 2_000_000, "--out", "out"), "Lower --draws"),
        (("simulate", "educational", "--persons", 10**11, "--out", "big.csv"), "persons"),
    ],
)
def test_absurd_sizes_under_a_memory_cap(command, message):
    setup = "import resource; resource.setrlimit(resource.RLIMIT_AS, (3 * 10**9, 3 * 10**9))"
    status, said = ending(launch(*command, setup=setup, env={"OPENBLAS_NUM_THREADS": "1"}))
    assert status == 2
    assert message in said


@pytest.mark.slow
def test_two_first_runs_at_once_and_then_a_second_that_compiles_nothing():
    def start(out):
        return launch(
            "fit", "data.csv", "--out", out, env={"OGIVE_CACHE": str(Path("cache").resolve())}
        )

    first = [ending(process) for process in [start("one"), start("two")]]
    assert [status for status, _ in first] == [0, 0]
    assert any("Compiling" in said for _, said in first)
    assert snapshot("one")["items.csv"] == snapshot("two")["items.csv"]
    cached = set(Path("cache").rglob("*.nbc"))
    assert "Compiling" not in ending(start("three"))[1]
    assert set(Path("cache").rglob("*.nbc")) == cached
