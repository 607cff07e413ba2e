"""Run a marginal sampler until its grid has passed a check on its own draws."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ogive.likelihood.mode import quadrature_near_mode
from ogive.likelihood.quadrature import TOLERANCE, choose_quadrature, grid_error
from ogive.model.problem import Problem
from ogive.model.quadrature import Quadrature
from ogive.sampling.contract import Draws, Run
from ogive.sampling.history import Event
from ogive.sampling.joining import after
from ogive.sampling.outcome import checked, stack_stats


def sample_on_checked_quadrature(
    problem: Problem, run: Run, sample: Callable[[Problem, Run], Sequence[Draws]]
) -> Sequence[Draws]:
    grid = problem.grid or quadrature_near_mode(problem, *run.modes()[:1])
    failed: list[Draws] = []
    while True:
        chains = checked(sample(problem.on_grid(grid), run), problem, run.chains)
        chains = list(map(after, failed, chains)) or chains
        items = np.concatenate([draws.items for draws in chains])
        if (error := grid_error(problem, grid, items)) <= TOLERANCE:
            return with_grid(chains, grid, error)
        run.record(grid_event(grid, chains, run.chains[0].thin))
        failed, grid = chains, choose_quadrature(problem, items, TOLERANCE / 4, grid.n_nodes + 1)


def grid_event(grid: Quadrature, failed: Sequence[Draws], thin: int) -> Event:
    length = len(failed[0].items) * thin
    divergences = int(np.sum(stack_stats(failed).get("diverging", 0)))
    reason = f"{grid.n_nodes} nodes were too few to sum over abilities"
    return Event("finer grid", reason, discarded=length, divergences=divergences)


def with_grid(chains: Sequence[Draws], grid: Quadrature, error: float) -> list[Draws]:
    """Add the grid that has passed, with its error."""
    about = {"grid_nodes": grid.n_nodes, "grid_error": error}
    return [replace(draws, grid=grid, info={**draws.info, **about}) for draws in chains]
