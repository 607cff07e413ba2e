"""`ogive report`"""

from pathlib import Path
from typing import Annotated

import typer

import ogive
from ogive.console import say


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder of results.")],
) -> None:
    """Redraw a report from stored results."""
    say(f"Report: {ogive.report(folder)}")
