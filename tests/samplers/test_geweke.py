"""Geweke's joint test: redrawing the answers between sweeps must leave the prior in place."""

import numpy as np
import pytest
from native_helpers import make_problem

from ogive.model.curves import probabilities
from ogive.model.prior_draws import sample_prior
from ogive.samplers import MMNUTS, Gibbs, Metropolis

N_ITEMS, N_PERSONS, N_CHAINS = 2, 4, 1500
WIDE = {"family": "beta", "alpha": 2, "beta": 2}


def largest_z(sampler, model, priors, answer_shift=0.0):
    """Many short chains, each from an exact draw, so that the errors are independent."""
    problem, _ = make_problem(N_PERSONS, N_ITEMS, model, priors, missing=0.2, seed=3)
    sweeper, rng = sampler.sweeper(problem, 1), np.random.default_rng(1)
    sweeper.items[:] = sample_prior(problem, rng)
    sweeper.sweep(1, 100, adapting=True)
    sweeper.fix_steps()
    by_person, by_item = sweeper.state.by_person, sweeper.state.by_item
    cells = []
    for rows in (by_person, by_item):
        seen = np.flatnonzero(rows.sign)
        cells.append((seen, np.searchsorted(rows.offsets, seen, "right") - 1, rows.partner[seen]))

    def moments():
        values = np.r_[problem.layout.to_standard(sweeper.items)[problem.free], sweeper.ability]
        return np.r_[values, values**2]

    changes = []
    for _ in range(N_CHAINS):
        sweeper.items[:], sweeper.ability[:] = (
            sample_prior(problem, rng),
            rng.normal(size=N_PERSONS),
        )
        before = moments()
        for _ in range(6):
            abilities = sweeper.ability + answer_shift
            chance = probabilities(sweeper.items, abilities, problem.model.logistic)
            signs = np.where(rng.random(chance.shape) < chance, 1, -1)
            for rows, table, (seen, row, partner) in zip(
                (by_person, by_item), (signs.T, signs), cells, strict=True
            ):
                rows.sign[seen] = table[row, partner]
            sweeper.sweep(1, 3)
        changes.append(moments() - before)
    return np.abs(np.mean(changes, axis=0) / np.std(changes, axis=0)).max() * np.sqrt(N_CHAINS)


@pytest.mark.parametrize(
    ("sampler", "model", "priors"),
    [
        (Gibbs(), "4pno", "educational-conjugate"),
        (Gibbs(), "4pno", "educational"),
        (Gibbs(), "4pno", {"guess": WIDE, "slip": WIDE}),
        (Gibbs(), "3pno", "tu2008"),
        (MMNUTS(), "4pl", {"guess": WIDE, "slip": WIDE}),
        (Metropolis(), "4pl", "tu2008"),
    ],
)
def test_sweeps_keep_the_joint_distribution(sampler, model, priors):
    assert largest_z(sampler, model, priors) < 4


def test_the_test_sees_answers_from_another_model():
    assert largest_z(Gibbs(), "4pno", "educational", answer_shift=1.0) > 5
