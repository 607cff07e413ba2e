"""Test forms: who took which, and whether their takers can share one scale and one population."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse, special
from scipy.sparse import csgraph

from ogive.arrays import Array, Mask
from ogive.data.blanks import item_blocks, membership, presented_blocks
from ogive.data.responses import Responses

# A form has so many takers, and the forms of a design hold this share of all persons. Otherwise
# each person had a test of their own.
_FEWEST_TAKERS, _COVERED, _MOST_FORMS = 20, 0.8, 500
# Those who took only part of a form, and are this few beside its other takers, broke off.
_BROKE_OFF = 0.1
# Forms' takers differ if that is beyond chance and their mean scores have this SD, in the SDs of
# persons' scores. Two forms are then twice as far apart.
_LEVEL, _LEAST_SPREAD = 0.001, 0.05
# If the common items tell the takers of two forms apart this surely, they chose the form.
_ROUTED = 0.98
_MOST_PERSONS = 50_000
_SAMPLE = 1_000_000  # responses, which show most designs


class Forms(NamedTuple):
    """In the order of their first takers."""

    of_person: NDArray[np.intp]
    items: Mask  # (forms, items)

    @property
    def names(self) -> list[str]:
        return [f"form {number + 1}" for number in range(len(self.items))]


def find_forms(responses: Responses) -> Forms | None:
    """None for a single form, and for an adaptive test. Omitted answers change no one's form."""
    if responses.n_responses == responses.n_persons * responses.n_items:
        return None
    if responses.n_responses > 2 * _SAMPLE and not find_forms(responses.sample(_SAMPLE)):
        return None
    given = responses.given
    presented = presented_blocks(given, membership(item_blocks(given)))
    kind, _ = pd.factorize(
        presented @ np.random.default_rng(0).integers(2**48, size=presented.shape[1])
    )
    _, first, takers = np.unique(kind, return_index=True, return_counts=True)
    takers *= responses.answered[first] > 0
    large = np.flatnonzero(takers >= min(_FEWEST_TAKERS, takers.sum() / 5))
    if takers[large].sum() < _COVERED * takers.sum() or len(large) > _MOST_FORMS:
        return None
    shared = (presented[first] @ presented[first[large]].T).toarray()
    sizes = shared[large].diagonal()
    within = (shared[large] == sizes[:, None]) & (takers[large, None] < _BROKE_OFF * takers[large])
    whole = ~within.any(axis=1)
    if whole.sum() < 2:
        return None
    # The form that holds most of a person's blocks, and of those the shortest.
    form = (shared[:, whole] - sizes[whole] / (1 + sizes.max())).argmax(axis=1)[kind]
    answers = (membership(form).T @ given).toarray()
    return Forms(form, answers >= 0.25 * answers.max(axis=1, keepdims=True))


def form_names_like(known: Responses, new: Responses) -> NDArray:
    """For each new person, the shortest of the known forms that holds all their answers, or ""."""
    if not (forms := find_forms(known)):
        return np.full(new.n_persons, "", object)
    order = np.argsort(forms.items.sum(axis=1), kind="stable")
    holds = new.given.astype(np.int32) @ forms.items[order].T == new.answered[:, None]
    return np.where(
        holds.any(axis=1), np.array(forms.names, object)[order][holds.argmax(axis=1)], ""
    )


def separate_parts(
    responses: Responses, anchors: Collection[str], by_group: bool = False
) -> list[list[str]]:
    """The sets of items that no person, or no group, joins. All anchors count as joined."""
    if responses.answered.max() == responses.n_items and not by_group:
        return [list(responses.item_names)]
    if responses.n_responses > 2 * _SAMPLE:
        parts = separate_parts(responses.sample(_SAMPLE), anchors, by_group)
        if parts and len(parts[0]) == responses.n_items:
            return parts
    links = membership(responses.persons.group).T @ responses.given if by_group else responses.given
    names = np.array(responses.item_names, dtype=object)
    links = sparse.vstack([links, np.isin(names, list(anchors))[None]], format="csr", dtype=bool)
    graph = sparse.block_array([[None, links.T], [sparse.csr_array(links.shape, dtype=bool), None]])
    part = csgraph.connected_components(graph, directed=False)[1][: responses.n_items]
    return [names[part == each].tolist() for each in np.flatnonzero(np.bincount(part) > 1)]


def gap_between(forms: Forms, responses: Responses) -> float:
    """The range of the forms' mean scores on shared items, in SDs, allowing for the background.
    It is 0 if chance explains it, or if the test is multistage and the scores caused it."""
    chosen = (
        np.random.default_rng(0).random(responses.n_persons) * responses.n_persons < _MOST_PERSONS
    )
    responses, form = responses.of_persons(chosen), forms.of_person[chosen]
    score = _mean_excess(responses, forms.items.sum(axis=0) > 1)
    if not (has := np.isfinite(score)).any() or _is_routed(
        form, _mean_excess(responses, forms.items.all(axis=0))
    ):
        return 0.0
    persons = responses.persons[has]
    known = sparse.hstack([membership(persons.group), persons.covariates], format="csr")
    without, rank = _residuals(score[has], known)
    left, more = _residuals(score[has], sparse.hstack([known, membership(form[has])], format="csr"))
    variance, df = left.var() + 1e-12, more - rank
    chi2 = (without @ without - left @ left) / variance
    if not df or special.chdtrc(df, chi2) > _LEVEL or chi2 - df < _LEAST_SPREAD**2 * has.sum():
        return 0.0
    return float(np.ptp(pd.Series(without).groupby(form[has]).mean()) / np.sqrt(variance))


def _mean_excess(responses: Responses, among: Mask) -> Array:
    """Over each item's proportion correct. NaN for a person who answered none of those items."""
    some = responses.of_responses(among[responses.item])
    excess = some.sum_by_person(some.correct - some.tally.mean[some.item])
    return excess / np.where(some.answered, some.answered, np.nan)


def _is_routed(form: NDArray, score: Array) -> bool:
    scores = pd.Series(score.round(9), form).dropna()
    if len(means := scores.groupby(level=0).mean()) < 2:
        return False
    low, high = (
        scores[scores.index == each].to_numpy() for each in (means.idxmin(), means.idxmax())
    )
    below = sum(np.searchsorted(np.sort(low), high, side).mean() for side in ("left", "right"))
    return bool(below / 2 > _ROUTED * len(low))


def _residuals(values: Array, design: sparse.csr_array) -> tuple[Array, int]:
    """The least-squares residuals, and the design's rank."""
    cross = (design.T @ design).toarray()
    coefficients, _, rank, _ = np.linalg.lstsq(cross, design.T @ values, rcond=1e-9)
    return values - design @ coefficients, int(rank)
