"""From answers to ordered categories."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ogive.arrays import Mask
from ogive.data import misfits
from ogive.data.advice import Refusal
from ogive.data.answers import Answers
from ogive.data.blanks import either_way, settle_blanks
from ogive.data.columns import about_the_person, keeping, refuse_repeats
from ogive.data.keys import resolve_key
from ogive.data.limits import MOST_CATEGORIES
from ogive.data.marking import Marked, known_codes, mark
from ogive.data.marks import ABSENT, OMITTED
from ogive.data.options import DataOptions
from ogive.data.responses import Responses
from ogive.data.scales import check_categorical, counted_from, far_numbers, scales_of, series_of
from ogive.data.strangers import refuse_odd_rows
from ogive.data.tokens import (
    BLANK,
    chosen,
    code_of,
    code_tokens,
    in_order,
    listed,
    matches,
    number_of,
    shown,
    text_of,
)
from ogive.errors import InputError
from ogive.text import joined

_BINARY = ["0", "1"]
# By item: its codes from the lowest category up, or only how many there are.
type Known = Mapping[str, Sequence[str] | int]
type Codes = Mapping[str, Counter[str]]  # by item, how often it got each code


def rate(answers: Answers, options: DataOptions, known: Known, fitting: bool) -> Marked:
    """`known` are the categories of a fit's items, or of anchors."""
    if options.key is not None:
        return _partly_keyed(answers, options, known, fitting)
    if given := sorted(options.to_json().keys() & {"recode", "cut"}):
        raise InputError(
            f"--{given[0]} scores answers as right or wrong, and this model takes ordered ones. "
            "Give the order of their codes or labels with --categories."
        )
    marks = known_codes(options)
    if answers.columns:
        refuse_odd_rows(answers, options)
    if not options.items:
        labels = {*code_tokens(options.categories), *_labels_in(known), *_labels_in(answers.orders)}
        answers = misfits.without_words(answers, dict.fromkeys(labels, 0) | marks)
    answers, options = settle_blanks(answers, options)
    refuse_repeats(names := answers.item_names)
    codes = {name: Counter[str]() for name in names}
    for name, texts in zip(names, answers.by_item(), strict=True):
        for text, count in texts.items():
            if marks.get(code := code_of(text), 0) < OMITTED:
                codes[name][code] += count
    if fitting and not options.items:
        _refuse_other_columns(answers, codes, options)
    places = zip(names, matches(names, list(known)), strict=True)
    values, usual = list(known.values()), _labels_in(known)
    known = {name: values[at] for name, at in places if at is not None}
    scales = _scales(codes, known, usual, answers.orders, options)
    usual |= _labels_in(scales)
    turned = [names[at] for at in chosen("--reverse", options.reverse, names)]
    scores = {
        name: _scores(name, codes[name], scales[name], usual, name in turned) for name in names
    }
    kinds = [
        -1 if marks.get(code_of(text)) == ABSENT else scores[name].get(code_of(text), 0)
        for name, texts in zip(names, answers.by_item(), strict=True)
        for text in texts
    ]
    cells = answers.per_cell(np.array(kinds, np.int8))
    answers = _noting(answers, codes, scales, known if fitting else names)
    if min(kinds, default=0) < 0:
        answers, cells = answers.only(cells >= 0), cells[cells >= 0]
    offsets, items = answers.codes.indptr.astype(np.int64), answers.codes.indices.astype(np.int32)
    responses = Responses(offsets, items, cells, answers.person_ids, names)
    responses = responses.with_tops([len(scales[name]) - 1 for name in names])
    return Marked(responses, answers, replace(options, reverse=turned, scales=scales), None)


def _partly_keyed(answers: Answers, options: DataOptions, known: Known, fitting: bool) -> Marked:
    """An exam of choices, which the key scores, and of items with points."""
    key = resolve_key(answers, options)
    answers, options = settle_blanks(answers, options)
    has_key = np.isin(answers.item_names, list(key))
    turned = {
        answers.item_names[at] for at in chosen("--reverse", options.reverse, answers.item_names)
    }

    def part(which: Mask, own_key: Any) -> tuple[Answers, DataOptions]:
        some = answers.select(np.flatnonzero(which).tolist())
        reverse = [name for name in some.item_names if name in turned]
        return some, replace(options, key=own_key, reverse=reverse, blocks=None)

    if has_key.all():
        marked = mark(answers, options, fitting)
        return marked._replace(options=replace(marked.options, scales=dict.fromkeys(key, _BINARY)))
    points = rate(*part(~has_key, None), known, fitting)
    if not key:
        return points._replace(options=replace(points.options, key=options.key))
    some, own = part(has_key, key)
    choices = mark(some, replace(own, missing=(*own.missing, *_undecided(own))), fitting)
    scales = points.options.scales | dict.fromkeys(key, _BINARY)
    names = [name for name in answers.item_names if name in scales]
    both = [each.responses for each in (choices, points)]
    matrix = sparse.hstack([each.plus_one for each in both], format="csr")
    order = pd.Index(both[0].item_names + both[1].item_names).get_indexer(pd.Index(names))
    (matrix := matrix[:, order]).sort_indices()
    offsets, items = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32)
    responses = Responses(offsets, items, matrix.data - 1, answers.person_ids, tuple(names))
    responses = responses.with_tops([len(scales[name]) - 1 for name in names])
    findings = tuple(dict.fromkeys(choices.answers.findings + points.answers.findings))
    options = replace(options, key=choices.options.key, reverse=sorted(turned), scales=scales)
    picked = choices.choices and choices.choices.among(np.isin(names, list(key))[items])
    return Marked(responses, replace(answers, findings=findings), options, picked)


def _undecided(options: DataOptions) -> list[str]:
    """Blanks that are left once all items' have been settled are those of other booklets."""
    return ["blank"] * (BLANK not in code_tokens([*options.wrong, *options.missing]))


def size_of(scale: Sequence[str] | int) -> int:
    return scale if isinstance(scale, int) else len(scale)


def _labels_in(known: Known) -> set[str]:
    return {code for scale in known.values() if not isinstance(scale, int) for code in scale}


def _refuse_other_columns(answers: Answers, codes: Codes, options: DataOptions) -> None:
    """Any column of numbers could pass for an item."""
    names = answers.item_names
    others = [
        name
        for name, about in zip(names, about_the_person(names), strict=True)
        if about or len(codes[name]) > MOST_CATEGORIES
    ]
    if others and len(names) - len(others) >= max(3, len(others)):
        reason = (
            f"Named like no item, or not categorical ({MOST_CATEGORIES + 1} or more different "
            f"values): {listed(others)}. If they are items, name all items with --items."
        )
        items = [name for name in names if name not in others]
        raise Refusal(reason, keeping(items, names, answers.columns or names, options))


def _scales(
    codes: Codes, known: Known, usual: set[str], orders: Known, options: DataOptions
) -> dict[str, list[str]]:
    check_categorical({name: len(own) for name, own in codes.items()})
    stated, scales = code_tokens(options.categories), {}
    for name, own in codes.items():
        size = size_of(known.get(name, 0))
        fits = stated and size in (0, len(stated)) and (size or own.keys() & set(stated))
        scale = stated if fits else known.get(name, 0) or orders.get(name, 0)
        if not isinstance(scale, int):
            scales[name] = list(scale)
    if stated and stated not in scales.values():
        raise InputError(f"No item has the --categories {listed(options.categories)}.")
    _refuse_strays(codes, scales, known, usual, options)
    numbers = {
        name: {float(code): count for code, count in own.items()}
        for name, own in codes.items()
        if name not in scales
    }
    for names in series_of(numbers):
        series = {name: numbers[name] for name in names}
        far = {
            name: x
            for name, x in far_numbers(series).items()
            if name not in (*options.keep, *known)
        }
        if far and "all" not in options.keep:
            texts = in_order({text_of(x) for own in far.values() for x in own})
            reason = (
                f"Far from the other codes, in {listed(far, 6)}: {listed(texts)}. "
                "For a real category, name the item in --keep, or give the scale with --categories."
            )
            raise Refusal(reason, *either_way(texts, options)[::-1])
        sizes = {name: size_of(known[name]) for name in names if name in known}
        found = scales_of(series)
        if sizes:
            first = counted_from({name: series[name] for name in sizes}, sizes)
            found |= {name: list(map(float, range(first, first + n))) for name, n in sizes.items()}
        scales |= {name: list(map(text_of, scale)) for name, scale in found.items()}
    check_categorical({name: len(scale) for name, scale in scales.items()})
    return {name: scales[name] for name in codes}


def _refuse_strays(
    codes: Codes,
    scales: Mapping[str, Sequence[str]],
    known: Known,
    usual: set[str],
    options: DataOptions,
) -> None:
    """Words with no place in an order, and codes that a stated scale lacks. `usual` are the codes
    of all known items."""
    strays = {
        name: [
            code
            for code in own
            if (code not in scales[name] if name in scales else number_of(code) is None)
            and not (name in known and code in usual and number_of(code) is not None)
        ]
        for name, own in codes.items()
    }
    if not (texts := in_order({code for own in strays.values() for code in own})):
        return
    where = listed([name for name, own in strays.items() if own], 6)
    if any(len(own) > 1 and len(own) == len(codes[name]) for name, own in strays.items()):
        raise InputError(
            f"The order of {listed(texts)}, in {where}, is not known. Give it from the lowest up, "
            "as in --categories never,sometimes,often."
        )
    raise Refusal(f"No category of {where}: {listed(texts)}.", *either_way(texts, options)[::-1])


def _scores(
    name: str, codes: Counter[str], scale: Sequence[str], usual: set[str], turned: bool
) -> dict[str, int]:
    """A number that only other items have as a category counts as this one's nearest."""
    scores = {code: place for place, code in enumerate(scale)}
    for code in codes.keys() - scores.keys():
        numbers = [number_of(each) for each in scale]
        if None in numbers or code not in usual:
            raise InputError(
                f"{shown(name)} has the categories {listed(scale)}, and not {shown(code)}. "
                "If that marks no answer, give it to --missing."
            )
        scores[code] = int(np.abs(np.array(numbers) - float(code)).argmin())
    return {code: len(scale) - 1 - place if turned else place for code, place in scores.items()}


def _noting(
    answers: Answers, codes: Codes, scales: Mapping[str, Sequence[str]], settled: Known | Sequence
) -> Answers:
    """`settled` are the items whose thresholds do not depend on these answers."""
    unchosen = {
        name: [code for code in scale if code not in codes[name]]
        for name, scale in scales.items()
        if name not in settled and len(codes[name]) > 1
    }
    beyond = {name: in_order(codes[name].keys() - set(scale)) for name, scale in scales.items()}
    for kind, found, message in (
        ("unchosen", unchosen, "Nobody chose these categories, so the priors place them"),
        ("nearest", beyond, "These count as the item's nearest category, as it has no such one"),
    ):
        if found := {name: own for name, own in found.items() if own}:
            cases = [f"{listed(own, 3)} on {shown(name)}" for name, own in found.items()]
            answers = answers.noting(kind, list(found), f"{message}: {joined(cases, 8, '; ')}.")
    return answers
