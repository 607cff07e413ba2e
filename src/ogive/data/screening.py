"""Checks that come before any sampling, because a fit would hide what they find."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from ogive.arrays import Array, Mask
from ogive.data.classical import item_rest
from ogive.data.columns import is_background_name
from ogive.data.covariances import Covariances, nothing_in_common
from ogive.data.distractors import Choices, better_than_the_key
from ogive.data.limits import FEW_PERSONS
from ogive.data.options import DataOptions
from ogive.data.responses import Responses
from ogive.data.sums import Sums, Tally
from ogive.data.tokens import Finding, as_option, listed, matches, shown
from ogive.errors import InputError
from ogive.text import joined

# A correlation nearer to 0 than this is too weak to refuse an item for, or to rely on.
_WEAK = 0.1
# At most this share of sound data sets is refused.
_FALSE_REFUSALS = 0.001
_COMPLETE = 0.8  # a share of the cells
# Larger data are screened on a random part with this many responses in all, and for each item.
_SAMPLE, _SAMPLE_PER_ITEM = 1_000_000, 1000


def find_faults(
    responses: Responses, options: DataOptions, choices: Choices | None, usable: Mask
) -> list[Finding]:
    """What the user should know. Raises where a fit would mislead."""
    findings = [*_unestimable(responses, usable), *_few_persons(responses.tally)]
    if names := tuple(filter(is_background_name, responses.item_names)):
        message = (
            f"Named like a fact about persons, but fitted as an item: {listed(names)}. "
            "Give such a column to --group, --covariates or --drop."
        )
        findings.append(Finding("background", names, message))
    sample, cells = _sample(responses)
    # In an adaptive test, sound items can seem unrelated.
    if sample.answered.mean() > _COMPLETE * sample.n_items and nothing_in_common(
        Covariances.of(sample)
    ):
        message = (
            "These items measure nothing in common, so a fit may be slow and will mean nothing."
        )
        findings.insert(0, Finding("nothing in common", (), message))
    tally = sample.tally
    forward = _forward(sample, tally)
    if choices is not None:
        found = better_than_the_key(sample, choices._replace(picked=choices.picked[cells]), forward)
        findings += [finding for finding in found if finding.items[0] not in options.reverse]
    correlation, n = item_rest(sample, forward)
    error = 1 / np.sqrt(np.maximum(n - 1, 1))
    clear = special.ndtri(_FALSE_REFUSALS / responses.n_items) * error
    against = correlation < np.minimum(clear, -_WEAK)
    findings += _opposed(responses.item_names, against, correlation, options, findings)
    unrelated = correlation < np.maximum(_WEAK, 2 * error)
    unrelated &= correlation + 2 * error < _typical(correlation, tally)
    if names := _names(responses.item_names, unrelated & ~against):
        message = (
            f"Unrelated to the other items, or nearly so: {listed(names)}. "
            "Leave out with --drop any that is not an item."
        )
        findings.append(Finding("unrelated", names, message))
    return findings


def _typical(correlation: Array, tally: Tally) -> Array:
    """The correlation of an ordinary item of each one's difficulty: less if few fail or pass."""
    proportion = np.where(tally.varies, tally.proportion, 0.5)
    ceiling = np.exp(-0.5 * special.ndtri(proportion) ** 2) / np.sqrt(proportion * (1 - proportion))
    known = (correlation / ceiling)[np.isfinite(correlation)]
    return ceiling * (np.median(known) if len(known) else 0)


def _names(names: tuple[str, ...], which: Mask) -> tuple[str, ...]:
    return tuple(names[place] for place in np.flatnonzero(which))


def _unestimable(responses: Responses, fitted: Mask) -> Iterator[Finding]:
    tally, usable = responses.tally, _names(responses.item_names, responses.tally.varies)
    if len(usable) < 3:
        count = ("No item has", "Only one item has", "Only two items have")[len(usable)]
        what = "both right and wrong" if responses.n_categories == 2 else "varying"
        raise InputError(
            f"{count} {what} answers{f' ({listed(usable)})' if usable else ''}. "
            "Two items or fewer do not identify the model: it takes at least three."
        )
    if responses.answered.max() < 2:
        raise InputError("Nobody answered more than one item, which does not identify the model.")
    answered = tally.answers > 0
    same = answered & ~tally.varies
    wrong, right = same & (responses.n_categories == 2) & (tally.counts[:2] > 0)
    for kind, which, reason in (
        ("empty", ~answered, "nobody answered them"),
        ("constant", right, "all their answers are right"),
        ("constant", wrong, "all their answers are wrong"),
        ("constant", same & ~right & ~wrong, "all their answers are the same"),
    ):
        if names := _names(responses.item_names, which & ~fitted):
            yield Finding(kind, names, f"Items not estimated, as {reason}: {listed(names)}.")


def _few_persons(tally: Tally) -> Iterator[Finding]:
    if (typical := int(np.median(tally.answers[tally.varies]))) < FEW_PERSONS:
        message = (
            f"Only {typical} persons answered a typical item. So small a sample says little about "
            "any item, and the priors will decide most estimates."
        )
        yield Finding("few persons", (), message)


def _sample(responses: Responses) -> tuple[Responses, slice | Mask]:
    """Some persons' responses, and where those stand among all responses."""
    share = max(_SAMPLE, _SAMPLE_PER_ITEM * responses.n_items) / responses.n_responses
    if share >= 1:
        return responses, slice(None)
    chosen = np.random.default_rng(0).random(responses.n_persons) < share
    return responses.of_persons(chosen), np.repeat(chosen, responses.answered)


def _forward(responses: Responses, tally: Tally) -> Mask:
    """The larger of the two sides of the items' first principal component.

    Item–rest correlations alone will not do: with half of the items reversed, all are near 0.
    """
    norm = np.sqrt(np.where(tally.varies, tally.squares, 1))
    sums, worth = Sums(responses), (tally.scores - tally.mean) / norm
    loading = tally.varies * np.linspace(1.1, 0.9, responses.n_items)
    for _ in range(12):
        # Power iteration, with most of each item's correlation with itself taken out.
        totals = sums.by_answer(sums.by_person(*worth * loading))
        before, loading = loading, (worth * totals).sum(axis=0) - 0.8 * loading
        loading /= max(np.abs(loading).max(), 1e-300)
        if np.abs(loading - before).max() < 0.001:
            break
    return loading > 0 if (loading > 0).sum() >= (loading < 0).sum() else loading < 0


def _opposed(
    names: tuple[str, ...],
    against: Mask,
    correlation: Array,
    options: DataOptions,
    findings: list[Finding],
) -> list[Finding]:
    kept = np.full(len(names), "all" in options.keep)
    kept[[at for at in matches(options.keep, names) if at is not None]] = True
    if not (refused := _names(names, against & ~kept)):
        opposed = _names(names, against)
        message = f"Kept, though they run against the other items: {listed(opposed)}."
        return [Finding("reversed", opposed, message)] if opposed else []
    values = [f"{shown(names[i])} ({correlation[i]:.2f})" for i in np.flatnonzero(against & ~kept)]
    lines = [
        "Items that run against the rest, with their correlation with it: "
        f"{joined(values, 12, ', ')}. The model would give them wrong values."
    ]
    if 3 * against.sum() > len(names):
        lines.append(
            f"It may as well be the others that are reversed: {listed(_names(names, ~against))}."
        )
    lines += [f.message for f in findings if f.kind == "distractor" and f.items[0] in refused][:12]
    # An item that is refused once reversed was right before.
    turned = [
        name
        for name in (*options.reverse, *refused)
        if (name in refused) != (name in options.reverse)
    ]
    mend = as_option("--reverse", turned) if turned else "no --reverse"
    lines.append(
        f"{'Mend the key' if options.key else f'Score them the other way with {mend}'}, "
        f"leave them out with {as_option('--drop', [*options.drop, *refused])}, "
        f"or fit them as they are with {as_option('--keep', [*options.keep, *refused])}."
    )
    raise InputError("\n".join(lines))
