"""The command line: a thin skin over the Python API.

Each command is the function `command` of the module with its name. Those modules import the API
inside that function, so that `--help` loads no numerical library.
"""

import atexit
import gc
import os
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from ogive.cli.shared import BAD_INPUT, FAILED, INTERRUPTED
from ogive.console import spell_for_terminal
from ogive.errors import InputError, OgiveError

COMMANDS = [
    "fit",
    "compare",
    "models",
    "dif",
    "score",
    "table",
    "export",
    "simulate",
    "study",
    "report",
    "samplers",
    "check",
]


def build_app() -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback()(_ogive)
    for name in COMMANDS:
        app.command(name)(import_module(f"ogive.cli.{name}").command)
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"ogive {version('ogive')}")
        raise typer.Exit


def _ogive(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Fit item response models with interchangeable samplers, and compare them side by side.

    Exit status: 0 done; 1 a sampler failed; 2 bad input; 3 results written, but the fit did not
    converge or converged samplers disagree.
    """


def main(arguments: list[str] | None = None) -> None:
    """Run a command and exit. OGIVE_TRACEBACK=1 shows errors in full."""
    if arguments is None:
        # Imports make objects that never die. Looking through them again and again, and once
        # more on the way out, is about a seventh of a short command's time.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    spell_for_terminal()
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)  # tidy up as for Ctrl-C
    try:
        build_app()(arguments, prog_name="ogive")
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except Exception as error:
        if os.environ.get("OGIVE_TRACEBACK"):
            raise
        sys.exit(_explain(error))
    finally:
        signal.signal(signal.SIGTERM, earlier)


def _explain(error: Exception) -> int:
    from ogive.sampling.failures import describe
    from ogive.text import printable

    if isinstance(error, MemoryError):
        error = InputError("Out of memory. Ask for fewer draws, chains or persons.")
    hint = "" if isinstance(error, OgiveError) else ". Set OGIVE_TRACEBACK=1 for the details."
    print(f"Error: {printable(describe(error))}{hint}", file=sys.stderr)
    return BAD_INPUT if isinstance(error, InputError) else FAILED
