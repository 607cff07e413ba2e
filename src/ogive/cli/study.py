"""`ogive study`"""

from typing import TYPE_CHECKING, Annotated, Any

import typer

import ogive
from ogive.api.options import LengthOptions, StudyOptions
from ogive.cli import shared
from ogive.console import print_table, say

if TYPE_CHECKING:
    from ogive.studies.result import Study

_SPEC = "A TOML file, or quick, 2026-educational, 2026-psychological or 2008."
_MOST_ROWS = 60


@shared.takes(StudyOptions, LengthOptions)
def command(
    spec: Annotated[str, typer.Argument(metavar="SPEC", help=_SPEC)],
    out: shared.Out,
    **options: Any,
) -> None:
    """Run a parameter-recovery study; the same command resumes it."""
    result = ogive.study(spec, out=out, progress=True, **options)
    _show(result)
    raise typer.Exit(shared.FAILED if result.failed else 0)


def _show(study: "Study") -> None:
    from ogive.studies.wording import brief_table, findings

    say(f"\n{study.record['title']}")
    headings, rows = brief_table(study)
    print_table(headings, rows[:_MOST_ROWS], left=range(headings.index("converged")))
    if len(rows) > _MOST_ROWS:
        say(f"The other {len(rows) - _MOST_ROWS:,} rows are in summary.csv and cells.csv.")
    for tone, text in findings(study):
        say(text, shared.STYLES.get(tone))
    say(f"Report: {study.folder}/report.html")
