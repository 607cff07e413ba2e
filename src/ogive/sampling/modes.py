"""The posterior's modes in a run: where chains start, and where their draws ended up."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive.likelihood.abilities import summarise_abilities
from ogive.likelihood.mode import Mode
from ogive.likelihood.search import NEGLIGIBLE, WORTH_A_CHAIN, nearest_modes, steeper_items, within
from ogive.model.problem import Problem
from ogive.model.starts import dispersed_start
from ogive.sampling.contract import Chain, Draws
from ogive.sampling.settings import derive_seed

_MOST_DESCRIBED = 6
# A point estimate leaves out too much if another mode has this share of the mass.
_RIVAL_SHARE = 0.05


def start_rng(seed: int, index: int) -> np.random.Generator:
    return np.random.default_rng(derive_seed(seed, "start", index))


def started_on(
    modes: Sequence[Mode], chains: Sequence[Chain], problem: Problem, seed: int
) -> list[Chain]:
    """Chains that take turns among the modes that matter, since few samplers can cross over."""
    centres = within(modes, WORTH_A_CHAIN)

    def moved(chain: Chain) -> Chain:
        mode, rng = centres[chain.index % len(centres)], start_rng(seed, chain.index)
        items, _ = dispersed_start(problem, rng, mode.items)
        ability = summarise_abilities(problem.on_grid(mode.grid), mode.items, rng, True).draws[0]
        return replace(chain, start_items=items, start_ability=ability.astype(float))

    return list(map(moved, chains))


def described(modes: Sequence[Mode], chains: Sequence[Draws], problem: Problem) -> list[dict]:
    """For `run.json`, if there are several: each one's mass, its share of the draws, and the
    items that set it apart from the main mode or, for that one, from the next."""
    if len(modes) < 2:
        return []
    modes = modes[:_MOST_DESCRIBED]
    labels = np.concatenate([nearest_modes(modes, chain.items, problem) for chain in chains])
    shares: NDArray = np.bincount(labels, minlength=len(modes)) / len(labels)
    return [
        {
            "log_mass": float(mode.log_mass - modes[0].log_mass),
            "share": float(share),
            "steeper": steeper_items(mode, modes[0 if place else 1], problem),
            "flatter": steeper_items(modes[0 if place else 1], mode, problem),
        }
        for place, (mode, share) in enumerate(zip(modes, shares, strict=True))
    ]


def mode_faults(modes: Sequence[dict[str, Any]], point_estimate: bool) -> list[str]:
    """Why draws that pass every diagnostic may still not be the posterior."""
    # Chains that pass to and fro know the masses better than Laplace's method does.
    if modes and not any(mode["share"] for mode in modes if mode["log_mass"] > -NEGLIGIBLE):
        return ["it is on a minor mode"]
    masses = np.exp([mode["log_mass"] for mode in modes])
    if point_estimate and masses[1:].sum() >= _RIVAL_SHARE * masses.sum() > 0:
        return ["no one estimate stands for the posterior"]
    return []
