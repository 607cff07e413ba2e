"""Building a Stan program, once, into the user's cache."""

import hashlib
import json
import logging
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import cache
from importlib import resources
from pathlib import Path

from filelock import FileLock

from ogive.cache import cache_folder
from ogive.errors import OgiveError
from ogive.sampling.workers import Worker

from . import cmdstan

# CmdStanPy takes its settings from the environment and logs to the terminal, so it gets a
# process of its own.
_COMPILE = """
import json, sys, cmdstanpy
cmdstanpy.compile_stan_file(
    sys.argv[1], stanc_options={"O1": True}, cpp_options=json.loads(sys.argv[2])
)
"""


def executable(source: str | None = None) -> Path:
    """A user's program or, by default, ours. The first call builds it; others wait for that one."""
    home = installed()
    options, machine = _toolchain(home)
    recipe = [cmdstan.version(home), str(home), _COMPILE, options, machine]
    if source is None:
        source = resources.files("ogive.stan_models").joinpath("irt.stan").read_text("utf-8")
        options = options | {"CXXFLAGS_PROGRAM": "-DSTAN_NO_RANGE_CHECKS"}
    program, main = _cached("irt", recipe, options, source), _cached("main", recipe)
    if not _is_whole(program):
        logging.getLogger("ogive").warning("Compiling the Stan program, once: a few minutes.")
        with FileLock(program.with_suffix(".lock")):
            if not _is_whole(program):
                # Unlike a plain child, a worker and its files end with this process.
                with Worker() as worker:
                    worker.call(_build, home, source, options, program, main)
    return program


def installed() -> Path:
    home = cmdstan.find_cmdstan()
    if home is None or cmdstan.why_unavailable():
        raise OgiveError(cmdstan.why_unavailable())
    return home


def _cached(name: str, *recipe: object) -> Path:
    digest = hashlib.sha256(json.dumps(recipe).encode()).hexdigest()[:16]
    return cache_folder("stan") / f"{name}-{digest}"


def _is_whole(file: Path) -> bool:
    with suppress(OSError):
        return file.with_suffix(".size").read_text() == str(file.stat().st_size)
    return False


def _keep(built: Path, file: Path) -> None:
    """Its size is written last, and shows if it is ever cut short."""
    Path(shutil.copy(built, file.with_suffix(f".{os.getpid()}"))).replace(file)
    file.with_suffix(".size").write_text(str(file.stat().st_size))


@cache
def _toolchain(home: Path) -> tuple[dict[str, str], str]:
    """Make's variables, and a description of the compiler and the processor that they target."""
    options = {"CXX": cmdstan.compiler(home)}
    options["PRECOMPILED_HEADERS"] = "false"  # they would be written into CmdStan's own folder
    if cmdstan.conda_prefix(home):
        options["TBB_INC"] = "../../include"
    macros = subprocess.run(
        [options["CXX"], "-march=native", "-dM", "-E", "-x", "c++", os.devnull],
        env=os.environ | {"PATH": cmdstan.search_path(home)},
        capture_output=True,
        text=True,
        check=False,
    )
    if macros.returncode == 0:
        options["CXXFLAGS_OPTIM"] = "-march=native -fno-math-errno"
    return options, "".join(sorted(macros.stdout.splitlines()))


def _build(home: Path, source: str, options: dict[str, str], program: Path, main: Path) -> None:
    with tempfile.TemporaryDirectory(prefix="ogive-stan-", dir=_plain_folder()) as name:
        folder = Path(name)
        (folder / "irt.stan").write_text(source, "utf-8")
        # Eigen aligns its memory to the processor's vectors, so CmdStan's ready-made main
        # object cannot be linked with native code. Ours is half of a build, so it is kept.
        shutil.copy(home / "src" / "cmdstan" / "main.cpp", folder)
        if reused := _is_whole(main):
            shutil.copy(main, folder / "main.o")
        options = options | {"CMDSTAN_MAIN": (folder / "main.cpp").as_posix()}
        if " " in str(home) and "-conda-" in options["CXX"]:
            # The specs of conda's GCC give its library path unquoted. Use GCC's built-in
            # ones instead: CmdStan gives the same path, quoted, for TBB.
            specs = subprocess.check_output([home.parent / options["CXX"], "-dumpspecs"])
            (folder / "specs").write_bytes(specs)
            options["LDFLAGS_OPTIM"] = f"-B{folder}/"
        environment = {"CMDSTAN": str(home), "PATH": cmdstan.search_path(home), "TMPDIR": name}
        _run_compiler(
            [sys.executable, "-P", "-c", _COMPILE, str(folder / "irt.stan"), json.dumps(options)],
            os.environ | environment | {"MAKEFLAGS": "-j2"},
            log=program.with_suffix(".log"),
        )
        _keep(folder / "irt", program)
        if not reused and (folder / "main.o").exists():
            _keep(folder / "main.o", main)


def _plain_folder() -> str:
    """Somewhere to build whose path make and the shell take as it stands."""
    for folder in (tempfile.gettempdir(), str(cache_folder("stan")), "/tmp"):
        if re.fullmatch(r"[\w/\\:.+-]+", str(Path(folder).resolve()), re.ASCII):
            return folder
    raise OgiveError("CmdStan cannot build in a path with spaces. Set TMPDIR to one without.")


def _run_compiler(command: list[str], environment: dict[str, str], log: Path) -> None:
    with log.open("wb") as output:
        status = subprocess.call(command, env=environment, stdout=output, stderr=output)
    if status:
        raise OgiveError(f"CmdStan could not compile the Stan program. Its messages are in {log}.")
    log.unlink()
