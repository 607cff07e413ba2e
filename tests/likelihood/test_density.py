import numpy as np
import pytest
from native_helpers import differences, joint_log_likelihood, log_prior, make_problem, run

from ogive import Draws, MarginalSampler, OgiveError
from ogive.model.prior_draws import sample_prior
from ogive.model.priors import PRESETS
from ogive.model.quadrature import Quadrature
from ogive.model.spec import MODELS

SOME_FIXED = {"guess": [0.25, np.nan, 0, np.nan], "slip": [np.nan, 0.1, 0, np.nan]}


@pytest.mark.parametrize("priors", PRESETS)
@pytest.mark.parametrize("model", [name for name in MODELS if name != "rasch"])
def test_densities_match_the_formula_and_gradients_match_them(model, priors):
    fix = SOME_FIXED if model.startswith("4") else None
    problem, _ = make_problem(11, 4, model, priors, missing=0.3, fix=fix)
    joint, marginal = problem.joint(), problem.on_grid(Quadrature.even(31)).marginal()
    rng, offsets = np.random.default_rng(2), []
    for _ in range(2):
        items, ability = sample_prior(problem, rng), rng.normal(size=11)
        expected = joint_log_likelihood(problem, items, ability) - ability @ ability / 2
        offsets.append(
            joint(joint.position(items, ability))[0] - expected - log_prior(problem, items)
        )
    assert offsets[0] == pytest.approx(offsets[1], abs=1e-8)
    for density, at in (
        (joint, joint.position(items, ability)),
        (marginal, marginal.position(items)),
    ):
        assert np.allclose(density.items(at), items)
        assert np.allclose(density(at)[1], differences(lambda x, f=density: f(x)[0], at), atol=1e-5)


def test_a_steep_item_keeps_its_far_tail():
    problem, items = make_problem(50, 3, "2pno")
    items[0, 0], ability, joint = 40, np.linspace(-3, 3, 50), problem.joint()
    position = joint.position(items, ability)
    expected = differences(lambda x: joint(x)[0], position)
    assert np.allclose(joint(position)[1], expected, rtol=1e-5, atol=1e-3)


def test_the_support_ends_where_guess_and_slip_meet():
    problem, items = make_problem(20, 3)
    items[1, 2:] = 0.6
    density = problem.on_grid(Quadrature.even(31)).marginal()
    assert density(density.position(items))[0] == -np.inf


def test_a_position_of_the_wrong_size_is_refused():
    problem, _ = make_problem(20, 3)
    for density in (problem.joint(), problem.on_grid(Quadrature.even(31)).marginal()):
        with pytest.raises(ValueError, match="shape"):
            density(np.zeros(density.size + 8))


def test_a_marginal_sampler_that_returns_positions_is_told_so():
    class Flat(MarginalSampler):
        name = "flat"

        def sample_chain(self, problem, chain):
            return Draws(np.ones((chain.kept, problem.marginal().size)))

    with pytest.raises(OgiveError, match=r"items of shape \(1000, 12\)"):
        run(Flat(), make_problem(20, 3, priors="weak")[0])
