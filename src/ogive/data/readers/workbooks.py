"""The rows of a workbook's sheet."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any
from xml.etree import ElementTree

from ogive.data.limits import check_size
from ogive.data.readers.blocks import Row
from ogive.data.readers.files import extra
from ogive.data.tokens import listed, places
from ogive.errors import InputError

# Stands for a formula that no spreadsheet program has worked out yet.
UNCALCULATED = "=(no value)"
_FILLED = rb'<(?:\w+:)?c\s[^>]*?\br=["\']([A-Z]+)(\d+)["\'][^>]*(?<!/)>'
_BARE_FORMULA = re.compile(
    rb'<(?:\w+:)?c\s(?![^>]*t=["\']str)[^>]*?\br=["\']([A-Z]+)(\d+)["\'][^>]*>\s*'
    rb"<(?:\w+:)?f\b[^>]*>(?:[^<]*</(?:\w+:)?f>)?\s*(?:<(?:\w+:)?v\s*(?:/>|></(?:\w+:)?v>)\s*)?</"
    rb"(?:\w+:)?c>"
)


def workbook_rows(path: Path, wanted: str | None) -> list[Row]:
    calamine = extra("python_calamine", "excel")
    try:
        formulas = _inspected(path)
        with calamine.CalamineWorkbook.from_path(path) as book:
            names = book.sheet_names
            if wanted is not None:
                names = [names[places("--sheet", [wanted], names)[0]]]
            sheet = _only_table(book.get_sheet_by_name(n, load_merged_cells=False) for n in names)
    except (calamine.CalamineError, zipfile.BadZipFile, ElementTree.ParseError, OSError) as error:
        raise InputError(f"Cannot read this as a workbook: {error}.") from None
    if sheet is None:
        return []
    rows = [
        [cell.value if isinstance(cell, calamine.CellError) else cell for cell in cells]
        for cells in sheet.to_python(preserve_errors=True)
    ]
    bare = [(r - sheet.start[0], c - sheet.start[1]) for r, c in formulas.get(sheet.name, ())]
    if bare := [cell for cell in bare if min(cell) >= 0]:
        height, width = (max(ends) + 1 for ends in zip(*bare, strict=True))
        rows += [[] for _ in range(height - len(rows))]
        rows = [row + [None] * (max(width, sheet.width) - len(row)) for row in rows]
        for row, column in bare:
            rows[row][column] = UNCALCULATED
    return list(enumerate(rows, sheet.start[0] + 1))


def _inspected(path: Path) -> dict[str, list[tuple[int, int]]]:
    """By sheet, the row and column of each formula without a value. The reader holds a sheet's
    whole used range, which one stray cell can make enormous, so that is checked too."""
    if not zipfile.is_zipfile(path):
        return {}
    with zipfile.ZipFile(path) as archive:
        check_size("bytes in an unpacked workbook", sum(p.file_size for p in archive.infolist()))
        sheets, found = _sheet_names(archive), {}
        for part in archive.namelist():
            if (name := sheets.get(PurePosixPath(part).name)) is not None:
                with archive.open(part) as file:
                    found[name] = _scanned(file)
        return found


def _sheet_names(archive: zipfile.ZipFile) -> dict[str, str]:
    """By the name of the file that holds the sheet."""
    parts = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
    if not set(parts) <= set(archive.namelist()):
        return {}
    book, links = (ElementTree.fromstring(archive.read(part)) for part in parts)
    files = {link.get("Id"): PurePosixPath(link.get("Target", "")).name for link in links}
    return {
        files.get(value, ""): sheet.get("name", "")
        for sheet in book.iterfind(".//{*}sheet")
        for key, value in sheet.items()
        if key.endswith("}id")
    }


def _scanned(file: IO[bytes]) -> list[tuple[int, int]]:
    formulas, height, width = [], 0, 0
    for rows in _runs_of_rows(file):
        if cells := re.findall(_FILLED, rows):
            letters, numbers = map(set, zip(*cells, strict=True))
            height, width = max(height, *map(int, numbers)), max(width, *map(_column, letters))
        else:  # cells need not say where they stand
            for row in re.split(rb"<(?:\w+:)?row\b", rows)[1:]:
                if count := len(re.findall(rb"<(?:\w+:)?c\b", row)) * (
                    b"v>" in row or b"t>" in row
                ):
                    number = re.match(rb'[^>]*?\br=["\'](\d+)', row)
                    height, width = int(number[1]) if number else height + 1, max(width, count)
        check_size("cells in a sheet's used range", height * width)
        if re.search(rb"[<:]f[ >/]", rows):
            formulas += [(int(r) - 1, _column(c) - 1) for c, r in _BARE_FORMULA.findall(rows)]
    return formulas


def _runs_of_rows(file: IO[bytes]) -> Iterator[bytes]:
    rest = b""
    while chunk := file.read(max(1 << 20, len(rest))):
        whole, end, rest = (rest + chunk).rpartition(b"row>")
        yield whole + end
    yield rest


def _column(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(letters[::-1]))


def _only_table(sheets: Iterable[Any]) -> Any:
    filled = [sheet for sheet in sheets if sheet.start is not None]
    tables = [sheet for sheet in filled if sheet.width > 2 and sheet.height > 1] or filled
    if len(tables) > 1:
        names = listed(sheet.name for sheet in tables)
        raise InputError(f"The sheets {names} all hold tables. Choose one with --sheet.")
    return tables[0] if tables else None
