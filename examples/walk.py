"""A sampler of the joint posterior in NumPy alone, which also returns its abilities."""

import numpy as np

import ogive


class Walk(ogive.Sampler):
    """Random-walk Metropolis within Gibbs, for the 2PL."""

    name = "walk"
    default_draws = 5000

    def unsupported(self, problem):
        if problem.model.name != "2pl":
            return "It fits the 2pl only."
        if problem.priors.slope.family != "log-normal" or problem.priors.on_difficulty:
            return "It needs a log-normal slope and a prior on the threshold."
        return None

    def sample_chain(self, problem, chain):
        rng, answers = np.random.default_rng(chain.seed), problem.responses
        person, item, sign = answers.person, answers.item, 2 * answers.correct - 1
        mean, sd = np.transpose([problem.priors.slope[1:], problem.priors.location[1:]])

        def log_likelihood(lines, ability, by, size):
            linear = np.exp(lines[item, 0]) * ability[person] - lines[item, 1]
            return np.bincount(by, -np.logaddexp(0, -sign * linear), size)

        def of_persons(lines, ability):
            return log_likelihood(lines, ability, person, len(ability)) - ability**2 / 2

        def of_items(lines, ability):  # the slope's prior is normal in log slope: no Jacobian
            prior = (((lines - mean) / sd) ** 2).sum(axis=1) / 2
            return log_likelihood(lines, ability, item, len(lines)) - prior

        lines = np.column_stack([np.log(chain.start_items[:, 0]), chain.start_items[:, 1]])
        ability, step = chain.start_ability.copy(), 4 / np.sqrt(problem.n_persons)
        items = np.zeros((chain.kept, problem.n_items, 4))
        abilities = np.zeros((chain.kept, problem.n_persons))
        for iteration in range(1 - chain.warmup, chain.draws + 1):
            new = ability + 1.5 * rng.normal(size=ability.shape)
            gain = of_persons(lines, new) - of_persons(lines, ability)
            ability = np.where(gain > -rng.exponential(size=gain.shape), new, ability)
            new = lines + step * rng.normal(size=lines.shape)
            gain = of_items(new, ability) - of_items(lines, ability)
            lines = np.where((gain > -rng.exponential(size=gain.shape))[:, None], new, lines)
            if iteration > 0 and iteration % chain.thin == 0:
                row = iteration // chain.thin - 1
                items[row, :, 0], items[row, :, 1] = np.exp(lines[:, 0]), lines[:, 1]
                abilities[row] = ability
            chain.advance(1)
        return ogive.Draws(items, abilities=ogive.Abilities.from_draws(abilities, chain))
