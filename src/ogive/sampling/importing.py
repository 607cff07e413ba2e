"""Importing what a user names as `module:attribute` or `folder/file.py:attribute`."""

import hashlib
import io
import os
import sys
from contextlib import redirect_stdout, suppress
from functools import reduce
from importlib import import_module, util
from pathlib import Path
from types import ModuleType
from typing import Any

from ogive.errors import InputError
from ogive.sampling.failures import SamplerError, describe

IMPORT_LIMIT = 60.0  # seconds


def imported(spec: str) -> Any:
    home, _, attribute = spec.rpartition(":")
    is_file = home.endswith(".py")
    parts = attribute if is_file else f"{home}.{attribute}"
    if not all(part.isidentifier() for part in parts.split(".")):
        raise InputError(f"Cannot read {spec!r}. Write module:Class, as in my_sampler:Slice.")
    source = Path(home).expanduser().absolute() if is_file else home
    if isinstance(source, Path) and not source.is_file():
        raise InputError(f"There is no file {home}.")
    # A console script does not have these folders on its path, as `python` does.
    folder = str(source.parent) if isinstance(source, Path) else os.getcwd()  # noqa: PTH109
    sys.path += [folder] * (folder not in sys.path)
    if is_file and _is_importable(home.removesuffix(".py"), source):
        source = home.removesuffix(".py")
    try:
        rehearse_import(source)
        module = _load(source)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and error.name == home:
            raise InputError(f"There is no module {home!r}, here or installed.") from None
        raise SamplerError(f"Importing {home} failed: {describe(error)}") from error
    try:
        return reduce(getattr, attribute.split("."), module)
    except AttributeError:
        raise InputError(f"The module {home} has no {attribute!r}.") from None


def _is_importable(module: str, file: str | Path) -> bool:
    found = module.isidentifier() and util.find_spec(module)
    return bool(found and found.origin == str(file))


def rehearse_import(source: str | Path) -> None:
    """Import a stranger's module in a worker first, in case that crashes or hangs."""
    if _name(source) in sys.modules or _name(source).startswith("ogive."):
        return
    from ogive.sampling import workers

    if not workers.inside_worker():
        with workers.Worker() as worker:
            worker.call(_try_import, source, timeout=IMPORT_LIMIT)


def _try_import(source: str | Path) -> None:
    # An ordinary error is reported, and anything printed is shown, by the import that follows.
    with suppress(Exception, SystemExit), redirect_stdout(io.StringIO()):
        _load(source)


def _name(source: str | Path) -> str:
    """Two files of one name are two modules, and so are two versions of one file."""
    if isinstance(source, str):
        return source
    return f"user_{hashlib.sha256(bytes(source) + source.read_bytes()).hexdigest()[:12]}"


def _load(source: str | Path) -> ModuleType:
    if (name := _name(source)) in sys.modules or isinstance(source, str):
        return import_module(name)
    import cloudpickle

    spec: Any = util.spec_from_file_location(name, source)
    module = sys.modules[name] = util.module_from_spec(spec)
    try:
        # Not by the loader, whose cached bytecode misses an edit made within a second.
        exec(compile(source.read_bytes(), source, "exec"), vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    cloudpickle.register_pickle_by_value(module)  # no other process can import it by this name
    return module
