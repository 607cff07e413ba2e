"""The core, PyMC and Stan state one posterior."""

import json

import numpy as np
import pytest
from cmdstanpy import CmdStanModel
from scipy.special import expit

from ogive.backends import cmdstan, pymc_model
from ogive.backends.layout import SHORT_TEST, Coordinates
from ogive.backends.stan_chain import stan_data
from ogive.model.family import GUESS, SLIP
from ogive.model.priors import PRESETS
from ogive.model.quadrature import Quadrature
from ogive.model.spec import MODELS

UNEVEN_GRID = Quadrature(15, centre=0.5, width=2.0)
OFF_CENTRE = {
    "slope": {"family": "truncated-normal", "mean": 1.2, "sd": 0.7},
    "difficulty": {"family": "normal", "mean": -0.4, "sd": 1.3},
    "guess": {"family": "logit-normal", "mean": -1.0, "sd": 0.6},
    "slip": {"family": "beta", "alpha": 0.8, "beta": 6.0},
}
CASES = {
    f"{model}-{priors}": {"model": model, "priors": priors}
    for model in MODELS
    for priors in PRESETS
} | {
    "own priors": {"priors": OFF_CENTRE},
    "threshold off centre": {"priors": {"threshold": OFF_CENTRE["difficulty"]}},
    "complete and free": {"gaps": False, "fix": {}},
    "empty person": {"gaps": "and an empty person"},
    "every guess fixed": {"fix": {"guess": 0.2}},
    "long enough to underflow": {"n_items": 10 * SHORT_TEST, "n_persons": 4, "model": "3pl"},
}
forms = pytest.mark.parametrize("marginal", [False, True], ids=["joint", "marginal"])


def core_density(problem, marginal):
    """The core's log density, carried over to the rivals' coordinates."""
    density, coordinates = problem.marginal() if marginal else problem.joint(), Coordinates(problem)

    def at(position):
        items, ability = coordinates.split(position)
        value, _ = density(density.position(items, *([] if marginal else [ability])))
        asymptotes = items[:, GUESS:][problem.free[:, GUESS:]]
        shares = expit(position[coordinates.ends[1] : coordinates.ends[3]])
        # An asymptote is its share times a room that does not depend on that share.
        return value + np.log1p(-shares).sum() - np.log1p(-asymptotes).sum()

    return at


def pymc_density(problem, marginal):
    model = pymc_model(problem, marginal)
    function = model.compile_fn(model.logp(), inputs=model.value_vars, mode="FAST_COMPILE")
    ends = Coordinates(problem).ends

    def at(position):
        parts = [part for part in np.split(position, ends) if part.size]
        return function(dict(zip((value.name for value in model.value_vars), parts, strict=True)))

    return at


def stan_density(problem, marginal):
    program = CmdStanModel(exe_file=cmdstan.executable())
    data = json.loads(stan_data(problem, marginal))

    def at(position):
        parameters = Coordinates(problem).constrain(position)
        value, *gradient = program.log_prob(parameters, data, sig_figs=18).iloc[0]
        return value, np.array(gradient)

    return at


def positions(problem, marginal):
    size = problem.free.sum() + (0 if marginal else problem.n_persons)
    return np.random.default_rng(3).normal(scale=0.7, size=(3, size))


@forms
@pytest.mark.parametrize("case", CASES)
def test_pymc_agrees_with_the_core(make_problem, case, marginal):
    problem = make_problem(**CASES[case]).on_grid(UNEVEN_GRID)
    ours, theirs = core_density(problem, marginal), pymc_density(problem, marginal)
    assert np.ptp([ours(at) - theirs(at) for at in positions(problem, marginal)]) < 1e-7


@forms
@pytest.mark.parametrize("case", CASES)
def test_stan_agrees_with_the_core_in_value_and_gradient(rival, make_problem, case, marginal):
    rival("stan")
    problem = make_problem(**CASES[case]).on_grid(UNEVEN_GRID)
    ours, theirs = core_density(problem, marginal), stan_density(problem, marginal)
    points = positions(problem, marginal)
    values, gradients = zip(*map(theirs, points), strict=True)
    assert np.ptp([ours(at) for at in points] - np.array(values)) < 1e-7
    step = 1e-5 * points[1]
    change = (ours(points[0] + step) - ours(points[0] - step)) / 2
    assert gradients[0] @ step == pytest.approx(change, rel=1e-5)


def test_a_steep_item_leaves_the_marginal_models_finite(rival, make_problem):
    rival("stan")
    problem = make_problem("2pno").on_grid(UNEVEN_GRID)
    position = positions(problem, True)[0]
    position[0] = np.log(30)  # Φ underflows at the outer nodes
    value, gradient = stan_density(problem, True)(position)
    assert np.isfinite([value, *gradient, pymc_density(problem, True)(position)]).all()


def test_every_position_is_inside_the_support_and_maps_back(make_problem):
    problem = make_problem()
    coordinates = Coordinates(problem)
    for position in np.random.default_rng(1).normal(scale=3, size=(200, problem.free.sum())):
        items, _ = coordinates.split(position)
        assert (items[:, GUESS] + items[:, SLIP] < 1).all()
        np.testing.assert_array_equal(items[~problem.free], problem.fixed[~problem.free])
        np.testing.assert_allclose(coordinates.position(items), position, atol=1e-8)


def test_the_public_model_names_its_variables(make_problem):
    model = pymc_model(make_problem())
    free = ["slope", "threshold", "guess_share", "slip_share", "ability"]
    assert [variable.name for variable in model.free_RVs] == free
    assert {variable.name for variable in model.deterministics} == {"guess", "slip", "difficulty"}
    assert model.coords["guess_item"] == ("q3", "q4", "q5")
