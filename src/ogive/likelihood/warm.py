"""Compile the core's kernels ahead of the clock, on a problem that says nothing of the user's."""

import numpy as np

from ogive.data.responses import Responses
from ogive.kernels.ascent import choose_step
from ogive.kernels.cells import joint_log_likelihood, person_and_item_rows
from ogive.kernels.curves import address_of, curves_of
from ogive.kernels.jit import compile_for
from ogive.kernels.marginal import marginal_log_likelihood
from ogive.kernels.merging import merge_pairs
from ogive.kernels.nodes import draw_nodes
from ogive.kernels.prior import add_standard_prior, tangent_terms
from ogive.likelihood.factors import merging_arguments
from ogive.likelihood.mode import Objective
from ogive.model.family import Family
from ogive.model.problem import Problem
from ogive.model.quadrature import Quadrature


def toy_problem() -> Problem:
    return Problem.build(Responses.from_matrix(np.eye(3))).on_grid(Quadrature.even(32))


def compile_core(family: Family) -> None:
    """What quadratures, modes and abilities need."""
    address_of(curves_of(family), np.dtype(float))
    if all(kernel.overloads for kernel in (merge_pairs, draw_nodes, choose_step)):
        return
    toy, items = toy_problem(), np.empty((3, 4))
    compile_for(merge_pairs, *merging_arguments(toy.responses))
    objective = Objective(toy, Quadrature.even(32))
    compile_for(marginal_log_likelihood, objective.likelihood.tables, items, items)
    compile_for(add_standard_prior, objective.prior, items, toy.layout.roles, items)
    compile_for(tangent_terms, objective.prior, items, toy.layout.roles)
    compile_for(draw_nodes, items, np.arange(3), np.empty(3), np.arange(3))
    compile_for(choose_step, objective.ascent, items, items, toy.free, items)


def compile_joint_density() -> None:
    rows, items = person_and_item_rows(toy_problem().responses, False), np.empty((3, 4))
    compile_for(joint_log_likelihood, *rows, items, items, items, np.empty(3))
