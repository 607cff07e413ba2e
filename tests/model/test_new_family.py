"""A family defined outside the core is fitted by `em` and `collapsed`, and declined by the rest."""

import numpy as np
import pytest
from native_helpers import differences, run
from scipy import optimize, special, stats

from ogive import Problem, Responses
from ogive.diagnostics import summarise
from ogive.kernels.curves import curves_of
from ogive.kernels.jit import kernel
from ogive.model.family import SLOPE, THRESHOLD, Family
from ogive.sampling.failures import UnsupportedError


class TwoTries(Family):
    """The number right in two tries at one 2PL item."""

    name, equation = "two tries", "y ~ binomial(2, logistic(slope·ability − threshold))"
    columns, roles = ("slope", "threshold"), (SLOPE, THRESHOLD)
    n_parameters, n_categories, scale = 2, 3, 1.7

    def start(self, problem):
        return np.tile([1.0, 0.0], (problem.n_items, 1))


@kernel
def two_tries(items, nodes, out):
    for item in range(len(items)):
        for node in range(len(nodes)):
            p = 1 / (1 + np.exp(items[item, 1] - items[item, 0] * nodes[node]))
            q = 1 - p
            out[item, 0, node], out[item, 1, node], out[item, 2, node] = q * q, 2 * p * q, p * p
            for upper, rate in enumerate((2 * (q - p) * p * q, 2 * p * p * q)):
                out[item, 3 + upper, node], out[item, 5 + upper, node] = rate * nodes[node], -rate


curves_of.register(TwoTries, lambda family: two_tries)

RNG, NODES = np.random.default_rng(3), np.linspace(-6, 6, 61)
TRUTH = np.array([[1.5, -0.5], [1.0, 0.3], [2.0, 1.0]])
ANSWERS = RNG.binomial(2, special.expit(RNG.normal(size=(400, 1)) * TRUTH[:, 0] - TRUTH[:, 1]))
PATTERNS, COUNTS = np.unique(ANSWERS, axis=0, return_counts=True)


def posed(priors):
    return Problem.build(Responses.from_matrix(ANSWERS, n_categories=3), TwoTries(), priors)


def log_likelihood(items):
    right = special.expit(items[:, :1] * NODES - items[:, 1:])
    at_nodes = stats.binom.pmf(PATTERNS[..., None], 2, right).prod(axis=1)
    return COUNTS @ np.log(at_nodes @ special.softmax(-(NODES**2) / 2))


def test_em_finds_the_maximum_and_its_standard_errors():
    top = optimize.minimize(lambda x: -log_likelihood(x.reshape(3, 2)), TRUTH.ravel()).x
    [found] = run("em", posed(None)).chains
    assert found.items[0].ravel() == pytest.approx(top, abs=2e-3)

    def gradient(x):
        return differences(lambda y: log_likelihood(y.reshape(3, 2)), x, 1e-4)

    hessian = [differences(lambda x, k=k: gradient(x)[k], top, 1e-4) for k in range(6)]
    errors = np.sqrt(np.diag(np.linalg.inv(-np.array(hessian))))
    assert found.standard_errors[:, :2].ravel() == pytest.approx(errors, rel=0.01)


def test_collapsed_agrees_with_importance_sampling():
    outcome = run("collapsed", posed("educational"), draws=1000)
    logs = outcome.items.copy()
    logs[..., 0] = np.log(logs[..., 0])
    pooled = logs.reshape(-1, 6)
    proposal = stats.multivariate_t(pooled.mean(axis=0), 1.3 * np.cov(pooled.T), 10, seed=1)
    points = proposal.rvs(6000)
    prior = stats.norm.logpdf(points, 0, [0.5, 2**0.5] * 3).sum(axis=1)
    items = np.where([True, False] * 3, np.exp(points), points).reshape(-1, 3, 2)
    weights = special.softmax(list(map(log_likelihood, items)) + prior - proposal.logpdf(points))
    found, mean = summarise(logs.reshape(4, -1, 6)), weights @ points
    assert np.abs((found.mean - mean) / found.sd).max() < 0.1
    assert found.sd == pytest.approx(np.sqrt(weights @ (points - mean) ** 2), rel=0.08)


@pytest.mark.parametrize("name", ["mmnuts", "metropolis", "stan"])
def test_others_decline(name):
    with pytest.raises(UnsupportedError, match="has not declared that it handles other item"):
        run(name, posed("weak"))
