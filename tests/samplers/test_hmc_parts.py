"""Exact tests of the parts of HMC. A bug in any of them would cost only speed."""

from typing import NamedTuple

import numba
import numpy as np
import pytest
from scipy import special

from ogive.diagnostics import summarise
from ogive.kernels.jit import inner
from ogive.samplers.hmc import nuts
from ogive.samplers.hmc.dual_averaging import DualAveraging, adapt
from ogive.samplers.hmc.windows import COLLAPSED_WINDOWS, window_lengths


class Target(NamedTuple):
    """Independent normals, and then independent logs of gamma variables."""

    sds: np.ndarray
    shapes: np.ndarray


@inner
def log_density(target, trajectory, row):
    total, n_normal = 0.0, len(target.sds)
    for axis in range(n_normal + len(target.shapes)):
        x = trajectory.position[row, axis]
        if axis < n_normal:
            value, rate = -0.5 * (x / target.sds[axis]) ** 2, -x / target.sds[axis] ** 2
        else:
            shape = target.shapes[axis - n_normal]
            value, rate = shape * x - np.exp(x), shape - np.exp(x)
        total, trajectory.gradient[row, axis] = total + value, rate
    return total


leapfrog = nuts.leapfrog_for(log_density)
multinomial, sliced = (nuts.transition_for(leapfrog, flag) for flag in (False, True))
short = nuts.short_transition_for(leapfrog)


@numba.njit
def integrate(target, trajectory, step, n_steps):
    trajectory.value[0] = log_density(target, trajectory, 0)
    for row in range(n_steps):
        leapfrog(target, trajectory, row, row + 1, step)


@numba.njit
def chain(target, trajectory, kind, step, n_draws, rng):
    size = len(target.sds) + len(target.shapes)
    draws, facts = np.empty((n_draws, size)), np.empty((n_draws, 3))
    trajectory.value[0] = log_density(target, trajectory, 0)
    for draw in range(n_draws):
        if kind == 0:
            info = multinomial(target, trajectory, size, step, rng)
        elif kind == 1:
            info = sliced(target, trajectory, size, step, rng)
        else:
            info = short(target, trajectory, size, step, 3, rng)
        for axis in range(size):
            draws[draw, axis] = trajectory.position[0, axis]
        facts[draw, 0], facts[draw, 1] = info.n_steps, info.diverging
        facts[draw, 2] = info.acceptance_rate
    return draws, facts


@numba.njit
def adapted(steps, acceptance):
    adapt(steps, 0, acceptance)
    return steps.size[0]


SKEWED = Target(np.array([0.7, 2.0]), np.array([1.5, 4.0]))
START = np.array([[0.3, -1.0, 0.2, 1.1], [1.0, 0.5, -0.8, 0.4]])


def end_of(start, step, n_steps):
    trajectory = nuts.Trajectory.of(4)
    trajectory.position[0, :4], trajectory.momentum[0, :4] = start
    integrate(SKEWED, trajectory, step, n_steps)
    end = np.array([trajectory.position[n_steps, :4], trajectory.momentum[n_steps, :4]])
    return end, trajectory.energy[n_steps] + trajectory.value[0] - start[1] @ start[1] / 2


def sampled(target, kind, step, n_draws):
    trajectory = nuts.Trajectory.of(len(target.sds) + len(target.shapes))
    return chain(target, trajectory, kind, step, n_draws, np.random.default_rng(1))


def test_the_integrator_is_reversible_and_keeps_volume():
    end, _ = end_of(START, 0.2, 25)
    assert end_of(end, -0.2, 25)[0] == pytest.approx(START, abs=1e-12)
    nudges = 1e-6 * np.eye(8).reshape(8, 2, 4)
    rates = [(end_of(START + each, 0.2, 25)[0] - end).ravel() / 1e-6 for each in nudges]
    assert np.linalg.det(rates) == pytest.approx(1, abs=1e-4)


def test_the_integrator_is_of_second_order():
    errors = [end_of(START, 1 / n_steps, n_steps)[1] for n_steps in (50, 100, 200)]
    assert [errors[0] / errors[1], errors[1] / errors[2]] == pytest.approx([4, 4], rel=0.01)


@pytest.mark.parametrize("kind", range(3), ids=["multinomial", "sliced", "fixed length"])
def test_transitions_give_the_moments_of_a_skewed_target(kind):
    draws, _ = sampled(SKEWED, kind, 0.6, 200_000)
    gaps = draws - np.r_[0, 0, special.digamma(SKEWED.shapes)]
    variances = np.r_[SKEWED.sds**2, special.polygamma(1, SKEWED.shapes)]
    found = summarise(np.c_[gaps, gaps**2 - variances].reshape(4, -1, 8))
    assert np.abs(found.mean / found.mcse).max() < 4.5


def test_nuts_stops_at_half_a_period_and_gives_fresh_draws():
    """On a standard normal, the first doubling to span π has turned: 31 steps of 0.15."""
    draws, facts = sampled(Target(np.ones(100), np.ones(0)), 0, 0.15, 1000)
    assert np.median(facts[:, 0]) == 31 and facts[:, 0].max() <= 31
    assert np.median(summarise(draws.reshape(2, -1, 100)).ess_bulk) > 1300
    assert facts[:, 2].mean() > 0.95 and not facts[:, 1].any()


@pytest.mark.parametrize("kind", range(3))
def test_an_unstable_step_diverges(kind):
    assert sampled(Target(np.full(3, 0.01), np.ones(0)), kind, 1.0, 50)[1][:, 1].all()


def test_dual_averaging_is_hoffman_and_gelmans_recursion():
    steps, shortfall, average = DualAveraging.of(np.array([0.5]), 0.8), 0.0, 0.0
    for count, acceptance in enumerate(np.random.default_rng(0).uniform(0.6, 1, 30), 1):
        shortfall += (0.8 - acceptance - shortfall) / (count + 10)
        log_size = np.log(0.5) - np.sqrt(count) / 0.05 * shortfall
        average = count**-0.75 * log_size + (1 - count**-0.75) * average
        assert adapted(steps, acceptance) == pytest.approx(np.exp(log_size))
    assert steps.settled() == pytest.approx(np.exp(average))


def test_dual_averaging_finds_the_step_with_the_wanted_acceptance():
    steps = DualAveraging.of(np.array([0.01]), 0.8)
    for _ in range(2000):
        adapted(steps, np.exp(-(steps.size[0] ** 2)))
    assert steps.settled() == pytest.approx(np.sqrt(-np.log(0.8)), rel=0.03)


def test_windows_use_every_iteration():
    assert [sum(window_lengths(n, COLLAPSED_WINDOWS)) for n in range(200)] == list(range(200))
