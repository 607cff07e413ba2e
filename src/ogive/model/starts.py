"""Starting values from classical item statistics (2026 paper, section 4.3)."""

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.model.family import FIXED, GUESS
from ogive.model.problem import Problem

_USUAL_ASYMPTOTES = np.array([0.15, 0.08])
_POPULATION_SPREAD = 0.3  # of starts; with more, an SD could fall between the first grid's nodes


def classical_items(problem: Problem) -> Array:
    """Slopes from biserial correlations, and thresholds that give each proportion correct."""
    proportion, correlation, _ = problem.responses.classical
    room = 1 - np.nansum(problem.fixed[:, GUESS:], axis=1, keepdims=True)
    ceiling = 0.5 * np.column_stack([proportion, 1 - proportion])
    guessed = room * np.minimum(_USUAL_ASYMPTOTES, ceiling)
    guess, slip = np.where(problem.free[:, GUESS:], guessed, problem.fixed[:, GUESS:]).T
    span = 1 - guess - slip
    normal_deviate = special.ndtri(np.clip((proportion - guess) / span, 0.01, 0.99))
    density = np.exp(-0.5 * normal_deviate**2) / np.sqrt(2 * np.pi)
    biserial = correlation * np.sqrt(proportion * (1 - proportion)) / (span * density)
    biserial = np.clip(biserial, 0.2, 0.85)
    stretch = problem.model.scale / np.sqrt(1 - biserial**2)
    return np.column_stack([biserial * stretch, -normal_deviate * stretch, guess, slip])


def dispersed_start(
    problem: Problem, rng: np.random.Generator, mode: Array | None = None
) -> tuple[Array, Array]:
    """Items and abilities: the family's rough values, or a mode's slopes and thresholds, plus
    N(0, 1) noise on the standard coordinates."""
    layout, items = problem.layout, problem.start()
    centre = layout.to_standard(items if mode is None else np.where(layout.asymptotes, items, mode))
    pending = np.ones(len(items), bool)
    spread = np.where(layout.roles < FIXED, _POPULATION_SPREAD, 1.0)
    while pending.any():
        items[pending] = layout.from_standard(centre + spread * rng.normal(size=centre.shape))[
            pending
        ]
        pending = ~problem.model.supports(items)
    score = problem.responses.classical.score if problem.binary else 0
    return items, score + rng.normal(size=problem.n_persons)
