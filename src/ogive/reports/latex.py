r"""Tables as LaTeX files, for `\input` inside a paper's own table environment."""

import re
from collections.abc import Iterable, Mapping
from itertools import zip_longest
from pathlib import Path

from ogive.files import write_text
from ogive.reports.page import Table
from ogive.results.storage import SIGNATURE
from ogive.text import printable

_MOST_ROWS, _WIDEST = 45, 72  # on one page of the class article, in its usual type
_SIGNS = {"−": "$-$", "–": "--", "×": r"$\times$", "µ": r"$\mu$", "χ": r"$\chi$", "²": "$^2$"}
_ESCAPES = str.maketrans(
    {each: f"\\{each}" for each in "#$%&{}"}
    | {each: f"{{{each}}}" for each in "[]*"}  # after a row's end they would be its arguments
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "_": r"\_", "✓": "$^*$"}
    | _SIGNS
)
# With the package booktabs these are its rules; without it, plain lines.
_RULES = "".join(rf"\providecommand{{\{rule}rule}}{{\hline}}" for rule in ("top", "mid", "bottom"))


def write_tables(tables: Mapping[str, Table], folder: Path) -> None:
    for name, table in tables.items():
        if table.rows:
            write_text(f"% {SIGNATURE}\n{tabular(table)}", folder / "tables" / f"{name}.tex")


def tabular(table: Table) -> str:
    """A heading may have several lines. A table longer than a page needs the package longtable."""
    long = len(table.rows) > _MOST_ROWS
    kind = "longtable" if long else "tabular"
    columns = "".join("l" if at < table.n_text else "r" for at in range(len(table.headings)))
    stacks = [heading.split("\n")[::-1] for heading in table.headings]
    heads = [_row(line) for line in zip_longest(*stacks, fillvalue="")][::-1]
    lines = [r"% Needs \usepackage{longtable}."] * long + [f"{{{_RULES}%"]
    lines += [r"\footnotesize\setlength{\tabcolsep}{4pt}%"] * (_width(table) > _WIDEST)
    lines += [rf"\begin{{{kind}}}{{@{{}}{columns}@{{}}}}", r"\toprule", *heads, r"\midrule"]
    lines += [r"\endhead"] * long + [_row(row) for row in table.rows]
    return "\n".join([*lines, r"\bottomrule", rf"\end{{{kind}}}}}", ""])


def _width(table: Table) -> int:
    """In characters, with two between columns."""
    columns = zip(table.headings, *table.rows, strict=True)
    return sum(2 + max(map(len, "\n".join(map(str, cells)).split("\n"))) for cells in columns)


def _row(cells: Iterable[str]) -> str:
    return " & ".join(map(_as_text, cells)) + r" \\"


def _as_text(cell: str) -> str:
    """Also keeps apart the pairs that TeX would join into a dash or another sign."""
    pieces = re.split(r"(?<=[-`'!?,])(?=[-`',])", printable(" ".join(str(cell).split())))
    return "{}".join(piece.translate(_ESCAPES) for piece in pieces)
