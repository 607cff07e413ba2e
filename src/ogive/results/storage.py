"""Result folders: claiming one before the work, filling it afterwards, and its `run.json`."""

import fcntl
import json
import math
import os
import platform
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from ogive.errors import InputError
from ogive.files import PathLike, write_text, writing_to
from ogive.machine import memory_limit, usable_cores
from ogive.results.migrations import FORMAT_VERSION, migrated

RUN_FILE = "run.json"
REPORT_FILES = ("report.html", "figures", "tables")
SIGNATURE = "Written by ogive"  # in each figure and LaTeX table, which tells them from a user's
_DRAFT = ".writing"
_PACKAGES = ("ogive", "numpy", "scipy", "numba", "arviz", "pymc", "nutpie", "cmdstanpy")


@dataclass
class Output:
    """A folder that is this run's alone. `stale` is the results that it may replace."""

    path: Path
    stale: list[str]
    stored: set[str] = field(default_factory=set)

    @contextmanager
    def storing(self, kind: str, record: Mapping[str, Any]) -> Iterator[Path]:
        """Write into the folder that this yields. Only when all of it is written do older results
        go and the new move in, `run.json` last. Call it again to add or update files."""
        draft = self.path / _DRAFT
        try:
            with writing_to(self.path):
                draft.mkdir()
                yield draft
                names = [entry.name for entry in draft.iterdir()]
                write_run(draft, kind, {**record, "files": sorted(self.stored.union(names))})
                self._move_in(draft, [*names, RUN_FILE])
                self.stored.update(names)
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def _move_in(self, draft: Path, names: list[str]) -> None:
        # Renames alone, so that the folder is between two states for the shortest time.
        (replaced := draft / ".replaced").mkdir()
        folders = [name for name in names if (self.path / name).is_dir()]
        leaving = [
            name for name in dict.fromkeys(self.stale + folders) if (self.path / name).exists()
        ]
        moves = [(self.path / name, replaced / name) for name in leaving]
        moves += [(draft / name, self.path / name) for name in names]
        try:
            while moves:
                moves[0][0].replace(moves[0][1])
                del moves[0]
        except KeyboardInterrupt:
            # Stopping half-way would lose both the old results and the new.
            for place, (source, target) in enumerate(moves):
                if place or source.exists():
                    source.replace(target)
            raise
        self.stale = []


@contextmanager
def claim(out: PathLike, names: Iterable[str] = (), overwrite: bool = False) -> Iterator[Output]:
    """Make sure, before any work, that `names` and a report can be written in `out`.

    `overwrite` allows replacing an earlier run's results, and never any other file.
    """
    path = Path(out).expanduser()
    if path.exists() and not path.is_dir():
        raise InputError(f"--out names a folder, but {path} is a file.")
    with ExitStack() as cleanup:
        with writing_to(path):
            if not path.exists():
                path.mkdir(parents=True, exist_ok=True)
                cleanup.callback(_remove_if_empty, path)
            cleanup.enter_context(_locked(path))
            stale = _replaceable(path, {*names, *REPORT_FILES}, overwrite)
            _try_writing(path / _DRAFT)
        yield Output(path, stale)


@contextmanager
def reopened(out: PathLike) -> Iterator[Output]:
    """A folder of results, to add to."""
    path = Path(out).expanduser()
    read_run(path)
    with ExitStack() as cleanup:
        with writing_to(path):
            cleanup.enter_context(_locked(path))
            _try_writing(path / _DRAFT)
        yield Output(path, [], set(read_run(path)["files"]))


def inside(folder: Path, name: str) -> Path:
    if Path(name).name != name or name == "..":
        raise ValueError("A stored name must be that of a folder inside this one.")
    return folder / name


def _remove_if_empty(path: Path) -> None:
    with suppress(OSError):
        path.rmdir()


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """The lock is on the folder itself, so it leaves no file and ends with the process."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"Another run is writing to {path}. Give another --out.") from None
        except OSError:
            pass  # some network file systems cannot lock a folder
        yield
    finally:
        os.close(descriptor)


def _replaceable(path: Path, wanted: set[str], overwrite: bool) -> list[str]:
    present = {entry.name for entry in path.iterdir()}
    stale = []
    if RUN_FILE in present:
        if not overwrite:
            raise InputError(f"{path} already holds results. Give another --out, or --overwrite.")
        record = read_run(path)
        drawn = [
            name
            for name in REPORT_FILES
            if all(_is_drawing(entry, record) for entry in (path / name).glob("[!.]*"))
        ]
        stale = [RUN_FILE, *sorted(present & {*drawn, *record.get("files", ())})]
    if in_the_way := sorted((present & wanted).difference(stale)):
        raise InputError(
            f"{path} holds {', '.join(in_the_way)}, which this run would replace. "
            "Move that away, or give another --out."
        )
    return stale


def _is_drawing(file: Path, record: Mapping[str, Any]) -> bool:
    if file.suffix not in (".svg", ".pdf", ".tex") or not file.is_file():
        return False
    # The first format signed nothing.
    return record["format_version"] == 1 or SIGNATURE.encode() in file.read_bytes()


def _try_writing(draft: Path) -> None:
    shutil.rmtree(draft, ignore_errors=True)  # left by a run that was killed
    try:
        draft.mkdir()
        (draft / "trial").write_bytes(bytes(4096))
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def write_run(folder: Path, kind: str, record: Mapping[str, Any]) -> None:
    """`record`, with the format's version and, unless it has its own, this run's provenance."""
    created = datetime.now(UTC).isoformat(timespec="seconds")
    version, about = {"format_version": FORMAT_VERSION}, {"kind": kind, "created": created}
    content = _plain(version | about | provenance() | dict(record) | version)
    write_text(json.dumps(content, indent=1, ensure_ascii=False) + "\n", folder / RUN_FILE)


def read_run(folder: PathLike, kind: str | None = None) -> dict[str, Any]:
    path = Path(folder) / RUN_FILE
    if not path.is_file():
        raise InputError(f"{folder} holds no results: there is no {RUN_FILE} in it.")
    with reading(path):
        record = json.loads(path.read_text("utf-8"))
        later, found = record["format_version"] > FORMAT_VERSION, record["kind"]
    if later:
        raise InputError(
            f"{folder} has format version {record['format_version']}, and this ogive reads up to "
            f"version {FORMAT_VERSION}. Upgrade ogive."
        )
    if kind not in (None, found):
        raise InputError(f"{folder} holds a {found}, not a {kind}.")
    with reading(path):
        return migrated(record)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever a missing or damaged result file causes into a message."""
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, RuntimeError) as error:
        cause = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else None
        raise InputError(
            f"Cannot read {path}: {cause or 'it is damaged or incomplete'}. "
            "Restore it from a copy, or run the command that made it again."
        ) from error


@cache
def provenance() -> dict[str, Any]:
    versions = {"python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    hardware = {"processor": _processor(), "system": f"{platform.system()} {platform.machine()}"}
    sizes = {"cores": usable_cores(), "memory_gb": round(memory_limit() / 1e9, 1)}
    return {"versions": versions, "hardware": hardware | sizes}


def _processor() -> str:
    with suppress(OSError), Path("/proc/cpuinfo").open() as lines:
        for line in lines:
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.machine()


def _plain(value: Any) -> Any:
    """As strict JSON can hold it: no NumPy types, and null for NaN."""
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, str | int | None) else str(value)
