"""Finding CmdStan and its compiler."""

import os
import re
import shutil
import sys
from pathlib import Path

OLDEST_VERSION = (2, 37)
CURE = (
    "Install it with `conda install -c conda-forge cmdstan` or "
    "`python -m cmdstanpy.install_cmdstan`, or set CMDSTAN to its folder."
)


def find_cmdstan() -> Path | None:
    """The first that is new enough of CMDSTAN, this environment's (activated or not) and
    CmdStanPy's newest. None if CMDSTAN names a folder without one."""
    named = [Path(folder).absolute() for folder in [os.environ.get("CMDSTAN")] if folder]
    if not all(map(version, named)):
        return None
    installed = sorted(Path.home().glob(".cmdstan/cmdstan-*"), key=version, reverse=True)
    found = list(filter(version, [*named, Path(sys.prefix, "bin", "cmdstan"), *installed]))
    return min(found, key=lambda home: version(home) < OLDEST_VERSION, default=None)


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
    for tool in (compiler(home), os.environ.get("MAKE", "make")):
        if not shutil.which(tool, path=search_path(home)):
            return f"CmdStan needs `{tool}`, which is missing. Install make and a C++ compiler."
    return None


def conda_prefix(home: Path) -> Path | None:
    prefix = home.parent.parent
    return prefix if (prefix / "conda-meta").is_dir() else None


def search_path(home: Path) -> str:
    """PATH, led by the tools that conda installed with CmdStan."""
    path = os.environ.get("PATH", os.defpath)
    return f"{home.parent}{os.pathsep}{path}" if conda_prefix(home) else path


def compiler(home: Path) -> str:
    """A name to look up on the search path: make cannot take a path with spaces."""
    if conda_prefix(home):
        for pattern in ("*-conda-*-g++", "*-apple-*-clang++"):
            for found in home.parent.glob(pattern):
                return found.name
    return os.environ.get("CXX") or ("clang++" if sys.platform == "darwin" else "g++")
