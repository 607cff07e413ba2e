"""The rows of a text file, a workbook or an SPSS file, whatever they mean."""

from __future__ import annotations

import csv
import json
import os
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from importlib import import_module
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd

from ogive.data.blocks import SAMPLE_ROWS, Block, Row, TextBlock, rows_at_once, value_blocks
from ogive.data.limits import check_size
from ogive.data.options import DataOptions
from ogive.data.tokens import listed, places, quoted, text_of, token_of
from ogive.errors import InputError

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
SPSS = (".sav", ".zsav")
JSON_LINES = (".jsonl", ".jsonlines", ".ndjson", ".json")


def is_file(name: str | os.PathLike[str]) -> bool:
    """A pipe counts too. Unlike `Path`'s tests, these answer for any text at all."""
    name = os.path.expanduser(name)  # noqa: PTH111
    return os.path.exists(name) and not os.path.isdir(name)  # noqa: PTH110, PTH112


def existing(name: str | os.PathLike[str]) -> Path:
    if not is_file(name):
        raise InputError(f"There is no file {os.fspath(name)[:200]}.")
    path = Path(name).expanduser()
    check_size("bytes in a file", path.stat().st_size)
    return path


def table_rows(path: Path, options: DataOptions) -> Rows:
    """The rows of a workbook or of delimited text."""
    if path.suffix.lower() in WORKBOOKS:
        return Rows(_workbook_rows(path, options.sheet))
    return DelimitedRows(_lines(path, options.encoding))


class Rows:
    """Rows to be read one by one from the top and, once their width is known, in blocks."""

    def __init__(self, rows: Iterator[Row]) -> None:
        self.rows = rows

    def __iter__(self) -> Iterator[Row]:
        return filter(_has_cells, self.rows)

    def blocks(self, width: int) -> Iterator[Block]:
        return value_blocks(self, width)


def _has_cells(row: Row) -> bool:
    """A row of bare separators may be a person; an empty line is nothing."""
    return len(row[1]) > 1 or any(map(text_of, row[1]))


class DelimitedRows(Rows):
    def __init__(self, lines: Iterator[str]) -> None:
        top = list(islice(lines, SAMPLE_ROWS))
        if declared := re.fullmatch(r"sep=([^\w\"])\n", top[0], re.IGNORECASE):
            self.separator, top[0] = declared[1], "\n"
        else:
            self.separator = _separator(top)
        self.lines: Iterator[str] = chain(top, lines)
        if self.separator == " ":
            _refuse_fixed_width(top)
            self.lines = (line.replace("\t", " ").strip() + "\n" for line in self.lines)
        self.rows_read = 0
        super().__init__(self._parse(self.lines))

    def blocks(self, width: int) -> Iterator[Block]:
        while lines := list(islice(self.lines, rows_at_once(width))):
            if block := TextBlock.split(lines, self.separator, width, self.rows_read + 1):
                self.rows_read += len(lines)
                yield block
            else:
                # A quoted cell may run on past the last of these lines.
                rows = islice(self._parse(chain(lines, self.lines)), len(lines))
                yield from value_blocks(filter(_has_cells, rows), width)

    def _parse(self, lines: Iterator[str]) -> Iterator[Row]:
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                self.rows_read += 1
                yield self.rows_read, cells
        except csv.Error as error:
            row = self.rows_read + 1
            raise InputError(f"Cannot read row {row}: {error}. Check its quotes.") from None


def _lines(path: Path, encoding: str | None) -> Iterator[str]:
    try:
        with path.open(encoding=encoding or "utf-8") as file:
            yield file.readline().removeprefix("\ufeff")
            yield from file
    except UnicodeError:
        raise InputError(
            f"This is not {encoding or 'UTF-8'} text. Save it as UTF-8, or name its encoding: "
            "--encoding cp1252 for Windows text, utf-16 for Excel's Unicode text."
        ) from None
    except LookupError:
        raise InputError(f"There is no text encoding {encoding!r}.") from None
    except OSError as error:
        raise InputError(f"Cannot read the file: {error.strerror}.") from None


def _separator(lines: list[str]) -> str:
    """The one that cuts most lines into the same number of cells; a space if none cuts half."""
    lines = [line for line in lines if line.strip(" \n")]

    def agreement(separator: str) -> tuple[int, int]:
        unquoted = (re.sub(r'"[^"]*"', "", line) for line in lines)
        counts = Counter(line.count(separator) for line in unquoted)
        return max(((n, cuts) for cuts, n in counts.items() if cuts), default=(0, 0))

    best = max("\t;,|", key=agreement)
    return best if 2 * sum(best in line for line in lines) >= max(len(lines), 1) else " "


def _refuse_fixed_width(lines: list[str]) -> None:
    found = [re.fullmatch(r"(?:( *\S+) +)?([0-9A-Z.]{5,})\s*", line) for line in lines]
    packed = [match for match in found if match]
    if len(packed) > max(len(lines) / 2, 2):
        first = packed[0]
        person = f"id=1-{first.end(1)}," if first[1] else ""
        raise InputError(
            "The answers have nothing between them. If this is fixed-width text, say where "
            f"they stand, as in --layout {person}responses={first.start(2) + 1}-{first.end(2)}"
        )


def fixed_width_rows(path: Path, options: DataOptions) -> Iterator[Row]:
    """The id, if there is one, then a cell for each character of the responses."""
    spans = {name: slice(first - 1, last) for name, (first, last) in options.layout.items()}
    answers = spans["responses"]
    for number, line in enumerate(_lines(path, options.encoding), 1):
        if line.strip() and number > (options.header or 0):
            line = line.rstrip("\n")
            cells = list(line[answers].ljust(answers.stop - answers.start))
            yield number, [line[spans["id"]], *cells] if "id" in spans else cells


def json_rows(path: Path, options: DataOptions) -> Iterator[Row]:
    """py-irt's JSON lines, as rows of person, item and response."""
    for number, line in enumerate(_lines(path, options.encoding), 1):
        if not line.strip():
            continue
        try:
            # Pairs, not dicts, so that an item given twice is noticed.
            record = dict(json.loads(line, object_pairs_hook=tuple))
            person, answers = str(record["subject_id"]), record["responses"]
            if not isinstance(answers, tuple):
                raise TypeError
        except (ValueError, TypeError, KeyError, RecursionError):
            raise InputError(
                f"Line {number} is {quoted(line.strip())}, but each line should be like "
                '{"subject_id": "a", "responses": {"q1": 1, "q2": 0}}.'
            ) from None
        for item, answer in answers or [(None, None)]:
            yield number, [person, item, answer]


def _extra(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise InputError(f"Reading this file needs: pip install 'ogive[{extra}]'") from None


def _workbook_rows(path: Path, wanted: str | None) -> Iterator[Row]:
    calamine = _extra("python_calamine", "excel")
    try:
        _check_workbook(path)
        with calamine.CalamineWorkbook.from_path(path) as book:
            names = book.sheet_names
            if wanted is not None:
                names = [names[places("--sheet", [wanted], names)[0]]]
            sheet = _only_table(book.get_sheet_by_name(n, load_merged_cells=False) for n in names)
    except (calamine.CalamineError, zipfile.BadZipFile, OSError) as error:
        raise InputError(f"Cannot read this as a workbook: {error}.") from None
    rows = sheet.to_python(preserve_errors=True) if sheet else []
    for number, cells in enumerate(rows, sheet.start[0] + 1 if sheet else 1):
        yield number, [c.value if isinstance(c, calamine.CellError) else c for c in cells]


def _check_workbook(path: Path) -> None:
    """The reader holds a sheet's whole used range, which one stray cell can make enormous."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        check_size("bytes in an unpacked workbook", sum(p.file_size for p in archive.infolist()))
        for name in archive.namelist():
            with archive.open(name) as part:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', part.read(4096))
            if corner:
                width = sum((c - 64) * 26**power for power, c in enumerate(corner[1][::-1]))
                check_size("cells in a sheet's used range", width * int(corner[2]))


def _only_table(sheets: Iterable[Any]) -> Any:
    filled = [sheet for sheet in sheets if sheet.start is not None]
    tables = [sheet for sheet in filled if sheet.width > 2 and sheet.height > 1] or filled
    if len(tables) > 1:
        names = listed(sheet.name for sheet in tables)
        raise InputError(f"The sheets {names} all hold tables. Choose one with --sheet.")
    return tables[0] if tables else None


def spss_frame(path: Path, options: DataOptions) -> pd.DataFrame:
    """Values that the file declares missing are missing, unless --wrong claims them."""
    readstat = _extra("pyreadstat", "spss")
    try:
        _, about = readstat.read_sav(path, metadataonly=True)
        check_size("responses", (about.number_rows or 0) * about.number_columns)
        frame, about = readstat.read_sav(path, user_missing=True, encoding=options.encoding)
    except (readstat.ReadstatError, readstat.PyreadstatError) as error:
        raise InputError(f"Cannot read this as an SPSS file: {error}.") from None
    wrong = set(map(token_of, options.wrong))
    for name, ranges in about.missing_ranges.items():
        for span in ranges:
            declared = frame[name][frame[name].between(span["lo"], span["hi"])].unique()
            missing = [value for value in declared if token_of(value) not in wrong]
            # NA, since --wrong blank means the cells that are truly empty.
            frame[name] = frame[name].astype(object).mask(frame[name].isin(missing), "NA")
    return frame
