"""JSON: records, a line each or in one list, and py-irt's lines."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pandas as pd

from ogive.data.readers.blocks import Row
from ogive.data.tokens import quoted
from ogive.errors import InputError


def is_py_irt(line: str) -> bool:
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        return (
            isinstance((record := json.loads(line))["responses"], dict) and "subject_id" in record
        )
    return False


def py_irt_rows(lines: Iterator[str]) -> Iterator[Row]:
    """Rows of person, item and response."""
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            # Pairs, not dicts, so that an item given twice is noticed.
            record = dict(json.loads(line, object_pairs_hook=tuple))
            person, answers = str(record["subject_id"]), record["responses"]
            if not isinstance(answers, tuple):
                raise TypeError
        except (ValueError, TypeError, KeyError, RecursionError):
            raise InputError(
                f"Line {number} is {quoted(line.strip())}, but each line should be like "
                '{"subject_id": "a", "responses": {"q1": 1, "q2": 0}}.'
            ) from None
        for item, answer in answers or [(None, None)]:
            yield number, [person, item, answer]


def records_frame(lines: Iterator[str], in_a_list: bool) -> pd.DataFrame:
    """Nested keys are joined by dots. Values keep their JSON types, so "0001" stays text."""
    texts = enumerate(["".join(lines)] if in_a_list else lines)
    parsed = [_parsed(text, number) for number, text in texts if text.strip()]
    records = parsed[0] if in_a_list else parsed
    if not all(isinstance(record, dict) for record in records):
        raise InputError('Each record should be like {"id": "a", "item": "q1", "score": 1}.')
    return pd.json_normalize(records)


def _parsed(text: str, lines_before: int) -> Any:
    try:
        return json.loads(text)
    except (json.JSONDecodeError, RecursionError) as error:
        line = lines_before + min(getattr(error, "lineno", 1), text.count("\n"))
        raise InputError(
            f"Line {line} is not whole JSON. Write one record a line, or one list of records."
        ) from None
