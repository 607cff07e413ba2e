"""The warm-up of `collapsed`: all chains' draws tune one map, metric, surrogate, grid and step."""

import numpy as np

from ogive.arrays import Array
from ogive.likelihood.abilities import at_most
from ogive.likelihood.marginal import MarginalLikelihood, sampling_dtype
from ogive.likelihood.quadrature import TOLERANCE, choose_quadrature, grid_error
from ogive.likelihood.search import nearest_modes

from ..hmc.windows import COLLAPSED_WINDOWS, window_lengths
from . import rescaling_choice as rescalings
from .chains import Chains
from .jumps import plan_jumps
from .kernel import Record
from .metric import Metric
from .surrogate import NO_SURROGATE, Surrogate
from .surrogate_fit import surrogate_at, tilted
from .warp import Warp
from .warp_fit import refitted_warp, warped

_MOST_FITTED_DRAWS = 1000  # more cost time and hardly improve the metric
_TRIAL_WINDOWS = 2  # in which every Metropolis proposal is tried, before the useful ones are kept
_CYCLES = 2  # of fitting the map and the metric in turn
# A few far-out draws can ruin a fit. One that shrinks the step by more than this is undone.
_MOST_SHRINKAGE = 3.0

# A surrogate is fitted after these windows, to so many draws. It is used if the SD of its error is
# below the limit, at which the likelihood rejects a tenth of its proposals. At twice that, 4PNO
# fits lost as much in rejections as they gained in time.
_SURROGATE_WINDOWS, _SURROGATE_DRAWS, _MOST_ERROR = (0, 3), 40, 0.2
# It pays only with so many patterns a parameter, and while its matrix is small.
_PATTERNS_EACH, _MOST_ENTRIES = 20, 1600

type Seen = tuple[Array, Array, Array]  # items, coordinates, and the gradients by those


def warm_up(chains: Chains, iterations: int) -> None:
    if iterations and len(chains.modes) > 1:
        chains.jumps = plan_jumps(chains)
    for state in chains.states:
        state.rescalings = rescalings.candidates(chains.problem)
    seen: list[Seen] = []
    candidate: Surrogate | None = None
    earlier: tuple[Warp, Metric] | None = None
    for window, length in enumerate(lengths := window_lengths(iterations, COLLAPSED_WINDOWS)):
        if window == _TRIAL_WINDOWS:
            _keep_useful(chains)
        if length == 0 or chains.run.chains[0].hurry():
            continue
        moves = chains.moves(True, 1 + length // _MOST_FITTED_DRAWS)
        moves = moves._replace(rounds=1.0) if window < _TRIAL_WINDOWS else moves
        if window == 0 and not chains.metric.joint:
            # With no joint normal fit the starts may be far out, where only NUTS finds its way.
            moves = moves._replace(short_share=0.0)
        records = chains.advance(length // moves.thin, moves)
        sizes = [state.steps.settled() for state in chains.states]
        size = min(np.exp(np.log(sizes).mean()), moves.short_time)
        if earlier and size < chains.step_size / _MOST_SHRINKAGE:
            (chains.warp, chains.metric), earlier = earlier, None
            continue
        chains.step_size, earlier = size, (chains.warp, chains.metric)
        if window < len(lengths) - 1 and not chains.run.chains[0].hurry():
            seen = [*seen[-1:], _seen(chains, records)]
            items, coordinates, gradients = map(np.concatenate, zip(*seen, strict=True))
            some = slice(None, None, 1 + len(items) // _MOST_FITTED_DRAWS)
            _refit(chains, (items[some], coordinates[some], gradients[some]), with_map=window > 0)
            if window in _SURROGATE_WINDOWS and _surrogate_may_pay(chains):
                candidate = _fit_surrogate(chains, candidate, at_most(items, _SURROGATE_DRAWS))
            if window == len(lengths) - 2:
                _refine_quadrature(chains, items)
    for state in chains.states:
        state.rescalings.steps.size[:] = state.rescalings.steps.settled()


def _keep_useful(chains: Chains) -> None:
    tuned = [state.rescalings for state in chains.states]
    for state in chains.states:
        state.rescalings = rescalings.useful(chains.problem, tuned)


def _seen(chains: Chains, records: list[Record]) -> Seen:
    record = Record(*map(np.concatenate, zip(*records, strict=True)))
    gradients = chains.metric.coordinate_gradients(record.gradients)
    plain = warped(chains.warp, record.coordinates, gradients, inverse=True)[0]
    return record.items, *warped(chains.warp, plain, gradients, inverse=False)


def _refit(chains: Chains, seen: Seen, with_map: bool) -> None:
    items, coordinates, gradients = seen
    if chains.jumping:
        # The metric is for moving inside a mode, so the distances between modes are taken out.
        labels, coordinates = nearest_modes(chains.modes, items, chains.problem), coordinates.copy()
        for label in np.unique(labels):
            own = coordinates[labels == label]
            coordinates[labels == label] = own - own.mean(axis=0) + chains.metric.centre
    with_map = with_map and not chains.jumping and bool(chains.problem.layout.asymptotes.any())
    for _ in range(_CYCLES if with_map else 1):
        if with_map:
            fit = chains.warp, chains.metric, coordinates, gradients
            chains.warp = refitted_warp(chains.problem, *fit)
        plain = warped(chains.warp, coordinates, gradients, inverse=True)
        chains.metric = chains.metric.refitted(*plain)


def _surrogate_may_pay(chains: Chains) -> bool:
    """One quadratic cannot stand for several modes."""
    problem = chains.problem
    large = len(problem.patterns.counts) >= _PATTERNS_EACH * problem.layout.size
    return large and problem.free.size <= _MOST_ENTRIES and len(chains.modes) == 1


def _fit_surrogate(chains: Chains, candidate: Surrogate | None, items: Array) -> Surrogate:
    """Returns the candidate, which the chains use only while it is close to the likelihood."""
    problem, grid, first = chains.problem, chains.grid, chains.states[0]
    if candidate is None:
        candidate = surrogate_at(problem, grid, np.median(items, axis=0), first.advance)
        first.gradients += problem.layout.size + 2
    likelihood = MarginalLikelihood(problem, grid, sampling_dtype(problem))
    candidate, error = tilted(problem, candidate, likelihood, items)
    first.gradients += len(items)
    chains.surrogate = candidate if error < _MOST_ERROR else NO_SURROGATE
    return candidate


def _refine_quadrature(chains: Chains, items: Array) -> None:
    """A third of the tolerance leaves room for the draws that are yet to come."""
    problem, grid = chains.problem, chains.grid
    if problem.grid is None or grid_error(problem, grid, items) > TOLERANCE:
        least = grid.n_nodes + 1 if problem.grid else 0
        chains.grid = choose_quadrature(problem, items, TOLERANCE / 3, least)
