"""Finding samplers: installed plugins, or a class that the user names."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Mapping
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, reduce
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

import pluggy

from ogive.errors import InputError
from ogive.sampling import contract
from ogive.sampling.contract import Sampler
from ogive.sampling.failures import SamplerError, describe
from ogive.sampling.options import with_options

IMPORT_LIMIT = 60.0  # seconds

type SamplerLike = str | Sampler | type[Sampler]


@dataclass
class Installed:
    """The samplers by name, the package that each came from, and why any plugin did not load."""

    samplers: dict[str, Sampler] = field(default_factory=dict)
    packages: dict[str, str] = field(default_factory=dict)
    broken: dict[str, str] = field(default_factory=dict)

    def add(self, plugin: _Plugin) -> None:
        entry = plugin.entry
        try:
            samplers = plugin.samplers
        except (Exception, SystemExit) as error:
            self.broken[entry.name] = describe(error)
            return
        for sampler in samplers:
            if sampler.name in self.samplers:
                owner = self.packages[sampler.name]
                self.broken[entry.name] = f"The name {sampler.name!r} is taken by {owner}."
            else:
                self.samplers[sampler.name] = sampler
                self.packages[sampler.name] = plugin.package


def installed() -> Installed:
    """Load every plugin, each on its own."""
    found = Installed()
    for plugin in _plugins():
        found.add(plugin)
    return found


def default_samplers() -> list[Sampler]:
    """Those that `compare` runs unless told otherwise, quickest first."""
    ranked = [each for each in installed().samplers.values() if each.default_rank is not None]
    return sorted(ranked, key=lambda sampler: sampler.default_rank or 0)


def resolve_sampler(spec: SamplerLike, options: Mapping[str, Any] | None = None) -> Sampler:
    """A sampler from its name, `module:Class`, its class or itself, with `options` set."""
    if isinstance(spec, str):
        spec = _imported(spec.strip()) if ":" in spec else _named(spec.strip())
    return with_options(_instance(spec), options or {})


def _plugins() -> list[_Plugin]:
    """Reading all packages' metadata takes longer than a small fit, so it is done again only
    after a folder on the path has changed, as installing does."""
    folders = [Path(folder) for folder in sys.path]
    return _plugins_at(tuple((f, f.stat().st_mtime_ns) for f in folders if f.exists()))


@lru_cache(maxsize=1)
def _plugins_at(_: object) -> list[_Plugin]:
    # This package's own come first, so that no plugin can take a built-in name.
    entries = sorted(entry_points(group="ogive"), key=lambda entry: entry.name)
    return [_Plugin(e) for e in sorted(entries, key=lambda e: not e.module.startswith("ogive."))]


@dataclass
class _Plugin:
    entry: EntryPoint

    @cached_property
    def package(self) -> str:
        return self.entry.dist.name if self.entry.dist else self.entry.name

    @cached_property
    def samplers(self) -> list[Sampler]:
        entry, manager = self.entry, pluggy.PluginManager("ogive")
        _rehearse_import(entry.module)
        manager.add_hookspecs(contract)
        manager.register(entry.load(), entry.name)
        manager.check_pending()
        if not manager.hook.ogive_samplers.get_hookimpls():
            raise SamplerError(
                f"{entry.value} has no ogive_samplers() marked with @ogive.hookimpl."
            )
        return [_instance(each) for batch in manager.hook.ogive_samplers() for each in batch]


def _named(name: str) -> Sampler:
    found = Installed()
    for plugin in _plugins():
        found.add(plugin)
        for candidate in (name, name.lower()):
            if candidate in found.samplers:
                return found.samplers[candidate]
    message = (
        f"There is no sampler {name!r}. Give module:Class or one of {', '.join(found.samplers)}."
    )
    if not found.broken:
        raise InputError(message)
    reasons = (f"The plugin {plugin} did not load: {why}" for plugin, why in found.broken.items())
    raise SamplerError(" ".join([message, *reasons]))


def _imported(spec: str) -> Any:
    module_name, _, attribute = spec.partition(":")
    module_name = module_name.removesuffix(".py")
    if not all(part.isidentifier() for part in f"{module_name}.{attribute}".split(".")):
        raise InputError(f"Cannot read {spec!r}. Write module:Class, as in my_sampler:Slice.")
    # A console script does not have the working folder on its path, as `python` does.
    if (here := os.getcwd()) not in sys.path:  # noqa: PTH109
        sys.path.append(here)
    try:
        _rehearse_import(module_name)
        module = import_module(module_name)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and error.name == module_name:
            raise InputError(f"There is no module {module_name!r}, here or installed.") from None
        raise SamplerError(f"Importing {module_name} failed: {describe(error)}") from error
    try:
        return reduce(getattr, attribute.split("."), module)
    except AttributeError:
        raise InputError(f"The module {module_name} has no {attribute!r}.") from None


def _rehearse_import(module: str) -> None:
    """Import a stranger's module in a worker first, in case that crashes or hangs."""
    if module in sys.modules or module.startswith("ogive."):
        return
    from ogive.sampling import workers

    if not workers.inside_worker():
        with workers.Worker() as worker:
            worker.call(_try_import, module, timeout=IMPORT_LIMIT)


def _try_import(module: str) -> None:
    # An ordinary error is reported, and anything printed is shown, by the import that follows.
    with suppress(Exception, SystemExit), redirect_stdout(io.StringIO()):
        import_module(module)


def _instance(thing: Any) -> Sampler:
    if isinstance(thing, type) and issubclass(thing, Sampler):
        try:
            thing = thing()
        except Exception as error:
            raise SamplerError(f"Cannot make a {thing.__name__}: {describe(error)}") from error
    if not isinstance(thing, Sampler):
        raise InputError(f"{thing!r} is not a sampler. Subclass ogive.Sampler.")
    if not isinstance(getattr(thing, "name", None), str):
        raise InputError(f'{type(thing).__name__} needs a name: add the line name = "…" to it.')
    return thing
