"""Metropolis jumps between known modes, by which chains share their time by the modes' masses.

A jump moves each item that differs between two modes to the point that stands in the one as it
stood in the other. Every jump's inverse is proposed as often as itself, so the acceptance ratio
is that of the densities times the Jacobian.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ogive.arrays import Array, Mask
from ogive.likelihood.search import differing_items, nearest_modes

from .chain import ChainState
from .chains import Chains
from .kernel import NO_JUMPS, Jumps

_MOVED = 1.0  # an item jumps if it differs between two modes by this many posterior SDs
# A pilot chain fits a normal to each mode's surroundings: so many iterations, after half as many
# to settle. If it leaves within the least, chains cross by themselves and need no jump.
_PILOT, _LEAST_PILOT = 200, 30


class Basin(NamedTuple):
    """A normal fit to the draws around a mode, in the sampler's coordinates."""

    mean: Array
    root: Array  # the lower Cholesky factor of each item's covariance
    moved: Mask  # the items that differ from the main mode's


def plan_jumps(chains: Chains) -> Jumps:
    first = chains.run.chains[0]
    pilots = [chains.state_at(at, first, at + 1) for at in range(len(chains.modes))]
    main, *others = chains.run.map(lambda pair: _basin(chains, *pair), enumerate(pilots))
    chains.states[0].gradients += sum(pilot.gradients for pilot in pilots)
    return jumps_between(main, list(filter(None, others))) if main and any(others) else NO_JUMPS


def _basin(chains: Chains, place: int, pilot: ChainState) -> Basin | None:
    mode, problem = chains.modes[place], chains.problem
    pilot.advance = lambda _: chains.run.chains[0].advance(0)  # the progress bar counts chains
    metric = chains.normals[place]
    size = chains.step_size
    for length in (_PILOT // 2, _PILOT):
        pilot.set_target(problem, chains.grid, metric, chains.warp, size)
        record = pilot.run(length, chains.moves(True), NO_JUMPS)
        [size] = pilot.steps.settled()
        inside = nearest_modes(chains.modes, record.items, problem) == place
        if inside.sum() < _LEAST_PILOT:
            return None
        draws = record.coordinates[inside]
        metric = metric.refitted(draws, metric.coordinate_gradients(record.gradients[inside]))
    root = np.linalg.cholesky(metric.blocks @ metric.blocks.mT)
    return Basin(draws.mean(axis=0), root, differing_items(mode, chains.modes[0], problem, _MOVED))


def jumps_between(main: Basin, others: Sequence[Basin]) -> Jumps:
    """From the main mode to each other one, and back."""
    maps = [
        _affine(source, target, other.moved)
        for other in others
        for source, target in ((main, other), (other, main))
    ]
    shifts, matrices = (np.array(part) for part in zip(*maps, strict=True))
    log_jacobians = np.linalg.slogdet(matrices)[1].sum(axis=1)
    return Jumps(shifts, matrices, log_jacobians)


def _affine(source: Basin, target: Basin, moved: Mask) -> tuple[Array, Array]:
    matrix = target.root @ np.linalg.inv(source.root)
    matrix[~moved] = np.eye(matrix.shape[1])
    shift = target.mean - (matrix @ source.mean[..., None])[..., 0]
    return shift * moved[:, None], matrix
