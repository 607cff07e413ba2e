"""Progress, notes and tables in a terminal. Nothing that it is given is read as markup."""

from __future__ import annotations

import codecs
import io
import sys
import threading
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from ogive.text import printable

if TYPE_CHECKING:
    from rich.console import Console

# Preparing for longer than this is worth a line, even if nobody has said that it is compiling.
_SLOW_PREPARATION = 8.0
_PLAIN_SIGNS = str.maketrans(
    dict(zip("−–×·✓µ─…≥≤±χ²", [*"--x**u-", "...", ">=", "<=", "+/-", "chi", "2"], strict=True))
)


class Progress(NamedTuple):
    """`done` and `total` count the iterations of all chains."""

    phase: Literal["preparing", "compiling", "sampling", "forecast"]
    done: int = 0
    total: int = 0
    message: str = ""


type OnProgress = Callable[[Progress], None]


class OgiveWarning(UserWarning):
    """A finding about the data or the fit, when there is no terminal to show it in."""


def spell_for_terminal() -> None:
    """From now on, a sign that the terminal's encoding lacks is spelled out, and raises nothing."""

    def spelled(error: Any) -> tuple[str, int]:
        lacking = error.object[error.start : error.end].translate(_PLAIN_SIGNS)
        return lacking.encode("ascii", "backslashreplace").decode(), error.end

    codecs.register_error("ogive", spelled)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="ogive")


def console(stderr: bool = False) -> Console:
    from rich.console import Console

    made = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not (made.is_terminal or made.is_jupyter):
        made.width = 200  # a file or a pipe has no width to fold a table to
    return made


def say(text: object, style: str | None = None, stderr: bool = False) -> None:
    console(stderr).print(printable(text), style=style, soft_wrap=True)


def print_table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], left: Collection[int] = (0,)
) -> None:
    """Columns are set flush right, except those whose numbers are in `left`."""
    from rich import box
    from rich.padding import Padding
    from rich.table import Table

    table = Table(
        box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1), collapse_padding=True
    )
    for position, heading in enumerate(headings):
        table.add_column(
            printable(heading), justify="left" if position in left else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*map(printable, row))
    console().print(Padding(table, (1, 0), expand=False))


class Display:
    """What a running job tells its user. `shown=None` means: if someone is watching."""

    def __init__(self, shown: bool | None = None) -> None:
        watched = sys.stderr.isatty() or "ipykernel" in sys.modules
        self.shown = watched if shown is None else shown

    @cached_property
    def _console(self) -> Console:
        return console(stderr=True)

    def say(self, text: str, style: str | None = None) -> None:
        if self.shown:
            self._console.print(printable(text), style=style, soft_wrap=True)

    def note(self, text: str) -> None:
        """Something that must not be missed: a warning, if nothing is shown."""
        if not self.shown:
            ours = (str(Path(__file__).parent),)
            warnings.warn(printable(text), OgiveWarning, skip_file_prefixes=ours)
        self.say(text, "yellow")

    def ask(self, question: str, choices: Sequence[str]) -> str | None:
        """None if there is nobody to answer."""
        from rich.prompt import Prompt

        if not (self.shown and sys.stdin.isatty() and sys.stderr.isatty()):
            return None
        return Prompt.ask(question, choices=list(choices), console=self._console)

    @contextmanager
    def watching(self, label: str) -> Iterator[OnProgress | None]:
        """A bar with the time left, for one run."""
        if not self.shown:
            yield None
            return
        slow = threading.Timer(_SLOW_PREPARATION, self.say, [f"{label}: Loading and compiling."])
        slow.daemon = True
        with self.bars() as bars:
            task = bars.add_task(f"{label}: preparing", total=None)

            def update(event: Progress) -> None:
                if event.phase in ("compiling", "forecast"):
                    slow.cancel()
                    self.say(f"{label}: {event.message}")
                elif event.phase == "sampling":
                    slow.cancel()
                    bars.update(task, description=label, completed=event.done, total=event.total)

            slow.start()
            try:
                yield update
            finally:
                slow.cancel()

    def bars(self) -> Any:
        """A `rich.progress.Progress` in the house style, which draws only in a terminal."""
        from rich import progress

        return progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("left:"),
            progress.TimeRemainingColumn(),
            console=self._console,
            transient=True,
            refresh_per_second=4,
            speed_estimate_period=120,
            redirect_stdout=False,
            disable=not (self.shown and self._console.is_terminal),
        )
