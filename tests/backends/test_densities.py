"""The core, PyMC and Stan state one posterior."""

import numpy as np
import pytest
from cmdstanpy import CmdStanModel

import ogive
from ogive import Chain, Run
from ogive.backends import pymc_model, stan_build
from ogive.backends.answers import SHORT_TEST
from ogive.backends.coordinates import Shares, Whitened
from ogive.backends.pymc_models import build_model, model_data
from ogive.backends.stan_model import stan_data
from ogive.likelihood.marginal import MarginalLikelihood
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
    if model != "rasch" or priors in ("default", "tu2008")
} | {
    "own priors": {"priors": OFF_CENTRE},
    "threshold off centre": {"priors": {"threshold": OFF_CENTRE["difficulty"]}},
    "complete and free": {"gaps": False, "fix": {}},
    "empty person": {"gaps": "and an empty person"},
    "every guess fixed": {"fix": {"guess": 0.2}},
    "groups": {"scale": "two groups and a covariate"},
    "rasch in groups": {"model": "rasch", "scale": "two groups and a covariate"},
    "graded": {"model": "graded"},
    "graded in groups": {"model": "3pl+graded", "scale": "two groups and a covariate"},
    "gpcm": {"model": "4pl+gpcm", "priors": "tu2008"},
    "pcm": {"model": "pcm", "priors": "weak"},
    "a graded anchor": {"model": "graded", "priors": "tu2008", "scale": "an anchor"},
    "a gpcm anchor": {"model": "gpcm", "scale": "an anchor"},
    "an anchor": {"model": "3pl", "priors": "tu2008", "scale": "an anchor"},
}
forms = pytest.mark.parametrize("marginal", [False, True], ids=["joint", "marginal"])


def coordinates_of(problem, marginal):
    if not marginal:
        return Shares(problem)
    return Whitened(problem, Run([Chain(0, 1, None, None, 1, 1)]))


def core_density(problem, coordinates, marginal):
    """The core's log density, carried to these coordinates by a Jacobian from differences."""
    density = problem.marginal() if marginal else problem.joint()

    def standard(position):
        items, ability = coordinates.split(position)
        return density.position(items, *([] if marginal else [ability]))

    def at(position):
        steps = 1e-4 * np.eye(len(position))
        jacobian = [standard(position + step) - standard(position - step) for step in steps]
        return density(standard(position))[0] + np.linalg.slogdet(np.array(jacobian))[1]

    return at


def pymc_density(model):
    function = model.compile_fn(model.logp(), inputs=model.value_vars, mode="FAST_COMPILE")
    ends = np.cumsum([value.type.shape[0] for value in model.value_vars])[:-1]
    names = [value.name for value in model.value_vars]
    return lambda position: function(dict(zip(names, np.split(position, ends), strict=True)))


def stan_density(problem, coordinates):
    program, data = CmdStanModel(exe_file=stan_build.executable()), stan_data(problem, coordinates)

    def at(position):
        value, *gradient = program.log_prob({"position": position}, data, sig_figs=18).iloc[0]
        return value, np.array(gradient)

    return at


def positions(problem, marginal):
    size = problem.free.sum() + (0 if marginal else problem.n_persons)
    return np.random.default_rng(3).normal(scale=0.7, size=(3, size))


@forms
@pytest.mark.parametrize("case", CASES)
def test_both_agree_with_the_core(rival, make_problem, case, marginal):
    rival("stan")
    problem = make_problem(**CASES[case]).on_grid(UNEVEN_GRID)
    coordinates, points = coordinates_of(problem, marginal), positions(problem, marginal)
    ours = np.array(list(map(core_density(problem, coordinates, marginal), points)))
    of_pymc = pymc_density(build_model(problem, model_data(problem, coordinates)))
    values, gradients = zip(*map(stan_density(problem, coordinates), points), strict=True)
    assert np.ptp(ours - values) < 1e-6
    assert np.ptp(ours - list(map(of_pymc, points))) < 1e-6
    step = 1e-5 * points[1]
    change = (of_pymc(points[0] + step) - of_pymc(points[0] - step)) / 2
    assert gradients[0] @ step == pytest.approx(change, rel=1e-5)


@forms
def test_both_agree_on_a_test_long_enough_to_underflow(rival, make_problem, marginal):
    rival("stan")
    problem = make_problem("3pl", n_persons=4, n_items=10 * SHORT_TEST).on_grid(UNEVEN_GRID)
    coordinates, points = coordinates_of(problem, marginal), positions(problem, marginal)
    model = build_model(problem, model_data(problem, coordinates))
    stan = [value for value, _ in map(stan_density(problem, coordinates), points)]
    assert np.ptp(np.subtract(stan, list(map(pymc_density(model), points)))) < 1e-6
    if marginal:
        found = model.compile_fn(
            model["log_likelihood"], inputs=model.free_RVs, mode="FAST_COMPILE"
        )
        ours = MarginalLikelihood(problem, UNEVEN_GRID).log_likelihood(
            coordinates.split(points[0])[0]
        )
        assert found({"position": points[0]}) == pytest.approx(ours)


@forms
def test_the_public_model_agrees_with_the_core(make_problem, marginal):
    problem = make_problem().on_grid(UNEVEN_GRID)
    ours, theirs = (
        core_density(problem, Shares(problem), marginal),
        pymc_density(pymc_model(problem, marginal)),
    )
    assert np.ptp([ours(at) - theirs(at) for at in positions(problem, marginal)]) < 1e-6


def test_a_steep_item_leaves_the_marginal_models_finite(rival, make_problem):
    rival("stan")
    problem = make_problem("2pno").on_grid(UNEVEN_GRID)
    coordinates = coordinates_of(problem, True)
    items = coordinates.split(positions(problem, True)[0])[0]
    items[0, 0] = 30  # Φ underflows at the outer nodes
    value, gradient = stan_density(problem, coordinates)(position := coordinates.position(items))
    of_pymc = pymc_density(build_model(problem, model_data(problem, coordinates)))
    assert np.isfinite([value, *gradient, of_pymc(position)]).all()


@forms
def test_every_position_is_inside_the_support_and_maps_back(make_problem, marginal):
    problem = make_problem()
    coordinates = coordinates_of(problem, marginal)
    for position in np.random.default_rng(1).normal(scale=2, size=(200, problem.free.sum())):
        items, _ = coordinates.split(position)
        assert (items[:, GUESS] + items[:, SLIP] < 1).all()
        np.testing.assert_array_equal(items[~problem.free], problem.fixed[~problem.free])
        np.testing.assert_allclose(coordinates.position(items), position, atol=1e-6)


def test_whitened_positions_are_near_standard_normal(make_problem):
    problem = make_problem("2pl", n_persons=2000, gaps=False)
    coordinates = coordinates_of(problem, True)
    draws = ogive.fit(problem.responses, "2pl", draws=500, progress=False).pooled
    white = np.array(list(map(coordinates.position, draws)))
    assert np.abs(white.mean(axis=0)).max() < 0.4
    np.testing.assert_allclose(np.cov(white.T), np.eye(white.shape[1]), atol=0.2)


def test_the_public_model_names_its_variables(make_problem):
    model = pymc_model(make_problem())
    free = ["slope", "threshold", "guess_share", "slip_share", "ability"]
    assert [variable.name for variable in model.free_RVs] == free
    assert {variable.name for variable in model.deterministics} == {"guess", "slip", "difficulty"}
    assert model.coords["guess_item"] == ("q3", "q4", "q5")
