"""From answers to right and wrong, and what to tell the user when that cannot be done."""

from collections.abc import Container
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ogive.arrays import Mask
from ogive.data.answers import Answers, code_tokens
from ogive.data.keys import resolve_key
from ogive.data.options import DataOptions
from ogive.data.responses import Responses
from ogive.data.tokens import as_option, listed, number_of, places, quoted, shown, token_of
from ogive.errors import InputError
from ogive.text import joined

# Marks beside 0 and 1. An omitted answer is wrong whichever way its item runs.
_UNKNOWN, _OMITTED = -1, 2


def mark(answers: Answers, options: DataOptions) -> tuple[Responses, Answers, DataOptions]:
    """The responses; the answers behind them, cell for cell; and options that need no key file."""
    tokens = [token_of(text) for text in answers.texts]
    omitted = set(code_tokens(options.wrong))
    if options.key is not None:
        options = replace(options, key=resolve_key(options, answers.item_names))
        answers = _only_keyed(answers, tokens, options)
        marks, answers = _by_key(answers, tokens, omitted, options.key)
    else:
        marks, answers = _by_code(answers, _marks(tokens, omitted, options), options)
    if turned := places("--reverse", options.reverse, answers.item_names):
        options = replace(options, reverse=[answers.item_names[i] for i in turned])
        marks ^= np.isin(np.arange(len(answers.item_names)), turned)[answers.codes.indices]
    responses = Responses(
        answers.codes.indptr.astype(np.int64),
        answers.codes.indices.astype(np.int32, copy=False),
        (marks == 1).view(np.int8),
        answers.person_ids,
        answers.item_names,
    )
    return responses, answers, options


def _marks(tokens: list[str], omitted: set[str], options: DataOptions) -> NDArray[np.int8]:
    recode = options.recode or {"0": 0, "1": 1}
    known = dict(zip(code_tokens(list(recode)), recode.values(), strict=True))

    def mark_of(token: str) -> int:
        if token in omitted:
            return _OMITTED
        if options.cut is None:
            return known.get(token, known.get("other", _UNKNOWN))
        number = number_of(token)
        return _UNKNOWN if number is None else int(number >= options.cut)

    return np.array([_OMITTED, *map(mark_of, tokens[1:])], dtype=np.int8)


def _by_code(
    answers: Answers, marks: NDArray[np.int8], options: DataOptions
) -> tuple[NDArray[np.int8], Answers]:
    if (marks == _UNKNOWN).any():
        answers = _without_words(answers, marks)
        if (unknown := (marks == _UNKNOWN)[answers.codes.data]).any():
            raise _refusal(answers, unknown, options)
    if options.cut is not None or "other" in code_tokens(list(options.recode or ())):
        # These rules take any value, so a stray 99 would otherwise pass unseen.
        used = _used_codes(answers)
        wrong, right = (
            listed(_sorted([answers.texts[code] for code in used if marks[code] == value]))
            for value in (0, 1)
        )
        message = f"Scored as 0: {wrong or 'nothing'}. Scored as 1: {right or 'nothing'}."
        answers = answers.noting("codes", (), message)
    return marks[answers.codes.data], answers


def _used_codes(answers: Answers) -> list[int]:
    """Columns that were left out may have had codes of their own."""
    used = np.zeros(len(answers.texts), bool)
    used[answers.codes.data[:100_000]] = True
    if not used[1:].all():
        used[answers.codes.data] = True
    return np.flatnonzero(used).tolist()


def _sorted(texts: list[str]) -> list[str]:
    return sorted(texts, key=lambda text: (number_of(token_of(text)) or 0, text))


def _without_words(answers: Answers, marks: NDArray[np.int8], keep: Container[str] = ()) -> Answers:
    """Names, remarks and the like: columns of words alone, in a table that is mostly scores."""
    is_word = np.array([number_of(token_of(text)) is None for text in answers.texts])
    code, item = answers.codes.data, answers.codes.indices
    words, scores = np.zeros((2, len(answers.item_names)), bool)
    words[item[(is_word & (marks == _UNKNOWN))[code]]] = True
    scores[item[((~is_word | (marks != _UNKNOWN)) & (marks != _OMITTED))[code]]] = True
    words &= ~scores & np.array([name not in keep for name in answers.item_names], bool)
    if not 0 < words.sum() < scores.sum():
        return answers
    names = [answers.item_names[i] for i in np.flatnonzero(words)]
    message = f"Left out, as they hold words and no scores: {listed(names)}."
    return answers.select(np.flatnonzero(~words).tolist()).noting("words", names, message)


def _only_keyed(answers: Answers, tokens: list[str], options: DataOptions) -> Answers:
    if len(options.key) < len(answers.item_names):
        choices = {token_of(part) for choice in options.key.values() for part in choice.split("|")}
        marks = np.array([0 if token in choices else _UNKNOWN for token in tokens], np.int8)
        answers = _without_words(answers, marks, keep=options.key)
    if lacking := [name for name in answers.item_names if name not in options.key]:
        raise InputError(
            f"The key has no choice for {listed(lacking)}. Add to the key, or use "
            f"{as_option('--drop', [*options.drop, *lacking])}."
        )
    return answers


def _by_key(
    answers: Answers, tokens: list[str], omitted: set[str], key: dict[str, str]
) -> tuple[NDArray[np.int8], Answers]:
    right = [list(map(token_of, key[name].split("|"))) for name in answers.item_names]
    number = {token: n for n, token in enumerate({token for some in right for token in some}, 1)}
    chosen = np.array([number.get(token, 0) for token in tokens], np.min_scalar_type(len(number)))
    code, item = answers.codes.data, answers.codes.indices
    marks = np.zeros(len(code), np.int8)
    for turn in range(max(map(len, right), default=0)):
        wanted = np.array([number[some[turn % len(some)]] for some in right], chosen.dtype)
        for part in (slice(first, first + 100_000) for first in range(0, len(code), 100_000)):
            marks[part] |= chosen.take(code[part]) == wanted.take(item[part])
    if omitted:
        marks[np.array([token in omitted for token in tokens])[code]] = _OMITTED
    used = [code for code in _used_codes(answers) if tokens[code] not in omitted]
    if strays := _sorted([answers.texts[code] for code in used if not chosen[code]]):
        if len(strays) == len(used):
            raise InputError(
                f"The answers are {listed(strays)}, but the key has "
                f"{listed(sorted(set(key.values())))}. Write both in the same codes; answers "
                "that are scored already take --recode 0=0,1=1 in place of a key."
            )
        message = (
            f"Scored as wrong, and right for no item: {listed(strays)}. "
            "If one stands for an item that was not presented, give it to --missing."
        )
        answers = answers.noting("codes", (), message)
    return marks, answers


def _refusal(answers: Answers, unknown: Mask, options: DataOptions) -> InputError:
    """Where the first cell without a score is, what else there is, and the likely cure."""
    code, item = answers.codes.data, answers.codes.indices
    first = int(unknown.argmax())
    person = int(np.searchsorted(answers.codes.indptr, first, side="right")) - 1
    name = answers.item_names[item[first]]
    expected = "a number" if options.cut is not None else "0, 1"
    lines = [
        f"Row {answers.row_of(person, name)}, column {shown(name)} holds "
        f"{quoted(answers.texts[code[first]])}, which is not "
        f"{'in --recode' if options.recode else expected} or missing."
    ]
    # A million such cells say all there is to say.
    cells = np.flatnonzero(unknown[first : first + 5_000_000])[:1_000_000] + first
    counts = pd.DataFrame({"item": item[cells], "code": code[cells]}).value_counts()
    columns = counts.groupby(level="item")
    one_row = len(cells) > 2 and cells[-1] < answers.codes.indptr[person + 1]
    if one_row and len(answers.person_ids) > 1:
        return InputError(
            f"{lines[0]} It has {len(cells):,} such cells, and no other row has any. If it holds "
            "totals or labels, delete it; if it is the header, give its number to --header; "
            "if they are codes, give them to --missing or --wrong."
        )
    if len(cells) > 1:
        for _, (place, column) in zip(range(8), columns, strict=False):
            found = [f"{shown(answers.texts[c])} ({n:,}×)" for (_, c), n in column.items()]
            lines.append(f"  {shown(answers.item_names[place])}: {joined(found, 6, ', ')}")
        if columns.ngroups > 8:
            lines.append(f"  and {columns.ngroups - 8:,} more columns")
    return InputError("\n".join([*lines, _cure(answers, counts, unknown.mean(), options)]))


def _cure(answers: Answers, counts: pd.Series, share: float, options: DataOptions) -> str:
    names = answers.item_names
    used = {token_of(answers.texts[code]) for code in _used_codes(answers)}
    if "0" not in used and {"1", "2"} <= used and len(used) < 5 and "3" not in used:
        return (
            "The codes 1 and 2 can mean either: use --recode 1=0,2=1 if 2 is right, "
            "--recode 1=1,2=0 if 1 is, or --key if they are choices."
        )
    columns = counts.groupby(level="item")
    if share > 0.3 and 2 * columns.ngroups > len(names) and not options.recode:
        return (
            "If these are choices, give the right ones with --key FILE. Score other codes with "
            "--recode (as in no=0,yes=1), and ratings with --cut. If they mark unanswered items, "
            "use --missing or --wrong."
        )
    # A column with many strange values, or little else, is hardly an item.
    answered = pd.Series(answers.codes.indices[:5_000_000]).value_counts()
    mostly = columns.sum() > 0.5 * answered.reindex(columns.sum().index)
    others = [names[place] for place in mostly.index[mostly | (columns.size() > 3)]]
    if others and 2 * len(others) <= len(names):
        return (
            f"Leave out what is not an item with {as_option('--drop', [*options.drop, *others])}, "
            "or name the column of person ids with --id."
        )
    texts = _sorted([answers.texts[code] for code in counts.index.unique("code")])[:12]
    return (
        f"Use {as_option('--missing', [*options.missing, *texts])} for items that were not "
        f"presented, or {as_option('--wrong', [*options.wrong, *texts])} for omitted answers. "
        "Partial credit needs --cut."
    )
