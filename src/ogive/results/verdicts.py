"""A comparison in plain words: who agrees, who converged, who is fastest."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pandas as pd

from ogive.results.agreement import Pair
from ogive.results.status import advice, history_line, modes_line
from ogive.text import BLANK, Statement, joined, number, significant

if TYPE_CHECKING:
    from ogive.results.comparison import Comparison, Entry


def statements(comparison: Comparison) -> list[Statement]:
    parts = (
        _disagreement,
        _convergence,
        _agreement,
        _speed,
        _unconverged,
        _discarded,
        _estimators,
        _absent,
    )
    return [statement for part in parts for statement in part(comparison)]


def _disagreement(comparison: Comparison) -> Iterator[Statement]:
    agreement = comparison.agreement
    for label in agreement.odd:
        pairs = [pair for pair in agreement.disputes if label in (pair.first, pair.second)]
        others = [pair.second if pair.first == label else pair.first for pair in pairs]
        headline = f"{label} is the odd one out: it disagrees with {joined(others)}."
        yield Statement("loud", headline, f"{_difference(pairs[0])} Do not rely on {label}.")
    unsettled = [
        pair for pair in agreement.disputes if {pair.first, pair.second}.isdisjoint(agreement.odd)
    ]
    if unsettled:
        names = [label for label, agrees in agreement.agrees.items() if not agrees]
        headline = f"{joined([name for name in names if name not in agreement.odd])} disagree."
        cure = "To learn which is right, add a sampler or a --reference."
        yield Statement("loud", headline, f"{_difference(unsettled[0])} {cure}")


def _difference(pair: Pair) -> str:
    first, second = (number(value, 3) for value in pair.values)
    return (
        f"The {pair.fact.words} is {first} by {pair.first} and {second} by {pair.second}: "
        f"{pair.z:.1f} Monte Carlo errors apart, where chance explains up to {pair.limit:.1f}."
    )


def _ran(comparison: Comparison) -> list[Entry]:
    """The MCMC samplers that ran in this comparison."""
    mcmc = comparison.mcmc
    return [each for each in comparison.entries if each.label in mcmc and each.status != "stored"]


def _convergence(comparison: Comparison) -> Iterator[Statement]:
    ran = _ran(comparison)
    good = [entry.label for entry in ran if entry.values("converged").all()]
    bad = [entry.label for entry in ran if entry.label not in good]
    if good:
        rest = f"{joined(bad)} did not." if bad else ""
        yield Statement("warn" if bad else "good", f"{joined(good, 20)} converged.", rest)
    elif bad:
        detail = "So there is no winner, and agreement is not judged."
        yield Statement("bad", "No MCMC sampler converged.", detail)


def _agreement(comparison: Comparison) -> Iterator[Statement]:
    agreement, reference = comparison.agreement, comparison.record["reference"]
    agreeing = [label for label, agrees in agreement.agrees.items() if agrees]
    pairs = [pair for pair in agreement.pairs if {pair.first, pair.second} <= set(agreeing)]
    if pairs:
        worst = max(pairs, key=lambda pair: pair.z)
        detail = (
            "The items' means, SDs and correlations, and the abilities, differ by at most "
            f"{worst.z:.1f} Monte Carlo errors, and chance explains up to {worst.limit:.1f}."
        )
        yield Statement("good", f"{joined(agreeing, 20)} agree.", detail)
    elif not agreement.agrees and any(fit.converged for fit in comparison.mcmc.values()):
        yield Statement("plain", "Agreement is not judged.", "That takes two converged samplers.")
    if reference and not (reference in comparison.mcmc and comparison[reference].converged):
        detail = "It has no converged result."
        yield Statement("warn", f"{reference} cannot serve as the reference.", detail)


def ranking(comparison: Comparison) -> list[Any]:
    """The rows of those that may win, best first: converged, undisputed, and timed here."""
    table = comparison.table
    fit_to_win = table["converged"].fillna(False) & table["agrees"].fillna(True)
    rows = table[fit_to_win & (table["status"] == "ok") & table["ess_per_s"].notna()]
    return list(rows.sort_values("ess_per_s", ascending=False).itertuples())


def _speed(comparison: Comparison) -> Iterator[Statement]:
    if not (ranked := ranking(comparison)):
        return
    best, *rest = ranked
    rate = f"{significant(best.ess_per_s)} effective draws per CPU second"
    if not rest:
        yield Statement("plain", f"{best.sampler} gave {rate}.")
        return
    ratios = [
        f"{significant(best.ess_per_s / row.ess_per_s, 2)} times {row.sampler}'s" for row in rest
    ]
    detail = f"It gave {rate}: {joined(ratios, most=len(ratios))}."
    if best.ess_per_s_lower <= rest[0].ess_per_s_upper:
        detail += f" Its interval overlaps {rest[0].sampler}'s, so that order may be chance."
    elif math.isnan(best.ess_per_s_lower) and best.ess_per_s < 2 * rest[0].ess_per_s:
        detail += " With one seed, a lead this small may be chance: use --repeats."
    yield Statement("good", f"{best.sampler} is fastest.", detail)
    if comparison.record["settings"]["until_converged"]:
        soonest = sorted(ranked, key=lambda row: row.converged_s)
        times = [f"{row.sampler} {significant(row.converged_s, 2)}" for row in soonest]
        yield Statement("plain", "CPU seconds to a converged posterior:", f"{joined(times, 20)}.")


def _unconverged(comparison: Comparison) -> Iterator[Statement]:
    for entry in _ran(comparison):
        fit, converged = comparison[entry.label], entry.values("converged")
        if not fit.record["settled"]:
            yield Statement("warn", f"{entry.label} stopped short of its tolerance.")
        elif not fit.converged and fit.verdict:
            cure = advice(fit).replace("--draws ", f"--option {entry.label}.draws=")
            classic = " It would pass the papers' rule, a classic R-hat under 1.1."
            detail = f"In its run, {joined(fit.faults)}."
            detail += classic if fit.verdict.converged_classic and not fit.record["faults"] else ""
            parts = detail, history_line(fit.record), modes_line(fit), cure
            yield Statement(
                "warn", f"{entry.label} did not converge.", " ".join(filter(None, parts))
            )
        elif not converged.all():
            count = f"{int(converged.sum())} of {len(converged)} repeats"
            cure = "--budget" if fit.record["settings"]["until_converged"] else "--draws"
            yield Statement("warn", f"{entry.label} converged in only {count}.", f"Raise {cure}.")


def _discarded(comparison: Comparison) -> Iterator[Statement]:
    for entry in _ran(comparison):
        fit = comparison[entry.label]
        if fit.converged and any(event["discarded"] for event in fit.record["history"] or ()):
            headline = f"{entry.label} converged only after draws were discarded."
            yield Statement("plain", headline, history_line(fit.record))


def _estimators(comparison: Comparison) -> Iterator[Statement]:
    for row in comparison.table.itertuples():
        if (fit := comparison.fits.get(row.sampler)) is None or not fit.approximate:
            continue
        detail = f"It took {significant(row.cpu_s, 2)} CPU seconds"
        detail += "." if fit.converged else f". {fit.status}"
        if not math.isnan(row.max_shift_sd):
            distance = f"{significant(row.max_shift_sd, 2)} posterior SDs"
            detail += f" Its estimates are within {distance} of {comparison.baseline}'s means."
        yield Statement(
            "plain" if fit.converged else "warn", f"{row.sampler} gives point estimates.", detail
        )


def _absent(comparison: Comparison) -> Iterator[Statement]:
    for entry in comparison.entries:
        if entry.status == "skipped":
            yield Statement("plain", f"{entry.label} was skipped.", entry.reason)
        elif entry.status == "over budget":
            yield Statement("warn", f"{entry.label} ran over its budget.", entry.reason)
        elif entry.status == "not run":
            yield Statement("warn", f"{entry.label} did not run.", "The comparison was cut short.")
        elif entry.label in comparison.failed:
            yield Statement("bad", f"{entry.label} {entry.status}.", entry.reason)


def yes_or_no(flag: Any) -> str:
    return BLANK if pd.isna(flag) else "yes" if flag else "no"


def brief_table(comparison: Comparison) -> tuple[list[str], list[list[str]]]:
    """Headings and rows that fit an 80-column terminal."""
    rows = [_brief_row(row) for row in comparison.table.itertuples()]
    return list(rows[0]), [list(row.values()) for row in rows]


def _brief_row(row: Any) -> dict[str, str]:
    ran = row.status == "ok"
    return {
        "sampler": row.sampler,
        "status": ("converged" if row.converged else "unconverged") if ran else row.status,
        "agrees": yes_or_no(row.agrees),
        "wall s": significant(row.wall_s, 2),
        "CPU s": significant(row.cpu_s, 2),
        "ESS": number(row.min_ess, 0),
        "ESS/s": significant(row.ess_per_s),
        "R-hat": number(row.max_rhat, 3),
        "div.": BLANK if pd.isna(row.divergences) else f"{row.divergences:,}",
    }
