"""Fixed guesses and slips, from the command line, a file or Python, matched to items by name."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.data.dataset import Dataset
from ogive.data.parameters import parameter_value, read_parameters
from ogive.data.readers.files import is_file
from ogive.data.tokens import listed, quoted, text_of
from ogive.errors import InputError

ASYMPTOTES = ("guess", "slip")
_USAGE = "Write --fix guess=0.25, --fix guess=0.2,slip=0, or give a file with item,guess,slip."


def resolve_fixes(fix: Any, dataset: Dataset) -> dict[str, Array]:
    """One value for each fitted item, NaN where it stays free: what `Problem.build` takes.

    `fix` is "guess=0.25", a file or DataFrame with the columns item, guess and slip, a mapping
    from a parameter to a number, a list or a mapping by item, or a list of those, later ones
    winning.
    """
    fixed: dict[str, Array] = {}
    for parameter, given in _entries(fix):
        if parameter not in ASYMPTOTES:
            raise InputError(f"Only guess and slip can be fixed, not {quoted(parameter)}.")
        values = _for_each_item(parameter, given, dataset.item_names)[dataset.estimated]
        fixed[parameter] = np.where(np.isnan(values), fixed.get(parameter, np.nan), values)
    return fixed


def common_fixes(fix: Any) -> dict[str, float]:
    """For items that have no names: one value for all."""
    given = dict(_entries(fix))
    if any(np.ndim(value) or hasattr(value, "items") for value in given.values()):
        raise InputError("Here, fix all items at one value, as in --fix guess=0.25.")
    return {name: parameter_value(value, f"A fixed {name}") for name, value in given.items()}


def _entries(fix: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(fix, list | tuple):
        for part in fix:
            yield from _entries(part)
    elif isinstance(fix, str) and "=" in fix and not is_file(fix):
        for part in fix.split(","):
            parameter, _, value = part.partition("=")
            if not value.strip():
                raise InputError(f"Cannot read {quoted(fix)}. {_USAGE}")
            yield parameter.strip().lower(), value
    elif isinstance(fix, str | os.PathLike) and not is_file(fix):
        raise InputError(f"There is no file {fix}. {_USAGE}")
    elif isinstance(fix, str | os.PathLike | pd.DataFrame):
        yield from read_parameters(fix, ASYMPTOTES).items()
    elif isinstance(fix, Mapping):
        yield from ((text_of(parameter).lower(), given) for parameter, given in fix.items())
    elif fix is not None:
        raise InputError(f"Cannot fix {quoted(repr(fix))}. {_USAGE}")


def _for_each_item(parameter: str, given: Any, names: tuple[str, ...]) -> Array:
    if hasattr(given, "items"):
        by_name = {text_of(item): value for item, value in given.items()}
        if unknown := sorted(by_name.keys() - set(names)):
            raise InputError(
                f"Cannot fix the {parameter} of {listed(unknown)}: the items are {listed(names)}."
            )
        given = [by_name.get(name) for name in names]
    elif np.ndim(given) == 0:
        given = [given] * len(names)
    if len(given) != len(names):
        raise InputError(
            f"Fix {parameter} at one number, or at one for each of the {len(names)} items."
        )
    return np.array([parameter_value(value, f"A fixed {parameter}") for value in given])
