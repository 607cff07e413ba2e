"""Choosing the quadrature's nodes, and checking them on item draws."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.kernels.marginal import padded_nodes
from ogive.likelihood.curves import information_at
from ogive.likelihood.marginal import MarginalLikelihood
from ogive.model.family import SLOPE, THRESHOLD
from ogive.model.population import SD, node_weights, person_normals
from ogive.model.problem import Problem
from ogive.model.quadrature import Quadrature

# An error of this size in the log-likelihood moves no posterior mean by more than 0.02 SD.
TOLERANCE = 0.02
MOST_NODES = 2048
_TYPICAL_DRAWS = 24
# Steep draws are rare, but a grid fails there first. So these shares of the draws, from the
# steepest down, are each stood for by their steepest member.
_STEEP_SHARES = np.array([0.001, 0.002, 0.004, 0.008, 0.015, 0.03])


def grid_error(
    problem: Problem, grid: Quadrature, item_draws: Array, known: Sequence[float] = ()
) -> float:
    """The root mean square gap to the log-likelihood on a wider grid of half the spacing.
    `known` has the log-likelihoods on `grid`, if the caller has them."""
    typical, steep = _telling_draws(problem, item_draws)
    # A mode may rest on the least SD, where both grids agree, though the top lies below it.
    if (
        np.array(typical + steep)[:, problem.n_items :, SD].min(initial=np.inf)
        < 1.2 * grid.least_sd
    ):
        return np.inf
    reference = replace(grid, n_nodes=2 * grid.n_nodes + 16, low=grid.low - 1, high=grid.high + 1)
    coarse = known or list(map(MarginalLikelihood(problem, grid).log_likelihood, typical + steep))
    fine = MarginalLikelihood(problem, reference)
    errors = np.subtract(coarse, list(map(fine.log_likelihood, typical + steep)))
    shares = np.r_[np.full(len(typical), 1 / len(typical)), _STEEP_SHARES[: len(steep)]]
    return float(np.sqrt(shares @ errors**2))


def choose_quadrature(
    problem: Problem, item_draws: Array, tolerance: float = TOLERANCE, least_nodes: int = 0
) -> Quadrature:
    """A grid with few nodes whose `grid_error` on these draws is within the tolerance."""
    grid = initial_quadrature(problem, item_draws, tolerance)
    grid = replace(grid, n_nodes=_usable(max(0.5 * grid.n_nodes, least_nodes)))
    while grid.n_nodes <= MOST_NODES:
        if grid_error(problem, grid, item_draws) <= tolerance:
            return grid
        grid = replace(
            grid, n_nodes=_usable(1.15 * grid.n_nodes), low=grid.low - 0.1, high=grid.high + 0.1
        )
    slopes = problem.items_of(item_draws)[..., SLOPE].reshape(-1, problem.n_items).max(axis=0)
    raise OgiveError(
        f"{MOST_NODES} nodes are too few to sum over abilities accurately: item "
        f"{problem.responses.item_names[slopes.argmax()]} has slopes up to {slopes.max():.3g}. "
        "Use a tighter prior on slopes, or drop items that repeat each other."
    )


def initial_quadrature(
    problem: Problem, item_draws: Array, tolerance: float, rough: bool = False
) -> Quadrature:
    """An unchecked grid, from where the persons are and how sharply they are measured.
    A `rough` one, for a start, looks at half as many abilities."""
    typical, steep = _telling_draws(problem, item_draws)
    # A free population moves from draw to draw.
    some = typical + steep if problem.free_population else typical[:1]
    normals = (person_normals(problem.responses, each) for each in some)
    probe = Quadrature.even(
        48 if rough else 96, max(10, *(np.max(np.abs(mean) + 7 * sd) for mean, sd in normals))
    )
    at = probe.nodes
    counts = MarginalLikelihood(problem, probe).expected_counts(typical[0]).sum(axis=(0, 1))
    expected = np.max([node_weights(problem.responses, each, probe) for each in some], axis=0)
    persons = problem.n_persons * np.maximum(counts / max(counts.sum(), 1), expected)
    inside = np.minimum(np.cumsum(persons), np.cumsum(persons[::-1])[::-1]) > tolerance / 20
    low, high = at[inside][0] - 0.2, at[inside][-1] + 0.2

    # With spacing h, the rule is off by 2·exp(−2π²σ²/h²) on a normal of SD σ, for each person.
    precision = _precision(problem, np.array(typical[:3] + steep[:3]), at[inside])
    per_unit = np.sqrt(precision * np.log(2 + persons[inside] / tolerance) / 2) / np.pi
    centre, width = np.meshgrid(np.linspace(-3, 3, 25), [1.5, 2, 3, 5, 10])
    length = np.arcsinh((high - centre) / width) - np.arcsinh((low - centre) / width)
    stretch = np.hypot(width[..., None], at[inside] - centre[..., None])
    needed = length * (stretch * per_unit).max(axis=-1)
    best = needed.argmin()
    n_nodes = _usable(min(needed.flat[best], MOST_NODES))
    return Quadrature(
        n_nodes, float(low), float(high), float(centre.flat[best]), float(width.flat[best])
    )


def _precision(problem: Problem, draws: NDArray, abilities: NDArray) -> Array:
    """Of a person's posterior. A steep item's step is sharper than its information says."""
    share = problem.responses.answered.max() / problem.n_items
    narrowest = draws[:, problem.n_items :, SD].min(initial=1)
    draws = problem.items_of(draws)
    test = share * np.sum(
        [information_at(problem.model, each, abilities) for each in draws], axis=1
    )
    slope, threshold = (draws[..., k, None] / problem.model.scale for k in (SLOPE, THRESHOLD))
    step = slope**2 * np.exp(-0.5 * (slope * abilities - threshold) ** 2 / (1 + 0.1 * slope**2))
    return narrowest**-2 + (test + step.max(axis=1)).max(axis=0)


def _telling_draws(problem: Problem, item_draws: Array) -> tuple[list[NDArray], list[NDArray]]:
    draws = item_draws.reshape(-1, *item_draws.shape[-2:])
    if len(draws) <= _TYPICAL_DRAWS:
        return list(draws), []
    typical = np.linspace(0, len(draws) - 1, _TYPICAL_DRAWS).astype(int)
    ranks = (len(draws) * (np.cumsum(_STEEP_SHARES) - _STEEP_SHARES)).astype(int)
    # A narrow population is as hard to sum over as a steep item.
    sharpness = np.column_stack([draws[..., SLOPE], 1 / draws[:, problem.n_items :, SD]])
    steepest = np.argsort(-sharpness.max(axis=1))[ranks]
    return list(draws[typical]), list(draws[steepest])


def _usable(n_nodes: float) -> int:
    """The kernel works on whole strips, so nodes that fill the last one are free."""
    return padded_nodes(int(np.ceil(n_nodes)), np.float32)
