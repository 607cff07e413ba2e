"""How long, how many and from which seed: what the user asks of any sampler."""

from __future__ import annotations

import hashlib
import math
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import TYPE_CHECKING, NamedTuple

from ogive.errors import InputError
from ogive.machine import memory_limit, usable_cores
from ogive.model.abilities import PLAUSIBLE_VALUES
from ogive.sampling.contract import Sampler

if TYPE_CHECKING:
    from ogive.model.problem import Problem

MAX_CHAINS = 1000
MAX_ITERATIONS = 10**8
# A run that goes on until it converges keeps at most this multiple of the sampler's usual draws.
# Without a budget it stops there; with one it thins them.
MAX_EXTENSION = 16
BUDGET = 120.0  # CPU seconds for each sampler of a comparison
_SEED_MODULUS = 2**31 - 1  # a prime, so a stride visits every seed before it repeats one


@dataclass(frozen=True)
class Settings:
    """None leaves a length to the sampler, and the cores to the machine."""

    chains: int = 4
    warmup: int | None = None
    draws: int | None = None
    seed: int = 1
    cores: int | None = None
    time_limit: float | None = None  # seconds of sampling; compiling does not count
    thin: int | None = None
    keep_abilities: bool = False
    until_converged: bool = False
    budget: float | None = None  # CPU seconds, for a run that goes on until it has converged
    keep_partial: bool = False  # a run that a limit stops returns its draws so far, if it can

    def __post_init__(self) -> None:
        bounds = {
            "chains": (1, MAX_CHAINS),
            "warmup": (0, MAX_ITERATIONS),
            "draws": (1, MAX_ITERATIONS),
            "thin": (1, MAX_ITERATIONS),
            "seed": (0, 2**64 - 1),
            "cores": (1, 2**16),
        }
        for name, (least, most) in bounds.items():
            value = getattr(self, name)
            if value is not None or name in ("chains", "seed"):
                object.__setattr__(self, name, whole_number(name, value, least, most))
        for name, limit in (("time-limit", self.time_limit), ("budget", self.budget)):
            if limit is not None and not (isinstance(limit, Real) and 0 < limit < math.inf):
                raise InputError(f"--{name} takes a number of seconds above 0, not {limit!r}.")


@dataclass(frozen=True)
class Plan:
    """The settings made definite for one sampler and problem."""

    chains: int
    warmup: int
    draws: int
    thin: int
    cores: int
    max_draws: int


class Size(NamedTuple):
    """Of a problem, for judging what it will cost before there are data."""

    n_persons: int
    n_items: int
    n_responses: int
    n_parameters: int  # of the items, that are free

    @staticmethod
    def of(problem: Problem) -> Size:
        responses = problem.responses
        return Size(
            problem.n_persons, len(problem.fixed), responses.n_responses, problem.layout.size
        )


def whole_number(name: str, value: object, least: int, most: int, prefix: str = "--") -> int:
    """An argument that only Python has takes no `prefix`."""
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        raise InputError(
            f"{prefix}{name} takes a whole number from {least} to {most:,}, not {value!r}."
        )
    return int(value)


def plan_run(sampler: Sampler, size: Size, settings: Settings) -> Plan:
    """Fill in the sampler's defaults, and refuse a run that would not fit in memory."""
    warmup = sampler.default_warmup if settings.warmup is None else settings.warmup
    draws = settings.draws or sampler.default_draws
    cores = settings.cores or usable_cores()
    if sampler.approximate is True:
        return Plan(1, warmup, 1, 1, cores, 1)
    thin = settings.thin or max(1, draws // (sampler.default_kept or draws))
    if thin > draws:
        raise InputError(f"Thinning by {thin} would keep none of the {draws} draws.")
    plan = Plan(1 if sampler.approximate else settings.chains, warmup, draws, thin, cores, draws)
    if (needed := bytes_needed(sampler, size, plan, settings.keep_abilities)) > memory_limit():
        cure = ", or leave out --keep-abilities." if settings.keep_abilities else "."
        if sampler.working_memory(size, plan) > needed / 2:
            cure = f". Most of it is {sampler.name}'s own: lower --cores, or change its options."
        raise InputError(
            f"{plan.chains:,} chains of {draws:,} draws need about {needed / 1e9:,.1f} GB, and "
            f"there are {memory_limit() / 1e9:,.1f} GB. Lower --draws or --chains{cure}"
        )
    if not settings.until_converged or plan.chains < 2:  # one chain never has an R-hat
        return plan
    for times in range(MAX_EXTENSION, 1, -1):
        longer = replace(plan, draws=times * draws)
        if (
            bytes_needed(sampler, size, longer, settings.keep_abilities)
            < (memory_limit() + needed) / 2
        ):
            return replace(plan, max_draws=longer.draws)
    return plan


def bytes_needed(sampler: Sampler, size: Size, plan: Plan, keep_abilities: bool) -> float:
    """Draws are held about three times over: by chain, stacked, and while being summarised."""
    a_draw = 5 * size.n_items + 8 + (size.n_persons if keep_abilities else 0)
    a_chain = 3 * a_draw * (plan.draws // plan.thin) + (PLAUSIBLE_VALUES + 3) * size.n_persons
    return 8 * plan.chains * a_chain + sampler.working_memory(size, plan)


def derive_seed(seed: int, *names: object) -> int:
    """A seed below 2**31 that is unrelated to that of any other seed or names."""
    digest = hashlib.sha256("\0".join(map(str, (seed, *names))).encode()).digest()
    return int.from_bytes(digest[:8]) % _SEED_MODULUS


def chain_seeds(seed: int, n_chains: int) -> list[int]:
    """Distinct seeds from 1 to 2**31 − 1. Adding chains does not change the earlier ones'."""
    first = derive_seed(seed, "chains")
    stride = 1 + derive_seed(seed, "stride") % (_SEED_MODULUS - 1)
    return [1 + (first + index * stride) % _SEED_MODULUS for index in range(n_chains)]
