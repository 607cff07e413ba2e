import os

import numpy as np
import pytest

from ogive import Model, Problem, Responses
from ogive.backends import ogive_samplers
from ogive.conformance.cases import Case
from ogive.model.spec import MODELS


@pytest.fixture(scope="session")
def rival():
    """Look up a sampler. A missing library skips the test, except in CI."""
    samplers = {sampler.name: sampler for sampler in ogive_samplers()}

    def usable(name):
        if reason := samplers[name].unavailable():
            (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
        return samplers[name]

    return usable


@pytest.fixture(scope="session")
def make_problem():
    """Small problems. By default some cells and all of one item's wrong answers are
    missing, and the items fix neither asymptote, one or both."""

    def make(
        model="4pno", priors="default", n_persons=30, n_items=5, gaps=True, fix=None, scale=""
    ):
        if scale or Model.named(model).name not in MODELS:
            return Case(model, priors, missing=True, scale=scale).problem(2, n_persons)
        rng = np.random.default_rng(7)
        matrix = (rng.normal(size=(n_persons, 1)) > rng.normal(size=(n_persons, n_items))) * 1.0
        if gaps:
            matrix[:, 2:][rng.random((n_persons, n_items - 2)) < 0.25] = np.nan
            matrix[matrix[:, -1] == 0, -1] = np.nan
        if gaps == "and an empty person":
            matrix[0] = np.nan
        if fix is None:
            guess, slip = np.full((2, n_items), np.nan)
            guess[[0, 1]], slip[[1, 2]] = (0.25, 0.0), (0.1, 0.3)
            fix = dict([("guess", guess), ("slip", slip)][: Model.named(model).n_parameters - 2])
        return Problem.build(Responses.from_matrix(matrix), model, priors, fix)

    return make
