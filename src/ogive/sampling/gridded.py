"""Run a marginal sampler until its grid has passed a check on its own draws."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ogive.likelihood.abilities import summarise_abilities
from ogive.likelihood.grid import TOLERANCE, Grid, choose_grid, grid_error
from ogive.likelihood.mode import grid_near_mode
from ogive.model.problem import Problem
from ogive.sampling.contract import Chain, Draws, Run
from ogive.sampling.outcome import checked
from ogive.sampling.settings import Plan


def sample_on_checked_grid(
    problem: Problem, run: Run, sample: Callable[[Problem, Run], Sequence[Draws]]
) -> Sequence[Draws]:
    grid, spent = problem.grid or grid_near_mode(problem), [0.0] * len(run.chains)
    first = run.chains[0]
    plan = Plan(len(run.chains), first.warmup, first.draws, first.thin, run.cores, run.max_draws)
    while True:
        chains = checked(sample(problem.on_grid(grid), run), problem, plan, first.keep_abilities)
        items = np.concatenate([draws.items for draws in chains])
        spent = [before + (d.gradients or 0) for before, d in zip(spent, chains, strict=True)]
        if (error := grid_error(problem, grid, items)) <= TOLERANCE:
            break
        grid = choose_grid(problem, items, TOLERANCE / 4, grid.n_nodes + 1)
        run.extend(first.warmup + first.draws)
    chains = [replace(d, gradients=total or None) for d, total in zip(chains, spent, strict=True)]
    return finish_on_grid(problem, run, chains, grid, error)


def finish_on_grid(
    problem: Problem, run: Run, chains: Sequence[Draws], grid: Grid, error: float
) -> Sequence[Draws]:
    """Add the abilities, and the grid that has passed with its error."""

    def finish(pair: tuple[Chain, Draws]) -> Draws:
        chain, draws = pair
        abilities = draws.abilities or summarise_abilities(
            problem.on_grid(grid),
            draws.items,
            np.random.default_rng([chain.seed, 1]),
            chain.keep_abilities,
        )
        info = {**draws.info, "grid_nodes": grid.n_nodes, "grid_error": error}
        return replace(draws, abilities=abilities, grid=grid, info=info)

    return run.map(finish, zip(run.chains, chains, strict=True))
