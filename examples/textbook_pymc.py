"""A two-parameter logistic model in PyMC. textbook_priors.toml states its priors."""

import pymc as pm


def build(n_persons, n_items, person, item, correct):
    with pm.Model() as model:
        slope = pm.LogNormal("slope", 0.3, 0.6, shape=n_items)
        difficulty = pm.Normal("difficulty", 0, 2, shape=n_items)
        ability = pm.Normal("ability", shape=n_persons)
        logit = slope[item] * (ability[person] - difficulty[item])
        pm.Bernoulli("correct", logit_p=logit, observed=correct)
    return model
