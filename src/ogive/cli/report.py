"""`ogive report`"""

from pathlib import Path
from typing import Annotated

import typer

import ogive


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder of results.")],
) -> None:
    """Redraw a report from stored results."""
    from ogive.console import say

    say(f"Report: {ogive.report(folder)}")
