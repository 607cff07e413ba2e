"""The right choices of a multiple-choice test."""

from collections.abc import Iterable, Sequence
from itertools import islice

from ogive.data import files
from ogive.data.limits import LIMITS
from ogive.data.options import DataOptions
from ogive.data.tokens import MISSING_TOKENS, listed, matches, text_of, token_of
from ogive.errors import InputError


def resolve_key(options: DataOptions, names: Sequence[str]) -> dict[str, str]:
    """Each item's right choice, or several joined by `|`. An item that has none is left out."""
    key = _read(options, names) if isinstance(options.key, str) else options.key
    if not isinstance(key, dict):
        if len(key) != len(names):
            raise InputError(
                f"The key has {len(key)} choices for {len(names)} items ({listed(names)}). "
                "Give one for each item that is not dropped, or a file with the columns item,key."
            )
        key = dict(zip(names, key, strict=True))
    choices, found = list(key.values()), matches(names, list(key))
    key = {name: choices[i] for name, i in zip(names, found, strict=True) if i is not None}
    return {name: choice for name, choice in key.items() if token_of(choice) not in MISSING_TOKENS}


def _read(options: DataOptions, names: Sequence[str]) -> dict[str, str] | list[str]:
    """Names above or beside their choices, or the choices alone in the order of the items."""
    text = options.key
    if "," in text and not files.is_file(text):
        return [choice.strip() for choice in text.split(",")]
    path = files.existing(text)
    try:
        rows = files.table_rows(path, DataOptions(encoding=options.encoding))
        lines = [list(map(text_of, cells)) for _, cells in islice(rows, 2 * LIMITS["items"])]
    except InputError as error:
        raise InputError(f"The key {text}: {error}") from None
    lines = [line for line in lines if any(line)]
    if len(lines) == 1:
        return list(lines[0][0]) if len(lines[0]) == 1 else list(filter(None, lines[0]))
    if all(len(line) == 1 for line in lines):
        return [line[0] for line in lines]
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
