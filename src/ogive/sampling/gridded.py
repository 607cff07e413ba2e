"""Run a marginal sampler until its grid has passed a check on its own draws."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ogive.likelihood.abilities import summarise_abilities
from ogive.likelihood.grid import TOLERANCE, choose_grid, grid_error
from ogive.likelihood.mode import grid_near_mode
from ogive.model.problem import Problem
from ogive.sampling.contract import Chain, Draws, Run
from ogive.sampling.outcome import checked
from ogive.sampling.settings import Plan


def sample_on_checked_grid(
    problem: Problem, run: Run, sample: Callable[[Problem, Run], Sequence[Draws]]
) -> Sequence[Draws]:
    """`sample` may refine the grid as it goes, and then gives the last in `Draws.grid` and the
    error on the earlier ones as `grid_error` in `Draws.info`."""
    grid, spent = problem.grid or grid_near_mode(problem), [0.0] * len(run.chains)
    first = run.chains[0]
    plan = Plan(len(run.chains), first.warmup, first.draws, first.thin, run.cores, run.max_draws)
    while True:
        chains = checked(sample(problem.on_grid(grid), run), problem, plan, first.keep_abilities)
        grid, items = chains[0].grid or grid, np.concatenate([draws.items for draws in chains])
        spent = [before + (d.gradients or 0) for before, d in zip(spent, chains, strict=True)]
        if (error := grid_error(problem, grid, items)) <= TOLERANCE:
            break
        grid = choose_grid(problem, items, TOLERANCE / 4, grid.n_nodes + 1)
        run.extend(first.warmup + first.draws)

    def finish(parts: tuple[Chain, Draws, float]) -> Draws:
        chain, draws, gradients = parts
        abilities = draws.abilities or summarise_abilities(
            problem.on_grid(grid),
            draws.items,
            np.random.default_rng([chain.seed, 1]),
            chain.keep_abilities,
        )
        worst = max(error, float(draws.info.get("grid_error", 0)))
        info = {**draws.info, "grid_nodes": grid.n_nodes, "grid_error": worst}
        return replace(
            draws, abilities=abilities, gradients=gradients or None, grid=grid, info=info
        )

    return run.map(finish, zip(run.chains, chains, spent, strict=True))
