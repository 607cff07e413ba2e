"""Several samplers' results on one posterior."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ogive.results.accuracy import Errors, errors_of
from ogive.results.agreement import Agreement, assess
from ogive.results.fit import Fit
from ogive.results.verdicts import statements
from ogive.text import Statement, problem_line

_SPLIT = ("warmup_s", "ess_per_gradient", "s_per_gradient")
_AVERAGED = ("wall_s", "cpu_s", "min_ess", "ess_per_s", "gradients", "converged_s", *_SPLIT)
_COLUMNS = (
    *("sampler", "status", "converged", "agrees", "prepare_s", "wall_s", "cpu_s", "min_ess"),
    *("ess_per_s", "max_rhat", "divergences", "ess_per_s_lower", "ess_per_s_upper"),
    *("max_rhat_classic", "max_shift_sd", "form", "gradients", "chains", "warmup", "draws"),
    *("repeats", "converged_repeats", "reason", "converged_s", "discarded_divergences"),
    *("converged_s_lower", "converged_s_upper", *_SPLIT, "kind", *Errors._fields),
)


@dataclass
class Entry:
    """One row. `fit` is the first seed's; `runs` has the figures of every seed.

    `status` is "ok", "skipped", "failed", "timed out", "over budget" (before it had any draws),
    "not run" (the comparison was cut short), or "stored" (a reference read from a folder).
    """

    label: str
    status: str = "not run"
    reason: str = ""
    runs: list[dict[str, Any]] = field(default_factory=list)
    fit: Fit | None = None

    def add(self, fit: Fit) -> None:
        self.status, self.fit = "ok", self.fit or fit
        record, verdict = fit.record, fit.verdict
        run: dict[str, Any] = {"seed": record["settings"]["seed"], "converged": fit.converged}
        run |= {**record["clocks"], "gradients": record["gradients"]}
        run["converged_s"] = run["cpu_s"] if fit.converged and verdict else None
        if verdict is not None and record["history"] is not None:
            run["discarded_divergences"] = sum(each["divergences"] for each in record["history"])
        if verdict is not None:
            for name in ("min_ess", "max_rhat", "max_rhat_classic", "divergences"):
                run[name] = getattr(verdict, name)
            run["ess_per_s"] = verdict.min_ess / run["cpu_s"]
        total, before = record["gradients"], record["warmup_gradients"]
        if verdict and total and before is not None and total > before:
            run["ess_per_gradient"] = verdict.min_ess / (total - before)
            run["s_per_gradient"] = (run["cpu_s"] - run["warmup_s"]) / (total - before)
        self.runs.append(run)

    def values(self, name: str) -> np.ndarray:
        return np.array([run.get(name) for run in self.runs], dtype=float)


@dataclass(eq=False, repr=False)
class Comparison:
    """`record` is what `run.json` holds, apart from the entries."""

    entries: list[Entry]
    record: dict[str, Any]
    folder: Path | None = None

    @property
    def fits(self) -> dict[str, Fit]:
        return {entry.label: entry.fit for entry in self.entries if entry.fit}

    @property
    def mcmc(self) -> dict[str, Fit]:
        return {label: fit for label, fit in self.fits.items() if not fit.approximate}

    @property
    def failed(self) -> list[str]:
        return [entry.label for entry in self.entries if entry.status in ("failed", "timed out")]

    def __getitem__(self, label: str) -> Fit:
        return self.fits[label]

    @cached_property
    def agreement(self) -> Agreement:
        measures = {label: fit.measures for label, fit in self.mcmc.items() if len(self.mcmc) > 1}
        converged = [label for label, fit in self.mcmc.items() if fit.converged]
        reference = self.record["reference"]
        return assess(measures, converged, reference if reference in converged else None)

    @cached_property
    def baseline(self) -> str | None:
        """The sampler from which the others' estimates are measured: the reference if it has
        converged, or else the most precise of those that can be trusted most."""

        def trust(label: str) -> tuple[bool, bool, bool, float]:
            fit = self.mcmc[label]
            precision = np.nan_to_num(fit.verdict.min_ess) if fit.verdict else 0.0
            chosen = fit.converged and label == self.record["reference"]
            return chosen, fit.converged, self.agreement.agrees.get(label, True), precision

        return max(self.mcmc, key=trust, default=None)

    @property
    def yardstick(self) -> str | None:
        """The baseline, if it can stand for the exact posterior."""
        label = self.baseline
        trusted = label and self[label].converged and self.agreement.agrees.get(label, True)
        return label if trusted else None

    def shifts(self, label: str) -> np.ndarray:
        """Each free parameter's distance from the baseline's mean, in its posterior SDs."""
        if self.baseline is None:
            return np.full(len(self[label].free_parameters), np.nan)
        baseline = self[self.baseline].summary
        with np.errstate(all="ignore"):
            return (self[label].summary.mean - baseline.mean) / baseline.sd

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row a sampler: `comparison.csv`. Over repeats, times and ESS are geometric means,
        R-hat is the largest, and `converged` means that all did."""
        table = pd.DataFrame(map(self._row, self.entries), columns=list(_COLUMNS))
        counts = ["divergences", "discarded_divergences", "chains", "warmup", "draws"]
        counts += ["repeats", "converged_repeats"]
        flags = dict.fromkeys(("converged", "agrees"), "boolean")
        return table.astype(flags | dict.fromkeys(counts, "Int64"))

    def _row(self, entry: Entry) -> dict[str, Any]:
        row: dict[str, Any] = {"sampler": entry.label, "status": entry.status}
        row |= {"reason": entry.reason, "agrees": self.agreement.agrees.get(entry.label)}
        if entry.fit is None:
            return row
        row |= {name: entry.fit.record["settings"][name] for name in ("chains", "warmup", "draws")}
        with np.errstate(divide="ignore"):
            row |= {name: np.exp(np.log(entry.values(name)).mean()) for name in _AVERAGED}
        row |= {name: entry.values(name).max() for name in ("max_rhat", "max_rhat_classic")}
        for name in ("ess_per_s", "converged_s"):
            row[f"{name}_lower"], row[f"{name}_upper"] = _interval(entry.values(name))
        if self.yardstick:
            row |= errors_of(entry.fit, self[self.yardstick])._asdict()
        return row | {
            "converged": entry.values("converged").all(),
            "prepare_s": entry.runs[0]["prepare_s"],
            "divergences": entry.values("divergences").sum(),
            "discarded_divergences": entry.values("discarded_divergences").sum(),
            "max_shift_sd": np.abs(self.shifts(entry.label)).max(),
            "kind": entry.fit.kind,
            "form": entry.fit.record["sampler"]["form"],
            "repeats": len(entry.runs),
            "converged_repeats": entry.values("converged").sum(),
        }

    @cached_property
    def repeats(self) -> pd.DataFrame:
        """A row for each sampler and seed: `repeats.csv`."""
        runs = [{"sampler": entry.label} | run for entry in self.entries for run in entry.runs]
        return pd.DataFrame(runs) if runs else pd.DataFrame(columns=["sampler", "seed"])

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """A row for each item and parameter, with all samplers side by side: `estimates.csv`."""
        keys = ["item", "parameter"]
        tables = {label: _all_rows(fit) for label, fit in self.fits.items()}
        parts = [
            each[["mean", "sd", "mcse"]].add_prefix(f"{label}_") for label, each in tables.items()
        ]
        rows = [each[keys] for each in tables.values()][:1] or [pd.DataFrame(columns=keys)]
        return pd.concat(rows + parts, axis=1)

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """The largest difference of every pair of MCMC samplers: `agreement.csv`."""
        rows = [
            (
                *(pair.first, pair.second, pair.agrees if pair.judged else None),
                *(pair.z, pair.limit, pair.rms),
                *(pair.fact.item, pair.fact.parameter, pair.fact.measure, pair.size),
            )
            for pair in self.agreement.pairs
        ]
        columns = ["first", "second", "agree", "max_z", "limit", "rms_z", "item", "parameter"]
        table = pd.DataFrame(rows, columns=[*columns, "measure", "size_sd"])
        return table.astype({"agree": "boolean"})

    @cached_property
    def verdict(self) -> list[Statement]:
        """Who converged, who agrees and who is fastest, in words. Any disagreement comes first."""
        return statements(self)

    def __repr__(self) -> str:
        return "\n".join([f"<Comparison: {problem_line(self.record)}>", *map(str, self.verdict)])


def _all_rows(fit: Fit) -> pd.DataFrame:
    """The items', and then the population's under the names of `Problem.labels`."""
    names, n_groups = (
        fit.problem.row_names[fit.problem.n_items :],
        len(fit.problem.responses.persons.group_names),
    )
    labels = [(name, each) for name in names[:n_groups] for each in ("mean", "sd")]
    labels += [(name, "coefficient") for name in names[n_groups:]]
    population = pd.DataFrame(labels, columns=["item", "parameter"]).join(
        fit.population.iloc[:, 2:]
    )
    return pd.concat([fit.items, population], ignore_index=True) if labels else fit.items


def _interval(values: np.ndarray) -> tuple[float, float]:
    """Student's 95% interval for the geometric mean."""
    if len(values) < 2:
        return math.nan, math.nan
    logs = np.log(values)
    reach = special.stdtrit(len(logs) - 1, 0.975) * logs.std(ddof=1) / math.sqrt(len(logs))
    return np.exp(logs.mean() - reach), np.exp(logs.mean() + reach)
