"""No mishap loses finished results, leaves a process behind or shows a traceback."""

import shutil
import signal
from pathlib import Path

import psutil
import pytest
from processes import assert_all_end, ending, launch, run, wait_for

import ogive

TOY = ("--model", "2pno", "--sampler", "toy_samplers:Toy")
ENDLESS_PYMC = ("fit", "data.csv", "--sampler", "pymc", "--warmup", 10**6, "--cores", 2)
ENDLESS_PYMC += ("--out", "out")
STORED = Path(__file__).parents[1] / "results" / "format-1"


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    (folder := tmp_path / "mes données d'été").mkdir()
    monkeypatch.chdir(folder)
    ogive.simulate("example", 100, seed=1, out="data.csv")


def stop_while_writing(sent, when="True"):
    """Statements after which a process signals itself, half-way through storing a table."""
    return (
        "import os, time, pandas\n"
        "def to_csv(*arguments, write=pandas.DataFrame.to_csv, **options):\n"
        "    write(*arguments, **options)\n"
        f"    if {when}: os.kill(os.getpid(), {sent}); time.sleep(9)\n"
        "pandas.DataFrame.to_csv = to_csv"
    )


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


@pytest.mark.parametrize("interrupt", ["os.kill(os.getpid(), 2)", "signal.raise_signal(2)"])
def test_a_fit_interrupted_while_sampling(interrupt):
    """The system may hand a signal to any thread. The second way makes that a chain's."""
    setup = (
        "import os, signal, time, toy_samplers\n"
        "def sample_chain(self, problem, chain):\n"
        f"    if chain.index == 1: time.sleep(0.3); {interrupt}\n"
        "    while True: chain.advance(1)\n"
        "toy_samplers.Toy.sample_chain = sample_chain"
    )
    assert (
        ending(launch("fit", "data.csv", *TOY, "--cores", 2, "--out", "out", setup=setup))[0] == 130
    )
    assert not Path("out").exists()


def test_pymc_killed_while_sampling_leaves_no_process_or_file(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    process = launch(*ENDLESS_PYMC, env={"TMPDIR": str(scratch)})

    def chains():
        # A compiler is a child too, but only one runs at a time.
        children = psutil.Process(process.pid).children()
        return len(children) == 2 and [child.pid for child in children]

    try:
        forked = wait_for(chains)
    finally:
        process.kill()
    assert ending(process)[0] == -9
    assert_all_end(forked)
    assert not list(scratch.iterdir())


def test_pymc_stopped_at_the_time_limit_leaves_no_file(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    status, said = ending(launch(*ENDLESS_PYMC, "--time-limit", 0.2, env={"TMPDIR": str(scratch)}))
    assert status == 1
    assert "time limit" in said
    assert not list(scratch.iterdir())


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_fit_stopped_while_writing_leaves_the_earlier_one(sent, status, monkeypatch):
    before = snapshot(shutil.copytree(STORED / "fit", "out"))
    command = ("fit", "data.csv", *TOY, "--out", "out", "--overwrite")
    assert ending(launch(*command, setup=stop_while_writing(sent)))[0] == status
    assert snapshot("out") == before
    monkeypatch.setattr("ogive.reports.fit.write_report", lambda fit, folder: None)
    assert run(*command) == 0
    assert ogive.load("out").sampler == "toy"
    assert not list(Path("out").glob(".*"))


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_comparison_stopped_while_writing_keeps_the_samplers_before(sent, status):
    setup = stop_while_writing(sent, when="os.path.exists('out/run.json')")
    field = ("--samplers", "toy_samplers:Toy,toy_samplers:Point")
    process = launch("compare", "data.csv", *field, "--out", "out", setup=setup)
    assert ending(process)[0] == status
    left = ogive.load("out")
    assert left.table["status"].tolist() == ["ok", "not run"]
    assert left["toy"].converged


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_study_stopped_while_writing_keeps_its_fits(sent, status, monkeypatch):
    command = ("study", "quick", "--samplers", "toy_samplers:Toy", "--replications", 1)
    command += ("--cores", 1, "--out", "out")
    assert ending(launch(*command, setup=stop_while_writing(sent)))[0] == status
    monkeypatch.setattr("ogive.reports.study.write_report", lambda study, folder: None)
    assert run(*command, "--collect") == 0
    assert ogive.load("out").fits["status"].tolist() == ["done", "done"]
    assert not list(Path("out").glob(".*"))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (("fit", "data.csv", *TOY, "--draws", 2_000_000, "--out", "out"), "Lower --draws"),
        (("compare", "data.csv", "--draws", 2_000_000, "--out", "out"), "Lower --draws"),
        (("study", "quick", "--draws", 2_000_000, "--out", "out"), "Lower --draws"),
        (("study", "crowd.toml", "--out", "out"), "persons"),
        (("simulate", "educational", "--persons", 10**11, "--out", "big.csv"), "persons"),
    ],
)
def test_absurd_sizes_under_a_memory_cap(command, message):
    Path("crowd.toml").write_text('scenario = "example"\npersons = 100_000_000_000')
    before = {path.name for path in Path().iterdir()}
    setup = "import resource; resource.setrlimit(resource.RLIMIT_AS, (3 * 10**9, 3 * 10**9))"
    status, said = ending(launch(*command, setup=setup, env={"OPENBLAS_NUM_THREADS": "1"}))
    assert status == 2
    assert message in said
    assert {path.name for path in Path().iterdir()} == before


def test_a_terminal_that_is_not_utf_8():
    Path("data.csv").write_text(Path("data.csv").read_text().replace("q1", "第一题"))
    command = launch("fit", "data.csv", *TOY, "--out", "out", env={"PYTHONIOENCODING": "ascii"})
    status, said = ending(command)
    assert status == 0
    assert "100 persons x 8 items" in said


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
