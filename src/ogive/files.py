"""Writing files so that each appears whole or not at all."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ogive.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

# What a spreadsheet would run: text that opens with = + - or @, unless it is a plain number.
# One that splits on semicolons or tabs starts a cell after each of those too.
_FORMULA = r"""^(?![+-]?\d*\.?\d+$)(?=[\t\r]|\s*[=+\-@])|(?<=[;\t\n\r])(?=[ "]*[=+\-@])"""

type PathLike = str | os.PathLike[str]


class WriteError(InputError):
    """The disk is full, or the place cannot be written to."""


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Turn the system's refusal into a message."""
    try:
        yield
    except OSError as error:
        raise WriteError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Choose a place that you can write to, with room to spare."
        ) from None


@contextmanager
def if_unwritten(advice: str) -> Iterator[None]:
    """Add to a failed write's message what is safe already, lest the work be done again."""
    try:
        yield
    except WriteError as error:
        raise WriteError(f"{error} {advice}") from None


def checked_output(out: PathLike | None, overwrite: bool) -> Path | None:
    """Find out before the work whether this CSV file can be written."""
    if out is None:
        return None
    path = Path(out).expanduser()
    if path.suffix.lower() != ".csv" or path.is_dir():
        raise InputError(f"--out names a file that ends in .csv, which {path} is not.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists already. Give another --out, or --overwrite.")
    with writing_to(path):
        nearest = next(folder for folder in path.absolute().parents if folder.exists())
        tempfile.TemporaryFile(dir=nearest).close()
    return path


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Write to the path that this yields; it takes the real name once the block has ended well."""
    draft = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        with writing_to(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield draft
            draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


def write_text(text: str, path: Path) -> None:
    with whole_file(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="replace")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Without the index. Text that a spreadsheet would take for a formula gets a leading '."""
    write_csv_parts([table], path)


def write_csv_parts(parts: Iterable[pd.DataFrame], path: Path) -> None:
    """`write_csv` for a table too long to hold, given as its runs of rows."""
    with whole_file(path) as draft, draft.open("w", encoding="utf-8", errors="replace") as file:
        for number, part in enumerate(parts):
            _defused(part).to_csv(
                file, header=number == 0, index=False, lineterminator="\n", float_format="%.10g"
            )


def _defused(table: pd.DataFrame) -> pd.DataFrame:
    import pandas as pd

    safe = table.copy(deep=False)
    for position, dtype in enumerate(table.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            safe.isetitem(position, _as_text(table.iloc[:, position]))
    safe.columns = pd.Index(_as_text(pd.Series(table.columns)))
    return safe


def _as_text(column: pd.Series) -> pd.Series:
    text = column.astype("str")
    suspect = text.str.contains(r"^[\s=+\-@]|[;\t\n\r]", na=False)
    text[suspect] = text[suspect].astype(object).str.replace(_FORMULA, "'", regex=True)
    return text
