"""The reparametrisation and the metric of `collapsed`, against their definitions."""

import numba
import numpy as np
import pytest
from native_helpers import differences, make_problem

from ogive.kernels.reparametrisation import constrain, unconstrain, with_jacobian
from ogive.samplers.collapsed import rescaling
from ogive.samplers.collapsed.metric import Metric
from ogive.samplers.collapsed.rescaling_choice import rescalings_of
from ogive.samplers.collapsed.warp import Warp, apply_warp
from ogive.samplers.collapsed.warp_fit import refitted_warp, warped

CASES = {
    "both free": ("4pno", None),
    "logistic": ("4pl", None),
    "fixed guess": ("4pl", {"guess": 0.2}),
    "fixed slip": ("4pno", {"slip": 0.1}),
    "no asymptotes": ("2pl", None),
}
PULL = np.array([0.3, -1.1, 2.0, 0.7])  # the gradient of a linear log density


@numba.njit
def carried(x, floors, free, scale):
    item, parts = constrain((x[0], x[1], x[2], x[3]), floors, free, scale)
    pull = PULL[0], PULL[1], PULL[2], PULL[3]
    log_jacobian, gradient = with_jacobian(item, parts, 1 - floors[0] - floors[1], free, pull)
    return np.array(item), log_jacobian, np.array(gradient)


@pytest.fixture(params=CASES)
def case(request):
    model, fix = CASES[request.param]
    problem, _ = make_problem(5, 6, model, fix=fix)
    floors, free = tuple(np.nan_to_num(problem.fixed[0, 2:])), tuple(problem.free[0, 2:].tolist())
    points = np.random.default_rng(2).normal(0, [0.6, 1.5, 3, 3], (6, 4)) * problem.free
    return problem, points, lambda x: carried(x, floors, free, problem.model.scale)


def test_unconstrain_undoes_constrain(case):
    problem, points, at = case
    items = np.array([at(x)[0] for x in points])
    assert problem.model.supports(items).all()
    assert items[~problem.free] == pytest.approx(problem.fixed[~problem.free])
    assert unconstrain(problem, items) == pytest.approx(points, abs=1e-9)


def test_the_jacobian_is_the_determinant_up_to_a_constant(case):
    problem, points, at = case
    free = np.flatnonzero(problem.free[0])

    def log_determinant(x):
        rows = [differences(lambda y, k=k: at(y)[0][k], x)[free] for k in free]
        return np.linalg.slogdet(rows)[1]

    assert np.ptp([log_determinant(x) - at(x)[1] for x in points]) < 1e-5


def test_the_gradient_is_carried_by_the_chain_rule(case):
    problem, points, at = case
    for x in points:
        expected = differences(lambda y: PULL @ at(y)[0] + at(y)[1], x)
        assert at(x)[2] == pytest.approx(expected * problem.free[0], abs=1e-6)


@numba.njit
def proposed(rescalings, coordinates, roles, rng):
    moved = coordinates.copy()
    step = rescalings.steps.size[0]
    gain = rescaling.propose_rescaling(rescalings, 0, step, coordinates, roles, 1.0, moved, rng)
    return moved, gain


@pytest.mark.parametrize("kind", ["SHIFT", "STRETCH", "TAIL", "STEEPEN"])
def test_a_rescaling_is_undone_by_the_opposite_step_and_states_its_jacobian(kind):
    roles, start = np.tile(np.arange(4), (5, 1)), np.random.default_rng(1).normal(-1, 2, 20)

    def move(x, step=0.4):
        rescalings = rescalings_of(
            [(2 * (kind != "STEEPEN"), getattr(rescaling, kind))], np.array([step])
        )
        moved, gain = proposed(rescalings, x.reshape(5, 4), roles, np.random.default_rng(4))
        return moved.ravel(), gain

    end, gain = move(start)
    assert np.abs(end - start).max() > 0.1
    assert move(end, -0.4)[0] == pytest.approx(start)
    rows = [differences(lambda x, k=k: move(x)[0][k], start) for k in range(20)]
    assert gain == pytest.approx(np.linalg.slogdet(rows)[1], abs=1e-6)


def whitening(metric):
    """The matrix that takes z to the free coordinates."""
    items, columns = np.nonzero(metric.free)
    blocks = metric.blocks[items[:, None], columns[:, None], columns] * (items[:, None] == items)
    return blocks + blocks @ metric.directions.T * metric.stretch @ metric.directions


def test_the_metric_whitens_a_normal_from_draws_that_do_not_cover_it():
    rng, free = np.random.default_rng(0), np.tile([True, True, True, False], (8, 1))
    roots = np.tril(rng.normal(size=(8, 4, 4))) + 3 * np.eye(4)
    covariance = whitening(Metric.of_blocks(np.zeros((8, 4)), roots @ roots.mT, free))
    covariance = covariance @ covariance.T
    draws = np.zeros((2, 4000, 8, 4))
    draws[0][:, free] = 0.8 * rng.multivariate_normal(np.zeros(24), covariance, 4000)
    draws[1][:, free] = -draws[0][:, free] @ np.linalg.inv(covariance)
    root = whitening(
        Metric.of_blocks(np.zeros((8, 4)), np.tile(4 * np.eye(4), (8, 1, 1)), free).refitted(*draws)
    )
    whitened = np.linalg.solve(root, np.linalg.solve(root, covariance).T)
    assert np.linalg.eigvalsh(whitened) == pytest.approx(1, abs=0.05)


def test_the_metric_finds_a_direction_across_items():
    rng, free = np.random.default_rng(1), np.ones((20, 2), bool)
    covariance = np.eye(40) + 0.2 * np.outer(*2 * [np.tile([0, 1], 20)])
    draws = rng.multivariate_normal(np.zeros(40), covariance, 3000)
    gradients = -draws @ np.linalg.inv(covariance)
    metric = Metric.of_blocks(np.zeros((20, 2)), np.tile(np.eye(2), (20, 1, 1)), free)
    metric = metric.refitted(draws.reshape(-1, 20, 2), gradients.reshape(-1, 20, 2))
    root = whitening(metric)
    ratios = np.linalg.eigvalsh(np.linalg.solve(root, np.linalg.solve(root, covariance).T))
    assert len(metric.stretch) == 1 and ratios.max() / ratios.min() < 1.3
    assert metric.coordinate_gradients(gradients @ root).reshape(-1, 40) == pytest.approx(gradients)


def some_warp(rng, frame):
    terms = rng.uniform(-0.15, 0.15, (1, 4, 4, 4))
    return Warp.of(
        np.zeros(1, np.intp), np.array([2, 3, 0, 1]), np.zeros((1, 4)), frame[None], terms
    )


@numba.njit
def through(warp, coordinates):
    moved = coordinates.copy().reshape(1, 4)
    log_jacobian = apply_warp(warp, moved, False)
    return moved[0], log_jacobian


def test_the_map_has_its_inverse_its_jacobian_and_its_gradient():
    rng = np.random.default_rng(1)
    warp, start = some_warp(rng, np.tril(rng.normal(size=(4, 4)))), rng.normal(size=4)
    end, log_jacobian = through(warp, start)
    rows = [differences(lambda x, k=k: through(warp, x)[0][k], start) for k in range(4)]
    assert log_jacobian == pytest.approx(np.linalg.slogdet(rows)[1], abs=1e-6)
    back, gradient = warped(warp, end[None, None], PULL[None, None], inverse=True)
    assert back.ravel() == pytest.approx(start)
    expected = differences(lambda x: PULL @ through(warp, x)[0] + through(warp, x)[1], start)
    assert gradient.ravel() == pytest.approx(expected, abs=1e-6)
    assert warped(warp, back, gradient, inverse=False)[1].ravel() == pytest.approx(PULL)


def test_the_map_is_learned_from_a_few_draws_and_their_gradients():
    rng, problem = np.random.default_rng(2), make_problem(5, 1)[0]
    white = rng.normal(size=(2, 200, 1, 4))
    bent = some_warp(rng, np.eye(4))
    seen, unseen = (warped(bent, each, -each, inverse=False) for each in white)
    metric = Metric.of_blocks(np.zeros((1, 4)), np.eye(4)[None], problem.free).refitted(*seen)

    def misfit(warp, metric):
        draws, gradients = warped(warp, *unseen, inverse=True)
        return np.mean((gradients + metric.coordinate_gradients(metric.whitened(draws))) ** 2)

    before = misfit(warp := Warp.none(), metric)
    for _ in range(4):
        warp = refitted_warp(problem, warp, metric, *seen)
        metric = metric.refitted(*warped(warp, *seen, inverse=True))
    assert misfit(warp, metric) < before / 5
