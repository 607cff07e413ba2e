"""Cells that have no score: what their columns are, and which options would mend them."""

import re
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive.data.advice import Cure, Refusal
from ogive.data.answers import Answers
from ogive.data.blanks import either_way
from ogive.data.columns import about_the_person, family_of, keeping, patterns_for
from ogive.data.marks import OMITTED, UNKNOWN
from ogive.data.options import DataOptions
from ogive.data.tokens import code_of, in_order, listed, number_of, quoted, shown, text_of
from ogive.errors import InputError
from ogive.text import joined

_GRADING = {"correct": 1, "right": 1, "incorrect": 0, "wrong": 0, "✓": 1, "✔": 1, "✗": 0, "✘": 0}
_POLAR = _GRADING | {"yes": 1, "y": 1, "pass": 1, "t": 1, "no": 0, "n": 0, "fail": 0, "f": 0}
_FAR_CODE = re.compile(r"-\d+|[6-9]\d?|[789]{3,}")  # as data files mark what is no score
_MOST_LEVELS, _MOST_CODES, _RARE = 12, 3, 0.01


class Column(NamedTuple):
    name: str
    counts: Mapping[str, int]  # of its texts that are neither missing nor omitted
    unknown: list[str]  # those that have no score
    levels: set[float]  # its numbers, but for the codes
    codes: list[str]  # its texts that seem to stand for no answer
    kind: Literal["binary", "weighted", "graded", "words", "other"]


def without_words(answers: Answers, known: Mapping[str, int], keep: Container[str] = ()) -> Answers:
    """Names, remarks and the like: columns of words alone, in a table that is mostly scores.
    `known` has the codes' marks."""
    if "other" in known:
        return answers
    names = answers.item_names
    codes = [
        {c for c in map(code_of, texts) if known.get(c, 0) < OMITTED} for texts in answers.by_item()
    ]
    scores = [
        name in keep or any(c in known or number_of(c) is not None for c in own)
        for name, own in zip(names, codes, strict=True)
    ]
    families = {family_of(name) for name, scored in zip(names, scores, strict=True) if scored}
    words = [
        bool(own) and not scored and family_of(name) not in families and not own <= _GRADING.keys()
        for name, own, scored in zip(names, codes, scores, strict=True)
    ]
    if not 0 < sum(words) < sum(scores):
        return answers
    left_out = [name for name, word in zip(names, words, strict=True) if word]
    message = f"Left out, as they hold words and no scores: {listed(left_out)}."
    return answers.select([at for at, word in enumerate(words) if not word]).noting(
        "words", left_out, message
    )


def refusal(answers: Answers, marks: NDArray, options: DataOptions) -> InputError:
    """`marks` has one for each kind of answer."""
    each, columns = iter(marks.tolist()), []
    for name, texts in zip(answers.item_names, answers.by_item(), strict=True):
        own = {text: mark for text in texts if (mark := next(each)) < OMITTED}
        unknown = [text for text, mark in own.items() if mark == UNKNOWN]
        columns.append(_profile(name, {text: texts[text] for text in own}, unknown, options))
    items = _likely_items(columns)
    others = [column for column in columns if column.unknown and column.name not in items]
    if others and len(items) >= 3 and not options.items:
        return _not_items(answers, items, others, options)
    reason = _described(answers, marks, columns, options)
    if _are_ordered(columns, options):
        reason += (
            "\nTo fit ordered categories, use --model graded (rating scales), gpcm (partial "
            "credit), pcm (equal slopes) or 3pl+gpcm (with guessing on the two-category items)."
        )
    cures = _cures([column for column in columns if column.unknown], columns, options)
    if isinstance(cures, str):
        return InputError(f"{reason}\n{cures}")
    return Refusal(reason, *cures)


def _are_ordered(columns: list[Column], options: DataOptions) -> bool:
    scored = (options.recode, options.cut) != (None, None)
    return not scored and any(column.kind in ("graded", "words") for column in columns)


def _profile(name: str, counts: dict[str, int], unknown: list[str], options: DataOptions) -> Column:
    numbers = {text: number_of(code_of(text)) for text in counts}
    values, total = (
        {number for number in numbers.values() if number is not None},
        sum(counts.values()),
    )

    def is_code(text: str) -> bool:
        if (number := numbers[text]) is None or options.recode:
            return True
        far = _FAR_CODE.fullmatch(text_of(number)) and len(values) > 2
        run = {number - step for step in range(int(min(abs(number), _MOST_LEVELS)))} <= values
        return bool(far and (number < 0 or not run)) or (
            {0, 1} < values and not (run and number > 2) and counts[text] <= _RARE * total
        )

    codes = list(filter(is_code, unknown))
    scored = [text for text in counts if text not in codes]
    levels = {number for text in scored if (number := numbers[text]) is not None}
    if counts and (len(codes) > _MOST_CODES or not scored):
        return Column(name, counts, unknown, values, [], "other" if values else "words")
    if len(codes) == len(unknown):
        return Column(name, counts, unknown, levels, codes, "binary")
    if len(levels - {0}) == 1 and min(levels) >= 0:
        return Column(name, counts, unknown, levels, codes, "weighted")
    return Column(
        name, counts, unknown, levels, codes, "graded" if len(levels) <= _MOST_LEVELS else "other"
    )


def _likely_items(columns: list[Column]) -> list[str]:
    """Columns of right and wrong, columns of a few levels that come in a series, and the rest of
    their series. Where there are none, series of choices."""
    about = about_the_person([column.name for column in columns])
    columns = [column for column, other in zip(columns, about, strict=True) if not other]
    sizes = Counter(family_of(column.name) for column in columns)
    graded = sum(column.kind == "graded" for column in columns)

    def is_scored(column: Column) -> bool:
        varies = len({*map(code_of, column.counts)}) > 1
        if column.kind == "graded":
            return sizes[family_of(column.name)] > 1 or graded > 2
        if column.kind == "words":
            return {*map(code_of, column.counts)} <= _GRADING.keys()
        return column.kind in ("binary", "weighted") and varies

    scored = Counter(family_of(column.name) for column in filter(is_scored, columns))
    series = {family for family, count in scored.items() if 2 * count >= sizes[family]}
    if scored.total() < 3:
        series = {family for family, size in sizes.items() if size >= 3}
    if not series or max(map(sizes.__getitem__, series)) < 3:  # then a constant one may be an item
        series |= {
            family_of(column.name)
            for column in columns
            if column.kind == "binary" and column.counts
        }
    return [
        c.name
        for c in columns
        if family_of(c.name) in series or (is_scored(c) and scored.total() >= 3)
    ]


def _not_items(
    answers: Answers, items: list[str], others: list[Column], options: DataOptions
) -> Refusal:
    names = answers.item_names
    if len(others) == 1 and _are_counts(answers, others[0], items):
        reason = (
            f"No row comes twice, so {shown(others[0].name)} seems to count the persons in each."
        )
        return Refusal(reason, Cure({"counts": others[0].name}))
    examples = [f"{shown(c.name)} ({listed(in_order(c.unknown)[:2])})" for c in others]
    reason = f"These columns hold no right and wrong answers: {joined(examples, 6, ', ')}."
    if any(column.kind == "graded" for column in others) and len(others) < 3:
        reason += " If one is an item with partial credit, use --model gpcm, or --cut NAME=NUMBER."
    return Refusal(reason, keeping(items, names, answers.columns or names, options))


def _are_counts(answers: Answers, column: Column, items: list[str]) -> bool:
    """Among so many persons, some would give the same answers."""
    n_rows, whole = (
        len(answers.person_ids),
        all(code_of(text).isdecimal() for text in column.counts),
    )
    if (
        not whole
        or not 9 * 2 ** min(len(items), 60) < n_rows**2
        or n_rows > 2 ** min(len(items), 60)
    ):
        return False
    rows = answers.codes[:, np.flatnonzero(np.isin(answers.item_names, items))].toarray()
    return len(np.unique(rows, axis=0)) == n_rows


def _described(
    answers: Answers, marks: NDArray, columns: list[Column], options: DataOptions
) -> str:
    """Where the first cell without a score is, and what else there is."""
    first = int(answers.per_cell(marks == UNKNOWN).argmax())
    name = answers.item_names[answers.codes.indices[first]]
    expected = "in --recode" if options.recode else "0, 1" if options.cut is None else "a number"
    lines = [
        f"Row {answers.row_of(answers.person_of(first), name)}, column {shown(name)} holds "
        f"{quoted(answers.texts[answers.codes.data[first]])}, which is not {expected} or missing."
    ]
    faulty = [column for column in columns if column.unknown]
    if sum(column.counts[text] for column in faulty for text in column.unknown) > 1:
        for column in faulty[:8]:
            common = sorted(column.unknown, key=lambda text: -column.counts[text])
            found = [f"{shown(text)} ({column.counts[text]:,}×)" for text in common]
            lines.append(f"  {shown(column.name)}: {joined(found, 6, ', ')}")
        lines += [f"  and {len(faulty) - 8:,} more columns"] * (len(faulty) > 8)
    return "\n".join(lines)


def _cures(faulty: list[Column], columns: list[Column], options: DataOptions) -> list[Cure] | str:
    """Or, where only the user can know, a sentence on the ways to score."""
    unknown = {code_of(text) for column in faulty for text in column.unknown}
    used = {code_of(text) for column in columns for text in column.counts}
    known = [f"{code}={score}" for code, score in (options.recode or {"0": 0, "1": 1}).items()]
    polar = {code: _POLAR[code] for code in sorted(unknown & _POLAR.keys())}
    if (
        len({*polar.values()}) == 2
        and len(unknown) - len(polar) < _MOST_CODES
        and options.cut is None
    ):
        known = [pair for pair in known if pair.partition("=")[0] in used or options.recode]
        return [Cure({"recode": (*known, *(f"{code}={score}" for code, score in polar.items()))})]
    if codes := {text for column in faulty for text in column.codes}:
        return either_way(in_order(codes)[:_MOST_LEVELS], options)
    if options.recode or options.cut is not None:
        return "Add them to the way of scoring, or leave out those columns with --drop."
    if len(used) == 1:
        return [
            Cure(
                {"recode": (f"{min(used)}=1",), "wrong": (*options.wrong, "blank")},
                "that is a tick",
            )
        ]
    if used == {"1", "2"}:
        return [Cure({"recode": f"1={one},2={1 - one}"}, f"{2 - one} is right") for one in (0, 1)]
    kinds = {column.kind for column in faulty}
    if kinds == {"weighted"}:
        return [Cure({"cut": "max"})]
    if kinds <= {"weighted", "graded"} and any(
        c.kind != "graded" and 0 in c.levels for c in columns
    ):
        least = min(level for column in columns for level in column.levels if level > 0)
        return [
            Cure({"cut": "max"}, "only full marks are to count as right"),
            Cure({"cut": text_of(least)}, "any credit is"),
        ]
    return (
        "If these are choices, give the right ones with --key FILE. Score other codes with "
        "--recode (as in no=0,yes=1), and ratings with --cut. If they mark unanswered items, "
        "use --missing or --wrong."
    )


def constants_refusal(
    lost: Mapping[str, Mapping[str, int]], names: Sequence[str], options: DataOptions
) -> InputError:
    """`lost` has, for each item that the options make constant, the marks of its texts."""
    way = next(
        (name for name in ("key", "cut", "recode") if getattr(options, name) is not None), None
    )
    first = next(iter(lost))
    reason = (
        f"{f'--{way}' if way else '--missing or --wrong'} would give everyone the same score on "
        f"{listed(lost)}, though the answers differ: "
        f"{shown(first)} has {listed(in_order(lost[first]))}."
    )
    binary = all(
        {*map(code_of, own)} >= {"0", "1"}
        and len(own) <= 2 + sum(m >= OMITTED for m in own.values())
        for own in lost.values()
    )
    if isinstance(options.cut, float) and binary and len(lost) < len(names):
        patterns = patterns_for([name for name in names if name not in lost], names)
        cuts = tuple(f"{pattern}={text_of(options.cut)}" for pattern in patterns)
        return Refusal(reason, Cure({"cut": cuts}))
    if 2 * len(lost) > len(names) or not way:
        return InputError(f"{reason} Check that option.")
    mend = f" Its key is {shown(options.key[first].rstrip('|'))}." if way == "key" else ""
    keep = Cure({"keep": (*options.keep, *lost)}, "that is so")
    return Refusal(f"{reason}{mend} If that is a mistake, mend --{way}.", keep)
