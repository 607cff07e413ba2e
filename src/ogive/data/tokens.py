"""What a cell or a name says, whichever program saved it."""

import re
import shlex
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ogive.errors import InputError
from ogive.text import joined

BLANK = ""
# What R, SAS, SPSS, Stata, Excel, pandas and databases write for a missing value.
MISSING_TOKENS = frozenset({BLANK, "na", "n/a", "nan", ".", "null", "<na>", "#n/a", "#null!"})
_PERSON = re.compile(
    r"id|(person|subject|student|examinee|respondent|participant|candidate|user|case|pupil)(id)?"
)
_NUMBER = re.compile(r"[+-]?(\d{1,15}([.,]\d*)?|\.\d+)(e[+-]?\d{1,2})?")


class Finding(NamedTuple):
    """Something about the data that the user should know, and the items that it concerns."""

    kind: str
    items: tuple[str, ...]
    message: str


def text_of(value: Any) -> str:
    """A cell as text without padding. Spreadsheets hold whole numbers as floats: 7.0 is "7"."""
    if value is None:
        return BLANK
    if isinstance(value, float):
        return BLANK if value != value else str(int(value) if value.is_integer() else value)
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    return unicodedata.normalize("NFC", text).strip()


def token_of(value: Any) -> str:
    """One spelling for codes that mean the same: `1.0`, `1,00` and `TRUE` are "1"; `B` is "b"."""
    text = unicodedata.normalize("NFKC", text_of(value)).casefold().replace("−", "-")
    if _NUMBER.fullmatch(text):
        return text_of(float(text.replace(",", ".")))
    return {"true": "1", "false": "0"}.get(text, text)


def number_of(token: str) -> float | None:
    return float(token) if _NUMBER.fullmatch(token) else None


def plain_name(name: str) -> str:
    """`Person ID`, `person_id` and `person.id` are one name."""
    return re.sub(r"[\W_]+", "", name.casefold())


def is_person_column(name: str) -> bool:
    return _PERSON.fullmatch(plain_name(name)) is not None


def quoted(text: str) -> str:
    """Users' text for a message: short, and with no character that a terminal would obey."""
    return repr(text if len(text) <= 40 else text[:39] + "…")


def shown(text: str) -> str:
    return text if text.isprintable() and 0 < len(text) <= 40 else quoted(text)


def listed(names: Iterable[str], most: int = 12) -> str:
    """Names for a message."""
    return joined([shown(name) for name in names], most, ", ")


def as_option(option: str, values: Sequence[str]) -> str:
    """An option that can be pasted into a shell, unless it is too long to show."""
    cells = ['"' + v.replace('"', '""') + '"' if re.search('[,"]', v) else v for v in values]
    text = ",".join(cells)
    if len(text) > 300 or not text.isprintable():
        return f"{option} and their names"
    return f"{option}{'=' if text.startswith('-') else ' '}{shlex.quote(text)}"


def matches(wanted: Iterable[str], names: Sequence[str]) -> list[int | None]:
    """Where each wanted name stands. Letter case matters only where it tells two names apart."""
    exact = {name: place for place, name in enumerate(names)}
    loose: dict[str, int | None] = {}
    for place, name in enumerate(names):
        loose[name.casefold()] = None if name.casefold() in loose else place
    wanted = list(wanted)
    taken = {exact[name] for name in wanted if name in exact}
    loose = {name: place for name, place in loose.items() if place not in taken}
    return [exact.get(name, loose.get(name.casefold())) for name in wanted]


def places(option: str, wanted: Sequence[str], names: Sequence[str]) -> list[int]:
    """Like `matches`, for names that have to be there."""
    found = matches(wanted, names) if wanted else []
    if unknown := [name for name, place in zip(wanted, found, strict=True) if place is None]:
        raise InputError(f"{option} names {listed(unknown)}, but the data have {listed(names)}.")
    return [place for place in found if place is not None]
