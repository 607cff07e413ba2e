"""What a run leaves: the chains' draws, checked against the contract, and the clocks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive.arrays import Array
from ogive.model.abilities import Abilities
from ogive.model.family import SLOPE
from ogive.model.problem import Problem
from ogive.sampling.contract import Chain, Draws
from ogive.sampling.failures import SamplerError
from ogive.sampling.history import Event, Stop
from ogive.sampling.settings import Plan


@dataclass(frozen=True, eq=False)
class Outcome:
    """`abilities` pools the chains: its draws are a few plausible values or, if all were asked
    for, those of the first chain, then of the second, and so on."""

    chains: Sequence[Draws]
    abilities: Abilities
    plan: Plan
    prepare_s: float
    wall_s: float
    cpu_s: float
    history: Sequence[Event] = ()
    stopped: Stop | None = None
    modes: Sequence[dict[str, Any]] = ()
    faults: Sequence[str] = ()  # beyond those that the draws themselves show
    warmup_s: float | None = None  # the part of `cpu_s` before the first draw

    @property
    def items(self) -> Array:
        """(chains, kept, items, 4)"""
        return np.stack([chain.items for chain in self.chains])

    @property
    def stats(self) -> dict[str, NDArray]:
        return stack_stats(self.chains)

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for chain in self.chains for note in chain.notes))

    @property
    def gradients(self) -> float | None:
        return _total([chain.gradients for chain in self.chains])

    @property
    def warmup_gradients(self) -> float | None:
        """For a sampler that does not count them apart, its gradients are shared out by time."""
        counted = _total([chain.warmup_gradients for chain in self.chains])
        if counted is None and self.gradients and self.warmup_s is not None:
            return self.gradients * self.warmup_s / self.cpu_s
        return counted


def _total(counts: Sequence[float | None]) -> float | None:
    known = [count for count in counts if count is not None]
    return float(sum(known)) if known else None


def stack_stats(chains: Sequence[Draws]) -> dict[str, NDArray]:
    """Each statistic that all chains have, as (chains, kept)."""
    names = [name for name in chains[0].stats if all(name in chain.stats for chain in chains)]
    return {name: np.stack([chain.stats[name] for chain in chains]) for name in names}


def checked(returned: Any, problem: Problem, orders: Sequence[Chain]) -> list[Draws]:
    """A sampler's result, or an error that says how it breaks the contract."""
    if not isinstance(returned, Sequence) or not all(isinstance(each, Draws) for each in returned):
        raise SamplerError("The sampler must return an ogive.Draws for each chain.")
    if len(returned) != len(orders):
        raise SamplerError(f"The sampler returned {len(returned)} chains of {len(orders)}.")
    chains = [replace(each, items=np.asarray(each.items, dtype=float)) for each in returned]
    kept, keep_abilities = orders[0].kept, orders[0].keep_abilities
    for number, chain in enumerate(chains):
        fault = _item_fault(chain.items, problem, kept) or _other_fault(
            chain, problem, keep_abilities
        )
        if fault:
            raise SamplerError(f"Chain {number} returned {fault}.")
    return chains


def _item_fault(items: Array, problem: Problem, kept: int) -> str | None:
    if items.shape != (shape := (kept, *problem.fixed.shape)):
        return f"items of shape {items.shape}, not (chain.kept, items, {shape[2]}) = {shape}"
    if not np.isfinite(items).all():
        return "draws that are NaN or infinite"
    if (np.abs(items[:, ~problem.free] - problem.fixed[~problem.free]) > 1e-7).any():
        return "other values for a parameter that is fixed (see problem.fixed)"
    if (items[..., SLOPE] <= 0).any():
        return "a slope that is not above 0"
    if not problem.supports(items).all():
        return f"draws outside {problem.model.support}"
    return None


def _other_fault(chain: Draws, problem: Problem, keep_abilities: bool) -> str | None:
    kept, persons = len(chain.items), (problem.n_persons,)
    for name, values in chain.stats.items():
        if np.shape(values) != (kept,):
            return f"the statistic {name!r} with shape {np.shape(values)}, not {(kept,)}"
    errors, shape = chain.standard_errors, (len(problem.fixed), len(problem.model.reported))
    if errors is not None and np.shape(errors) != shape:
        return f"standard errors of shape {np.shape(errors)}, not {shape}"
    if isinstance(chain.notes, str):
        return "its notes as one string, not as a list of sentences"
    if (abilities := chain.abilities) is None:
        return None
    if not isinstance(abilities, Abilities):
        return "abilities that are not an ogive.Abilities (see Abilities.from_draws)"
    if {np.shape(abilities.mean), np.shape(abilities.sd), np.shape(abilities.draws)[1:]} != {
        persons
    }:
        return f"abilities that are not those of {problem.n_persons} persons"
    if not (np.isfinite(abilities.mean).all() and np.isfinite(abilities.sd).all()):
        return "abilities that are NaN or infinite"
    if keep_abilities and len(abilities.draws) != kept:
        return f"{len(abilities.draws)} draws of the abilities, though all {kept} were asked for"
    return None
