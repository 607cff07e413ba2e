"""Numbers and verdicts in words, the same in the terminal, a notebook and a report."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ogive.results.fit import Fit

BLANK = "–"
# Chains that would have to be this many times longer need more than patience.
_HOPELESS = 30


def printable(text: object) -> str:
    """Control characters spelled out, so that a name cannot steer a terminal or break an SVG."""
    return "".join(
        each if each.isprintable() or each == "\n" else repr(each)[1:-1] for each in str(text)
    )


def number(value: Any, decimals: int = 2) -> str:
    if value is None or math.isnan(value):
        return BLANK
    return format(value, f"z,.{decimals}f" if abs(value) < 1e12 else ".1e").replace("-", "−")


def significant(value: Any, digits: int = 3) -> str:
    """About so many significant digits, with no exponent."""
    if value is None or not math.isfinite(value) or value == 0:
        return number(value, 0)
    return number(value, max(0, digits - 1 - math.floor(math.log10(abs(value)))))


def joined(names: Sequence[str], most: int = 8) -> str:
    """ "a, b and c" """
    names = list(names) if len(names) <= most else [*names[:most], f"{len(names) - most} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def problem_line(record: Mapping[str, Any]) -> str:
    data, priors = record["data"], record["priors"]
    return (
        f"{record['model'].upper()}, {priors['name'] if priors else 'no'} priors, "
        f"{data['n_persons']:,} persons × {data['n_items']:,} items"
    )


def fit_status(fit: Fit) -> str:
    verdict = fit.verdict
    if not fit.record["settled"]:
        return f"Not converged: {fit.sampler} stopped short of its tolerance."
    if verdict is None:
        return "Converged to a point estimate. This is not MCMC, so its intervals are approximate."
    if verdict.converged:
        return (
            f"Converged: the largest R-hat is {verdict.max_rhat:.3f}, the smallest ESS "
            f"{verdict.min_ess:,.0f}, and {verdict.divergences or 'no'} "
            f"transition{'' if verdict.divergences == 1 else 's'} diverged."
        )
    return f"Not converged: {joined(verdict.faults)}. {advice(fit)}"


def advice(fit: Fit) -> str:
    """What to do about chains that have not converged."""
    from ogive.results.diagnostics import MAX_RHAT, MIN_ESS

    verdict, settings, summary = fit.verdict, fit.record["settings"], fit.summary
    assert verdict is not None
    if settings["chains"] < 2:
        return "Run two or more --chains."
    if math.isnan(verdict.max_rhat + verdict.min_ess):
        return "Run more --warmup and --draws."
    if verdict.diverged:
        return "More draws do not cure divergences: try more --warmup, or tighter --priors."
    poor = (summary.rhat > MAX_RHAT) | (summary.ess_bulk < MIN_ESS) | (summary.ess_tail < MIN_ESS)
    worst_first = [at for at in (-summary.rhat).argsort() if poor[at]]
    items = list(dict.fromkeys(fit.free_parameters[at][0] for at in worst_first))
    where = f"This concerns {joined(items, 5)}."
    # An R-hat of 1 + x goes with about (half-chains) / 2x effective draws.
    factor = max(2, 1.5 * MIN_ESS / verdict.min_ess, 1.5 * (verdict.max_rhat - 1) / (MAX_RHAT - 1))
    draws = int(float(f"{settings['draws'] * min(factor, _HOPELESS):.1e}"))
    if (
        settings["draws"] >= settings["max_draws"] and settings["until_converged"]
    ) or factor > _HOPELESS:
        return (
            f"{where} The chains mix very slowly, or have found different modes. Try a simpler "
            f"model, tighter --priors, another sampler, or --draws {draws} or more."
        )
    return f"{where} Try --draws {draws}."
