"""A small correct sampler that shares no code with the package, and bugs to plant in it."""

import math
from dataclasses import dataclass

import numba
import numpy as np
from scipy import special

import ogive

_FAMILIES = ["normal", "log-normal", "truncated-normal", "beta", "logit-normal"]


@numba.njit(cache=True)
def _log_chance(item, ability, answer, logistic):
    if answer < 0:
        return 0.0
    linear = item[0] * ability - item[1]
    curve = 1 / (1 + math.exp(-linear)) if logistic else 0.5 * math.erfc(-linear / math.sqrt(2))
    right = item[2] + (1 - item[2] - item[3]) * curve
    return math.log(max(right if answer else 1 - right, 1e-300))


@numba.njit(cache=True)
def _log_prior(family, first, second, value):
    if family == 3:
        return (first - 1) * math.log(value) + (second - 1) * math.log1p(-value)
    inner, log_rate = value, 0.0
    if family == 1:
        inner, log_rate = math.log(value), -math.log(value)
    if family == 4:
        inner, log_rate = math.log(value / (1 - value)), -math.log(value * (1 - value))
    return log_rate - 0.5 * ((inner - first) / second) ** 2


@numba.njit(cache=True)
def _item_density(item, free, ability, answers, priors, logistic, on_difficulty, jacobian):
    """On log slope, threshold and the asymptotes themselves."""
    if item[2] + item[3] >= 1 or (free[2] and item[2] <= 0) or (free[3] and item[3] <= 0):
        return -math.inf
    total = (int(jacobian) - int(on_difficulty)) * math.log(item[0])
    for at in range(4):
        if free[at]:
            value = item[at] / item[0] if at == 1 and on_difficulty else item[at]
            total += _log_prior(priors[at, 0], priors[at, 1], priors[at, 2], value)
    for person in range(len(ability)):
        total += _log_chance(item, ability[person], answers[person], logistic)
    return total


@numba.njit(cache=True, nogil=True)
def _sweeps(count, items, free, ability, answers, terms, step, corrected, rng):
    for _ in range(count):
        for person in range(len(ability)):
            now, new = ability[person], ability[person] + 2 * step * rng.normal()
            gain = (now * now - new * new) / 2
            for at in range(len(items)):
                gain += _log_chance(items[at], new, answers[person, at], terms[1])
                gain -= _log_chance(items[at], now, answers[person, at], terms[1])
            if math.log(rng.random()) < gain:
                ability[person] = new
        for at in range(len(items)):
            before = _item_density(items[at], free[at], ability, answers[:, at], *terms)
            for column in range(4):
                if free[at, column]:
                    item, move = items[at].copy(), step * rng.normal()
                    moved = item[column] + move * (1.0 if column == 1 else 0.2)
                    item[column] = item[0] * math.exp(0.7 * move) if column == 0 else moved
                    after = _item_density(item, free[at], ability, answers[:, at], *terms)
                    least = math.log(rng.random()) if corrected else -1e300
                    if after - before > least and 1e-9 < item[0] < 1e9:
                        for each in range(4):
                            items[at, each] = item[each]
                        before = after


@dataclass(frozen=True)
class Walk(ogive.Sampler):
    """Random-walk Metropolis within Gibbs, with the bug that `bug` names."""

    name = "walk"
    default_warmup = 100
    bug: str = ""
    step: float = 1.0
    sweeps: int = 5  # to an iteration
    only: str = ""  # the one model that it takes, if any

    def unsupported(self, problem):
        return f"Only {self.only}." if self.only not in ("", problem.model.name) else None

    def sample_chain(self, problem, chain):
        seeds = {"one seed": 1, "no seed": None, "seed from index": chain.index}
        rng = np.random.default_rng(seeds.get(self.bug, chain.seed))
        answers = problem.responses.to_matrix()
        answers = np.nan_to_num(answers, nan=0 if self.bug == "missing as wrong" else -1)
        if self.bug == "ignores the answers":
            answers[:] = -1
        items, ability = chain.start_items.copy(), chain.start_ability.copy()
        if self.bug == "changes its start":
            ability = chain.start_ability
        state = items, problem.free, ability, answers, self._terms(problem)
        moves = self.step, self.bug != "no correction", rng
        _sweeps(chain.warmup * self.sweeps, *state, *moves)
        kept, abilities = np.empty((chain.kept, *items.shape)), np.empty((chain.kept, len(ability)))
        for draw in range(chain.kept):
            _sweeps(chain.thin * self.sweeps, *state, *moves)
            kept[draw], abilities[draw] = items, ability
        chain.advance(chain.warmup + chain.draws)
        return self._spoiled(problem, kept, ogive.Abilities.from_draws(abilities, chain))

    def _terms(self, problem):
        priors = problem.priors
        parts = priors.slope, priors.location, priors.guess, priors.slip
        table = np.array([(_FAMILIES.index(family), *numbers) for family, *numbers in parts], float)
        if self.bug == "sd as variance":
            table[table[:, 0] != _FAMILIES.index("beta"), 2] **= 0.5
        return table, problem.model.logistic, priors.on_difficulty, self.bug != "no jacobian"

    def _spoiled(self, problem, items, abilities):
        if self.bug == "swapped":
            both = problem.free[:, 2:].all(axis=1)
            items[:, both] = items[:, both][..., [0, 1, 3, 2]]
        if self.bug == "shrunk":
            items = items.mean(axis=0) + 0.8 * (items - items.mean(axis=0))
        if self.bug == "ignores fixed":
            items[..., 2] = special.expit(items[..., 1]) * (1 - items[..., 3]) / 2
        if self.bug == "variance as ability sd":
            abilities = ogive.Abilities(abilities.mean, abilities.sd**2 / 2, abilities.draws)
        return ogive.Draws(items, abilities=abilities)
