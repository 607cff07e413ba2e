"""Finding CmdStan and caching its build. A stand-in makefile keeps these builds instant."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from processes import assert_all_end, wait_for

from ogive import OgiveError
from ogive.backends import cmdstan, stan_build

MAKEFILE = "CMDSTAN_VERSION := {version}\n%/irt:\n\techo >> builds; {recipe}\n"


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    home = tmp_path / "cmd stan é"
    (home / "src" / "cmdstan").mkdir(parents=True)
    (home / "src" / "cmdstan" / "main.cpp").touch()
    monkeypatch.setenv("CMDSTAN", str(home))
    monkeypatch.setenv("CXX", "true")
    monkeypatch.setenv("OGIVE_CACHE", str(tmp_path / "my caché"))

    def install(version="2.39.0", recipe="echo built > $@"):
        (home / "makefile").write_text(MAKEFILE.format(version=version, recipe=recipe))
        return home

    return install


def test_two_first_runs_build_once_and_say_so(stand_in, caplog):
    home = stand_in()
    with ThreadPoolExecutor() as pool:
        (program,) = set(pool.map(lambda _: stan_build.executable(), range(2)))
    assert program.read_text() == "built\n"
    assert "Compiling" in caplog.text
    caplog.clear()
    assert stan_build.executable() == program
    assert (home / "builds").read_text() == "\n"
    assert not caplog.text
    stand_in(version="2.40.0")
    assert stan_build.executable() != program


def test_a_failed_build_names_its_log_and_is_not_kept(stand_in):
    stand_in(recipe="echo half > $@; echo no space left; false")
    with pytest.raises(OgiveError, match="could not compile") as failure:
        stan_build.executable()
    (log,) = stan_build.cache_folder("stan").glob("*.log")
    assert str(log) in str(failure.value)
    assert "no space left" in log.read_text()
    stand_in()
    assert stan_build.executable().read_text() == "built\n"


def test_a_killed_build_leaves_no_compiler_or_file(stand_in, tmp_path, monkeypatch):
    home = stand_in(recipe="echo $$$$ > started; mv started pid; sleep 600")
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    script = "from ogive.backends import stan_build; stan_build.executable()"
    with subprocess.Popen([sys.executable, "-c", script]) as process:
        wait_for((home / "pid").exists)
        process.kill()
    assert_all_end([(home / "pid").read_text()])
    wait_for(lambda: not any(scratch.iterdir()), seconds=30)


def test_what_is_missing_is_named_with_its_cure(stand_in, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    assert "is not in CMDSTAN=" in cmdstan.why_unavailable()
    stand_in(version="2.30.1")
    assert "older than 2.37" in cmdstan.why_unavailable()
    stand_in()
    monkeypatch.setenv("CXX", "no-such-compiler")
    assert "no-such-compiler" in cmdstan.why_unavailable()
    monkeypatch.delenv("CMDSTAN")
    assert cmdstan.why_unavailable() == f"CmdStan is not installed. {cmdstan.CURE}"


def test_the_newest_installed_version_is_found(monkeypatch, tmp_path):
    monkeypatch.delenv("CMDSTAN", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    for version in ("2.9.0", "2.38.0"):
        (home := tmp_path / ".cmdstan" / f"cmdstan-{version}").mkdir(parents=True)
        (home / "makefile").write_text(f"CMDSTAN_VERSION := {version}\n")
    assert cmdstan.find_cmdstan().name == "cmdstan-2.38.0"
    (old := tmp_path / "bin" / "cmdstan").mkdir(parents=True)
    (old / "makefile").write_text("CMDSTAN_VERSION := 2.30.1\n")
    assert cmdstan.find_cmdstan().name == "cmdstan-2.38.0"
    monkeypatch.setenv("CMDSTAN", str(old))  # as activating a conda environment does
    assert cmdstan.find_cmdstan().name == "cmdstan-2.38.0"
    (old / "makefile").write_text("CMDSTAN_VERSION := 2.37.0\n")
    assert cmdstan.find_cmdstan() == old


def test_a_program_that_was_cut_short_is_built_again(stand_in):
    stand_in()
    stan_build.executable().write_text("bui")
    assert stan_build.executable().read_text() == "built\n"


def test_listing_the_rivals_loads_no_heavy_library():
    script = (
        "import sys, ogive.backends as b; [s.unavailable() for s in b.ogive_samplers()];"
        "print({'numpy', 'pymc', 'nutpie', 'cmdstanpy', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_every_stan_variable_is_a_struct_of_arrays(rival, tmp_path):
    rival("stan")
    stanc = cmdstan.find_cmdstan() / "bin" / "stanc"
    source = stan_build.resources.files("ogive.stan_models") / "irt.stan"
    command = [stanc, "--O1", "--debug-mem-patterns", f"--o={tmp_path / 'irt.hpp'}", source]
    report = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "ability: SoA" in report.stdout + report.stderr
    assert ": AoS" not in report.stdout + report.stderr
