"""Commands on a disk that is really full, and in a folder that is really closed to them."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest
from processes import UNPRIVILEGED, assert_all_end, ending, launch, run
from toy_samplers import DISK_BYTES, fill

import ogive

FILLS = "toy_samplers:Fills"
COMMANDS = {
    "fit": ("fit", "data.csv", "--sampler", FILLS),
    "compare": ("compare", "data.csv", "--samplers", f"toy_samplers:Toy,{FILLS}"),
    "study": ("study", "quick", "--samplers", FILLS, "--replications", 3, "--cores", 1),
}


class Disk(NamedTuple):
    """A command run `under` that prefix has the disk as ./disk; the test sees it at `path`."""

    under: list[str]
    path: Path

    def run(self, *arguments, **options):
        return ending(launch(*arguments, "--out", "disk/out", under=self.under, **options))


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    ogive.simulate("example", 100, seed=1, out="data.csv")


@pytest.fixture
def disk():
    """A small tmpfs in a mount namespace of its own, which ends with the shell that holds it."""
    refuse = pytest.fail if os.environ.get("CI") else pytest.skip
    if not shutil.which("unshare"):
        refuse("a private disk needs Linux's unshare")
    Path("disk").mkdir()
    make, enter = ["unshare", "--mount"], ["nsenter", "--mount", "--wd"]
    if os.geteuid() != 0:
        make += ["--map-root-user"]
        enter += ["--user", "--preserve-credentials"]
    script = f"mount -t tmpfs -o size={DISK_BYTES} tmpfs disk && echo mounted && read _"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([*make, "sh", "-c", script], text=True, **pipes) as holder:
        if (said := holder.stdout.readline()) != "mounted\n":
            refuse(f"this machine allows no private disk: {said}")
        yield Disk([*enter, f"--target={holder.pid}"], Path(f"/proc/{holder.pid}/cwd/disk"))


def runs():
    """The process of each run of `Fills`."""
    return Path("runs").read_text().split() if Path("runs").exists() else []


def rescued(said):
    return ogive.load(re.search(r"saved in (.+) instead", said)[1])


@pytest.mark.parametrize("command", COMMANDS)
def test_a_full_disk_is_found_before_sampling(command, disk):
    fill(disk.path)
    status, said = disk.run(*COMMANDS[command])
    assert status == 2
    assert said.startswith("Error: Cannot write disk/out: No space left")
    assert not runs()
    assert not (disk.path / "out").exists()


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("out", ["data.csv", "data.csv/inside"])
def test_a_file_in_the_way_is_found_before_sampling(command, out, capsys):
    assert run(*COMMANDS[command], "--out", out) == 2
    assert out in capsys.readouterr().err
    assert not runs()


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("out", ["locked", "locked/inside"])
def test_an_unwritable_folder_is_found_before_sampling(command, out):
    Path("locked").mkdir(mode=0o555)
    status, said = ending(launch(*COMMANDS[command], "--out", out, under=UNPRIVILEGED))
    assert status == 2
    assert said.startswith(f"Error: Cannot write {out}: Permission denied")
    assert not runs()


def test_a_disk_that_fills_up_costs_a_fit_neither_its_draws_nor_the_earlier_ones(disk):
    shutil.copytree(Path(__file__).parents[1] / "results/format-1/fit", disk.path / "out")
    before = {path.name: path.read_bytes() for path in (disk.path / "out").iterdir()}
    status, said = disk.run(*COMMANDS["fit"], "--overwrite")
    assert status == 2
    assert "No space left" in said
    assert rescued(said).converged
    assert {path.name: path.read_bytes() for path in (disk.path / "out").iterdir()} == before


def test_a_disk_that_fills_up_costs_a_comparison_no_draws(disk):
    status, said = disk.run(*COMMANDS["compare"])
    assert status == 2
    assert "No space left" in said
    assert rescued(said).sampler == "fills"
    assert ogive.load(disk.path / "out")["toy"].converged
    assert_all_end(runs())
    assert len(list(Path("temporary").iterdir())) == 1


def test_a_study_on_a_disk_that_fills_up_resumes_once_there_is_room(disk):
    command = (*COMMANDS["study"], "--option", "Fills.at=4")
    status, said = disk.run(*command)
    assert status == 2
    assert "disk is full" in said
    assert_all_end(runs())
    assert not list(Path("temporary").iterdir())
    (disk.path / "ballast").unlink()
    status, said = disk.run(*command)
    assert status == 0
    # The third fit is being stored while the fourth fills the disk.
    assert re.search("[23] are stored already", said)
    assert ogive.load(disk.path / "out").fits["status"].tolist() == ["done"] * 6


@pytest.mark.parametrize("command", COMMANDS)
def test_a_disk_that_fills_up_under_the_report_is_said_to_hold_the_results(command, disk):
    setup = (
        "import toy_samplers, ogive.reports.figures as figures\n"
        "add = figures.Figures.add_svg\n"
        "figures.Figures.add_svg = lambda *given: (toy_samplers.fill('disk'), add(*given))"
    )
    Path("runs").write_text("0\n")  # so the sampler's own turn to fill the disk has passed
    status, said = disk.run(*COMMANDS[command], setup=setup)
    assert status == 2
    assert re.search("No space left.* are stored: .* writes the rest", said)
    assert not list((disk.path / "out").rglob(".*"))
    assert ogive.load(disk.path / "out").folder == disk.path / "out"
