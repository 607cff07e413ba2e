"""Running a compiled Stan program, and reading its draws as they come.

The program is started directly, since CmdStanPy's methods can neither be stopped from another
thread nor report progress to anything but their own bars.
"""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import numpy as np
import stanio

from ogive.arrays import Array
from ogive.errors import OgiveError

# CmdStan writes the metric that it adapted as comments, which alone begin with a number.
_METRIC_ROW = re.compile(r"# -?\d[^,\s]*(, |$)")


class StartError(OgiveError):
    """The program ended before its first draw."""


def to_json(values: Mapping[str, Any]) -> str:
    return stanio.dump_stan_json(values)


class StanProcess(ExitStack):
    """Inside its `with` block, iterate over it for the rows of its output. `files` are the JSON
    files that `arguments` name. Rows come through a pipe, so they take no disk, and if we die, so
    does the program at its next row."""

    def __init__(self, program: Path, arguments: str, files: Mapping[str, str]) -> None:
        super().__init__()
        self.variables: dict[str, stanio.Variable] = {}
        self.metric: list[Array] = []
        self._program, self._arguments, self._files = program, arguments, files

    def __iter__(self) -> Iterator[Array]:
        folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="ogive-stan-")))
        messages = self.enter_context(tempfile.TemporaryFile("w+", errors="replace"))  # noqa: SIM115
        process, output = self._start(folder, messages)
        for line in output:
            if _METRIC_ROW.match(line):
                self.metric.append(np.fromstring(line[1:], sep=","))
            elif line.startswith("#") or not line.endswith("\n"):
                continue
            elif self.variables:
                yield np.fromstring(line, sep=",")
            else:
                self.variables = stanio.parse_header(line)
                shutil.rmtree(folder, ignore_errors=True)  # now not even SIGKILL leaves a file
        if status := process.wait():
            messages.seek(0)
            last = " ".join([line.strip() for line in messages if line.strip()][-4:])
            kind = OgiveError if self.variables else StartError
            raise kind(f"CmdStan stopped with status {status}: {last}")

    def value(self, name: str, row: Array) -> Any:
        return self.variables[name].extract_reshape(row)

    def _start(self, folder: Path, messages: IO[str]) -> tuple[subprocess.Popen, IO[str]]:
        for name, text in self._files.items():
            (folder / name).write_text(text)
        reader, writer = os.pipe()
        output = self.enter_context(os.fdopen(reader, errors="replace"))
        (folder / "draws.csv").symlink_to(f"/dev/fd/{writer}")
        common = "data file=data.json output file=draws.csv refresh=0 sig_figs=12"
        with os.fdopen(writer):
            process = subprocess.Popen(
                [self._program.absolute(), *f"{common} {self._arguments}".split()],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=messages,
                stderr=messages,
                pass_fds=[writer],
            )
        self.enter_context(process)
        self.callback(process.kill)
        return process, output
