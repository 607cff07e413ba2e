"""The answers in the forms that the Stan and PyMC models share."""

import numpy as np
from numpy.typing import NDArray

from ogive.data.responses import Responses
from ogive.model.problem import Problem

from .steps import Steps

# Up to this many binary items, a pattern's likelihood stays far from underflow without rescaling.
SHORT_TEST = 200


def length_of(problem: Problem) -> float:
    """In binary items."""
    return float(np.log2(problem.responses.top + 1).sum())


def answers_by_item(problem: Problem) -> dict[str, NDArray]:
    """Each answer's person and bin, by bin: wrong answers to each item, then right ones."""
    responses = problem.responses
    bins = responses.item + problem.n_items * responses.correct.astype(np.int32)
    binary = np.flatnonzero(responses.top[responses.item] == 1)
    order = binary[np.argsort(bins[binary], kind="stable")]
    answers = {"answerer": responses.person[order], "bins": bins[order]}
    steps = Steps(problem)
    return answers | (steps.answers() if steps else {}) | _background(problem, responses)


def _background(problem: Problem, responses: Responses) -> dict[str, NDArray]:
    persons = responses.persons
    known: dict[str, NDArray] = {
        "group": persons.group.astype(np.int32),
        "covariates": np.array(persons.covariates),
    }
    return known if problem.free_population else {}


def population_columns(problem: Problem) -> tuple[NDArray, NDArray]:
    """The design has a column for each group, and for each group and covariate. Each column's
    group, and the row of the population that holds its mean or coefficient."""
    persons = problem.responses.persons
    n_groups = len(persons.group_names) * problem.free_population
    group, term = np.divmod(np.arange(n_groups * (1 + len(persons.terms))), 1 + len(persons.terms))
    return group, np.where(term, n_groups + term - 1, group)


def pattern_design(problem: Problem) -> dict[str, NDArray]:
    """The grid, and the matrix whose product with the items' log terms is the log-likelihood.

    Its rows are the distinct patterns. Each item has a column of right answers, for its log
    odds. Each `partial` item, which someone left out, has a column of answers, for its log
    probability of a wrong one. A column of ones adds that term for all other items. Then come
    the categories from 2 up, for their log odds against the lowest, and the `population_columns`.
    """
    if problem.grid is None:
        raise ValueError("The marginal form needs a grid: use problem.on_grid(grid).")
    patterns = problem.patterns
    matrix = patterns.responses.to_matrix()
    answered = ~np.isnan(matrix)
    partial = np.flatnonzero(~answered.all(axis=0))
    persons, (group, row) = patterns.responses.persons, population_columns(problem)
    values = np.column_stack([np.ones((len(matrix), len(persons.group_names))), persons.covariates])
    of_population = (persons.group[:, None] == group) * values[:, row]
    steps = Steps(problem)
    later = matrix[:, steps.item[steps.later]] == steps.category[steps.later]
    design = np.column_stack(
        [matrix == 1, answered[:, partial], np.ones(len(matrix)), later, of_population]
    )
    of_cells = _background(problem, patterns.responses)
    of_cells |= {"least_sd": np.array(problem.grid.least_sd)} if of_cells else {}
    return of_cells | {
        "nodes": np.array(problem.grid.nodes),
        "weights": np.array(problem.grid.weights),
        "counts": patterns.counts.astype(float),
        "partial": partial.astype(np.int32),
        "design": np.ascontiguousarray(design),
    }
