"""A fit's verdict on its own computation, and what to do if it is bad."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ogive.diagnostics import MAX_RHAT, MIN_ESS
from ogive.text import counted, joined

if TYPE_CHECKING:
    from ogive.results.fit import Fit

# Chains that would have to be this many times longer need more than patience.
_HOPELESS = 30
# A mode is worth naming if it has this share of the draws, or of the main mode's mass.
_NAMED_SHARE = 0.02


def fit_status(fit: Fit) -> str:
    parts = [_headline(fit), history_line(fit.record), modes_line(fit)]
    return " ".join(filter(None, [*parts, "" if fit.converged else advice(fit)]))


def _headline(fit: Fit) -> str:
    verdict = fit.verdict
    if not fit.record["settled"]:
        return f"Not converged: {fit.sampler} stopped short of its tolerance."
    if fit.faults:
        return f"Not converged: {joined(fit.faults)}."
    if verdict is None and not fit.point_estimate:
        return (
            "These draws are from an approximation, whose error only MCMC can show: "
            "`ogive compare` measures it."
        )
    if verdict is None:
        return "Converged to a point estimate. This is not MCMC, so its intervals are approximate."
    kept = " kept" if any(event["divergences"] for event in fit.record["history"] or ()) else ""
    return (
        f"Converged: the largest R-hat is {verdict.max_rhat:.3f}, the smallest ESS "
        f"{verdict.min_ess:,.0f}, and {verdict.divergences or 'no'}{kept} "
        f"transition{'' if verdict.divergences == 1 else 's'} diverged."
    )


def history_line(record: Mapping[str, Any]) -> str:
    """Every extension, retry and restart, counted; and what stopped the run."""
    events: dict[str, list[dict[str, Any]]] = {}
    for event in record["history"] or ():
        events.setdefault(event["kind"], []).append(event)
    phrases = [_phrase(kind, each) for kind, each in events.items()]
    line = f"On the way, {joined(phrases)}." if phrases else ""
    return f"{line} {_stop(record)}".strip()


def _phrase(kind: str, events: Sequence[Mapping[str, Any]]) -> str:
    times = {1: "once", 2: "twice"}.get(len(events), f"{len(events)} times")
    diverged = counted(sum(event["divergences"] for event in events), "divergence")
    runs, were = counted(len(events), "run"), "was" if len(events) == 1 else "were"
    return {
        "extension": f"the chains were extended {times}",
        "retry": f"{runs} with {diverged} {were} discarded for shorter steps",
        "restart": f"the chains were started again {times}, to run longer",
        "finer grid": f"draws were repeated {times} on a finer grid",
        "short warm-up": "the warm-up was cut short",
    }[kind]


def _stop(record: Mapping[str, Any]) -> str:
    settings = record["settings"]
    made = f"{counted(settings['draws'], 'draw')} a chain"
    match record["stopped"]:
        case "time limit":
            return f"The time limit of {settings['time_limit']:g} s stopped the run at {made}."
        case "budget":
            return f"The budget of {settings['budget']:g} CPU seconds ran out at {made}."
        case "no progress":
            return f"The run was given up at {made}, as far more would not have been enough."
        case "most draws" | "divergences":
            return f"The run ended at {made}."
    return ""


def modes_line(fit: Fit) -> str:
    """Names the modes, if more than one matters."""
    modes = [
        mode
        for mode in fit.record["modes"]
        if max(mode["share"], math.exp(mode["log_mass"])) >= _NAMED_SHARE
    ]
    by_draws = fit.converged and not fit.approximate
    modes = [mode for mode in modes if not by_draws or mode["share"] >= _NAMED_SHARE]
    if len(modes) < 2:
        return ""
    total = sum(math.exp(mode["log_mass"]) for mode in modes)
    shares = [mode["share"] if by_draws else math.exp(mode["log_mass"]) / total for mode in modes]
    named = [
        f"{_mode_name(mode)} ({'' if by_draws else 'roughly '}{share:.0%} of the mass)"
        for mode, share in zip(modes, shares, strict=True)
    ]
    ending = " The estimates average over them." if by_draws else ""
    return f"The posterior has {len(modes)} modes: {'; '.join(named)}.{ending}"


def _mode_name(mode: Mapping[str, Any]) -> str:
    steeper, flatter = mode["steeper"], mode["flatter"]
    if not (steeper or flatter):
        return "one more"
    names = steeper or flatter
    verb = "is" if len(names) == 1 else "are"
    return f"one where {joined(names)} {verb} {'steeper' if steeper else 'flatter'}"


def advice(fit: Fit) -> str:
    """What to do about a fit that has not converged."""
    verdict, settings, stopped = fit.verdict, fit.record["settings"], fit.record["stopped"]
    if not fit.record["settled"]:
        return ""
    if stopped in ("time limit", "budget"):
        return f"Raise --{stopped.replace(' ', '-')}."
    if modes_line(fit):
        first = "Sample the posterior" if fit.approximate else "Try a simpler model"
        return f"{first}, or leave out the items of one mode with --drop."
    if verdict is None or verdict.converged:
        return "Try tighter --priors, or a simpler model."
    if settings["chains"] < 2:
        return "Run two or more --chains."
    if math.isinf(verdict.shortfall):
        return "Run more --warmup and --draws."
    if verdict.diverged:
        return "More draws do not cure divergences: try more --warmup, or tighter --priors."
    where, factor = f"This concerns {joined(_slowest_items(fit), 5)}.", 1.5 * verdict.shortfall
    draws = int(float(f"{settings['draws'] * min(max(2, factor), _HOPELESS):.1e}"))
    if stopped or factor > _HOPELESS:
        return (
            f"{where} The chains mix very slowly, or have found different modes. Try a simpler "
            f"model, tighter --priors, another sampler, or --draws {draws} or more."
        )
    return f"{where} Try --draws {draws}."


def _slowest_items(fit: Fit) -> list[str]:
    summary = fit.summary
    poor = (summary.rhat > MAX_RHAT) | (summary.ess_bulk < MIN_ESS) | (summary.ess_tail < MIN_ESS)
    worst_first = [at for at in (-summary.rhat).argsort() if poor[at]]
    return list(dict.fromkeys(fit.free_parameters[at][0] for at in worst_first))
