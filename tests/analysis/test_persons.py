import numpy as np
import pandas as pd
import pytest
from scipy import special

import ogive
from ogive.analysis.information import PRIOR_DECIDES, mean_information
from ogive.analysis.scoring import UNUSUAL_FIT, knew_table
from ogive.data.responses import Responses
from ogive.model.curves import probabilities
from ogive.model.problem import Problem


@pytest.fixture(scope="module")
def simulation():
    rng = np.random.default_rng(0)
    items = {"item": [f"i{k}" for k in range(40)], "slope": rng.uniform(0.6, 1.5, 40)}
    truth = pd.DataFrame(items | {"difficulty": np.linspace(-2, 2, 40)})
    return ogive.simulate(truth, 3000, seed=1, model="2pno")


def test_person_fit_is_standard_under_the_model_and_finds_random_answers(simulation):
    data = simulation.data.astype(float)
    data.iloc[:10] = np.random.default_rng(1).integers(0, 2, (10, 40))
    data.iloc[10, 2:] = np.nan
    values = ogive.fit(data, "2pno", "em").persons["person_fit"]
    assert (values[:10] < UNUSUAL_FIT).all()
    assert np.isnan(values[10])
    assert abs(values[11:].mean()) < 0.15
    assert 0.9 < values[11:].std() < 1.1
    assert 0.02 < np.mean(values[11:] < UNUSUAL_FIT) < 0.045


def test_reliability_is_the_squared_correlation_with_true_abilities(simulation):
    fit = ogive.fit(simulation.data.iloc[:, ::4], "2pno", "em")
    achieved = np.corrcoef(fit.persons["ability"], simulation.abilities)[0, 1] ** 2
    assert fit.reliability == pytest.approx(achieved, abs=0.025)


def test_information_is_that_of_the_average_booklet():
    items, at = np.array([[1, 0, 0.2, 0], [2, 1, 0, 0.1], [0.5, 0, 0, 0]]), np.array([-1.0, 0.5])
    matrix = [[1, 0, np.nan], [0, np.nan, 1], [np.nan] * 3]
    band = mean_information(Problem.build(Responses.from_matrix(matrix)), items[None], at)
    right = probabilities(items, at, False)
    rate = (probabilities(items, at + 1e-6, False) - right) / 1e-6
    assert band.median == pytest.approx([1, 0.5, 0.5] @ (rate**2 / right / (1 - right)), rel=1e-4)


@pytest.mark.parametrize("logistic", [False, True])
def test_knew_is_equation_10_averaged_over_ability(logistic):
    items = np.array([[1.2, -0.5, 0.2, 0.1], [0.8, 0.7, 0.3, 0.0], [2.0, 0.1, 0.0, 0.2]])
    matrix = np.array([[1, 0, 1], [0, 1, np.nan], [np.nan] * 3, [1, 0, 1], [1, 1, 0]])
    problem = Problem.build(Responses.from_matrix(matrix), "4pl" if logistic else "4pno")
    nodes, weights = special.roots_hermitenorm(120)
    right = probabilities(items, nodes, logistic)
    knows, slip = probabilities(items * [1, 1, 0, 0], nodes, logistic), items[:, 3:]
    expected = []
    for row in matrix:
        seen, answer = ~np.isnan(row), row[:, None] == 1
        posterior = weights * np.where(answer, right, 1 - right)[seen].prod(axis=0)
        given = np.where(answer, (1 - slip) * knows, slip * knows)
        given /= np.maximum(np.where(answer, right, 1 - right), 1e-300)
        expected.extend(given[seen] @ posterior / posterior.sum())
    table = knew_table(problem, items[None])
    assert table["knew"].to_numpy() == pytest.approx(expected, abs=3e-4)
    assert table.iloc[3:6, :3].to_numpy().tolist() == [[2, "q1", 0], [2, "q2", 1], [4, "q1", 1]]


def test_the_prior_decides_an_easy_items_guess_but_not_a_hard_ones():
    truth = pd.DataFrame({"item": list("abcdefghij"), "slope": 1.5, "guess": 0.2})
    truth["difficulty"] = [-2.5, *np.linspace(-1, 1, 8), 1.5]
    data = ogive.simulate(truth, 2000, seed=1)
    fit = ogive.fit(data, "3pno", fix={"guess": {"e": 0.2}}, chains=2, draws=400)
    assert fit.prior_shares["guess"]["a"] > PRIOR_DECIDES > 0.1 > fit.prior_shares["guess"]["j"]
    assert fit.prior_shares["slip"].isna().all()
    assert np.isnan(fit.prior_shares["guess"]["e"])
    assert "guess" in fit.item_table["prior_decides"].iloc[0]
    assert "guess" not in fit.item_table["prior_decides"].iloc[-1]
    assert ogive.fit(data, "2pl", "em", priors="none").prior_shares.isna().all(axis=None)
