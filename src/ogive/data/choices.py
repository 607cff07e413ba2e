"""Scoring raw choices by a key. A choice is text, and is matched exactly first."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive.data.advice import Cure, Refusal
from ogive.data.answers import Answers
from ogive.data.blanks import either_way
from ogive.data.marks import ABSENT, OMITTED
from ogive.data.options import DataOptions
from ogive.data.spellings import Counts, Group, spelling_groups
from ogive.data.tokens import (
    BLANK,
    MISSING_TOKENS,
    code_of,
    code_tokens,
    in_order,
    listed,
    quoted,
    shown,
    token_of,
)
from ogive.errors import InputError

# How programs spell a missing value. `Na` is sodium.
_WRITTEN_MISSING = {"NA", "N/A", "NaN", "NAN", "NULL", "<NA>", "#N/A", "#NULL!", *MISSING_TOKENS}
_OFFERED = 0.03  # of an item's answers


class Keyed(NamedTuple):
    marks: NDArray[np.int8]  # for each kind of answer
    choices: list[str]  # and the choice that it is, in its commonest spelling
    key: dict[str, str]  # written so that it means the same on any data


def by_key(answers: Answers, options: DataOptions) -> Keyed:
    by_item, omitted = answers.by_item(), set(code_tokens(options.wrong))
    missing, marks, choices, key = set(code_tokens(options.missing)), [], [], {}
    spread = _items_with(by_item, MISSING_TOKENS)
    for name, counts, groups in zip(
        answers.item_names, by_item, spelling_groups(by_item), strict=True
    ):
        right, key[name] = _right_texts(name, counts, groups, options)
        for text in counts:
            code, group = code_of(text), groups[token_of(text)]
            if code in omitted or text == BLANK:
                marks.append(OMITTED)
            elif code in missing and text not in right:
                marks.append(ABSENT)
            elif code in MISSING_TOKENS and text not in right:
                marks.append(0 if _is_choice(name, text, counts, spread, options) else ABSENT)
            else:
                marks.append(text in right)
            choices.append(group.texts[0] if group.verdict == "same" else text)
    return Keyed(np.array(marks, np.int8), choices, key)


def _items_with(by_item: list[dict[str, int]], tokens: Collection[str]) -> dict[str, int]:
    texts = [text for counts in by_item for text in counts if token_of(text) in tokens]
    return {text: texts.count(text) for text in set(texts)}


def _is_choice(
    name: str, text: str, counts: Counts, spread: Mapping[str, int], options: DataOptions
) -> bool:
    """Whether a text that usually means missing is one of this item's options."""
    others = [other for other in counts if token_of(other) not in MISSING_TOKENS]
    if all(len(other) == 1 or other.isdecimal() for other in others):
        return False
    if text not in _WRITTEN_MISSING:
        return True
    if (
        text != "."
        and spread[text] == 1
        and counts[text] >= max(3, _OFFERED * sum(counts.values()))
    ):
        wrong, missing = either_way([text], options)
        raise Refusal(
            f"Only {shown(name)} has the answer {quoted(text)}, which may be one of its choices.",
            wrong._replace(when="it is a wrong choice"),
            missing._replace(when="it means missing"),
        )
    return False


def _right_texts(
    name: str, counts: Counts, groups: Mapping[str, Group], options: DataOptions
) -> tuple[set[str], str]:
    """The texts that are right, and the item's key in a form that leaves no doubt."""
    parts, exact = _parts(name, counts, options)
    right: set[str] = set()
    for part in parts:
        texts, verdict = groups.get(token_of(part), Group([], "same"))
        if exact or (verdict == "distinct" and part in texts) or _is_symbol(part, texts):
            right, exact = right | {part}, True
        elif verdict == "same":
            right.update(texts)
        else:
            raise _unsure(name, part, texts, parts, options)
    written = sorted(right | set(parts)) if exact else parts
    return right, "|".join(part.replace("|", r"\|") for part in written) + "|" * exact


def _is_symbol(part: str, texts: list[str]) -> bool:
    """Such as Co or Bb, whose case must count for new persons too, even if it did not here."""
    return (
        len(part) == 2 and texts == [part] and part.lower() != part != part.upper() and part != "No"
    )


def _parts(name: str, counts: Counts, options: DataOptions) -> tuple[list[str], bool]:
    """`A|C` is either choice, and `\\|` a bar inside one. A last bar asks for exact matches."""
    key = options.key[name]
    parts = [part.replace(r"\|", "|").strip() for part in re.split(r"(?<!\\)\|", key)]
    if "|" in key and r"\|" not in key and (key in counts or not parts[0]):
        if all(part in counts for part in parts):
            raise Refusal(
                f"The key of {shown(name)}, {quoted(key)}, is an answer, and so are its parts.",
                _with_key(name, key.replace("|", r"\|"), options, "it is one choice"),
                _with_key(name, f"{key}|", options, "each part is right"),
            )
        return [key], False
    return list(filter(None, parts)), not parts[-1]


def _unsure(
    name: str, part: str, texts: list[str], parts: list[str], options: DataOptions
) -> Refusal:
    def exactly(right: list[str], when: str) -> Cure:
        every = [*(other for other in parts if other != part), *right]
        return _with_key(name, "".join(x.replace("|", r"\|") + "|" for x in every), options, when)

    alone = [
        exactly([text], f"only {shown(text)} is right")
        for text in ([part] if part in texts else texts)
    ]
    reason = f"{shown(name)} has the answers {listed(texts)}, and the key {shown(part)}."
    return Refusal(reason, exactly(texts, "they are one choice"), *alone)


def _with_key(name: str, choice: str, options: DataOptions, when: str) -> Cure:
    return Cure({"key": tuple((options.key | {name: choice}).values())}, when)


def noting_strays(answers: Answers, keyed: Keyed) -> Answers:
    """Short codes that are right for no item may stand for something else than a wrong choice."""
    pairs = list(zip(keyed.choices, keyed.marks.tolist(), strict=True))
    right = {token_of(choice) for choice, mark in pairs if mark == 1}
    wrong = in_order({choice for choice, mark in pairs if mark == 0})
    keys = {token_of(part) for choice in keyed.key.values() for part in choice.split("|")}
    strays = [choice for choice in wrong if token_of(choice) not in right | keys]
    if strays and not right and len(strays) == len(wrong):
        raise InputError(
            f"The answers are {listed(strays)}, but the key has "
            f"{listed(sorted(set(keyed.key.values())))}. Write both in the same codes; answers "
            "that are scored already take --recode 0=0,1=1 in place of a key."
        )
    # A word that one item has is one of its distractors.
    n_items = Counter(keyed.choices)
    strays = [
        choice for choice in strays if n_items[choice] > 1 or not re.search("[a-z]", choice, re.I)
    ]
    message = (
        f"Scored as wrong, and right for no item: {listed(strays)}. "
        "If one stands for an item that was not presented, give it to --missing."
    )
    return answers.noting("codes", (), message) if strays else answers
