"""From the texts in a table's person columns to a `Background`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ogive.arrays import Array
from ogive.data.background import EVERYONE, Background, Term
from ogive.data.limits import FEW_PERSONS, check_size
from ogive.data.tokens import (
    MISSING_TOKENS,
    Finding,
    listed,
    natural_key,
    number_of,
    shown,
    token_of,
)
from ogive.errors import InputError
from ogive.text import counted

UNKNOWN = "(missing)"
_MOST_LEVELS = 100  # of one categorical covariate


def background_of(
    groups: NDArray | None, reference: str | None, columns: Mapping[str, NDArray], n_persons: int
) -> Background:
    """From each person's group and covariates, as texts."""
    background = Background.none(n_persons)
    if groups is not None:
        levels = _levels(labels := _labels(groups))
        check_size("groups", len(levels))
        sizes = np.bincount(_places(labels, levels))
        usual = levels[np.argmax(sizes >= min(FEW_PERSONS, int(sizes.max())))]
        levels.insert(0, levels.pop(_reference_among(levels, reference or usual)))
        background = Background(_places(labels, levels), background.covariates, tuple(levels))
    terms = [term for name, texts in columns.items() for term in _terms(name, texts)]
    check_size("covariates", len(terms))
    values = _values(terms, columns, n_persons)
    centres = np.nanmean(values, axis=0)
    values = np.nan_to_num(values - centres)
    scales = values.std(axis=0)
    _refuse_redundant(
        terms, values / np.where(scales > 1e-9 * np.abs(centres), scales, np.inf), background
    )
    terms = [
        term._replace(centre=float(centre), scale=float(scale))
        for term, centre, scale in zip(terms, centres, scales, strict=True)
    ]
    return replace(background, covariates=values / scales, terms=tuple(terms))


def background_like(
    known: Background, groups: NDArray | None, columns: Mapping[str, NDArray], n_persons: int
) -> Background:
    """Of new persons. One whose place is not known is put in a further group, `EVERYONE`."""
    n_groups, values = len(known.group_names), np.zeros((n_persons, len(known.terms)))
    group = np.full(n_persons, -(n_groups > 1), np.int32)
    if groups is not None:
        group = _places(_labels(groups), known.group_names)
    if {term.column for term in known.terms} <= columns.keys():
        centres, scales = np.reshape([(term.centre, term.scale) for term in known.terms], (-1, 2)).T
        values = np.nan_to_num((_values(known.terms, columns, n_persons) - centres) / scales)
    else:
        group[:] = -1
    values[group < 0] = 0
    names = (*known.group_names, EVERYONE)
    return Background(np.where(group < 0, n_groups, group), values, names, known.terms)


def gaps_in(columns: Mapping[str, NDArray]) -> Iterator[Finding]:
    for name, texts in columns.items():
        if count := int(_is_missing(texts).sum()):
            who = counted(count, "person")
            message = f"{shown(name)} is missing for {who}, who get a mean of their own."
            yield Finding("background", (), message)


def _is_missing(texts: NDArray) -> NDArray[np.bool_]:
    return pd.Series(texts, dtype="str").str.lower().isin(MISSING_TOKENS).to_numpy()


def _labels(texts: NDArray) -> NDArray:
    """Spellings of one label, such as `Male` and `male` or `1` and `1.0`, become the commonest."""
    commonest: dict[str, str] = {}
    counts = (
        pd.Series(texts).value_counts().sort_index().sort_values(ascending=False, kind="stable")
    )
    spelled = {text: commonest.setdefault(token_of(text), text) for text in counts.index}
    return np.where(_is_missing(texts), UNKNOWN, pd.Series(texts).map(spelled).to_numpy(object))


def _levels(labels: NDArray) -> list[str]:
    return sorted(pd.unique(labels), key=lambda text: (text == UNKNOWN, natural_key(text)))


def _places(labels: NDArray, levels: Sequence[str]) -> NDArray[np.int32]:
    """−1 for a label that is none of them."""
    place, found = pd.factorize(labels)
    by_token = {token_of(level): at for at, level in enumerate(levels)}
    return np.array([by_token.get(token_of(label), -1) for label in found], np.int32)[place]


def _reference_among(levels: list[str], reference: str) -> int:
    if len(levels) < 2:
        raise InputError(f"Everyone is in one group, {shown(levels[0])}. Leave out the group.")
    place = _places(np.array([reference], object), levels)[0]
    if place < 0:
        raise InputError(
            f"--reference-group is {shown(reference)}, but the groups are {listed(levels)}."
        )
    return int(place)


def _numbers(texts: NDArray) -> Array:
    numbers = pd.to_numeric(pd.Series(texts), errors="coerce").to_numpy(float, copy=True)
    place, odd = pd.factorize(texts[unread := ~np.isfinite(numbers)])
    numbers[unread] = np.array([number_of(token_of(text)) for text in odd], float)[place]
    return numbers


def _terms(name: str, texts: NDArray) -> list[Term]:
    missing, read = _is_missing(texts), np.isfinite(_numbers(texts))
    if read.any() and (read | missing).all():
        return [
            Term(name, name, None),
            *[Term(f"{name}={UNKNOWN}", name, UNKNOWN)] * bool(missing.any()),
        ]
    levels = _levels(_labels(texts))
    if len(np.unique(texts[read])) > max(10, len(np.unique(texts[~read]))):
        raise InputError(
            f"The covariate {shown(name)} holds numbers, but also "
            f"{listed(np.unique(texts[~read & ~missing]), 4)}. Mend those cells, or empty them."
        )
    if not 1 < len(levels) <= _MOST_LEVELS:
        raise InputError(
            f"The covariate {shown(name)} has {counted(len(levels), 'category label')}, and needs "
            f"2 to {_MOST_LEVELS}. Leave it out of --covariates."
        )
    return [Term(f"{name}={level}", name, level, against=levels[0]) for level in levels[1:]]


def _values(terms: Sequence[Term], columns: Mapping[str, NDArray], n_persons: int) -> Array:
    values, levels = np.empty((n_persons, len(terms))), dict[str, list[int]]()
    for at, term in enumerate(terms):
        if term.level is None:
            values[:, at] = _numbers(columns[term.column])
        elif term.level == UNKNOWN:
            values[:, at] = _is_missing(columns[term.column])
        else:
            levels.setdefault(term.column, []).append(at)
    for column, own in levels.items():
        place = _places(_labels(columns[column]), [terms[at].level or "" for at in own])
        values[:, own] = place[:, None] == np.arange(len(own))
        if first := terms[own[0]].against:
            others = _labels(columns[column])[place < 0]
            if (new := others[_places(others, [first, UNKNOWN]) < 0]).size:
                raise InputError(
                    f"The covariate {shown(column)} has {listed(pd.unique(new), 4)}, which nobody "
                    "in the fit had. Mend those cells, or empty them."
                )
        if not any(term.column == column and term.level == UNKNOWN for term in terms):
            # Only new persons can lack it then. They get the average, and not the first level.
            values[np.ix_(_is_missing(columns[column]), own)] = np.nan
    return values


def _refuse_redundant(terms: list[Term], values: Array, background: Background) -> None:
    within = values - pd.DataFrame(values).groupby(background.group).transform("mean").to_numpy()
    # R's diagonal is what each column has that those before it lack.
    own = np.abs(np.linalg.qr(within, mode="r").diagonal()) if terms else np.zeros(0)
    if (redundant := np.flatnonzero(own < 1e-6 * np.sqrt(len(values)))).size:
        raise InputError(
            f"The covariate {shown(terms[redundant[0]].name)} is constant, or follows from the "
            "group and the covariates before it. Leave it out of --covariates."
        )
