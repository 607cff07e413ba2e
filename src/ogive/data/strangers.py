"""Rows that are no person: a key, maximum points, a class average, a second header."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ogive.data.advice import Cure, Refusal
from ogive.data.answers import Answers
from ogive.data.columns import about_the_person
from ogive.data.options import DataOptions
from ogive.data.tokens import listed, plain_name, quoted, token_of

EDGE_ROWS = 6  # such rows stand at the top or the bottom
_KEY = r"(answer|scoring|master)?key|(correct|right)(answers?|responses?)?|answers|solutions?"
_SUMMARY = (
    r"max(imum)?(points|score|marks?)?|(points|marks)(possible|available)?|possiblepoints|outof"
    r"|(overall|class|group|item|grand)?(average|avg|mean|totals?)(score)?|sum|median|sd|std(dev)?"
    r"|(percent|proportion)correct|pvalue|difficulty|weights?|teststudent|studenttest"
)
_LABEL = re.compile(f"(?P<key>{_KEY})|{_SUMMARY}")
_MOST_SEARCHED = 20_000  # ids; beyond that, only the edges
_MOST_STRANGERS, _RARE = 20, 0.002  # a text is rare if it has this share of an item's answers


def row_cure(rows: Sequence[int | str], options: DataOptions) -> Cure:
    return Cure({"drop_rows": (*options.drop_rows, *dict.fromkeys(map(str, rows)))})


def refuse_labelled_rows(
    answers: Answers, rows: NDArray, edges: list[tuple[int, str]], options: DataOptions
) -> None:
    """`edges` are the numbers and first cells of the rows at the top and the bottom."""
    ids = answers.person_ids if answers.id_column is not None else ()
    # Among names, a Mr Key in the middle of the list is a person.
    coded = len(ids) <= _MOST_SEARCHED and sum(map(str.isalpha, map(plain_name, ids))) <= EDGE_ROWS
    places = range(len(ids)) if coded else [*range(EDGE_ROWS), *range(-EDGE_ROWS, 0)]
    labels = [(int(rows[at]), ids[at]) for at in places if -len(ids) <= at < len(ids)]
    kept = {name.casefold() for name in options.keep}
    found = {
        row: label
        for row, label in (*labels, *edges)
        if _LABEL.fullmatch(plain_name(label))
        and label.casefold() not in kept
        and label not in answers.texts
    }
    if not found:
        return
    described = ", ".join(f"row {row} ({quoted(label)})" for row, label in sorted(found.items()))
    cure = row_cure(list(found.values()), options)
    if key := _key_in(answers, rows, found, options):
        cure = Cure({**cure.changes, "key": key})
    reason = f"Not a person, by its label: {described}. If it is one, name it in --keep."
    raise Refusal(reason, cure)


def _key_in(
    answers: Answers, rows: NDArray, found: dict[int, str], options: DataOptions
) -> tuple[str, ...]:
    """The choices in the one row that is labelled as a key, if the answers need them."""
    labelled = [row for row, label in found.items() if re.fullmatch(_KEY, plain_name(label))]
    if len(labelled) != 1 or (options.key, options.recode, options.cut) != (None,) * 3:
        return ()
    codes = answers.codes[[int(np.searchsorted(rows, labelled[0]))]].data
    choices = tuple(answers.texts[code] for code in codes)
    return () if {*map(token_of, choices)} <= {"0", "1"} else choices


def refuse_odd_rows(answers: Answers, options: DataOptions) -> None:
    """Rows whose answers hardly anyone else gave, in columns where most answers are common."""
    n_persons, by_item = len(answers.person_ids), answers.by_item()
    most = max(2, min(_RARE * n_persons, _MOST_STRANGERS))
    rare = [[count <= most and len(text) > 1 for text, count in texts.items()] for texts in by_item]
    about = about_the_person(answers.item_names)
    steady = np.array(
        [
            0 < 10 * np.dot(flags, list(texts.values())) < sum(texts.values()) and not other
            for flags, texts, other in zip(rare, by_item, about, strict=True)
        ]
    )
    if steady.sum() < 3:
        return
    odd = answers.per_cell(
        np.array([x and s for flags, s in zip(rare, steady, strict=True) for x in flags])
    )
    persons = np.searchsorted(answers.codes.indptr, np.flatnonzero(odd), side="right") - 1
    persons, counts = np.unique(persons, return_counts=True)
    persons = persons[counts >= max(3, 0.8 * steady.sum())]
    if not 0 < len(persons) <= _MOST_STRANGERS:
        return
    rows = [int(answers.row_of(person, "")) for person in persons]
    cells = [answers.texts[code] for code in answers.codes[[persons[0]]].data]
    if len(set(cells)) > 2:  # one code all along a row is an absent person's
        raise Refusal(
            f"Not a person, by its cells: row {listed(map(str, rows))} ({listed(cells, 4)}). It "
            "seems to hold totals or labels; if it is the header, give its number to --header.",
            row_cure(rows, options),
        )
