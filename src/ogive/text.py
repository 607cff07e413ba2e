"""Numbers and lists in words, the same in the terminal, a notebook and a report."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

BLANK = "–"


class Statement(NamedTuple):
    tone: Literal["loud", "bad", "warn", "good", "plain"]
    headline: str
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.headline} {self.detail}".strip()


def printable(text: object) -> str:
    """Control characters spelled out, so that a name cannot steer a terminal or break an SVG."""
    return "".join(
        each if each.isprintable() or each == "\n" else repr(each)[1:-1] for each in str(text)
    )


def number(value: Any, decimals: int = 2) -> str:
    if value is None or math.isnan(value):
        return BLANK
    return format(value, f"z,.{decimals}f" if abs(value) < 1e12 else ".1e").replace("-", "−")


def with_spread(mean: float, sd: float, decimals: int = 2) -> str:
    spread = " (fixed)" if sd == 0 else f" ({number(sd, decimals)})" if sd > 0 else ""
    return number(mean, decimals) + spread


def significant(value: Any, digits: int = 3) -> str:
    """About so many significant digits, with no exponent."""
    if value is None or not math.isfinite(value) or value == 0:
        return number(value, 0)
    return number(value, max(0, digits - 1 - math.floor(math.log10(abs(value)))))


def joined(names: Sequence[str], most: int = 8, last: str = " and ") -> str:
    """ "a, b and c", or "a, b and 3 more"."""
    if len(names) > most:
        return f"{', '.join(names[:most])} and {len(names) - most:,} more"
    return last.join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    """Roughly, in the unit that a person would use."""
    for unit, length in (("hour", 3600), ("minute", 60)):
        if seconds >= 1.5 * length:
            return counted(round(seconds / length), unit)
    return counted(max(1, round(seconds) if seconds < 10 else 5 * round(seconds / 5)), "second")


def problem_line(record: Mapping[str, Any]) -> str:
    data, priors = record["data"], record["priors"]
    background, anchors = record.get("background") or {}, record.get("anchors") or {}
    groups = background.get("groups", ())
    counts = {
        "group": len(groups) * (len(groups) > 1),
        "covariate": len({term["column"] for term in background.get("terms", ())}),
        "anchor": len(anchors.get("items", ())),
    }
    model = record["model"].upper().replace("RASCH", "Rasch").replace("GRADED", "graded")
    return (
        f"{model}, {priors['name'] if priors else 'no'} priors, "
        f"{data['n_persons']:,} persons × {data['n_items']:,} items"
    ) + "".join(f", {counted(count, noun)}" for noun, count in counts.items() if count)
