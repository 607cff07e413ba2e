"""Fitting `Warp` to the warm-up's draws, by maximum likelihood.

The score of a term is the mean of its field times the gradient that the normal fit leaves
unexplained (Stein's identity). Its noise vanishes as the fit gets better, so few draws suffice.
"""

import numpy as np

from ogive.arrays import Array, Mask
from ogive.model.family import GUESS, SLIP, SLOPE, THRESHOLD
from ogive.model.problem import Problem

from .metric import Metric
from .warp import KNEE, MEAN_RADIUS, Warp, by_vectors, carry_draws

# All were set by trial: see docs/reference/performance.md.
_ORDER = np.array([GUESS, SLIP, SLOPE, THRESHOLD])
_PRIOR_DRAWS, _STEPS = 20, 3
_MOST_SKEW, _MOST_TERM = 0.8 / (2 * KNEE), 0.7  # at 1 / (2·KNEE), the map would fold


def warped(warp: Warp, draws: Array, gradients: Array, inverse: bool) -> tuple[Array, Array]:
    draws, gradients = np.array(draws, order="C"), np.array(gradients, order="C")
    carry_draws(warp, draws, gradients, inverse)
    return draws, gradients


def refitted_warp(
    problem: Problem, warp: Warp, metric: Metric, draws: Array, gradients: Array
) -> Warp:
    """`draws` and `gradients` are in the warped coordinates, and `metric` in the plain ones."""
    items = np.flatnonzero((problem.responses.top == 1) & ~problem.anchored)
    columns = _ORDER[problem.free[np.ix_(items, _ORDER)].any(axis=0)]
    own, size = (slice(None), *np.ix_(items, columns)), len(columns)
    free, centre = problem.free[own[1:]], metric.centre[own[1:]]
    frame = np.linalg.cholesky(metric.covariances[np.ix_(items, columns, columns)])
    terms = np.zeros((len(items), size, size, size))
    if len(warp.items):
        terms = np.moveaxis(warp.terms, -1, 0)[: len(items)].copy()
    warp = Warp.of(items, columns, centre, frame, terms)
    inverse_frame = np.linalg.inv(frame)
    k, i, j = np.indices((size,) * 3)
    used = (i <= j) & (j <= k) & free[:, k] & free[:, i] & free[:, j]
    limits = np.where(i == k, _MOST_SKEW, _MOST_TERM)

    def tried(terms: Array) -> tuple[Array, Array, Array]:
        """The terms, each item's misfit under them, and the next step."""
        plain, pulls = warped(warp._replace(terms=by_vectors(terms)), draws, gradients, True)
        left = pulls + metric.coordinate_gradients(metric.whitened(plain))
        w = inverse_frame @ (plain[own] - centre).transpose(1, 2, 0)
        misfit, left = _beyond_linear(w, frame.mT @ left[own].transpose(1, 2, 0), free)
        score, information = _score(w, left)
        step = (score - _PRIOR_DRAWS * terms) / (information + _PRIOR_DRAWS)
        return terms, misfit, step

    # Far from normal, steps overshoot. So an item takes only those that lessen its misfit.
    best, length = tried(0 * terms), np.ones((len(items), 1, 1, 1))
    for attempt in range(not terms.any(), _STEPS + 1):
        proposed = np.clip(best[0] + length * best[2], -limits, limits) * used
        found = tried(proposed if attempt else terms)
        better = found[1] < best[1]
        for old, new in zip(best, found, strict=True):
            old[better] = new[better]
        length[~better] *= 0.4 if attempt else 1
    return warp._replace(terms=by_vectors(best[0]))


def _beyond_linear(w: Array, left: Array, free: Mask) -> tuple[Array, Array]:
    """The Fisher divergence from a normal after the best linear map, and the part of the gradient
    that is not linear in w."""
    w, gradient = (x - x.mean(axis=-1, keepdims=True) for x in (w, (left - w) * free[..., None]))
    of_w, of_gradient, both = (
        first @ second.mT / w.shape[-1]
        for first, second in ((w, w), (gradient,) * 2, (gradient, w))
    )
    root = np.linalg.cholesky(of_w := of_w + 1e-9 * np.eye(w.shape[1]))
    spread = np.sqrt(np.linalg.eigvalsh(root.mT @ of_gradient @ root).clip(min=0)).sum(axis=-1)
    misfit = spread + np.trace(both, axis1=1, axis2=2)
    return misfit, gradient - np.linalg.solve(of_w, both.mT).mT @ w


def _score(w: Array, left: Array) -> tuple[Array, Array]:
    """And the information, each (items, k, i, j), from (items, columns, draws) arrays."""
    radius, every = np.sqrt(w * w + KNEE**2), np.arange(size := w.shape[1])
    b, bend = KNEE * w / radius, 2 * KNEE * (radius - MEAN_RADIUS)
    fields = b[:, :, None] * b[:, None]
    fields[:, every, every] = bend
    flat = fields.reshape(len(w), size**2, -1).mT
    score, information = (x.reshape(-1, size, size, size) for x in (left @ flat, w**2 @ flat**2))
    for k in every:
        own, pull = w[:, [k]], left[:, [k]]
        score[:, k, :k, k] = (b[:, :k] * own * pull).sum(axis=-1)
        information[:, k, :k, k] = ((b[:, :k] * (own**2 - 1)) ** 2).sum(axis=-1)
        information[:, k, k, k] = ((w[:, k] * bend[:, k] - 2 * b[:, k]) ** 2).sum(axis=-1)
    return score, information
