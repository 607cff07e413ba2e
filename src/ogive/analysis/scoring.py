"""What a fit says of each person: ability, how usual the answers are, and which were known."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ogive.analysis.e_step import batches, quadrature_for
from ogive.analysis.information import mean_curves
from ogive.analysis.kernels import standardise_likelihoods
from ogive.arrays import Array
from ogive.data.responses import Responses
from ogive.errors import InputError
from ogive.likelihood.abilities import ITEM_DRAWS, at_most, summarise_abilities
from ogive.machine import blas_threads
from ogive.model.abilities import Abilities
from ogive.model.curves import probabilities
from ogive.model.family import GUESS, SLIP
from ogive.model.population import MEAN, SD, pooled_normal
from ogive.model.problem import Problem
from ogive.threads import thread_map

# lz* is about standard normal under the model, with a longer tail on this side.
UNUSUAL_FIT = -2.0
_LEAST_ANSWERS = 3
_REACH, _STEP = 5.0, 0.1
_BATCH_RESPONSES = 200_000


def new_abilities(problem: Problem, chains: Array, cores: int) -> Abilities:
    """The new persons do not move the items, so batches of them are independent jobs."""
    problem = problem.on_grid(quadrature_for(problem, np.concatenate(chains)))
    # The draws behind the fit's own scores, so that the same answers get the same score.
    draws = np.concatenate([at_most(chain, ITEM_DRAWS) for chain in chains])

    def summarise(batch: Responses) -> Abilities:
        part = replace(problem, responses=batch)
        return summarise_abilities(
            part, draws, np.random.default_rng(0), n_values=0, n_averaged=len(draws)
        )

    size = max(_BATCH_RESPONSES, 200 * problem.n_items)
    with blas_threads(1):
        parts = thread_map(summarise, problem.responses.batches(size), cores)
    mean, sd = np.concatenate([(part.mean, part.sd) for part in parts], axis=1)
    return Abilities(mean, sd, np.empty((0, problem.n_persons)))


def for_new_persons(problem: Problem, chains: Array, responses: Responses) -> tuple[Problem, Array]:
    """The problem and draws under which they are scored. Their last group, of those whose place
    is not known, has the mean and SD of all the fit's persons."""
    chains = np.array([at_most(chain, ITEM_DRAWS) for chain in chains])
    if problem.free_population:
        row = problem.n_items + len(problem.responses.persons.group_names)
        pooled = np.zeros_like(chains[:, :, 0])
        for at in np.ndindex(chains.shape[:2]):
            pooled[*at, [MEAN, SD]] = pooled_normal(problem.responses, chains[at])
        chains = np.insert(chains, row, pooled, axis=2)
    return Problem(responses, problem.model, None, chains[0, 0].copy()), chains


def plausible_values(
    problem: Problem, draws: Array, count: int, rng: np.random.Generator
) -> np.ndarray:
    """(count, persons), each row under another draw of the items and the population."""
    problem = problem.on_grid(quadrature_for(problem, draws))
    with blas_threads(1):
        return summarise_abilities(problem, draws, rng, n_values=count, n_averaged=1).draws


def rank_table(persons: pd.DataFrame, values: Array) -> pd.DataFrame:
    """1 is the ablest. `rank` is the posterior mean, and the ends are those of a 95% interval."""
    answering = persons["answered"].to_numpy() > 0
    ranks = 1 + (-values[:, answering]).argsort(axis=1).argsort(axis=1)
    lower, upper = np.quantile(ranks, [0.025, 0.975], axis=0, method="nearest")
    columns = {"rank": ranks.mean(axis=0), "lower": lower, "upper": upper}
    return persons[["person", "ability"]].join(pd.DataFrame(columns, persons.index[answering]))


def person_table(problem: Problem, draws: Array, abilities: Abilities) -> pd.DataFrame:
    """A person who answered nothing gets no ability."""
    answered = problem.responses.answered
    return pd.DataFrame(
        {
            "person": problem.responses.person_ids,
            "ability": np.where(answered > 0, abilities.mean, np.nan),
            "sd": np.where(answered > 0, abilities.sd, np.nan),
            "answered": answered,
            "person_fit": person_fit(problem, draws, abilities.mean),
        }
    )


def person_fit(problem: Problem, draws: Array, ability: Array) -> Array:
    """Snijders' lz* on the posterior mean curves. The statistic is flat in ability to first
    order, so the nearest point of a table serves."""
    responses, draws = problem.responses, at_most(draws, ITEM_DRAWS)
    points = np.arange(-_REACH, _REACH + _STEP / 2, _STEP)
    curves = np.maximum(mean_curves(problem, draws, points).T, 1e-9)
    logit = np.log(curves[..., 1:] / curves[..., :1])
    table = np.stack([curves[..., 1:], logit, np.gradient(logit, _STEP, axis=0)], axis=-1).copy()
    node = np.rint((np.nan_to_num(ability).clip(-_REACH, _REACH) + _REACH) / _STEP).astype(int)
    values = np.empty(responses.n_persons)
    arrays = responses.offsets, responses.item, responses.correct
    standardise_likelihoods(*arrays, node, table, values)
    return np.where(responses.answered >= _LEAST_ANSWERS, values, np.nan)


def knew_table(problem: Problem, draws: Array) -> pd.DataFrame:
    """For each response, the posterior probability that the person knew the answer: the 2026
    paper's equation 10, averaged over abilities and items."""
    if not problem.binary:
        raise InputError("Whether a person knew the answer is for right and wrong answers only.")
    responses, logistic = problem.responses, problem.model.logistic
    grid, draws = quadrature_for(problem, draws), at_most(draws, ITEM_DRAWS)
    parts = []
    for batch in batches(problem, grid):
        total = np.zeros(batch.responses.n_responses)
        for items in draws:
            (posteriors, predicted), items = batch.e_step(items), problem.items_of(items)
            knows = probabilities(items * (np.arange(4) < GUESS), grid.nodes, logistic)
            if_known = np.column_stack([items[:, SLIP], 1 - items[:, SLIP]])
            total += batch.expect(posteriors, if_known[..., None] * knows[:, None] / predicted)
        parts.append(total / len(draws))
    return pd.DataFrame(
        {
            "person": np.repeat(responses.person_ids, responses.answered),
            "item": pd.Categorical.from_codes(responses.item, pd.Index(responses.item_names)),
            "correct": responses.correct,
            "knew": np.concatenate(parts).round(4),
        }
    )
