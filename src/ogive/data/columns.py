"""What the columns of a table are, judged by their names: ids, items, and all the rest."""

import os
import re
from collections import Counter
from collections.abc import Collection, Sequence

from ogive.data.advice import Cure
from ogive.data.options import DataOptions
from ogive.data.readers.tables import Table
from ogive.data.tokens import (
    BLANK,
    chosen,
    is_person_column,
    listed,
    matches,
    matching,
    number_of,
    places,
    plain_name,
    token_of,
)
from ogive.errors import InputError

# These are matched against `plain_name`s.
_ITEM_ROLE = re.compile(r"(item|question|task|problem)(id|name)?")
_ITEM_LABEL = re.compile(r"(q|item|question|task|problem)\d+[a-z]?")
_COUNTS = re.compile(r"freq(uency|uencies)?|counts?|n|nobs|npersons")
_OTHER_ID = re.compile(r"sid|sisid|idnumber|responseid|email(address)?|username")
_NAME = re.compile(r"(student|full|candidate|model|system)?name|model|system")
_SHARED = re.compile(r"(sur|last|first|given|family)name|time(stamp)?|(start|end)?date")
_ABOUT = re.compile(
    r"(total|sum|grade|score|percent|duration|timetaken|maxpoints|(earned|possible)points)\w*"
    r"|n(in)?correct|age|status|state|progress|finished|attempts?|late(ness)?|viewcount"
    r"|(key)?version|form|booklet|(section|class|school)(id)?|weight"
)
_BACKGROUND = re.compile(r"(is)?(fe)?male|sex|gender|group|cohort|treatment|treated|focal")
_MOST_DROPPED = 4  # advice names more columns than this by the items that stay


def is_item_role(name: str) -> bool:
    return bool(_ITEM_ROLE.fullmatch(plain_name(name)))


def is_item_label(name: str) -> bool:
    return bool(_ITEM_LABEL.fullmatch(plain_name(name)))


def is_counts_name(name: str) -> bool:
    return bool(_COUNTS.fullmatch(plain_name(name)))


def is_background_name(name: str) -> bool:
    return bool(_BACKGROUND.fullmatch(plain_name(name)))


def is_other_id(name: str) -> bool:
    return bool(_OTHER_ID.fullmatch(plain_name(name)))


def family_of(name: str) -> tuple[str, str]:
    """What a name shares with its series: a tag in brackets, or the words around a number."""
    if tag := re.search(r"[(\[][^()\[\]]*[)\]]$", name):
        return BLANK, re.sub(r"[\d.,]+", "#", tag[0])
    parts = re.split(r"\d+", name.casefold())
    return (parts[0], "#" + parts[-1]) if parts[1:] else (name, BLANK)


def about_the_person(names: Sequence[str]) -> list[bool]:
    """Which are named like a total, a time or the like, and not as one of a numbered series."""
    sizes = Counter(map(family_of, names))
    return [
        sizes[family_of(name)] < 3
        and (
            bool(_ABOUT.fullmatch(plain_name(name))) or is_person_column(name) or is_other_id(name)
        )
        for name in names
    ]


def person_columns(table: Table, options: DataOptions) -> dict[str, int]:
    """The places of the group and the covariates, by the names that the options give them."""
    asked = {"--group": [options.group] * bool(options.group), "--covariates": options.covariates}
    return {
        name: place
        for option, names in asked.items()
        for name, place in zip(names, places(option, names, table.names), strict=True)
    }


def id_column(table: Table, options: DataOptions, items: Collection[str] = ()) -> int | None:
    """The column named like an id; failing that, a first one that tells all persons apart.
    `items` are those of a fit, if there is one."""
    if options.id == "none" or (options.id is None and options.counts):
        return None
    if options.id is not None:
        return places("--id", [options.id], table.names)[0]
    taken = set(matches(options.drop, table.names)) if table.has_header else set()
    taken.update(matches(items, table.names), person_columns(table, options).values())
    free = {at: name for at, name in enumerate(table.names) if at not in taken}
    named = [at for at, name in free.items() if is_person_column(name)]
    if 0 in free and _SHARED.fullmatch(plain_name(free[0])):
        named += [at for at, name in free.items() if is_other_id(name) and all(table.top(at))]
    if named or 0 not in free or is_counts_name(free[0]):
        return next(iter(named), None)
    if any(0 in matching(pattern, table.names) for pattern in options.items):
        return None
    # With --cut, the items too may have a different number in each row.
    measures = options.cut is not None and _all_differ(table, len(table.names) - 1)
    words = all(number_of(token_of(text)) is None for text in table.top(0))
    is_name = words and table.has_header and bool(items or _NAME.fullmatch(plain_name(free[0])))
    differ = _all_differ(table, 0, 1 if is_name else 10) and not measures
    return 0 if has_row_names(table) or differ else None


def _all_differ(table: Table, column: int, least: int = 10) -> bool:
    labels = list(filter(None, table.top(column)))
    return len(set(labels)) == len(labels) >= least


def has_row_names(table: Table) -> bool:
    unnamed = bool(table.names) and table.names[0] in (BLANK, "Unnamed: 0")
    return table.row_names or (unnamed and any(table.top(0)))


def item_columns(
    table: Table, options: DataOptions, others: Collection[int | None]
) -> dict[int, str]:
    """Their places and names. `others` are the columns that have another job."""
    columns = [at for at in range(has_row_names(table), len(table.names)) if at not in others]
    if table.has_header:
        names = {at: table.names[at] or f"column {at + 1}" for at in columns}
    else:
        names = {at: f"q{number}" for number, at in enumerate(columns, 1)}
    every = [names.get(at, name) for at, name in enumerate(table.names)]
    return {at: names[at] for at in selected(every, options) if at in names}


def selected(names: Sequence[str], options: DataOptions, also: Sequence[str] = ()) -> list[int]:
    """The places that --items and --drop leave. --drop may `also` name these."""
    every = [*names, *also]
    dropped = {every[at] for at in chosen("--drop", options.drop, every)}
    wanted = chosen("--items", options.items, names) if options.items else range(len(names))
    return [at for at in wanted if names[at] not in dropped]


def refuse_repeats(names: Sequence[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"More than one column is named {listed(repeated)}. Give each its own name; "
            "or, if that row is not the header, use --header ROW or --header none."
        )


def keeping(
    items: Sequence[str], names: Sequence[str], every: Sequence[str], options: DataOptions
) -> Cure:
    """The shortest option that leaves `items` of the present `names`. `every` are all columns."""
    wanted = set(items)
    others = list(dict.fromkeys(name for name in names if name not in wanted))
    patterns = patterns_for(items, every)
    if len(others) <= max(_MOST_DROPPED, len(patterns)):
        return Cure({"drop": (*options.drop, *others)})
    return Cure({"items": tuple(patterns)})


def patterns_for(items: Sequence[str], every: Sequence[str]) -> list[str]:
    """Few patterns that fit these of `every` name, and no others."""
    families: dict[tuple[str, str], list[str]] = {}
    for name in items:
        families.setdefault(family_of(name), []).append(name)
    return [pattern for family in families.values() for pattern in _patterns(family, every)]


def _patterns(family: list[str], every: Sequence[str]) -> list[str]:
    start, end = _shared_start(family), _shared_start([name[::-1] for name in family])[::-1]
    pattern = " ".join(f"{start}*{end}".split())
    fits = len(family) > 2 and [every[at] for at in matching(pattern, every)] == family
    return [pattern] if fits else family


def _shared_start(names: list[str]) -> str:
    """Up to the first digit."""
    return re.split(r"\d", os.path.commonprefix(names))[0]  # noqa: RUF071
