"""A user's Stan program, with a problem's data."""

import json
import subprocess
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ogive.model.problem import Problem
from ogive.sampling.contract import Chain
from ogive.sampling.failures import SamplerError

from .stan_build import executable, installed
from .stan_process import StanProcess, to_json
from .translation import Translation

_BLOCKS = ("parameters", "transformed parameters", "generated quantities")
# Parameters that ogive has no start for begin within this of 0, unconstrained. At Stan's usual 2,
# a textbook likelihood underflows.
_RADIUS = 0.5


class ProgramModel:
    coordinates = None

    def __init__(self, source: str, translation: Translation, problem: Problem) -> None:
        """Its mistakes are found before the slow compile, as far as Stan's parser can."""
        self._translation, self._problem = translation, problem
        self._about = _about(source, translation.program)
        self.data = to_json(translation.data(problem, self._about["inputs"], first=1))
        self._found = translation.found(problem, [n for b in _BLOCKS for n in self._about[b]])
        self.program = executable(source)

    def starts(self, chain: Chain) -> list[dict[str, Any]]:
        """The chain's own and, in case that breaks a declared bound, one of Stan's."""
        arguments = (
            f"random seed={chain.seed} init={_RADIUS} "
            "method=sample num_warmup=0 num_samples=1 adapt engaged=0 algorithm=fixed_param"
        )
        with StanProcess(self.program, arguments, {"data.json": self.data}) as process:
            [row] = process
        theirs = self._translation.theirs
        shapes = {name: process.value(theirs(name), row).shape for name in self._found}
        self._translation.check_shapes(self._problem, shapes)
        own = {
            n: process.value(n, row) for n in self._about["parameters"] if n in process.variables
        }
        given = self._translation.start(self._problem, chain)
        return [{name: given.get(name, value) for name, value in own.items()}, own]

    def read(self, value_of: Callable[[str], NDArray]) -> tuple[NDArray, NDArray]:
        theirs = self._translation.theirs
        return Translation.read(self._problem, self._found, lambda name: value_of(theirs(name)))


def with_includes(path: Path) -> str:
    folder = f"--include-paths={path.absolute().parent}"
    return _stanc(path, path.stem, "--auto-format", "--canonicalize=includes", folder)


@cache
def _about(source: str, name: str) -> dict[str, Any]:
    """The variables of each block."""
    with tempfile.TemporaryDirectory(prefix="ogive-stan-") as folder:
        (path := Path(folder, "program.stan")).write_text(source, "utf-8")
        return json.loads(_stanc(path, name, "--info"))


def _stanc(path: Path, name: str, *options: str) -> str:
    command: list[Any] = [
        installed() / "bin" / "stanc",
        *options,
        f"--filename-in-msg={name}.stan",
        path.absolute(),
    ]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise SamplerError(f"{name}.stan does not compile. {done.stderr.strip()}")
    return done.stdout
