"""The surrogate of `collapsed`: close to the likelihood, and harmless where it is not."""

import numpy as np
import pandas as pd
import pytest
from native_helpers import differences, make_problem, run

import ogive
from ogive.diagnostics import summarise
from ogive.likelihood.marginal import MarginalLikelihood
from ogive.model.quadrature import Quadrature
from ogive.results.agreement import z_limit, z_scores
from ogive.samplers.collapsed import adaptation
from ogive.samplers.collapsed.surrogate import surrogate_log_likelihood
from ogive.samplers.collapsed.surrogate_fit import surrogate_at, tilted

GRID = Quadrature.even(40)


def grouped_ratings():
    rng = np.random.default_rng(1)
    group = rng.integers(2, size=3000)
    noisy = (rng.normal(size=3000) + group / 2)[:, None] * 1.5 + rng.logistic(size=(3000, 6))
    table = pd.DataFrame(np.digitize(noisy, [-1, 0, 1.5]).clip(max=[1, 2, 3, 3, 3, 3]))
    return table.add_prefix("q").assign(group=group)


@pytest.fixture(scope="module", params=["3pl", "graded groups"])
def posterior(request):
    if request.param == "3pl":
        problem, _ = make_problem(3000, 10, "3pl", missing=0.1)
        return problem, run("collapsed", problem, draws=100).items.reshape(-1, 10, 4)[::8]
    fit = ogive.fit(grouped_ratings(), "graded", group="group", seed=1)
    return fit.problem, fit.draws[:, :100].reshape(-1, *fit.problem.free.shape)[::8]


def test_its_gradient_is_that_of_its_value(posterior):
    problem, draws = posterior
    surrogate, gradient = surrogate_at(problem, GRID, draws[0], lambda _: None), 0 * draws[0]
    expected = differences(
        lambda x: surrogate_log_likelihood(surrogate, x, gradient[:0]), draws[1], step=2e-3
    )
    surrogate_log_likelihood(surrogate, draws[1], gradient)
    assert gradient[problem.free] == pytest.approx(expected[problem.free], rel=0.01, abs=0.1)


def test_it_has_the_likelihoods_gradient_and_curvature_at_its_centre(posterior):
    problem, draws = posterior
    centre, likelihood = np.median(draws, axis=0), MarginalLikelihood(problem, GRID)
    surrogate, found = surrogate_at(problem, GRID, centre, lambda _: None), 0 * centre
    near = centre + 0.02 * (draws[0] - centre)
    surrogate_log_likelihood(surrogate, near, found)
    exact, at_centre = (likelihood.gradient(x)[1][problem.free] for x in (near, centre))
    assert np.linalg.norm(found[problem.free] - exact) < 0.02 * np.linalg.norm(exact - at_centre)


def test_a_tilt_mends_a_poor_centre_for_other_draws_too(posterior):
    problem, draws = posterior
    plain, likelihood = (
        surrogate_at(problem, GRID, draws[0], lambda _: None),
        MarginalLikelihood(problem, GRID),
    )
    wrong = plain._replace(tilt=plain.tilt.copy())
    wrong.tilt[: problem.layout.size] += 0.3

    def error(surrogate, at=draws[1::2]):
        return np.std(
            [
                likelihood.log_likelihood(x) - surrogate_log_likelihood(surrogate, x, x[:0])
                for x in at
            ]
        )

    mended, stated = tilted(problem, wrong, likelihood, draws[::2])
    assert mended.tilt == pytest.approx(
        tilted(problem, plain, likelihood, draws[::2])[0].tilt, abs=0.01
    )
    assert error(mended) < min(error(plain), error(wrong) / 3)
    assert stated == pytest.approx(error(mended, draws[::2]), abs=0.005)


def test_large_data_are_passed_over_less_often(monkeypatch):
    problem, _ = make_problem(5000, 14, "2pl")
    outcome = run("collapsed", problem, draws=1000)
    assert outcome.gradients - outcome.warmup_gradients < 0.7 * outcome.stats["n_steps"].sum()
    monkeypatch.setattr(adaptation, "_MOST_ERROR", 0)
    assert outcome.stats["lp"].mean() == pytest.approx(
        run("collapsed", problem, draws=1000).stats["lp"].mean(), abs=0.6
    )


def test_a_biased_surrogate_leaves_the_posterior_as_it_is(monkeypatch):
    """Uncorrected, this tilt would move a mean by over half of its SD."""
    problem, _ = make_problem(150, 5, "3pl")
    expected = summarise(run("collapsed", problem, draws=6000).items[:, :, problem.free])

    def biased(*arguments):
        surrogate, _ = tilted(*arguments)
        surrogate.tilt[0] += 0.7
        return surrogate, 0.0

    monkeypatch.setattr(adaptation, "tilted", biased)
    monkeypatch.setattr(adaptation, "_PATTERNS_EACH", 0)
    outcome = run("collapsed", problem, {"short_share": 1}, draws=15_000)  # each on the surrogate
    assert outcome.gradients < 0.5 * outcome.stats["n_steps"].sum()
    scores = np.abs(z_scores(summarise(outcome.items[:, :, problem.free]), expected))
    assert scores.max() < z_limit(scores.size)
