"""What kind of file a path names, and its text."""

import bz2
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from typing import IO, Any

from ogive.data.limits import check_size
from ogive.errors import InputError

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
JSON = (".jsonl", ".jsonlines", ".ndjson", ".json")
R_DATA = (".rda", ".rdata", ".rds")
_PACKED: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# How each kind begins, and the endings that it may have. The first is its usual one.
_KINDS = {
    "an Excel workbook": (rb"(?s)PK\x03\x04.*(xl/|\[Content_Types]|docProps/)", WORKBOOKS[:3]),
    "an OpenDocument sheet": (rb"(?s)PK\x03\x04.*opendocument", (".ods",)),
    "a zip archive": (rb"PK\x03\x04", (".zip", ".xlsx", ".xlsm", ".xlsb", ".ods")),
    "an old Excel workbook": (rb"\xd0\xcf\x11\xe0", (".xls",)),
    "compressed by gzip": (rb"\x1f\x8b", (".gz", *R_DATA)),
    "compressed by bzip2": (rb"BZh\d1AY", (".bz2", *R_DATA)),
    "compressed by xz": (rb"\xfd7zXZ", (".xz", *R_DATA)),
    "a Parquet file": (rb"PAR1\x15", (".parquet",)),
    "an SPSS file": (rb"\$FL[23]", (".sav", ".zsav")),
    "a Stata file": (rb"<stata_dta>|[\x69-\x73][\x01\x02]\x01\x00", (".dta",)),
    "an R file": (rb"RD[XAB][23]\n|X\n\x00\x00\x00[\x02\x03]", R_DATA),
    "JSON": (rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"', JSON),
    "a PDF document": (rb"%PDF-", ()),
    "a web page or XML": (rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|table|\?xml)", ()),
}
_BINARY = (*WORKBOOKS, *R_DATA, *_PACKED, ".zip", ".parquet", ".sav", ".zsav", ".dta")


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


def ending(path: Path) -> str:
    """The one that tells the format, so `.jsonl` for `a.jsonl.gz` or for a zip archive that holds
    `a.jsonl`. It must suit the content."""
    last = path.suffix.lower()
    if path.is_file():  # looking into a pipe would use it up
        with _readable(), path.open("rb") as file:
            _check_content(file.read(4096), last)
            if last == ".zip" and file.tell():
                with zipfile.ZipFile(file) as archive:
                    return Path(_sole_member(archive)).suffix.lower()
    return Path(path.stem).suffix.lower() if last in (*_PACKED, ".zip") else last


def _check_content(start: bytes, last: str) -> None:
    for kind, (signature, endings) in _KINDS.items():
        if re.match(signature, start):
            if last in endings:
                return
            cure = f"Add {endings[0]} to its name." if endings else "Save its table as CSV."
            raise InputError(f"This is {kind}, whatever its name says. {cure}")
    if last in _BINARY and start and b"\0" not in start and last not in R_DATA:
        raise InputError("This is text, whatever its name says. Add .csv to its name.")


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read the file: {cause}.") from None


def text_chunks(path: Path, encoding: str | None, size: int = 1 << 19) -> Iterator[str]:
    """Whole lines, about `size` characters at a time, each ended by a line feed."""
    try:
        with _readable(), ExitStack() as stack:
            file, total = io.TextIOWrapper(_unpacked(path, stack), encoding or "utf-8"), 0
            while chunk := file.read(size):
                while not chunk.endswith("\n"):
                    check_size("characters in a line", len(chunk))
                    chunk += file.readline(len(chunk)) or "\n"
                yield chunk if total else chunk.removeprefix("\ufeff")
                check_size("bytes in a file", total := total + len(chunk))
    except UnicodeError:
        raise InputError(
            f"This is not {encoding or 'UTF-8'} text. Save it as UTF-8, or name its encoding: "
            "--encoding cp1252 for Windows text, utf-16 for Excel's Unicode text."
        ) from None
    except LookupError:
        raise InputError(f"There is no text encoding {encoding!r}.") from None


def lines_of(chunks: Iterator[str]) -> Iterator[str]:
    return (line for chunk in chunks for line in io.StringIO(chunk))


def _unpacked(path: Path, stack: ExitStack) -> IO[bytes]:
    if path.suffix.lower() != ".zip":
        return stack.enter_context(_PACKED.get(path.suffix.lower(), open)(path, "rb"))
    archive = stack.enter_context(zipfile.ZipFile(path))
    try:
        return stack.enter_context(archive.open(_sole_member(archive)))
    except RuntimeError:  # zipfile's error for a password, and for a compression that it lacks
        raise InputError(
            "This archive needs a password or another program. Unpack it, and give the file itself."
        ) from None


def _sole_member(archive: zipfile.ZipFile) -> str:
    members = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX", name)]
    if len(members) != 1 or members[0].lower().endswith(_BINARY):
        raise InputError("An archive must hold one text file. Unpack it, and give the file itself.")
    return members[0]


def extra(module: str, name: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise InputError(f"Reading this file needs: pip install 'ogive[{name}]'") from None
