"""The right choices of a multiple-choice test."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

from ogive.data.advice import Refusal
from ogive.data.answers import Answers
from ogive.data.columns import about_the_person, family_of, keeping
from ogive.data.limits import LIMITS
from ogive.data.options import DataOptions
from ogive.data.readers import files
from ogive.data.readers.tables import rows_of
from ogive.data.tokens import listed, matches, plain_name, text_of, token_of
from ogive.errors import InputError

_HEADINGS = {
    "key",
    "keys",
    "answer",
    "answers",
    "answerkey",
    "correct",
    "correctanswer",
    "solution",
}


def resolve_key(answers: Answers, options: DataOptions) -> dict[str, str]:
    """Each item's right choice, or several joined by `|`. An item that has none is left out."""
    names = answers.item_names
    key = answers.key or (_read(options, names) if isinstance(options.key, str) else options.key)
    if not isinstance(key, Mapping):
        if len(key) != len(names):
            raise _miscounted(answers, key, options)
        key = dict(zip(names, key, strict=True))
    choices, found = list(key.values()), matches(names, list(key))
    key = {name: choices[i] for name, i in zip(names, found, strict=True) if i is not None}
    return {name: choice for name, choice in key.items() if choice}


def _miscounted(answers: Answers, key: Sequence[str], options: DataOptions) -> InputError:
    """The items are likely the columns in which the key's choices are common."""
    names, choices = (
        answers.item_names,
        {token_of(part) for each in key for part in each.split("|")},
    )
    reason = f"The key has {len(key)} choices for {len(names)} items ({listed(names)})."
    about, families = about_the_person(names), dict[tuple[str, str], list[str]]()
    for name, texts, other in zip(names, answers.by_item(), about, strict=True):
        if not other and len(choices & {*map(token_of, texts)}) >= min(2, len(choices)):
            families.setdefault(family_of(name), []).append(name)
    every = [name for name in names if name in families.get(family_of(name), ())]
    fitting = [some for some in (every, *families.values()) if len(some) == len(key)]
    if len({*map(tuple, fitting)}) == 1:
        return Refusal(reason, keeping(fitting[0], names, answers.columns or names, options))
    return InputError(
        f"{reason} Give one for each item that is not dropped, or a file with the columns item,key."
    )


def _read(options: DataOptions, names: Sequence[str]) -> dict[str, str] | list[str]:
    """Names above or beside their choices, or the choices alone in the order of the items."""
    text = options.key
    if "," in text and not files.is_file(text):
        return [choice.strip() for choice in next(csv.reader([text], skipinitialspace=True))]
    if re.fullmatch(r"[^\W_]+( [^\W_]+)*", text) and not files.is_file(text):
        return list(text.replace(" ", ""))
    path = files.existing(text)
    try:
        rows = rows_of(path, DataOptions(encoding=options.encoding))
        lines = [list(map(text_of, cells)) for _, cells in islice(rows, 2 * LIMITS["items"])]
    except InputError as error:
        raise InputError(f"The key {text}: {error}") from None
    lines = [line for line in lines if any(line)]
    if len(lines) == 1:
        return list(lines[0][0]) if len(lines[0]) == 1 else list(filter(None, lines[0]))
    if all(sum(map(bool, line)) == 1 for line in lines):
        choices = [max(line) for line in lines]
        choices = choices[1:] if choices and plain_name(choices[0]) in _HEADINGS else choices
        return list(choices[0]) if len(choices) == 1 else choices
    known = {name.casefold() for name in names}

    def n_known(cells: Iterable[str]) -> int:
        return sum(cell.casefold() in known for cell in cells)

    pairs = [(line[0], line[1]) for line in lines if len(line) > 1]
    if n_known(header := max(lines, key=n_known)) > n_known(name for name, _ in pairs):
        if header != lines[-2]:
            raise InputError(f"The key {text} should have one row of choices below the names.")
        pairs = list(zip(header, lines[-1], strict=False))
    key = dict(pairs)
    if twice := [name for name, choice in pairs if name and key[name] != choice]:
        raise InputError(f"The key {text} has more than one entry for {listed(twice)}.")
    return key
