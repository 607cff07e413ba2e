"""Starting values from classical item statistics (2026 paper, section 4.3)."""

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.model.curves import score_moments
from ogive.model.family import FIXED, NO_THRESHOLD, SLIP, SLOPE
from ogive.model.problem import Problem
from ogive.model.spec import ASYMPTOTES

_USUAL_ASYMPTOTES = np.array([0.15, 0.08])
_POPULATION_SPREAD = 0.3  # of starts; with more, an SD could fall between the first grid's nodes


def classical_items(problem: Problem) -> Array:
    """Slopes from biserial correlations, and thresholds that give each proportion correct."""
    proportion, correlation, _ = problem.responses.classical
    fixed, free = problem.fixed[:, ASYMPTOTES], problem.free[:, ASYMPTOTES]
    room = 1 - np.nansum(fixed, axis=1, keepdims=True)
    ceiling = 0.5 * np.column_stack([proportion, 1 - proportion])
    guess, slip = np.where(free, room * np.minimum(_USUAL_ASYMPTOTES, ceiling), fixed).T
    span = 1 - guess - slip
    deviate = special.ndtri(np.clip((proportion - guess) / span, 0.01, 0.99))
    biserial = correlation * np.sqrt(proportion * (1 - proportion)) / (span * _density(deviate))
    biserial = np.clip(biserial, 0.2, 0.85)
    stretch = problem.model.scale / np.sqrt(1 - biserial**2)
    items = np.nan_to_num(problem.fixed)
    items[:, : SLIP + 1] = np.column_stack([biserial * stretch, -deviate * stretch, guess, slip])
    if (several := problem.responses.top > 1).any():
        items[several] = _ordered_items(problem)[several]
    return items


def _ordered_items(problem: Problem) -> Array:
    """Each item as a normal variable that is cut into its categories, with polyserial slopes."""
    model, tally = problem.model, problem.responses.tally
    shares, inside = tally.smoothed, tally.scores[1:] <= tally.top
    cuts = special.ndtri(np.clip(shares.cumsum(axis=0)[:-1], 1e-9, 1 - 1e-9))
    sd = np.sqrt(score_moments(shares)[1])
    correlation = problem.responses.classical.correlation * sd / _density(cuts).sum(axis=0)
    correlation = np.clip(correlation, 0.2, 0.88)
    stretch = model.scale / np.sqrt(1 - correlation**2)
    slope, thresholds = correlation * stretch, cuts * stretch
    if not model.increasing:
        # If ability is normal within each category, neighbours' log odds are linear in it.
        heights = np.pad(_density(cuts) * inside, ((1, 1), (0, 0)))
        means = -correlation * np.diff(heights, axis=0) / np.maximum(shares, 1e-9)
        within = 1 - (shares * means**2).sum(axis=0)
        slope = (np.diff(means, axis=0) * shares[1:]).sum(axis=0) / (1 - shares[0]) / within
        log_odds = np.diff(np.log(np.maximum(shares, 1e-9)), axis=0)
        thresholds = slope * (means[1:] + means[:-1]) / 2 - log_odds
    items = np.zeros(problem.fixed.shape)
    items[:, SLOPE] = slope
    items[:, model.thresholds] = np.where(inside, thresholds, NO_THRESHOLD).T
    return items


def _density(x: Array) -> Array:
    return np.exp(-0.5 * x**2) / np.sqrt(2 * np.pi)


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
        drawn = layout.from_standard(centre + spread * rng.normal(size=centre.shape))
        items[pending] = problem.arranged(drawn)[pending]
        pending = ~problem.supports(items)
    return items, problem.responses.classical.score + rng.normal(size=problem.n_persons)
