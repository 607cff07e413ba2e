"""A comparison in plain words: who agrees, who converged, who is fastest."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pandas as pd

from ogive.results.agreement import Pair
from ogive.results.status import advice, history_line, modes_line
from ogive.results.storage import provenance
from ogive.text import BLANK, Statement, joined, number, significant

if TYPE_CHECKING:
    from ogive.results.comparison import Comparison, Entry


def statements(comparison: Comparison) -> list[Statement]:
    parts = (
        _disagreement,
        _convergence,
        _agreement,
        _speed,
        _machines,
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


def ran_to_convergence(comparison: Comparison) -> bool:
    """Otherwise lengths were fixed, and a time says little of how soon a sampler converges."""
    return all(comparison[e.label].record["settings"]["until_converged"] for e in _ran(comparison))


def ranking(comparison: Comparison) -> list[Any]:
    """The rows of those that may win, best first: converged, undisputed, and timed here."""
    table = comparison.table
    fit_to_win = table["converged"].fillna(False) & table["agrees"].fillna(True)
    rows = table[fit_to_win & (table["status"] == "ok") & table["ess_per_s"].notna()]
    if ran_to_convergence(comparison):
        return list(rows.sort_values("converged_s").itertuples())
    return list(rows.sort_values("ess_per_s", ascending=False).itertuples())


def _speed(comparison: Comparison) -> Iterator[Statement]:
    if not (ranked := ranking(comparison)):
        return
    best, *rest = ranked
    timed = ran_to_convergence(comparison)
    rate = f"gave {significant(best.ess_per_s)} effective draws per CPU second"
    time = f"reached a converged posterior in {significant(best.converged_s, 2)} CPU seconds"
    if not rest:
        yield Statement("plain", f"{best.sampler} {f'{time}, and ' * timed}{rate}.")
        return
    rates = [f"{significant(best.ess_per_s / r.ess_per_s, 2)} times {r.sampler}'s" for r in rest]
    times = [f"{row.sampler} in {significant(row.converged_s, 2)}" for row in rest]
    detail = f"It {time}; {joined(times, len(times))}. " * timed
    detail += f"It {rate}: {joined(rates, len(rates))}.{_doubt(best, rest[0], timed)}"
    yield Statement("good", f"{best.sampler} is fastest.", detail)


def _doubt(best: Any, second: Any, timed: bool) -> str:
    lead, overlap = (
        best.ess_per_s / second.ess_per_s,
        best.ess_per_s_lower <= second.ess_per_s_upper,
    )
    if timed:
        lead = second.converged_s / best.converged_s
        overlap = second.converged_s_lower <= best.converged_s_upper
    if overlap:
        return f" Its interval overlaps {second.sampler}'s, so that order may be chance."
    if best.repeats == 1 and lead < 2:
        return " With one seed, a lead this small may be chance: use --repeats."
    return ""


def _machines(comparison: Comparison) -> Iterator[Statement]:
    records: list[Any] = [e.fit.record for e in comparison.entries if e.fit and e.status == "ok"]
    processors = {(provenance() | record)["hardware"]["processor"] for record in records}
    if len(processors) > 1:
        detail = f"They come from {joined(sorted(processors))}. Run all on one machine."
        yield Statement("warn", "The times cannot be compared.", detail)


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
        detail = f"It took {significant(row.cpu_s, 2)} CPU seconds."
        detail += "" if fit.converged else f" {fit.status}"
        what = "gives point estimates" if fit.point_estimate else "is an approximation"
        yield Statement(
            "plain" if fit.converged else "warn",
            f"{row.sampler} {what}.",
            f"{detail} {_errors(row, comparison.yardstick)}",
        )


def _errors(row: Any, yardstick: str | None) -> str:
    if yardstick is None:
        return "Its error is not judged, since that takes a converged MCMC sampler."
    text = (
        f"Against {yardstick}, its means are off by {number(row.mean_error)} posterior SDs "
        f"(root mean square; at most {number(row.max_shift_sd)})"
    )
    if math.isnan(row.sd_error):
        return f"{text}."
    ends = f"its intervals' ends by {number(row.interval_error)} SDs"
    return f"{text}, its SDs by {row.sd_error:.0%} and {ends}."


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


def outcome_of(row: Any) -> str:
    if row.status != "ok":
        return row.status
    if not row.converged:
        return "unconverged"
    return "approximate" if row.kind == "approximation" else "converged"


def brief_table(comparison: Comparison) -> tuple[list[str], list[list[str]]]:
    """Headings and rows that fit an 80-column terminal."""
    rows = [_brief_row(row) for row in comparison.table.itertuples()]
    return list(rows[0]), [list(row.values()) for row in rows]


def _brief_row(row: Any) -> dict[str, str]:
    return {
        "sampler": row.sampler,
        "status": outcome_of(row),
        "agrees": yes_or_no(row.agrees),
        "wall s": significant(row.wall_s, 2),
        "CPU s": significant(row.cpu_s, 2),
        "ESS": number(row.min_ess, 0),
        "ESS/s": significant(row.ess_per_s),
        "R-hat": number(row.max_rhat, 3),
        "div.": BLANK if pd.isna(row.divergences) else f"{row.divergences:,}",
    }
