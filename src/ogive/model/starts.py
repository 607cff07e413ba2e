"""Starting values from classical item statistics (2026 paper, section 4.3)."""

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ogive.model.problem import Problem
from ogive.model.spec import GUESS, SLOPE, THRESHOLD

_USUAL_ASYMPTOTES = np.array([0.15, 0.08])


def classical_items(problem: Problem) -> NDArray[np.float64]:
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
    problem: Problem, rng: np.random.Generator, mode: NDArray[np.float64] | None = None
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Items and abilities: classical values, or a mode's slopes and thresholds, plus N(0, 1)
    noise on unconstrained coordinates."""
    centre = classical_items(problem)
    if mode is not None:
        centre[:, :GUESS] = mode[:, :GUESS]
    items = centre.copy()
    items[:, SLOPE] *= np.exp(rng.normal(size=problem.n_items))
    items[:, THRESHOLD] += rng.normal(size=problem.n_items)
    pending = np.arange(problem.n_items)
    while pending.size:
        usual = centre[pending, GUESS:]
        drawn = special.expit(special.logit(usual) + rng.normal(size=usual.shape))
        items[pending, GUESS:] = np.where(problem.free[pending, GUESS:], drawn, usual)
        pending = pending[items[pending, GUESS:].sum(axis=1) >= 1]
    return items, problem.responses.classical.score + rng.normal(size=problem.n_persons)
