"""A hash of the source that a study's fit depends on, to notice when that has changed."""

import hashlib
import inspect
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path

_CORE = Path(__file__).parents[1]
# What simulates, fits and summarises. Tables and reports are made anew each time.
_PARTS = ["data", "model", "kernels", "likelihood", "sampling", "diagnostics.py"]
_PARTS += ["studies/trial.py", "studies/truth.py", "studies/abilities.py"]


def own_code() -> str:
    """Of the core and of all built-in samplers. Every host of a study must have the same."""
    homes = (import_module(f"ogive.{name}").__path__[0] for name in ("samplers", "backends"))
    sources = map(_source, [*(_CORE / part for part in _PARTS), *map(Path, homes)])
    return hashlib.sha256(b"".join(sources)).hexdigest()[:16]


@cache
def fingerprint(sampler: type) -> str:
    sources = [_source(_CORE / part) for part in _PARTS]
    for each in sampler.__mro__[:-1]:
        with suppress(OSError, TypeError):  # a class typed at a prompt has no source
            sources.append(_around(each))
    return hashlib.sha256(b"".join(sources)).hexdigest()[:16]


def _around(kind: type) -> bytes:
    """A class's package or module or, in a script or a notebook, the class alone."""
    if kind.__module__ == "__main__":
        return inspect.getsource(kind).encode()
    parts = kind.__module__.split(".")
    top = Path(inspect.getfile(import_module(".".join(parts[: 1 + (parts[0] == "ogive")]))))
    return _source(top.parent if top.name == "__init__.py" else top)


@cache
def _source(path: Path) -> bytes:
    files = [path] if path.is_file() else sorted(path.rglob("*.py"))
    files += sorted(path.parent.glob("stan_models/*.stan")) if path.name == "backends" else []
    return b"".join(file.read_bytes() for file in files)
