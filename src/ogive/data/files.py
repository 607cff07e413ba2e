"""The rows of a text file, a workbook or an SPSS file, whatever they mean."""

from __future__ import annotations

import csv
import json
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from importlib import import_module
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd

from ogive.data.limits import check_size
from ogive.data.options import DataOptions
from ogive.data.tokens import listed, places, quoted, token_of
from ogive.errors import InputError

# A row's number, as a spreadsheet shows it, and its cells.
type Row = tuple[int, list[Any]]

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
SPSS = (".sav", ".zsav")
JSON_LINES = (".jsonl", ".jsonlines", ".ndjson", ".json")
# Separator, header and id column are all judged from this many rows at the top.
SAMPLE_ROWS = 50


def check_file(path: Path) -> None:
    if not path.exists() or path.is_dir():
        raise InputError(f"There is no file {path}.")
    check_size("bytes in a file", path.stat().st_size)


def table_rows(path: Path, options: DataOptions) -> Iterator[Row]:
    """The rows of a workbook or of delimited text."""
    if path.suffix.lower() in WORKBOOKS:
        return _workbook_rows(path, options.sheet)
    return _delimited_rows(_lines(path, options.encoding))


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


def _delimited_rows(lines: Iterator[str]) -> Iterator[Row]:
    top = list(islice(lines, SAMPLE_ROWS))
    if declared := re.fullmatch(r"sep=(.)\n", top[0], re.IGNORECASE):
        separator, top[0] = declared[1], ""
    else:
        separator = _separator(top)
    lines = chain(top, lines)
    if separator == " ":
        _refuse_fixed_width(top)
        lines = (line.replace("\t", " ").strip() for line in lines)
    number = 0
    try:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        for number, cells in enumerate(reader, 1):
            yield number, cells
    except (csv.Error, ValueError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"Cannot read row {number + 1}: {error}. Check its quotes.") from None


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
            sheet = _only_table(map(book.get_sheet_by_name, names))
    except (calamine.CalamineError, zipfile.BadZipFile, OSError) as error:
        raise InputError(f"Cannot read this as a workbook: {error}.") from None
    return enumerate(sheet.to_python(), sheet.start[0] + 1) if sheet else iter(())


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
    """Values that the file declares missing are blank, unless --wrong claims them."""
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
            frame[name] = frame[name].mask(frame[name].isin(missing))
    return frame
