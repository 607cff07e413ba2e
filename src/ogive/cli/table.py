"""`ogive table`"""

from pathlib import Path
from typing import Annotated, Any

import typer

import ogive
from ogive.cli import shared
from ogive.console import print_table, say
from ogive.text import number

_MOST_ROWS = 150
_DECIMALS = {"total": 0, "ability": 2, "sd": 2}


def command(
    fit: Annotated[Path, typer.Argument(metavar="FIT_DIR", help="A fit's folder.")],
    out: Annotated[Path, shared.option("out", "FILE.csv", "The file for the table.")],
    scale: Annotated[
        str | None, shared.option("scale", "mean=M,sd=S", "Of reported scores.")
    ] = None,
    cut_score: Annotated[
        float | None, shared.option("cut-score", "SCORE", "The least that passes.")
    ] = None,
    items: Annotated[
        str | None, shared.option("items", "ITEMS", "Default: those of each form.")
    ] = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Convert total scores to abilities and scale scores, and judge a cut score."""
    options: dict[str, Any] = {"scale": scale, "cut_score": cut_score, "items": items}
    table = ogive.table(fit, out=out, overwrite=overwrite, progress=True, **options)
    shown = table.filter(["form", *_DECIMALS, "scale_score", "scale_sd"])
    if len(shown) <= _MOST_ROWS:
        print_table(
            list(shown),
            [[_cell(*pair) for pair in row.items()] for row in shown.to_dict("records")],
        )
    table = table.assign(form=table.get("form", ""), passes=table.get("passes", False))
    passing = table[table["passes"]]
    for row in passing.drop_duplicates("form").itertuples():
        say(
            f"{f'{row.form}: a' if row.form else 'A'} total of {row.total} or more passes. "
            f"That sorts {row.accuracy:.1%} of takers rightly (accuracy), and "
            f"{row.consistency:.1%} alike on two such tests (consistency)."
        )
    say(f"Wrote {len(table):,} rows: {out}")


def _cell(name: str, value: Any) -> str:
    if name in _DECIMALS:
        return number(value, _DECIMALS[name])
    return value if name == "form" else f"{value:g}"
