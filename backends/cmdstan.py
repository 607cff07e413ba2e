"""Finding CmdStan, and building the Stan program once into the user's cache."""

import hashlib
import json
import logging
import os
import re
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from importlib import resources
from pathlib import Path

from ogive.cache import cache_folder
from ogive.errors import OgiveError

OLDEST_VERSION = (2, 37)
CURE = (
    "Install it with `conda install -c conda-forge cmdstan` or "
    "`python -m cmdstanpy.install_cmdstan`, or set CMDSTAN to its folder."
)
_SUFFIX = ".exe" if os.name == "nt" else ""

# CmdStanPy takes its settings from the environment and logs to the terminal, so it gets a
# process of its own.
_COMPILE = """
import json, sys, cmdstanpy
cmdstanpy.compile_stan_file(
    sys.argv[1], stanc_options={"O1": True}, cpp_options=json.loads(sys.argv[2])
)
"""


def find_cmdstan() -> Path | None:
    """CMDSTAN if set; else this environment's, activated or not; else CmdStanPy's newest."""
    if named := os.environ.get("CMDSTAN"):
        places = [Path(named).absolute()]
    else:
        installed = sorted(Path.home().glob(".cmdstan/cmdstan-*"), key=version, reverse=True)
        places = [Path(sys.prefix, "bin", "cmdstan"), *installed]
    return next((place for place in places if version(place)), None)


def version(home: Path) -> tuple[int, ...]:
    """The version of the CmdStan in this folder; empty if there is none."""
    try:
        found = re.search(rb"CMDSTAN_VERSION := ([\d.]+)", (home / "makefile").read_bytes())
    except OSError:
        return ()
    return tuple(map(int, found[1].split(b"."))) if found else ()


def why_unavailable() -> str | None:
    home = find_cmdstan()
    if home is None:
        named = os.environ.get("CMDSTAN")
        return f"CmdStan is not {f'in CMDSTAN={named}' if named else 'installed'}. {CURE}"
    if version(home) < OLDEST_VERSION:
        return f"The CmdStan in {home} is older than {'.'.join(map(str, OLDEST_VERSION))}. {CURE}"
    for tool in (_compiler(home), os.environ.get("MAKE", "make")):
        if not shutil.which(tool, path=_search_path(home)):
            return f"CmdStan needs `{tool}`, which is missing. Install make and a C++ compiler."
    return None


def executable() -> Path:
    """The compiled program. The first call on a machine builds it; others wait for that one."""
    from filelock import FileLock

    from ogive.sampling.workers import Worker

    home = find_cmdstan()
    if home is None or why_unavailable():
        raise OgiveError(why_unavailable())
    source = resources.files("ogive.stan_models").joinpath("irt.stan").read_bytes()
    options, machine = _toolchain(home)
    recipe = json.dumps([version(home), str(home), _COMPILE, options, machine]).encode()
    program = cache_folder("stan") / f"irt-{hashlib.sha256(source + recipe).hexdigest()[:16]}"
    program = program.with_suffix(_SUFFIX)
    if not program.exists():
        logging.getLogger("ogive").warning("Compiling the Stan program, once: a minute or two.")
        with FileLock(program.with_suffix(".lock")):
            if not program.exists():
                # Unlike a plain child, a worker and its files end with this process.
                with Worker() as worker:
                    worker.call(_build, home, source, options, program)
    return program


def _conda_prefix(home: Path) -> Path | None:
    prefix = home.parent.parent
    return prefix if (prefix / "conda-meta").is_dir() else None


def _search_path(home: Path) -> str:
    """PATH, led by the tools that conda installed with CmdStan."""
    path = os.environ.get("PATH", os.defpath)
    return f"{home.parent}{os.pathsep}{path}" if _conda_prefix(home) else path


def _compiler(home: Path) -> str:
    """A name to look up on the search path: make cannot take a path with spaces."""
    if _conda_prefix(home):
        for pattern in ("*-conda-*-g++", "*-apple-*-clang++"):
            for compiler in home.parent.glob(pattern):
                return compiler.name
    return os.environ.get("CXX") or ("clang++" if sys.platform == "darwin" else "g++")


@cache
def _toolchain(home: Path) -> tuple[dict[str, str], str]:
    """Make's variables, and a description of the compiler and the processor that they target."""
    options = {"CXX": _compiler(home), "STAN_NO_RANGE_CHECKS": "true"}
    options["PRECOMPILED_HEADERS"] = "false"  # they would be written into CmdStan's own folder
    if _conda_prefix(home):
        options["TBB_INC"] = "../../include"
    macros = subprocess.run(
        [options["CXX"], "-march=native", "-dM", "-E", "-x", "c++", os.devnull],
        env=os.environ | {"PATH": _search_path(home)},
        capture_output=True,
        text=True,
        check=False,
    )
    if macros.returncode == 0:
        options["CXXFLAGS_OPTIM"] = "-march=native -fno-math-errno"
    return options, "".join(sorted(macros.stdout.splitlines()))


def _build(home: Path, source: bytes, options: dict[str, str], program: Path) -> None:
    with tempfile.TemporaryDirectory(prefix="ogive-stan-", dir=_plain_folder()) as name:
        folder = Path(name)
        (folder / "irt.stan").write_bytes(source)
        # Eigen aligns its memory to the processor's vectors, so CmdStan's ready-made main
        # object cannot be linked with native code. Build another, outside CmdStan's folder.
        main = shutil.copy(home / "src" / "cmdstan" / "main.cpp", folder)
        options = options | {"CMDSTAN_MAIN": Path(main).as_posix()}
        if " " in str(home) and "-conda-" in options["CXX"]:
            # The specs of conda's GCC give its library path unquoted. Use GCC's built-in
            # ones instead: CmdStan gives the same path, quoted, for TBB.
            specs = subprocess.check_output([home.parent / options["CXX"], "-dumpspecs"])
            (folder / "specs").write_bytes(specs)
            options["LDFLAGS_OPTIM"] = f"-B{folder}/"
        environment = {"CMDSTAN": str(home), "PATH": _search_path(home), "TMPDIR": name}
        _run_compiler(
            [sys.executable, "-P", "-c", _COMPILE, str(folder / "irt.stan"), json.dumps(options)],
            os.environ | environment | {"MAKEFLAGS": "-j2"},
            log=program.with_suffix(".log"),
        )
        partial = Path(shutil.copy(folder / f"irt{_SUFFIX}", program.with_suffix(".partial")))
        partial.replace(program)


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
