"""One sampler's result, with all that is needed to judge it and to use it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ogive import diagnostics
from ogive.arrays import Array
from ogive.data.classical import cronbach_alpha
from ogive.diagnostics import Summary, Verdict
from ogive.machine import usable_cores
from ogive.model.abilities import Abilities
from ogive.model.family import SLOPE, THRESHOLD
from ogive.model.problem import Problem
from ogive.results.measures import Measures, measures_of
from ogive.results.record import FitRecord, ProblemRecord
from ogive.results.status import fit_status
from ogive.results.tables import item_rows, item_table
from ogive.sampling.contract import Sampler
from ogive.sampling.options import options_of
from ogive.sampling.runner import Outcome, Settings
from ogive.sampling.settings import derive_seed
from ogive.text import problem_line

if TYPE_CHECKING:
    import xarray as xr

    from ogive.analysis.checks.predictive import Checks

_CLOCKS = ("prepare_s", "wall_s", "cpu_s", "warmup_s")


@dataclass(eq=False, repr=False)
class Fit:
    """`record` is what `run.json` holds. Everything derived is computed on first use."""

    problem: Problem
    draws: Array  # (chains, kept, fitted items, 4); (1, 1, …) for a point estimate
    stats: Mapping[str, NDArray]
    abilities: Abilities
    standard_errors: Array | None
    record: FitRecord
    folder: Path | None = None

    @classmethod
    def of(
        cls,
        outcome: Outcome,
        sampler: Sampler,
        problem: Problem,
        settings: Settings,
        data: Mapping[str, Any],
    ) -> Self:
        """`data` is the data set's `to_json()`."""
        about = {key: getattr(sampler, key) for key in ("name", "version", "form", "approximate")}
        record: FitRecord = {
            "sampler": about | {"options": options_of(sampler)},
            "settings": asdict(settings) | asdict(outcome.plan),
            "clocks": {key: getattr(outcome, key) for key in _CLOCKS},
            "gradients": outcome.gradients,
            "warmup_gradients": outcome.warmup_gradients,
            "settled": all(chain.settled for chain in outcome.chains),
            "info": [dict(chain.info) for chain in outcome.chains],
            "notes": outcome.notes,
            "history": [event._asdict() for event in outcome.history],
            "stopped": outcome.stopped,
            "modes": list(outcome.modes),
            "faults": list(outcome.faults),
            **describe_problem(problem, data),
        }
        errors = outcome.chains[0].standard_errors
        return cls(problem, outcome.items, outcome.stats, outcome.abilities, errors, record)

    @property
    def sampler(self) -> str:
        return self.record["sampler"]["name"]

    @property
    def approximate(self) -> bool:
        """Whether it is not by MCMC."""
        return bool(self.record["sampler"]["approximate"])

    @property
    def point_estimate(self) -> bool:
        return self.approximate and self.record["sampler"]["approximate"] != "draws"

    @property
    def kind(self) -> str:
        if self.approximate:
            return "point estimate" if self.point_estimate else "approximation"
        return "MCMC"

    @property
    def findings(self) -> list[str]:
        """What screening found in the data."""
        return [finding["message"] for finding in self.record["data"]["findings"]]

    @property
    def notes(self) -> list[str]:
        """What the sampler wants the user to know."""
        return list(self.record["notes"])

    @property
    def pooled(self) -> Array:
        """All chains' draws as (draws, fitted items, 4)."""
        return self.draws.reshape(-1, *self.draws.shape[2:])

    @property
    def difficulty(self) -> Array:
        return self.draws[..., THRESHOLD] / self.draws[..., SLOPE]

    @property
    def free_parameters(self) -> list[tuple[str, str]]:
        """The (item, parameter) of each entry of `summary`."""
        return self.problem.labels

    @cached_property
    def summary(self) -> Summary:
        """Of the free slopes, thresholds, guesses and slips, item by item."""
        return diagnostics.summarise(self.draws[:, :, self.problem.free])

    @cached_property
    def measures(self) -> Measures:
        """What a comparison sets against other samplers'."""
        return measures_of(self)

    @cached_property
    def verdict(self) -> Verdict | None:
        """None for an estimator that is not MCMC."""
        return None if self.approximate else diagnostics.judge(self.summary, self.stats)

    @property
    def converged(self) -> bool:
        return self.record["settled"] and not self.faults

    @property
    def faults(self) -> list[str]:
        """The rules of convergence that are broken, in words."""
        return [*(self.verdict.faults if self.verdict else ()), *self.record["faults"]]

    @property
    def status(self) -> str:
        """The verdict in words and, if it is bad, what to do."""
        return fit_status(self)

    @cached_property
    def items(self) -> pd.DataFrame:
        """A row for each item and parameter: `items.csv`."""
        return item_rows(self)

    @cached_property
    def item_table(self) -> pd.DataFrame:
        """A row an item, for people to read: `item_table.csv`."""
        return item_table(self)

    @cached_property
    def persons(self) -> pd.DataFrame:
        """A row a person, in the data's order: `persons.csv`."""
        from ogive.analysis.scoring import person_table

        return person_table(self.problem, self.pooled, self.abilities)

    @cached_property
    def distractors(self) -> pd.DataFrame:
        """Under a key, a row for each item and option: `distractors.csv`."""
        columns = ["item", "option", "key", "count", "share", "mean_ability"]
        return pd.DataFrame(self.record["data"].get("options_chosen"), columns=columns)

    @cached_property
    def alpha(self) -> float:
        """Cronbach's, of the total score on the estimated items."""
        return cronbach_alpha(self.problem.responses)

    @cached_property
    def knew(self) -> pd.DataFrame:
        """A row a response, with the probability that the person knew the answer: `knew.csv`."""
        from ogive.analysis.scoring import knew_table

        return knew_table(self.problem, self.pooled)

    @cached_property
    def checks(self) -> Checks:
        """Posterior predictive checks of total scores, items and pairs of items."""
        from ogive.analysis.checks.predictive import run_checks

        settings = self.record["settings"]
        rng = np.random.default_rng(derive_seed(settings["seed"], "checks"))
        return run_checks(self.problem, self.pooled, rng, min(settings["cores"], usable_cores()))

    @cached_property
    def prior_shares(self) -> pd.DataFrame:
        """How much of each parameter's precision is the prior's, from 0 to 1."""
        from ogive.analysis.information import prior_shares

        return prior_shares(self.problem, self.pooled, self.items)

    @property
    def reliability(self) -> float:
        """Of the scores, allowing for clusters of dependent items."""
        share = self.checks.structure.reliable_share
        return self.model_reliability * (1.0 if share is None else share)

    @property
    def model_reliability(self) -> float:
        """The same if the model is taken at its word."""
        from ogive.analysis.information import reliability

        return reliability(self.persons)

    @cached_property
    def idata(self) -> xr.DataTree:
        """The ArviZ tree: `fit.nc`."""
        from ogive.results import fit_files, tree

        return tree.to_tree(fit_files.groups(self), fit_files.attributes(self))

    def to_arviz(self) -> xr.DataTree:
        """A tree for `az.loo`, `az.compare`, prior sensitivity and predictive plots."""
        from ogive.results.arviz_tree import arviz_tree

        return arviz_tree(self)

    def __repr__(self) -> str:
        head = f"<Fit by {self.sampler}: {problem_line(self.record)}>"
        statements = map(str, self.checks.structure.statements)
        return "\n".join([head, *statements, self.status, *self.findings, *self.notes])


def describe_problem(problem: Problem, data: Mapping[str, Any]) -> ProblemRecord:
    """The part of `run.json` that says what was fitted."""
    priors, responses = problem.priors, problem.responses
    return {
        "model": problem.model.name,
        "priors": {"name": priors.name, "table": priors.to_table()} if priors else None,
        "data": {
            "hash": responses.digest,
            "n_persons": responses.n_persons,
            "n_items": responses.n_items,
            "n_responses": responses.n_responses,
            **data,
        },
    }
