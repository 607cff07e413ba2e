"""The warm-up of `collapsed`: all chains' draws tune one metric, step size and quadrature."""

import numpy as np

from ogive.arrays import Array
from ogive.likelihood.quadrature import TOLERANCE, choose_quadrature, grid_error
from ogive.likelihood.search import nearest_modes

from ..hmc.windows import COLLAPSED_WINDOWS, window_lengths
from . import rescaling_choice as rescalings
from .chains import Chains
from .metric import T
from .warp_fit import refitted_warp, warped
from .jumps import plan_jumps
from .kernel import STATISTICS, Moves, Record

_MOST_FITTED_DRAWS = 1000  # more cost time and hardly improve the metric


def warm_up(chains: Chains, iterations: int, short_share: float) -> None:
    if iterations and len(chains.modes) > 1:
        chains.jumps = plan_jumps(chains)
    if len(chains.jumps.log_jacobians):
        chains.spin, chains.short_time = 0.0, 2.4
    for state in chains.states:
        state.rescalings = rescalings.candidates(chains.problem)
    _adapt(chains, window_lengths(iterations, COLLAPSED_WINDOWS), short_share)
    kept = rescalings.useful(chains.problem, [state.rescalings for state in chains.states])
    for state in chains.states:
        state.rescalings = kept


def _adapt(chains: Chains, lengths: list[int], short_share: float) -> None:
    seen: list[tuple[Array, Array, Array]] = []
    for window, length in enumerate(lengths):
        if length == 0:
            continue
        thin = 1 + length // _MOST_FITTED_DRAWS
        records = chains.advance(length // thin, Moves(True, thin, short_share, chains.short_time, T("wrounds", 0.5)))
        record = Record(*map(np.concatenate, zip(*records, strict=True)))
        sizes = [state.steps.settled() for state in chains.states]
        chains.step_sizes = np.exp(np.mean(np.log(sizes), axis=0)).clip(max=chains.short_time)
        if chains.run.chains[0].hurry():
            return
        if window < len(lengths) - 1:
            gradients = chains.metric.coordinate_gradients(record.gradients)
            plain = warped(chains.warp, record.coordinates, gradients, True)[0]
            seen = [*seen[-1:], (record.items, *warped(chains.warp, plain, gradients, False))]
            items, coordinates, gradients = map(np.concatenate, zip(*seen, strict=True))
            every = 1 + len(items) // _MOST_FITTED_DRAWS
            coordinates = _within_modes(chains, items[::every], coordinates[::every])
            gradients = gradients[::every]
            for _ in range(int(T("cycles", 1))):
                if chains.spin and window >= T("wfirst", 1):
                    fit = chains.warp, chains.metric, coordinates, gradients
                    chains.warp = refitted_warp(chains.problem, *fit)
                plain_gradients = warped(chains.warp, coordinates, gradients, True)
                chains.metric = chains.metric.refitted(*plain_gradients)
            if window in (1, len(lengths) - 2):
                _refine_quadrature(chains, items)


def _within_modes(chains: Chains, items: Array, coordinates: Array) -> Array:
    """The metric is for moving inside a mode, so the distances between modes are taken out."""
    if not len(chains.jumps.log_jacobians):
        return coordinates
    labels, centred = nearest_modes(chains.modes, items, chains.problem), coordinates.copy()
    for label in np.unique(labels):
        centred[labels == label] -= coordinates[labels == label].mean(axis=0)
    return centred


def _refine_quadrature(chains: Chains, items: Array) -> None:
    """A third of the tolerance leaves room for the draws that are yet to come."""
    problem, grid = chains.problem, chains.grid
    if problem.grid is None or grid_error(problem, grid, items) > TOLERANCE:
        least = grid.n_nodes + 1 if problem.grid else 0
        chains.grid = choose_quadrature(problem, items, TOLERANCE / 3, least)
