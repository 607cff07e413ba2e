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
_OUT_OF = re.compile(r"(\S*) / \d+([.,]\d+)?")
_LONGEST_OPTION = 4000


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


def code_of(value: Any) -> str:
    """`token_of` for a score or a code, where `2.00 / 3` is two points."""
    points = _OUT_OF.fullmatch(text_of(value))
    return token_of(points[1] if points else value)


def code_tokens(codes: Iterable[str]) -> list[str]:
    """The tokens that an option's codes stand for."""
    return [BLANK if token == "blank" else token for token in map(code_of, codes)]


def in_order(texts: Iterable[str]) -> list[str]:
    return sorted(texts, key=lambda text: (number_of(code_of(text)) or 0, text))


def natural_key(text: str) -> tuple[str, str]:
    """Sorts q2 before q10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), text), text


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


def as_option(option: str, values: Sequence[str], listing: bool = True) -> str:
    """An option that can be pasted into a shell, unless it is too long to show."""
    cells = [" ".join(value.split()) for value in values]
    if listing:
        cells = ['"' + c.replace('"', '""') + '"' if re.search('[,"]', c) else c for c in cells]
    text = ",".join(cells)
    if len(text) > _LONGEST_OPTION or not text.isprintable():
        return f"{option} and their names"
    return f"{option}{'=' if text.startswith('-') else ' '}{shlex.quote(text)}"


def _loosely(name: str) -> str:
    return " ".join(name.casefold().split())


def matches(wanted: Iterable[str], names: Sequence[str]) -> list[int | None]:
    """Where each wanted name stands. Letter case matters only where it tells two names apart."""
    exact = {name: place for place, name in enumerate(names)}
    loose: dict[str, int | None] = {}
    for place, name in enumerate(names):
        loose[_loosely(name)] = None if _loosely(name) in loose else place
    wanted = list(wanted)
    taken = {exact[name] for name in wanted if name in exact}
    loose = {name: place for name, place in loose.items() if place not in taken}
    return [exact.get(name, loose.get(_loosely(name))) for name in wanted]


def places(option: str, wanted: Sequence[str], names: Sequence[str]) -> list[int]:
    """Like `matches`, for names that have to be there."""
    found = matches(wanted, names) if wanted else []
    if unknown := [name for name, place in zip(wanted, found, strict=True) if place is None]:
        raise InputError(f"{option} names {listed(unknown)}, but the data have {listed(names)}.")
    return [place for place in found if place is not None]


def matching(pattern: str, names: Sequence[str]) -> list[int]:
    """The places of that name or, if there is none, of those that fit it with * and ? as wild."""
    if exact := [place for place, name in enumerate(names) if name == pattern]:
        return exact
    parts = (re.escape(part).replace(r"\?", ".") for part in _loosely(pattern).split("*"))
    # Each part is taken at its first fit, so that no pattern can make the search slow.
    first, *others = parts
    inner = "".join(f"(?>.*?{part})" for part in others[:-1])
    wild = re.compile(first + inner + "".join(f".*{part}" for part in others[-1:]))
    return [place for place, name in enumerate(names) if wild.fullmatch(_loosely(name))]


def chosen(option: str, patterns: Sequence[str], names: Sequence[str]) -> list[int]:
    """The rising places of the names that any pattern fits. Each must fit some."""
    exact: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        exact.setdefault(name, []).append(place)
    found = [exact.get(pattern) or matching(pattern, names) for pattern in patterns]
    if unknown := [pattern for pattern, some in zip(patterns, found, strict=True) if not some]:
        raise InputError(f"{option} names {listed(unknown)}, but the data have {listed(names)}.")
    return sorted({place for some in found for place in some})
