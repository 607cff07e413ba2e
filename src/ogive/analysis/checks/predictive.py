"""The posterior predictive checks of one fit, and what they flag."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ogive.analysis.checks.groups import GroupResiduals
from ogive.analysis.checks.item_fit import ItemFit, ItemResiduals
from ogive.analysis.checks.local_dependence import PairResiduals, Pairs
from ogive.analysis.checks.score_distribution import Extreme, Totals, check_extreme, check_totals
from ogive.analysis.checks.structure import Structure, find_structure
from ogive.analysis.e_step import batches, quadrature_for, some_persons
from ogive.analysis.kernels import N_DRAWS
from ogive.arrays import Array, Mask
from ogive.likelihood.abilities import spaced_unless_one
from ogive.likelihood.marginal import MarginalLikelihood
from ogive.machine import blas_threads
from ogive.model.population import person_normals
from ogive.model.problem import Problem
from ogive.model.quadrature import Quadrature
from ogive.text import joined, number
from ogive.threads import thread_map

# The chance that data from the model raise any flag at all, in each check.
LEVEL = 0.05
# With enough persons every model is rejected, so a flag also needs a size that matters.
LEAST_MISFIT, LEAST_CORRELATION, LEAST_SHIFT = 0.02, 0.1, 0.35
MOST_RESPONSES = 1_500_000
_TARGETED = 0.15  # SD, over items, of the mean ability of those who answered each


@dataclass(frozen=True, eq=False)
class Checks:
    item_names: tuple[str, ...]
    n_persons: int  # those checked: all who answered, or a random sample
    totals: Totals
    none_right: Extreme
    all_right: Extreme
    item_fit: ItemFit
    pairs: Pairs
    by_group: pd.DataFrame  # item, group, shift, p_value
    grid: Quadrature
    counts: Array  # (items, categories, nodes): the answers, spread over persons' posteriors
    targeted: bool  # items went to persons by ability, so total scores cannot be judged
    structure: Structure

    @cached_property
    def misfitting(self) -> Mask:
        clear = self.item_fit.p_value < LEVEL / len(self.item_names)
        return clear & (self.item_fit.size >= LEAST_MISFIT)

    @cached_property
    def dependent(self) -> pd.DataFrame:
        """The flagged pairs, strongest first: `pairs.csv`."""
        pairs, names = self.pairs, np.array(self.item_names, dtype=object)
        size = np.abs(pairs.correlation)
        at = np.flatnonzero((pairs.p_value * len(size) < LEVEL) & (size >= LEAST_CORRELATION))
        at = at[np.argsort(-size[at], kind="stable")]
        columns = {"item": names[pairs.first[at]], "other": names[pairs.second[at]]}
        measures = ("persons", "correlation", "p_value")
        return pd.DataFrame(columns | {name: getattr(pairs, name)[at] for name in measures})

    @cached_property
    def differential(self) -> pd.DataFrame:
        """The flagged rows of `by_group`, the largest first."""
        rows = self.by_group.sort_values("shift", key=abs, ascending=False)
        return rows[(rows["p_value"] * len(rows) < LEVEL) & (rows["shift"].abs() >= LEAST_SHIFT)]

    @property
    def total_flags(self) -> list[str]:
        """What is wrong with the total scores, in sentences."""
        if self.targeted:
            return []
        absentees = "Were absentees scored 0? Then remove them."
        if self.structure.dimensions:
            absentees = "A second dimension can cause that, as can absences scored 0."
        extremes = [
            (self.none_right, "have no answer right", absentees),
            (
                self.all_right,
                "have every answer right",
                "The model misdescribes the ablest persons.",
            ),
        ]
        if ordered := self.counts.shape[1] > 2:
            advice = "The trait may not be normal at that end, or some may have answered by rote."
            extremes = [
                (extreme, f"are in the {end} category throughout", advice)
                for extreme, end in ((self.none_right, "lowest"), (self.all_right, "highest"))
            ]
        flags = [
            f"{extreme.observed:,} persons {what}, where the model expects "
            f"{number(extreme.expected, 0 if extreme.expected >= 10 else 1)}. {advice}"
            for extreme, what, advice in extremes
            if extreme.p_value < LEVEL / 3 and extreme.observed > max(extreme.expected, 1)
        ]
        if not ordered and self.totals.spike_at_zero and self.none_right.p_value >= LEVEL / 3:
            none, one = self.totals.observed[:2]
            flags.insert(
                0,
                f"{none:,} persons have no answer right, and only {one:,} have one, which the "
                f"model explains by making the items steep. {absentees}",
            )
        if self.totals.p_value < LEVEL / 3:
            flags.append("Total scores are not spread as the model predicts.")
        return flags

    @property
    def flags(self) -> list[str]:
        """All the misfit that the checks found, in sentences, the gravest first."""
        return [*map(str, self.structure.faults), *self.detail_flags]

    @property
    def detail_flags(self) -> list[str]:
        """What is wrong with total scores, single items and pairs."""
        flags = self.total_flags
        worst_first = np.argsort(-self.item_fit.size)
        if names := [self.item_names[at] for at in worst_first if self.misfitting[at]]:
            flags.append(f"Answers depart from the fitted curve for {joined(names)}.")
        if names := list(dict.fromkeys(self.differential["item"])):
            flags.append(
                f"Items that work differently between groups, which biases the groups' means: "
                f"{joined(names)}. `ogive dif` gives the sizes, and the means without them."
            )
        if count := len(self.dependent):
            some = "; ".join(
                f"{row.item} and {row.other}" for row in self.dependent[:3].itertuples()
            )
            what = "One pair of items is" if count == 1 else f"{count:,} pairs of items are"
            flags.append(f"{what} related beyond ability{', most of all' * (count > 3)}: {some}.")
        return flags


def run_checks(problem: Problem, draws: Array, rng: np.random.Generator, cores: int = 1) -> Checks:
    """`draws` is (draws, items, 4). A single one, such as a point estimate, is taken as known."""
    problem = some_persons(problem, MOST_RESPONSES)
    used = spaced_unless_one(draws, N_DRAWS)
    grid, (for_pairs, for_totals) = quadrature_for(problem, draws), rng.spawn(2)
    likelihood = MarginalLikelihood(problem, grid, merge=len(used) > 1)
    jobs: list[Callable[[], Any]] = [
        lambda: _check_residuals(problem, draws.mean(axis=0), used, grid, for_pairs),
        lambda: check_totals(problem, draws, for_totals),
        lambda: check_extreme(problem, draws, grid, False),
        lambda: check_extreme(problem, draws, grid, True),
        lambda: sum(map(likelihood.expected_counts, used)) / len(used),
    ]
    with blas_threads(1):
        results = thread_map(lambda job: job(), jobs, cores)
    (item_fit, pairs, by_group), totals, none_right, all_right, counts = results
    about = problem.responses.item_names, problem.n_persons
    targeted = _is_targeted(problem, draws.mean(axis=0), counts, grid)
    with blas_threads(1):
        structure = find_structure(problem, draws, grid, pairs, targeted)
    found = totals, none_right, all_right, item_fit, pairs, by_group
    return Checks(*about, *found, grid, counts, targeted, structure)


def _is_targeted(problem: Problem, centre: Array, counts: Array, grid: Quadrature) -> bool:
    """Whether the takers of different items differ in ability, as in an adaptive test, beyond what
    their groups and covariates explain."""
    takers = counts.sum(axis=1)
    answers = takers.sum(axis=1) + 1e-9
    means, responses = takers @ grid.nodes / answers, problem.responses
    if problem.free_population:
        expected, sd = person_normals(responses, centre)
        means -= (
            np.bincount(responses.item, expected.repeat(responses.answered), len(means)) / answers
        )
        means /= sd.mean()
    spread = answers @ (means - np.average(means, weights=answers)) ** 2
    by_chance = special.chdtri(len(answers), 0.001)
    return bool(spread - by_chance > _TARGETED**2 * answers.sum())


def _check_residuals(
    problem: Problem, centre: Array, draws: Array, grid: Quadrature, rng: np.random.Generator
) -> tuple[ItemFit, Pairs, pd.DataFrame]:
    items = ItemResiduals(len(draws), problem.responses.top, grid)
    pairs = PairResiduals(len(draws), problem.responses, rng)
    groups = GroupResiduals(problem.responses)
    for batch in batches(problem, grid):
        # Bins by a single draw would make the flags depend on the seed.
        items.sort(batch, *(expected := batch.e_step(centre)))
        groups.add(batch, *expected)
        for number_of_draw, draw in enumerate(draws):
            expected = batch.e_step(draw)
            items.add(number_of_draw, batch, *expected)
            pairs.add(number_of_draw, batch, *expected)
    return items.judge(), pairs.judge(), groups.judge()
