"""`em`: the posterior mode, or maximum likelihood, with standard errors and EAP abilities."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ogive.model.features import ALL_FEATURES
from ogive.sampling.contract import Draws, Run, Sampler

if TYPE_CHECKING:
    from ogive.likelihood.mode import Mode
    from ogive.model.problem import Problem

_THREADS_PAY = 1000  # parameters


@dataclass(frozen=True)
class EM(Sampler):
    """Accelerated Bock–Aitkin EM: a point estimate, not a posterior."""

    name = "em"
    form = "marginal"
    features = ALL_FEATURES
    approximate = True

    standard_errors: bool = True

    def unsupported(self, problem: Problem) -> str | None:
        from ogive.likelihood.information import MOST_PARAMETERS

        if self.standard_errors and problem.free.sum() > MOST_PARAMETERS:
            return (
                f"Standard errors are limited to {MOST_PARAMETERS:,} parameters. "
                "Give --option em.standard_errors=false."
            )
        return None

    def prepare(self, problem: Problem) -> None:
        if self.standard_errors:
            from ogive.likelihood.information import compile_information

            compile_information()

    def sample(self, problem: Problem, run: Run) -> list[Draws]:
        import numpy as np

        from ogive.likelihood.abilities import summarise_abilities
        from ogive.likelihood.mode import find_mode
        from ogive.likelihood.search import search_modes
        from ogive.likelihood.standard_errors import standard_errors
        from ogive.machine import blas_threads

        [chain] = run.chains
        modes = run.modes() or search_modes(problem)
        mode = find_mode(problem, modes[0].items, advance=chain.advance)
        rng = np.random.default_rng(chain.seed)
        errors, notes = (
            np.full((len(problem.fixed), len(problem.model.reported)), np.nan),
            _notes(problem, mode),
        )
        if self.standard_errors:
            with blas_threads(run.cores if problem.free.sum() > _THREADS_PAY else 1):
                errors = standard_errors(problem, mode, chain.advance)
            if np.isnan(errors).all():
                notes.append(
                    "There are no standard errors, as the data do not identify every parameter. "
                    "Use priors, or a model with fewer parameters."
                )
        estimate = Draws(
            mode.items[None],
            abilities=summarise_abilities(problem.on_grid(mode.grid), mode.items, rng, True),
            gradients=mode.evaluations + sum(each.evaluations for each in modes),
            standard_errors=errors,
            settled=mode.settled,
            info={"log_likelihood": mode.log_likelihood, "grid_nodes": mode.grid.n_nodes},
            notes=notes,
            grid=mode.grid,
        )
        return [estimate]


def _notes(problem: Problem, mode: Mode) -> list[str]:
    import numpy as np

    from ogive.likelihood.mode import LARGEST_SD, LARGEST_SLOPE, LEAST_SD, LEAST_SLOPE
    from ogive.text import joined

    capped, scale = np.flatnonzero(mode.capped), problem.model.scale
    kinds = {
        "slopes": (capped[capped < problem.n_items], LEAST_SLOPE * scale, LARGEST_SLOPE * scale),
        "SDs": (capped[capped >= problem.n_items], LEAST_SD, LARGEST_SD),
    }
    return [
        f"The {kind} of {joined([problem.row_names[row] for row in rows], 20)} stopped at a bound "
        f"({least:.2g} or {largest:.3g}), as the data give them no finite best value. Priors would."
        for kind, (rows, least, largest) in kinds.items()
        if len(rows)
    ]
