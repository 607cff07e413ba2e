"""A user's own Stan program or PyMC model as a sampler, run by that library's NUTS."""

from __future__ import annotations

import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import cloudpickle

from ogive.errors import InputError
from ogive.model.features import LEARNED_PRIORS
from ogive.sampling.contract import Run, Sampler

from .rivals import Nuts, PyMC, Stan

if TYPE_CHECKING:
    from ogive.model.problem import Problem

    from .translation import Translation


@dataclass(frozen=True)
class _Program(Nuts):
    own_posterior = True
    features = (LEARNED_PRIORS,)

    names: str = ""  # ours=theirs, with commas between

    def __post_init__(self) -> None:
        super().__post_init__()
        self.translation()

    def translation(self) -> Translation:
        from .translation import Translation

        return Translation.parsed(self.name, self.names)


@dataclass(frozen=True)
class StanProgram(_Program, Stan):
    """A user's Stan program. It carries its source, so that a cluster's workers need no file."""

    source: ClassVar[str]

    def prepare(self, problem: Problem) -> None:
        from . import stan_chain  # noqa: F401  (loading is not sampling time)
        from .stan_program import ProgramModel

        ProgramModel(self.source, self.translation(), problem)

    def _model(self, problem: Problem, run: Run) -> Any:
        from .stan_program import ProgramModel

        return ProgramModel(self.source, self.translation(), problem)


@dataclass(frozen=True)
class PyMCProgram(_Program, PyMC):
    """A user's function that returns a PyMC model."""

    build: ClassVar[Callable[..., Any]]

    def _compiled(self, problem: Problem) -> Any:
        from .pymc_program import Request, compiled

        return compiled(Request.of(type(self).build, self.translation(), problem))


def stan_program(path: Path) -> Sampler:
    try:
        source = path.read_text("utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"Cannot read {path} as UTF-8 text: {error}") from None
    if "#include" in source and not Stan().unavailable():
        from .stan_program import with_includes

        source = with_includes(path)
    return _subclass(StanProgram, path.stem, source, source=source)()


def pymc_program(build: Callable[..., Any]) -> Sampler:
    """It is named after its file if the function is called `build`, and else after the function."""
    function = build.func if isinstance(build, partial) else build
    name, source = getattr(function, "__name__", "model"), ""
    with suppress(OSError, TypeError):  # a function typed at a prompt has no source
        source, file = inspect.getsource(function), Path(inspect.getfile(function))
        if function.__module__ != "__main__":
            name, source = file.stem if name == "build" else name, source + file.read_text("utf-8")
    # Partials, methods, closures and lambdas may share a source and differ in the values they hold.
    if not source or not inspect.isfunction(build) or "<" in build.__qualname__:
        with suppress(Exception):  # what cannot be pickled can still be fitted, but not in a study
            source += cloudpickle.dumps(build).hex()
    return _subclass(PyMCProgram, name, source, build=build)()


@cache
def _subclass(kind: type, name: str, text: str, **program: Any) -> type:
    """The version follows the program, so that a study never takes one's fits for another's."""
    version = hashlib.sha256(text.encode()).hexdigest()[:8]
    about = {"name": name, "version": version, "default_rank": None, "__module__": __name__}
    return type(kind.__name__, (kind,), about | program)
