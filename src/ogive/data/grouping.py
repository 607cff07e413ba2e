"""Giving responses their background, and refusing designs that one population would misdescribe."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ogive.data.advice import Cure, Refusal
from ogive.data.forms import Forms, find_forms, gap_between, separate_parts
from ogive.data.options import DataOptions
from ogive.data.person_facts import background_of, gaps_in
from ogive.data.responses import Responses
from ogive.data.tokens import Finding, listed
from ogive.errors import InputError
from ogive.text import counted, joined

_AT_RANDOM = Cure({"equivalent_groups": True}, "the forms were assigned at random")


def with_background(
    responses: Responses, about: Mapping[str, NDArray], options: DataOptions
) -> tuple[Responses, list[Finding]]:
    groups, findings = about.get(options.group), list(gaps_in(about))
    if options.group_by_form:
        if not (forms := find_forms(responses)):
            raise InputError(
                "--group-by-form finds no forms: everyone had the same items, or each person "
                "their own. Leave it out, or name a column with --group."
            )
        names = np.array(forms.names, dtype=object)[forms.of_person]
        groups = names if groups is None else groups + ", " + names
        findings.append(Finding("forms", (), _described(forms, responses)))
    if groups is None and not options.covariates:
        return responses, findings
    covariates = {name: about[name] for name in options.covariates}
    background = background_of(groups, options.reference_group, covariates, responses.n_persons)
    return replace(responses, background=background), findings


def _described(forms: Forms, responses: Responses) -> str:
    names, own = np.array(responses.item_names), forms.items & (forms.items.sum(axis=0) == 1)
    parts = [
        f"{name} has {counted(int(items.sum()), 'item')}"
        + f" (alone in having {listed(names[unique], 2)})" * bool(unique.any())
        + f" and {counted(int(takers), 'taker')}"
        for name, items, unique, takers in zip(
            forms.names, forms.items, own, np.bincount(forms.of_person), strict=True
        )
    ]
    return f"Persons are grouped by form: {joined(parts, 6, '; ')}."


def needs_groups(responses: Responses, anchors: Collection[str]) -> bool:
    """Whether anchors alone link the forms, so that nothing says their takers are alike."""
    return bool(anchors) and len(separate_parts(responses, ())) > 1 and bool(find_forms(responses))


def check_design(responses: Responses, options: DataOptions, anchors: Collection[str]) -> None:
    grouped = len(responses.persons.group_names) > 1
    if grouped and len(parts := separate_parts(responses, anchors, by_group=True)) > 1:
        raise InputError(
            f"{_unlinked('groups', parts)} Link them with --anchor; or, if they were formed at "
            "random, give --equivalent-groups in place of the groups."
        )
    if (
        options.equivalent_groups
        or responses.n_responses == responses.n_persons * responses.n_items
    ):
        return
    if len(parts := separate_parts(responses, anchors)) > 1:
        raise Refusal(
            f"{_unlinked('forms', parts)} Link them with --anchor, or fit each alone.", _AT_RANDOM
        )
    if (forms := find_forms(responses)) and (gap := gap_between(forms, responses)):
        raise Refusal(
            f"Persons took {len(forms.items)} different forms, and on the common items the forms' "
            f"takers differ by up to {gap:.2f} SDs. As one group, they would seem too alike.",
            Cure({"group_by_form": True}, "they may differ"),
            _AT_RANDOM,
        )


def _unlinked(what: str, parts: list[list[str]]) -> str:
    sets = "; ".join(listed(part, 3) for part in parts[:4])
    return (
        f"These {what} have no item in common, so they cannot be put on one scale: "
        f"{len(parts):,} sets of items are apart ({sets})."
    )
