"""Small problems, and plain NumPy statements of what the kernels compute."""

import numpy as np
from scipy import special, stats

from ogive import Problem, Responses
from ogive.data.dataset import load_dataset
from ogive.model.curves import probabilities
from ogive.model.prior_draws import sample_prior
from ogive.sampling.registry import resolve_sampler
from ogive.sampling.runner import Settings, run_sampler


def make_problem(n_persons, n_items, model="4pno", priors="default", missing=0.0, fix=None, seed=1):
    """A problem and the items that its answers were drawn from."""
    rng = np.random.default_rng(seed)
    empty = Responses.from_matrix(np.zeros((1, n_items)))
    prior = Problem.build(empty, model, "educational", fix)
    items = sample_prior(prior, rng)
    chance = probabilities(items, rng.normal(size=n_persons), prior.model.logistic).T
    matrix = np.where(rng.random(chance.shape) < missing, np.nan, rng.random(chance.shape) < chance)
    return Problem.build(Responses.from_matrix(matrix), model, priors, fix), items


def file_problem(path, model="4pno", priors="default"):
    return Problem.build(load_dataset(path).responses, model, priors)


def run(name, problem, options=None, **settings):
    return run_sampler(resolve_sampler(name, options), problem, Settings(**settings))


def log_probabilities(items, abilities, logistic):
    """Of a wrong and of a right answer, each (items, abilities), exact in the tails."""
    slope, threshold, guess, slip = items.T[..., None]
    log_cdf = special.log_expit if logistic else special.log_ndtr
    linear, log_span = slope * abilities - threshold, np.log1p(-guess - slip)
    with np.errstate(divide="ignore"):
        wrong = np.logaddexp(np.log(slip), log_span + log_cdf(-linear))
        return wrong, np.logaddexp(np.log(guess), log_span + log_cdf(linear))


def joint_log_likelihood(problem, items, ability):
    wrong, right = log_probabilities(items, ability, problem.model.logistic)
    matrix = problem.responses.to_matrix().T
    return wrong[matrix == 0].sum() + right[matrix == 1].sum()


def at_nodes(problem, items, grid):
    """Each person's log of likelihood times weight, (persons, nodes)."""
    wrong, right = log_probabilities(items, grid.nodes, problem.model.logistic)
    matrix = problem.responses.to_matrix()
    return (matrix == 0) @ wrong + (matrix == 1) @ right + np.log(grid.weights)


def log_prior(problem, items):
    """On (log slope, threshold, logit guess, logit slip), from SciPy's densities."""
    priors, (slope, threshold, *asymptotes) = problem.priors, items.T
    on_log = priors.slope.family == "log-normal"
    total = np.sum((1 - on_log - priors.on_difficulty) * np.log(slope))
    columns = [np.log(slope) if on_log else slope, threshold / slope**priors.on_difficulty]
    columns += [x[free] for x, free in zip(asymptotes, problem.free.T[2:], strict=True)]
    for (family, first, second), weights, x in zip(
        priors.parts, priors.weights, columns, strict=True
    ):
        if family == "beta":
            total += np.sum(stats.beta.logpdf(x, first, second) + np.log(x * (1 - x)))
            continue
        x = special.logit(x) if family == "logit-normal" else x
        if weights and len(x):  # a normal whose mean and variance are summed out
            shape = second**2 * (np.eye(len(x)) + 1 / weights.mean_weight)
            total += stats.multivariate_t.logpdf(
                x, np.full(len(x), first), shape, weights.sd_weight
            )
        else:
            total += stats.norm.logpdf(x, first, second).sum()
    return total


def differences(function, position, step=1e-6):
    nudges = step * np.eye(position.size).reshape(-1, *position.shape)
    slopes = [(function(position + nudge) - function(position - nudge)) / 2 for nudge in nudges]
    return np.reshape(slopes, position.shape) / step
