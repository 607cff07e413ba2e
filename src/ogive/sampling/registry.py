"""Finding samplers: installed plugins, or a class or program that the user names."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

import pluggy

from ogive.errors import InputError
from ogive.sampling import contract
from ogive.sampling.contract import Sampler
from ogive.sampling.failures import SamplerError, describe
from ogive.sampling.importing import imported, rehearse_import
from ogive.sampling.options import with_options

type SamplerLike = str | Path | Sampler | Callable[..., Any]


@dataclass
class Installed:
    """The samplers by name, the package that each came from, and why any plugin did not load."""

    samplers: dict[str, Sampler] = field(default_factory=dict)
    packages: dict[str, str] = field(default_factory=dict)
    broken: dict[str, str] = field(default_factory=dict)

    def add(self, plugin: _Plugin) -> bool:
        """False if it does not load."""
        entry = plugin.entry
        try:
            samplers = plugin.samplers
        except (Exception, SystemExit) as error:
            self.broken[entry.name] = describe(error)
            return False
        for sampler in samplers:
            if sampler.name in self.samplers:
                owner = self.packages[sampler.name]
                self.broken[entry.name] = f"The name {sampler.name!r} is taken by {owner}."
            else:
                self.samplers[sampler.name] = sampler
                self.packages[sampler.name] = plugin.package
        return True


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
    """A sampler from its name, `module:Class`, its class, itself, or a user's program (a file or
    a function), with `options` set."""
    if isinstance(spec, str):
        text = spec.strip()
        spec = (
            Path(text) if is_program_file(text) else imported(text) if ":" in text else _named(text)
        )
    if isinstance(spec, Path) or (callable(spec) and not isinstance(spec, type | Sampler)):
        spec = _for_program(spec)
    return with_options(_instance(spec), options or {})


def is_program_file(text: str) -> bool:
    return Path(text).suffix.lower() in (".stan", ".py")


def _for_program(program: Path | Callable[..., Any]) -> Sampler:
    if isinstance(program, Path) and not (program := program.expanduser()).is_file():
        raise InputError(f"There is no file {program}.")
    for plugin in _plugins():
        if not Installed().add(plugin):
            continue
        if sampler := plugin.manager.hook.ogive_sampler_for(program=program):
            return sampler
    raise InputError(f"Name the function or class in {program}, as in {program}:build.")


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
    def manager(self) -> pluggy.PluginManager:
        entry, manager = self.entry, pluggy.PluginManager("ogive")
        rehearse_import(entry.module)
        manager.add_hookspecs(contract)
        manager.register(entry.load(), entry.name)
        manager.check_pending()
        return manager

    @cached_property
    def samplers(self) -> list[Sampler]:
        entry, manager = self.entry, self.manager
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
