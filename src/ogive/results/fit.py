"""One sampler's result, with all that is needed to judge it and to use it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ogive import diagnostics
from ogive.arrays import Array
from ogive.data.classical import cronbach_alpha
from ogive.diagnostics import Summary, Verdict
from ogive.errors import InputError
from ogive.machine import usable_cores
from ogive.model.abilities import Abilities
from ogive.model.curves import category_curves, expected_scores
from ogive.model.population import Normals, reference_normal
from ogive.model.problem import Problem
from ogive.results.measures import Measures, measures_of
from ogive.results.record import FitRecord, ProblemRecord
from ogive.results.status import fit_status
from ogive.results.tables import item_rows, item_table, population_rows, reported_measures
from ogive.sampling.contract import Sampler
from ogive.sampling.options import options_of
from ogive.sampling.runner import Outcome, Settings
from ogive.sampling.settings import derive_seed, whole_number
from ogive.text import problem_line

if TYPE_CHECKING:
    import xarray as xr

    from ogive.analysis.checks.predictive import Checks
    from ogive.analysis.linking import Drift

_CLOCKS = ("prepare_s", "wall_s", "cpu_s", "warmup_s")
_CURVE_DRAWS, _MOST_VALUES = 200, 500_000_000


@dataclass(eq=False, repr=False)
class Fit:
    """`record` is what `run.json` holds. Everything derived is computed on first use."""

    problem: Problem
    draws: Array  # (chains, kept, *problem.fixed.shape); (1, 1, …) for a point estimate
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
        """All chains' draws as (draws, rows, columns): the fitted items' rows, then any of the
        population."""
        return self.draws.reshape(-1, *self.draws.shape[2:])

    @property
    def free_parameters(self) -> list[tuple[str, str]]:
        """The (item, parameter) of each entry of `summary`."""
        return self.problem.labels

    @cached_property
    def summary(self) -> Summary:
        """Of the free parameters: item by item, and then the population's."""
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
    def population(self) -> pd.DataFrame:
        """Groups' means and SDs, and covariates' coefficients: `population.csv`."""
        return population_rows(self)

    @cached_property
    def reported(self) -> Array:
        return reported_measures(self)

    @cached_property
    def link(self) -> Array | None:
        """The estimates under each draw of the anchors, if there are any."""
        if self.problem.anchors is None:
            return None
        from ogive.analysis.linking import link_draws

        return link_draws(self.problem, self.pooled.mean(axis=0))

    @cached_property
    def uncertain_draws(self) -> Array:
        """`pooled`, with all that is uncertain: the anchors, and a point estimate's errors."""
        from ogive.analysis.linking import N_ANCHOR_DRAWS, normal_draws, with_link
        from ogive.likelihood.mode import find_mode

        draws = self.pooled
        if self.point_estimate:
            draws = normal_draws(
                self.problem, find_mode(self.problem, draws[0]), 5 * N_ANCHOR_DRAWS
            )
        return draws if self.link is None else with_link(self.problem, draws, self.link)

    @cached_property
    def drift(self) -> Drift | None:
        """Each anchor's shift against the others; None with fewer than two."""
        if self.problem.anchors is None:
            return None
        from ogive.analysis.linking import find_drift

        return find_drift(self.problem, self.pooled.mean(axis=0))

    @property
    def link_flags(self) -> list[str]:
        """What is wrong with the anchors, or not known about them."""
        anchors, flags = self.problem.anchors, self.drift.flags if self.drift else []
        if anchors and not len(anchors.draws):
            flags.append(
                f"{anchors.source} does not give the anchors' own uncertainty, so the intervals "
                "omit it and are too narrow. A fit's folder as --anchor would include it."
            )
        return flags

    @property
    def reference_population(self) -> Normals:
        """The one that sets the scale: the anchors', or else the reference group."""
        if self.problem.anchors:
            return Normals(np.array(0.0), np.array(self.problem.anchors.unit))
        return reference_normal(self.problem.responses, self.pooled.mean(axis=0))

    @cached_property
    def item_table(self) -> pd.DataFrame:
        """A row an item, for people to read: `item_table.csv`."""
        return item_table(self)

    @cached_property
    def persons(self) -> pd.DataFrame:
        """A row a person, in the data's order: `persons.csv`."""
        from ogive.analysis.scoring import person_table

        return person_table(self.problem, self.pooled, self.abilities)

    def curves(self, ability: ArrayLike) -> pd.DataFrame:
        """The expected score, which for two categories is the chance of a right answer: a row for
        each ability, and a column an item."""
        return self._by_ability(partial(expected_scores, self.problem.model), ability)

    def category_curves(self, ability: ArrayLike) -> pd.DataFrame:
        """The chance of each score, like `curves`, with a column for each item and score."""
        responses, model = self.problem.responses, self.problem.model
        item, score = np.nonzero(np.arange(model.n_categories) <= responses.top[:, None])
        names = np.array(responses.item_names, dtype=object)[item]
        columns = pd.MultiIndex.from_arrays([names, score], names=["item", "score"])
        return self._by_ability(
            lambda items, at: category_curves(model, items, at)[score, item], ability, columns
        )

    def information(self, ability: ArrayLike) -> pd.DataFrame:
        """Each item's information, like `curves`. The test's is the sum of a row."""
        from ogive.likelihood.curves import information_at

        return self._by_ability(partial(information_at, self.problem.model), ability)

    def _by_ability(
        self, function: Callable[[Array, Array], Array], ability: Any, columns: Any = None
    ) -> pd.DataFrame:
        from ogive.likelihood.abilities import at_most

        at = pd.Index(
            np.ravel(pd.to_numeric(np.ravel(ability), errors="coerce")), float, name="ability"
        )
        if not (len(at) and np.isfinite(at).all()):
            raise InputError("Give abilities as one or more numbers.")
        draws = self.problem.items_of(at_most(self.pooled, _CURVE_DRAWS))
        mean = sum(function(items, at.to_numpy()) for items in draws) / len(draws)
        columns = list(self.problem.responses.item_names) if columns is None else columns
        return pd.DataFrame(np.transpose(mean), at, columns)

    def plausible_values(self, n: int = 5) -> pd.DataFrame:
        """`n` draws of each person's ability, given their answers, group and covariates."""
        most = _MOST_VALUES // self.problem.n_persons
        values = self._plausible(whole_number("n", n, 1, most, prefix=""))
        table = pd.DataFrame(values.T, columns=[f"pv{number + 1}" for number in range(n)])
        return self.persons[["person"]].join(table)

    def ranks(self) -> pd.DataFrame:
        """Each person's rank, 1 being the ablest, with its 95% interval."""
        from ogive.analysis.scoring import rank_table

        count = int(np.clip(_MOST_VALUES // 50 // self.problem.n_persons, 40, 1000))
        return rank_table(self.persons, self._plausible(count))

    def _plausible(self, count: int) -> Array:
        from ogive.analysis.scoring import plausible_values

        rng = np.random.default_rng(derive_seed(self.record["settings"]["seed"], "plausible"))
        draws = self.pooled if self.point_estimate else self.uncertain_draws
        return plausible_values(self.problem, draws, count, rng)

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
        """Of the scores, if the items are independent given ability, as the model assumes."""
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
        return "\n".join(
            [head, *statements, self.status, *self.findings, *self.notes, *self.link_flags]
        )


def describe_problem(problem: Problem, data: Mapping[str, Any]) -> ProblemRecord:
    """The part of `run.json` that says what was fitted."""
    priors, responses = problem.priors, problem.responses
    return {
        "model": problem.model.name,
        "priors": {"name": priors.name, "table": priors.to_table()} if priors else None,
        "background": responses.background.to_json() if responses.background else None,
        "anchors": problem.anchors.to_json() if problem.anchors else None,
        "data": {
            "hash": responses.digest,
            "n_persons": responses.n_persons,
            "n_items": responses.n_items,
            "n_responses": responses.n_responses,
            **data,
        },
    }
