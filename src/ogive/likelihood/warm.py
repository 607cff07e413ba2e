"""Compile the core's kernels ahead of the clock, on a problem that says nothing of the user's."""

import numpy as np

from ogive.data.responses import Responses
from ogive.kernels.cells import joint_log_likelihood, person_and_item_rows
from ogive.kernels.jit import compile_for
from ogive.kernels.marginal import marginal_log_likelihood
from ogive.kernels.prior import add_standard_prior, prior_terms
from ogive.likelihood.grid import Grid
from ogive.likelihood.marginal import MarginalLikelihood
from ogive.model.problem import Problem


def toy_problem() -> Problem:
    return Problem.build(Responses.from_matrix(np.eye(3))).on_grid(Grid.even(32))


def compile_core() -> None:
    """What grids, modes and abilities need."""
    if not (marginal_log_likelihood.overloads and add_standard_prior.overloads):
        toy, items = toy_problem(), np.empty((3, 4))
        tables = MarginalLikelihood(toy, Grid.even(32)).tables
        compile_for(marginal_log_likelihood, tables, items, items)
        compile_for(add_standard_prior, prior_terms(toy.priors), items, toy.free, items)


def compile_joint_density() -> None:
    rows, items = person_and_item_rows(toy_problem().responses, False), np.empty((3, 4))
    compile_for(joint_log_likelihood, *rows, items, items, items, np.empty(3))
