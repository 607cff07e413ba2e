"""The posterior's modes: finding them, telling them apart, and naming them."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive.arrays import Array, Mask
from ogive.data.limits import FEW_PERSONS
from ogive.likelihood.mode import ROUGH_TOLERANCE, Mode, find_mode, maximise_on
from ogive.likelihood.quadrature import TOLERANCE, grid_error, initial_quadrature
from ogive.model.curves import category_curves
from ogive.model.family import SLOPE
from ogive.model.population import node_weights
from ogive.model.problem import Problem
from ogive.model.rival_starts import Correlations, with_slopes
from ogive.model.spec import Model

# Laplace's method can misjudge a mode's log mass by a few units, so only one that trails the main
# mode by more than this is sure not to matter.
NEGLIGIBLE = 10.0
WORTH_A_CHAIN = -np.log(0.002)
# Two modes are distinct if some item differs by this many posterior SDs, were abilities known.
_APART = 3.0
_CLUSTER_SLOPES = 0.5, 3.0  # normal-ogive slopes that ignore a cluster's dependence, and absorb it
# These three were set on benchmarks/modes.py.
_CLUSTER_ROUNDS = 3
_GRID_TOLERANCE = 0.2  # in the log-likelihood, which only has to rank the modes
_MOST_STEPS = 100  # of a maximisation that only has to find a mode's neighbourhood


def search_modes(
    problem: Problem,
    starts: Sequence[Array] = (),
    advance: Callable[[int], None] = lambda iterations: None,
    each: Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]] = map,
) -> list[Mode]:
    """Distinct modes, the heaviest first. They are sought from classical values, from `starts`
    and, if the first leaves correlations unexplained, from sets of items that could rival it."""
    classical, model = problem.start(), problem.model
    grid = problem.grid or initial_quadrature(problem, classical, TOLERANCE, rough=True)

    def maximised(start: Array) -> Mode:
        return maximise_on(
            problem, grid, problem.start(start), ROUGH_TOLERANCE, advance, _MOST_STEPS
        )

    def checked(mode: Mode) -> Mode:
        """A grid too coarse for steep items would misjudge their mode's mass."""
        if grid_error(problem, grid, mode.items, [mode.log_likelihood]) <= _GRID_TOLERANCE:
            return mode
        return find_mode(problem, mode.items, ROUGH_TOLERANCE, advance, _GRID_TOLERANCE)

    # With so few answers, correlations are noise, and no mode is far from the next.
    if problem.responses.n_responses < FEW_PERSONS * problem.n_items:
        return [maximised(classical)]
    if SLOPE not in problem.layout.roles:  # modes differ by their slopes
        return [checked(maximised(classical))]
    modes = distinct(each(maximised, [classical, *starts]), problem)
    if not isinstance(model, Model):  # the rival starts are for the built-in families
        return distinct(each(checked, modes), problem)
    curves = category_curves(model, problem.items_of(modes[0].items), grid.nodes)
    weights = node_weights(problem.responses, modes[0].items, grid)
    correlations = Correlations.of(problem.responses, curves, weights)
    if len(modes) == 1 and correlations.explained:
        return modes
    modes = distinct(each(checked, modes), problem)
    starts = [] if correlations.explained else correlations.rival_starts(problem.items_alone)
    for _ in range(_CLUSTER_ROUNDS):
        # Clusters have their second modes independently, so each is tried from the best so far.
        main = modes[0]
        starts += [_flipped(main.items, cluster, model) for cluster in correlations.clusters]
        rough = distinct(each(maximised, starts), problem)
        new = [mode for mode in rough if not _is_among(mode, modes, problem)]
        modes, starts = distinct([*modes, *each(checked, new)], problem), []
        if _is_among(modes[0], [main], problem):
            break
    return modes


def _flipped(items: Array, cluster: NDArray[np.intp], model: Model) -> Array:
    flat, steep = _CLUSTER_SLOPES
    is_steep = np.median(items[cluster, SLOPE]) > model.scale * (flat + steep) / 2
    return with_slopes(items, cluster, flat if is_steep else steep, model)


def distinct(modes: Iterable[Mode], problem: Problem) -> list[Mode]:
    """The heaviest first, without those that repeat a heavier one."""
    kept: list[Mode] = []
    for mode in sorted(modes, key=lambda mode: -mode.log_mass):
        if not _is_among(mode, kept, problem):
            kept.append(mode)
    return kept


def within(modes: Sequence[Mode], log_ratio: float) -> list[Mode]:
    """Those whose log mass trails the first's by no more than this."""
    return [mode for mode in modes if mode.log_mass >= modes[0].log_mass - log_ratio]


def _is_among(mode: Mode, others: Iterable[Mode], problem: Problem) -> bool:
    return any(item_distances(mode, other, problem).max() < _APART for other in others)


def item_distances(first: Mode, second: Mode, problem: Problem) -> Array:
    """Each item's Mahalanobis distance between two modes."""
    covariance = first.covariance + second.covariance
    layout = problem.layout
    gaps = layout.to_standard(first.items) - layout.to_standard(second.items)
    return np.sqrt(_squared_lengths(gaps, layout.invertible(covariance)))


def differing_items(first: Mode, second: Mode, problem: Problem, distance: float = _APART) -> Mask:
    return item_distances(first, second, problem) >= distance


def nearest_modes(modes: Sequence[Mode], draws: Array, problem: Problem) -> NDArray[np.intp]:
    """For each draw, the mode under whose normal approximation each is likeliest."""
    apart = np.any([differing_items(mode, modes[0], problem) for mode in modes], axis=0)
    layout, costs = problem.layout, []
    positions = layout.to_standard(draws)[..., apart, :]
    for mode in modes:
        gaps = positions - layout.to_standard(mode.items)[apart]
        covariance = layout.invertible(mode.covariance)[apart]
        costs.append(
            _squared_lengths(gaps, covariance).sum(-1) + np.linalg.slogdet(covariance)[1].sum()
        )
    return np.argmin(costs, axis=0)


def steeper_items(mode: Mode, other: Mode, problem: Problem) -> list[str]:
    """The items that are clearly steeper in `mode`, by which a user can tell it from `other`."""
    steeper = mode.items[:, SLOPE] > other.items[:, SLOPE]
    clear = steeper & differing_items(mode, other, problem)
    return [problem.row_names[item] for item in np.flatnonzero(clear)]


def _squared_lengths(gaps: Array, covariance: Array) -> Array:
    return np.einsum("...ia,iab,...ib->...i", gaps, np.linalg.inv(covariance), gaps).clip(min=0)
