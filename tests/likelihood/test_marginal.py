import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from native_helpers import at_nodes, differences, make_problem
from scipy.special import logsumexp, softmax

from ogive import Problem, Responses
from ogive.likelihood.abilities import summarise_abilities
from ogive.likelihood.marginal import MarginalLikelihood, sampling_dtype
from ogive.likelihood.quadrature import TOLERANCE, choose_quadrature, grid_error
from ogive.model.quadrature import Quadrature
from ogive.model.spec import MODELS


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    n_persons=st.integers(1, 400),
    n_items=st.integers(1, 90),
    model=st.sampled_from(sorted(MODELS.keys() - {"rasch"})),
    missing=st.sampled_from([0, 0.1, 0.9]),
    n_nodes=st.integers(5, 100),
    merge=st.booleans(),
)
def test_it_is_the_plain_sum_over_nodes(n_persons, n_items, model, missing, n_nodes, merge):
    problem, items = make_problem(n_persons, n_items, model, missing=missing)
    grid = Quadrature(n_nodes, -4, 4, 0.5, 2)
    likelihood, logs = (
        MarginalLikelihood(problem, grid, merge=merge),
        at_nodes(problem, items, grid),
    )
    of_person, posteriors = problem.patterns.of_person, softmax(logs, axis=1)
    assert likelihood.log_likelihood(items) == pytest.approx(
        logsumexp(logs, axis=1).sum(), abs=1e-7
    )
    assert np.allclose(likelihood.by_pattern(items)[of_person], logsumexp(logs, axis=1))
    assert np.allclose(likelihood.posteriors(items)[of_person], posteriors)
    right = problem.responses.to_matrix().T == 1
    assert np.allclose(likelihood.expected_counts(items)[:, 1], right @ posteriors)


@pytest.mark.parametrize("model", ["4pno", "4pl"])
def test_the_gradient_from_expected_counts_is_the_gradient(model):
    problem, items = make_problem(300, 8, model, missing=0.2)
    likelihood = MarginalLikelihood(problem, Quadrature.even(40))
    expected = differences(likelihood.log_likelihood, items)
    assert np.allclose(likelihood.gradient(items)[1], expected, atol=1e-5)


@pytest.mark.parametrize("shape", [(2000, 20), (10_000, 40), (200, 1000)])
def test_the_precision_chosen_for_sampling_is_good_to_a_hundredth(shape):
    problem, items = make_problem(*shape)
    assert sampling_dtype(problem) is np.float32
    grid = choose_quadrature(problem, items)
    value, gradient = MarginalLikelihood(problem, grid, sampling_dtype(problem)).gradient(items)
    assert value == pytest.approx(logsumexp(at_nodes(problem, items, grid), axis=1).sum(), abs=0.01)
    assert np.allclose(gradient, MarginalLikelihood(problem, grid).gradient(items)[1], atol=0.05)


def test_many_long_patterns_get_float64():
    assert sampling_dtype(make_problem(200, 3000)[0]) is np.float64


def test_a_pattern_too_unlikely_for_a_product_is_redone_in_logs():
    items = np.column_stack([np.full(40, 4.0), np.linspace(-8, 8, 40), np.zeros((40, 2))])
    problem = Problem.build(Responses.from_matrix([np.arange(40) >= 20, np.ones(40)]), "2pno")
    expected = logsumexp(at_nodes(problem, items, grid := Quadrature.even(48)), axis=1).sum()
    assert expected < -400
    for dtype in (np.float32, np.float64):
        found = MarginalLikelihood(problem, grid, dtype).log_likelihood(items)
        assert found == pytest.approx(expected, abs=1e-3)


def test_a_chosen_grid_is_accurate_where_a_usual_one_is_not():
    problem, items = make_problem(1000, 30, "2pno")
    items[:, :2] *= 3
    exact = logsumexp(at_nodes(problem, items, Quadrature.even(2001, 9)), axis=1).sum()
    chosen = MarginalLikelihood(problem, choose_quadrature(problem, items)).log_likelihood(items)
    assert abs(chosen - exact) < TOLERANCE
    assert grid_error(problem, Quadrature.even(41), items) > 10 * TOLERANCE


def test_abilities_average_over_the_item_draws():
    few, items = make_problem(3, 15)
    draws = np.stack([items, items + np.array([0.3, 0.8, 0, 0])])
    fine = Quadrature.even(801)
    posteriors = np.mean([softmax(at_nodes(few, draw, fine), axis=1) for draw in draws], axis=0)
    mean = posteriors @ fine.nodes
    sd = np.sqrt(posteriors @ fine.nodes**2 - mean**2)
    many = Problem.build(Responses.from_matrix(np.tile(few.responses.to_matrix(), (4000, 1))))
    found = summarise_abilities(many, draws, np.random.default_rng(1), keep_all=True)
    assert np.allclose([found.mean[:3], found.sd[:3]], [mean, sd], atol=1e-3)
    values = found.draws.reshape(-1, 3)
    assert np.allclose([values.mean(axis=0), values.std(axis=0)], [mean, sd], atol=0.03)


@pytest.mark.parametrize("n_items", [5, 90])
def test_an_overflow_never_passes_for_a_high_likelihood(n_items):
    problem, items = make_problem(100, n_items)
    items[0, :2] = 1e41
    likelihood = MarginalLikelihood(problem, Quadrature.even(32), np.float32)
    assert not likelihood.log_likelihood(items) > 0
