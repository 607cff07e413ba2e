"""Simulation-based calibration of all that `ogive.fit` does by default: the search for modes, the
starts, changes of grid, retries, and stopping when the diagnostics look good."""

from collections import Counter

import numpy as np
import pytest

import ogive
from ogive import Problem, Responses
from ogive.conformance.sbc import departures, quantities, rank_truth
from ogive.model.curves import probabilities
from ogive.model.prior_draws import sample_prior

pytestmark = pytest.mark.filterwarnings("ignore::ogive.console.OgiveWarning")
WIDE = {"slope": {"family": "log-normal", "mean": 0, "sd": 1.3}}  # causes retries and finer grids
DESIGNS = {
    "2pno": ("2pno", "default", 100, 8),
    "3pl": ("3pl", "default", 150, 12),
    "4pno": ("4pno", "default", 200, 10),
    "wide slopes": ("2pno", WIDE, 25, 6),
}


def calibrate(design, replications, fitted_priors=None):
    """The largest z-score of any rank's centre or spread, and what the runs went through."""
    model, priors, n_persons, n_items = design
    prior = Problem.build(Responses.from_matrix(np.eye(n_items)), model, priors)
    ranks, events = [], Counter()
    for seed in range(replications):
        rng = np.random.default_rng([seed, n_persons])
        items, ability = sample_prior(prior, rng), rng.normal(size=n_persons)
        chance = probabilities(items, ability, prior.model.logistic).T
        # Screening would drop constant items, and so change the posterior that is checked.
        data = ogive.load_dataset(rng.random(chance.shape) < chance, screen=False)
        settings = {"seed": seed, "keep_abilities": True, "cores": 1}
        fit = ogive.fit(data, model, priors=fitted_priors or priors, **settings)
        every = 1 + fit.draws.shape[1] // 250
        abilities = fit.abilities.draws.reshape(*fit.draws.shape[:2], -1)[:, ::every].astype(float)
        drawn = quantities(fit.problem, fit.draws[:, ::every], abilities)
        ranks.append(rank_truth(quantities(fit.problem, items, ability), drawn, rng))
        events.update({event["kind"] for event in fit.record["history"]})
        events.update(
            ["not converged"] * (not fit.converged) + ["modes"] * bool(fit.record["modes"])
        )
    scores = departures(ranks)
    worst = max(scores, key=lambda key: abs(scores[key]))
    print(f"\n{design}: z = {scores[worst]:.1f} for {worst} of {len(scores)}; {dict(events)}")
    return abs(scores[worst]), events


def test_ranks_are_uniform():
    worst, events = calibrate(DESIGNS["2pno"], 40)
    assert worst < 4 and events["extension"] > 0


def test_other_priors_than_the_truths_would_show():
    narrow = {"slope": {"family": "log-normal", "mean": 0, "sd": 0.15}}
    assert calibrate(DESIGNS["2pno"], 20, narrow)[0] > 4


@pytest.mark.slow
@pytest.mark.parametrize("name", DESIGNS)
def test_ranks_are_uniform_over_many_data_sets(name):
    assert calibrate(DESIGNS[name], 400)[0] < 3.5
