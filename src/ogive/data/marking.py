"""From answers to right and wrong."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive.data import misfits
from ogive.data.advice import Cure, Refusal
from ogive.data.answers import Answers
from ogive.data.blanks import SKIPPED, settle_blanks
from ogive.data.choices import by_key, noting_strays
from ogive.data.columns import about_the_person, keeping, refuse_repeats
from ogive.data.cuts import item_cuts
from ogive.data.distractors import Choices
from ogive.data.keys import resolve_key
from ogive.data.marks import ABSENT, OMITTED, UNKNOWN
from ogive.data.options import DataOptions
from ogive.data.responses import Responses
from ogive.data.strangers import refuse_odd_rows
from ogive.data.tokens import (
    BLANK,
    MISSING_TOKENS,
    chosen,
    code_of,
    code_tokens,
    in_order,
    listed,
    number_of,
    token_of,
)
from ogive.errors import InputError


class Marked(NamedTuple):
    responses: Responses
    answers: Answers  # with the findings
    options: DataOptions  # that score new persons alike, and need no key file
    choices: Choices | None


def mark(answers: Answers, options: DataOptions, fitting: bool) -> Marked:
    """With `fitting`, these are a test's data, and not only some new persons'."""
    turned = chosen("--reverse", options.reverse, answers.item_names)
    options = replace(options, reverse=[answers.item_names[at] for at in turned])
    if _are_plain(answers, options):
        marks, choices = np.zeros(answers.codes.nnz, np.int8), None
        for code in (at for at, text in enumerate(answers.texts) if code_of(text) == "1"):
            marks |= answers.codes.data == code
    else:
        answers, options, kinds, names = _marked_kinds(answers, options, fitting)
        if fitting:
            _refuse_new_constants(answers, kinds, options)
        marks = answers.per_cell(kinds)
        choices = Choices.of(answers, names, kinds) if names else None
        if (kinds == ABSENT).any():
            answers, marks = answers.only(held := marks != ABSENT), marks[marks != ABSENT]
            choices = choices and choices._replace(picked=choices.picked[held])
    refuse_repeats(answers.item_names)
    if options.reverse:
        marks ^= np.isin(answers.item_names, options.reverse)[answers.codes.indices]
    responses = Responses(
        answers.codes.indptr.astype(np.int64),
        answers.codes.indices.astype(np.int32, copy=False),
        np.equal(marks, 1, out=marks, casting="unsafe"),
        answers.person_ids,
        answers.item_names,
    )
    if fitting and options.key is None:
        _refuse_ticks(responses, options)
    return Marked(responses, answers, options, choices)


def _are_plain(answers: Answers, options: DataOptions) -> bool:
    given = options.to_json().keys() & {"key", "recode", "cut", "wrong", "missing"}
    return not given and all(code_of(text) in ("0", "1") for text in answers.texts[1:])


def _marked_kinds(
    answers: Answers, options: DataOptions, fitting: bool
) -> tuple[Answers, DataOptions, NDArray[np.int8], list[str]]:
    """The items' answers, a mark for each kind of them and, under a key, the choice that it is."""
    if answers.columns:
        refuse_odd_rows(answers, options)
    if options.key is not None:
        answers, options = settle_blanks(*_only_keyed(answers, options))
        keyed = by_key(answers, options)
        return noting_strays(answers, keyed), replace(options, key=keyed.key), *keyed[:2]
    if not options.items:
        answers = misfits.without_words(answers, known_codes(options))
    if fitting and options.cut is not None and not options.items:
        _refuse_totals(answers, options)
    answers, options = settle_blanks(answers, options)
    marks, options = _by_code(answers, options, fitting)
    if (marks == UNKNOWN).any():
        raise misfits.refusal(answers, marks, options)
    if options.recode and fitting:
        _refuse_uneven_reversal(answers, marks, options)
    return _noting_codes(answers, marks, options), options, marks, []


def known_codes(options: DataOptions) -> dict[str, int]:
    recode = options.recode or {"0": 0, "1": 1}
    wrong = [BLANK if code == SKIPPED else code for code in code_tokens(options.wrong)]
    known = dict.fromkeys([*MISSING_TOKENS, *code_tokens(options.missing)], ABSENT)
    scores = zip(code_tokens(recode), recode.values(), strict=True)
    known |= {code: score for code, score in scores if options.recode or code not in known}
    return known | dict.fromkeys(wrong, OMITTED)


def _by_code(answers: Answers, options: DataOptions, fitting: bool) -> tuple[NDArray, DataOptions]:
    known, cuts = known_codes(options), dict[str, float]()
    codes = [list(map(code_of, texts)) for texts in answers.by_item()]
    if options.cut is not None:
        ratings = (
            (number_of(code) for code in own if known.get(code, 0) < OMITTED) for own in codes
        )
        numbers = [{number for number in own if number is not None} for own in ratings]
        cuts = item_cuts(answers.item_names, numbers, options, fitting)
        if fitting and (options.reverse or not isinstance(options.cut, float)):
            options = replace(options, cut=cuts)

    def mark_of(code: str, cut: float | None) -> int:
        if cut is None or known.get(code, 0) >= OMITTED:
            return known.get(code, known.get("other", UNKNOWN))
        return UNKNOWN if (number := number_of(code)) is None else int(number >= cut)

    pairs = zip(answers.item_names, codes, strict=True)
    return np.array(
        [mark_of(code, cuts.get(n)) for n, own in pairs for code in own], np.int8
    ), options


def _noting_codes(answers: Answers, marks: NDArray, options: DataOptions) -> Answers:
    """These rules take any value, so a stray 99 would otherwise pass unseen."""
    if options.cut is None and "other" not in code_tokens(options.recode or ()):
        return answers
    texts = np.array([text for texts in answers.by_item() for text in texts], dtype=object)
    wrong, right = (listed(in_order(set(texts[marks == value]))) or "nothing" for value in (0, 1))
    varies = " It depends on the item." * bool(set(texts[marks == 0]) & set(texts[marks == 1]))
    return answers.noting("codes", (), f"Scored as 0: {wrong}. Scored as 1: {right}.{varies}")


def _only_keyed(answers: Answers, options: DataOptions) -> tuple[Answers, DataOptions]:
    key, by_item = resolve_key(answers, options), answers.by_item()
    # NA in a key is no choice, unless the item offers it among other words.
    for name, texts in zip(answers.item_names, by_item, strict=True):
        offered = key.get(name) in texts and sum(len(text) > 1 for text in texts) > 1
        if token_of(key.get(name)) in MISSING_TOKENS and not offered and (texts or name not in key):
            key.pop(name, None)
    if len(key) < len(answers.item_names) and not options.items:
        choices = {token_of(part): 0 for choice in key.values() for part in choice.split("|")}
        answers = misfits.without_words(answers, known_codes(options) | choices, keep=key)
    if lacking := [name for name in answers.item_names if name not in key]:
        reason = f"The key has no choice for {listed(lacking)}."
        if not key:
            raise InputError(f"{reason} Its names must be those of the data's columns.")
        cure = keeping(
            list(key), answers.item_names, answers.columns or answers.item_names, options
        )
        raise Refusal(f"{reason} If those are items, add them to it.", cure)
    return answers, replace(options, key=key)


def _refuse_totals(answers: Answers, options: DataOptions) -> None:
    """--cut would make an item of any column of numbers."""
    names = answers.item_names
    items = [name for name, other in zip(names, about_the_person(names), strict=True) if not other]
    if 3 <= len(items) < len(names) and not isinstance(options.cut, dict):
        reason = f"Named like no item: {listed([name for name in names if name not in items])}."
        cure = keeping(items, names, answers.columns or names, options)
        raise Refusal(f"{reason} If they are items, name all items with --items.", cure)


def _by_item(answers: Answers, marks: NDArray) -> list[tuple[str, dict[str, int]]]:
    """Each item's name, and the mark of each of its texts."""
    each = iter(marks.tolist())
    own = ({text: next(each) for text in texts} for texts in answers.by_item())
    return list(zip(answers.item_names, own, strict=True))


def _refuse_uneven_reversal(answers: Answers, marks: NDArray, options: DataOptions) -> None:
    turned = {
        (code_of(text), mark)
        for name, own in _by_item(answers, marks)
        for text, mark in own.items()
        if name in options.reverse and mark in (0, 1)
    }
    if len(turned) > 2 and 2 * sum(mark for _, mark in turned) != len(turned):
        raise InputError(
            f"--recode splits {listed(in_order(code for code, _ in turned))} unevenly, so with "
            "--reverse a middle answer would score 1 on some items and 0 on others. Write the "
            "ratings as numbers and use --cut, which mirrors the scale."
        )


def _refuse_new_constants(answers: Answers, marks: NDArray, options: DataOptions) -> None:
    """Items whose answers differ, but whose scores under the options do not."""
    items = _by_item(answers, marks)
    scores = [{mark % 2 for mark in own.values() if mark != ABSENT} for _, own in items]
    # A code that varying items have too is a real one, such as a 9 on an item that all got right.
    real = {
        text
        for (_, own), found in zip(items, scores, strict=True)
        if len(found) > 1
        for text in own
    }
    lost = {
        name: own
        for (name, own), found in zip(items, scores, strict=True)
        if len(found) == 1
        and name not in options.keep
        and "|" not in (options.key or {}).get(name, "").rstrip("|")
        and len(
            {code_of(t) for t, mark in own.items() if mark < OMITTED or t not in real}
            - MISSING_TOKENS
        )
        > 1
    }
    if (
        lost
        and "all" not in options.keep
        and not (options.key and all(1 in o.values() for o in lost.values()))
    ):
        raise misfits.constants_refusal(lost, [name for name, _ in items], options)


def _refuse_ticks(responses: Responses, options: DataOptions) -> None:
    n_cells = responses.n_persons * responses.n_items
    if 0 < responses.n_responses < n_cells and responses.correct.all() and not options.missing:
        reason = "Every answer is right, and the other cells are blank, as where ticks mark them."
        raise Refusal(reason, Cure({"wrong": (*options.wrong, "blank")}))
