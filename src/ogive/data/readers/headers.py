"""Finding the row of names among the rows at the top of a table."""

from collections import Counter
from functools import lru_cache
from itertools import chain, zip_longest
from typing import Any

from ogive.data.readers.blocks import Row
from ogive.data.tokens import BLANK, MISSING_TOKENS, is_person_column, number_of, text_of, token_of

_FEWEST_TO_JUDGE = 8  # rows of answers, by which a further row of names is known


def header_place(rows: list[list[Any]]) -> int | None:
    """The row with most names above the first row of answers, if it names half of the columns.

    An answer is 0, 1, a mark for missing, or a value that comes again in its column.
    """
    token = lru_cache(maxsize=None)(token_of)
    tokens = [list(map(token, cells)) for cells in rows]
    seen = Counter(chain.from_iterable(map(enumerate, tokens)))
    n_columns = len({column for column, text in seen if text})
    best, most = None, n_columns / 2
    for place, row in enumerate(tokens):
        filled = [(column, text) for column, text in enumerate(row) if text]
        names = {text for column, text in filled if seen[column, text] == 1} - MISSING_TOKENS
        if len(filled) > max(most, 2) and any(map(is_person_column, names)):
            return place
        # Items may be named 1, 2, 3, …; otherwise a 0 or a 1 is an answer.
        numbered = ",1,2,3," in f",{','.join(row)}," and row.count("1") == 1
        scored = not numbered and ("0" in row or "1" in row or _are_measures(tokens[place:][:2]))
        if len(names) + numbered > most and not scored:
            # In a wide table, a later row with one name more only adds its row name.
            best, most = place, len(names) + numbered + (n_columns > 3)
        elif scored or 2 * sum(seen[cell] > 1 for cell in filled) > len(filled):
            break
    return best


def _are_measures(rows: list[list[str]]) -> bool:
    """One row of numbers that mostly differ may name the items; two in a row are scores."""
    numbers = ({text for text in row if number_of(text) is not None} - {"0", "1"} for row in rows)
    return all(len(some) > max(len(rows[0]) / 2, 2) for some in numbers)


def label_rows(rows: list[list[Any]], place: int) -> range:
    """The header and the full rows of words next to it, such as a survey's question texts."""
    token = lru_cache(maxsize=None)(token_of)
    below = [list(map(token, cells)) for cells in rows[place + 1 :][3:]]
    if len(below) < _FEWEST_TO_JUDGE:
        return range(place, place + 1)
    columns = (set(column) for column in zip_longest(*below, fillvalue=BLANK))
    answers = {at: some for at, some in enumerate(columns) if 1 < len(some) <= len(below) / 2}

    def holds_labels(cells: list[Any]) -> bool:
        tokens = dict(enumerate(map(token_of, cells)))
        new = [
            tokens.get(at, BLANK) not in {*some, *MISSING_TOKENS} for at, some in answers.items()
        ]
        words = [number_of(tokens.get(at, "0")) is None for at in answers]
        return len(new) > 2 and all(new) and all(words) and len({*map(tokens.get, answers)}) > 2

    first, stop = place, place + 1
    while first and holds_labels(rows[first - 1]) and holds_labels(rows[place]):
        first -= 1
    while holds_labels(rows[stop]):
        stop += 1
    return range(first, stop)


def briefest(rows: list[list[Any]], places: range) -> int:
    """Of several rows of labels, names are the shortest that tell the columns apart."""

    def cost(place: int) -> tuple[int, int]:
        texts = list(map(text_of, rows[place]))
        return -len(set(texts)), sum(map(len, texts))

    return min(places, key=cost)


def column_names(header: list[Any], body: list[Row], n_cells: int) -> list[str]:
    names = [text_of(cell) for cell in header]
    if n_cells == len(names) + 1 and any(text_of(cells[-1]) for _, cells in body):
        return [BLANK, *names]  # R's write.table gives the row names no heading.
    while len(names) > n_cells and not names[-1]:
        names.pop()
    return _with_points_named(names)


def _with_points_named(names: list[str]) -> list[str]:
    """Canvas follows each question's column by one of points, headed only by the most to be had."""
    is_number = [number_of(token_of(name)) is not None for name in names]
    after = [
        at
        for at in range(1, len(names))
        if is_number[at] and names[at - 1] and not is_number[at - 1]
    ]
    if len(after) < max(3, sum(is_number)):
        return names
    renamed = {at: f"{' '.join(names[at - 1].split())} [points]" for at in after}
    return [renamed.get(at, name) for at, name in enumerate(names)]
