"""One fit of one simulated data set, boiled down to what a study keeps of it."""

from __future__ import annotations

import pickle
import socket
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.diagnostics import judge, summarise
from ogive.errors import InputError, OgiveError
from ogive.model.abilities import Abilities
from ogive.model.family import GUESS
from ogive.model.priors import Priors
from ogive.model.problem import Problem
from ogive.model.spec import Model
from ogive.results.tables import wald_measures, with_difficulty
from ogive.sampling.contract import Sampler
from ogive.sampling.failures import describe, status_of
from ogive.sampling.runner import Outcome, run_sampler
from ogive.sampling.settings import Settings, derive_seed
from ogive.sampling.workers import Worker
from ogive.studies.design import Cell, identity
from ogive.studies.recovery import VALUES, losses
from ogive.studies.truth import Recipe

SAME_PACKAGES = "Install the same packages on every worker, and run the same command again."


class SetupError(OgiveError):
    """A worker lacks the study's sampler. That says nothing of the fit, so it is never stored."""


class Trial(NamedTuple):
    """`facts` become a row of fits.csv. `values` is (items, `Family.reported`, VALUES)."""

    key: str
    replication: int
    facts: dict[str, Any]
    values: Array


@dataclass(frozen=True)
class Task:
    """All that a fit needs, so that its host needs no file."""

    key: str
    replication: int
    recipe: Recipe
    model: Model  # the one that is fitted; the recipe's generates the data
    priors: Priors | None
    sampler: bytes  # unpacked only in the process that may crash
    identity: dict[str, Any]
    settings: Settings
    code: str

    @staticmethod
    def of(cell: Cell, replication: int, cores: int) -> Task:
        # The seed follows the data, so that all samplers of a data set share their starts.
        seed = derive_seed(cell.recipe.seed, cell.recipe.key, replication)
        settings = replace(cell.settings, seed=seed, cores=cores)
        who = cell.method["sampler"]
        try:
            packed = cloudpickle.dumps(cell.sampler)
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(
                f"A study sends {who['name']} to its workers, but it cannot be pickled: "
                f"{describe(error)}. Make such objects in `prepare` or `sample`, not in its fields."
            ) from None
        return Task(
            cell.key,
            replication,
            cell.recipe,
            cell.model,
            cell.priors,
            packed,
            who,
            settings,
            cell.code,
        )


def attempt(task: Task, worker: Worker) -> Trial:
    """A fit that fails is a trial too: it has the truth, the reason and no estimates."""
    items = task.recipe.items(task.replication)[:, : len(task.model.columns)]
    items[:, :GUESS] *= task.model.scale / task.recipe.model.scale  # onto the fitted link's scale
    truth = with_difficulty(items, task.model)
    values = np.full((*truth.shape, len(VALUES)), np.nan)
    values[..., 0] = truth
    try:
        facts, values[..., 1:] = worker.call(_fit, task)
    except SetupError:
        raise
    except OgiveError as error:
        facts = {"status": status_of(error), "reason": describe(error)}
    facts |= {"host": socket.gethostname(), "seed": task.settings.seed, "code": task.code}
    return Trial(task.key, task.replication, facts, values)


def _fit(task: Task) -> tuple[dict[str, Any], Array]:
    sampler = _unpacked(task)
    responses, abilities = task.recipe.data(task.replication)
    problem = Problem.build(responses, task.model, task.priors)
    outcome = run_sampler(sampler, problem, task.settings)
    facts, values = (_of_approximation if sampler.approximate else _of_draws)(outcome, problem)
    facts |= {clock: getattr(outcome, clock) for clock in ("prepare_s", "wall_s", "cpu_s")}
    return facts | {
        "status": "done",
        "notes": " ".join(outcome.notes),
        "gradients": outcome.gradients,
        "data_hash": responses.digest[:16],
        "ability": _ability_losses(outcome.abilities, abilities),
    }, values


def _unpacked(task: Task) -> Sampler:
    name, host = task.identity["name"], socket.gethostname()
    try:
        sampler = pickle.loads(task.sampler)
    except Exception as error:
        raise SetupError(f"{host} cannot load {name}: {describe(error)}. {SAME_PACKAGES}") from None
    here, sent = identity(sampler), task.identity
    # Only the options' names: their values came with the sampler, and a repr may hold an address.
    if here["version"] != sent["version"] or list(here["options"]) != list(sent["options"]):
        raise SetupError(f"{host} has another version of {name}. {SAME_PACKAGES}")
    return sampler


def _of_approximation(outcome: Outcome, problem: Problem) -> tuple[dict[str, Any], Array]:
    [result] = outcome.chains
    values = np.full((problem.n_items, len(problem.model.reported), len(VALUES) - 1), np.nan)
    wald = wald_measures(result.items[0], result.standard_errors, problem.model)[..., :4]
    values[..., :4] = (
        _spread(with_difficulty(result.items, problem.model)) if len(result.items) > 1 else wald
    )
    facts = dict.fromkeys(
        ("converged", "converged_classic"), bool(result.settled) and not outcome.faults
    )
    return facts | {"reason": "; ".join(outcome.faults)}, values


def _of_draws(outcome: Outcome, problem: Problem) -> tuple[dict[str, Any], Array]:
    items = outcome.items
    free = items[:, :, problem.free]
    summary = summarise(free)
    verdict = judge(summary, outcome.stats)
    values = np.full((problem.n_items, len(problem.model.reported), len(VALUES) - 1), np.nan)
    least = np.minimum(summary.ess_bulk, summary.ess_tail)
    values[np.nonzero(problem.free)] = np.column_stack([*summary[:5], least, summary.rhat])
    difficulties = with_difficulty(items, problem.model)[..., items.shape[-1] :]
    values[:, items.shape[-1] :, :4] = _spread(np.concatenate(difficulties))
    return {
        "converged": bool(verdict.converged) and not outcome.faults,
        "converged_classic": bool(verdict.converged_classic),
        "reason": "; ".join([*verdict.faults, *outcome.faults]),
        "max_rhat": verdict.max_rhat,
        "max_rhat_classic": verdict.max_rhat_classic,
        "max_chain_sd": float(free.mean(axis=1).std(axis=0, ddof=min(1, len(free) - 1)).max()),
        "min_ess": verdict.min_ess,
        "divergences": verdict.divergences,
    }, values


def _spread(draws: Array) -> Array:
    """The mean, the SD and the ends of the 95% interval, along a new last axis."""
    ends = np.quantile(draws, [0.025, 0.975], axis=0)
    return np.stack([draws.mean(axis=0), draws.std(axis=0), *ends], axis=-1)


def _ability_losses(estimated: Abilities, truth: Array) -> list[float]:
    """Means over the persons. Their draws are not kept, so intervals are normal ones."""
    mean, reach = estimated.mean, special.ndtri(0.975) * estimated.sd
    values = np.column_stack([truth, mean, estimated.sd, mean - reach, mean + reach])
    return losses(values).mean(axis=0).tolist()
