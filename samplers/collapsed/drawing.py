"""The draws of `collapsed` after its warm-up, on a quadrature that is checked as they come."""

from dataclasses import replace
from functools import partial, reduce

import numpy as np

from ogive.likelihood.quadrature import TOLERANCE, choose_quadrature, grid_error
from ogive.sampling.contract import Draws
from ogive.sampling.joining import concatenated
from ogive.sampling.quadrature import grid_event, with_grid

from ..hmc.nuts import MAX_DEPTH
from .chains import Chains
from .kernel import STATISTICS, Record

_STAGES, _LEAST_STAGE = 5, 500  # so that the checks cost a few percent of the draws


def draw(chains: Chains, n_kept: int, thin: int) -> list[Draws]:
    """Each chain's next draws, with the gradients spent since the last ones.

    The quadrature is checked after each stage, since the warm-up can miss a slope's long tail and
    a failure at the end would cost every draw. A stage that fails is repeated from its start
    with the same random numbers: going on afresh would select against steep slopes.
    """
    problem, moves = chains.problem, chains.moves(False, thin)
    stages: list[list[Draws]] = []
    done, squared_error, before = 0, 0.0, [state.gradients for state in chains.states]
    while done < n_kept:
        more = min(n_kept - done, max(n_kept // _STAGES + 1, _LEAST_STAGE))
        starts = [(each.coordinates, each.rng.bit_generator.state) for each in chains.states]
        stage = list(map(_as_draws, chains.advance(more, moves)))
        items = np.concatenate([each.items for each in stage])
        error = grid_error(problem, chains.grid, items)
        passed = (total := squared_error + error**2 * more / n_kept) <= TOLERANCE**2
        if passed:
            stages, done, squared_error = [*stages, stage], done + more, total
        else:
            chains.run.record(grid_event(chains.grid, stage, thin))
            for state, start in zip(chains.states, starts, strict=True):
                state.coordinates, state.rng.bit_generator.state = start
        if error > TOLERANCE or not passed:
            chains.grid = choose_quadrature(problem, items, TOLERANCE / 2, chains.grid.n_nodes + 1)
    chains.grid_error, results = max(chains.grid_error, squared_error**0.5), []
    for state, spent, *parts in zip(chains.states, before, *stages, strict=True):
        whole = reduce(partial(concatenated, keep_abilities=False), parts)
        whole = replace(whole, gradients=state.gradients, warmup_gradients=spent)
        results.append(replace(whole, state=chains))
        state.gradients = 0.0
    return with_grid(results, chains.grid, chains.grid_error)


def _as_draws(record: Record) -> Draws:
    stats = dict(zip(STATISTICS, record.statistics.T, strict=True))
    stats |= {name: stats[name].astype(int) for name in ("n_steps", "tree_depth")}
    stats["diverging"] = stats["diverging"] > 0
    return Draws(record.items, stats | {"reached_max_treedepth": stats["tree_depth"] >= MAX_DEPTH})
