"""A small correct sampler that shares no code with the package, and bugs to plant in it."""

import math
from dataclasses import dataclass

import numba
import numpy as np
from scipy import special

import ogive

_FAMILIES = ["normal", "log-normal", "truncated-normal", "beta", "logit-normal"]
# The largest ability and slope, the least guess, and whether all persons share one uniform draw.
_NO_WALLS = math.inf, 1e9, 0.0, False
_WALLS = {
    "abilities within 3": (3.0, 1e9, 0.0, False),
    "slopes under 3": (math.inf, 3.0, 0.0, False),
    "guesses over 0.03": (math.inf, 1e9, 0.03, False),
    "one uniform for all persons": (math.inf, 1e9, 0.0, True),
}
JOINT_BUGS = [
    *("items sorted apart", "an item from another run", "slopes shuffled"),
    *("stale abilities", "abilities at the mean items", "one ability a pattern"),
    *("winsorised", "drops outliers", *_WALLS),
    *("shuffled", "recycled", "interleaved"),
    *("skips the last person", "ignores the location's mean"),
]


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
def _sweeps(count, items, free, ability, answers, terms, step, corrected, walls, rng):
    largest_ability, largest_slope, least_guess, one_uniform = walls
    for _ in range(count):
        shared = rng.random() if one_uniform else 0.0
        for person in range(len(ability)):
            now, new = ability[person], ability[person] + 2 * step * rng.normal()
            gain = (now * now - new * new) / 2
            for at in range(len(items)):
                gain += _log_chance(items[at], new, answers[person, at], terms[1])
                gain -= _log_chance(items[at], now, answers[person, at], terms[1])
            if math.log(shared or rng.random()) < gain and abs(new) < largest_ability:
                ability[person] = new
        for at in range(len(items)):
            before = _item_density(items[at], free[at], ability, answers[:, at], *terms)
            for column in range(4):
                if free[at, column]:
                    item, move = items[at].copy(), step * rng.normal()
                    moved = item[column] + move * (1.0 if column == 1 else 0.2)
                    item[column] = item[0] * math.exp(0.7 * move) if column == 0 else moved
                    after = _item_density(item, free[at], ability, answers[:, at], *terms)
                    after = -math.inf if column == 2 and item[2] < least_guess else after
                    least = math.log(rng.random()) if corrected else -1e300
                    if after - before > least and 1e-9 < item[0] < largest_slope:
                        for each in range(4):
                            items[at, each] = item[each]
                        before = after


def _stored(bug, items, abilities, answers, rng):
    """Mistakes that are made on the way from the chain to the result."""
    count, order = len(items), np.arange(len(items))
    if bug == "items sorted apart":
        items = np.stack([np.roll(items[:, at], 97 * at, 0) for at in range(items.shape[1])], 1)
    if bug == "slopes shuffled":
        items[..., 0] = rng.permutation(items[..., 0])
    if bug == "stale abilities":
        abilities = np.roll(abilities, 25, axis=0)
    if bug == "one ability a pattern":
        _, first, group = np.unique(answers, axis=0, return_index=True, return_inverse=True)
        abilities = abilities[:, first[group]]
    if bug == "winsorised":
        items[..., :2] = np.clip(items[..., :2], *np.quantile(items[..., :2], [0.01, 0.99], axis=0))
    if bug == "drops outliers":
        lines = items[..., :2]
        usual = (np.abs(lines - lines.mean(axis=0)) < 3 * lines.std(axis=0)).all(axis=(1, 2))
        order = np.maximum.accumulate(order * usual)
    if bug == "shuffled":
        order = rng.permutation(count)
    if bug == "recycled":
        order = rng.integers(max(count // 4, 1), size=count)
    if bug == "interleaved":
        order = np.argsort(order % 37, kind="stable")
    return items[order], abilities[order]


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
        if self.bug == "skips the last person":
            state = items, problem.free, ability[:-1], answers[:-1], self._terms(problem)
        moves = self.step, self.bug != "no correction", _WALLS.get(self.bug, _NO_WALLS), rng
        _sweeps(chain.warmup * self.sweeps, *state, *moves)
        kept, abilities = np.empty((chain.kept, *items.shape)), np.empty((chain.kept, len(ability)))
        for draw in range(chain.kept):
            _sweeps(chain.thin * self.sweeps, *state, *moves)
            kept[draw], abilities[draw] = items, ability
        chain.advance(chain.warmup + chain.draws)
        if self.bug == "abilities at the mean items":
            held = kept.mean(axis=0), np.zeros_like(problem.free), *state[2:]
            for draw in range(chain.kept):
                _sweeps(chain.thin * self.sweeps, *held, *moves)
                abilities[draw] = ability
        if self.bug == "an item from another run":
            for draw in range(chain.kept):
                _sweeps(chain.thin * self.sweeps, *state, *moves)
                kept[draw, 0] = items[0]
        kept, abilities = _stored(self.bug, kept, abilities, answers, rng)
        return self._spoiled(problem, kept, ogive.Abilities.from_draws(abilities, chain))

    def _terms(self, problem):
        priors = problem.priors
        parts = priors.slope, priors.location, priors.guess, priors.slip
        table = np.array([(_FAMILIES.index(family), *numbers) for family, *numbers in parts], float)
        if self.bug == "sd as variance":
            table[table[:, 0] != _FAMILIES.index("beta"), 2] **= 0.5
        if self.bug == "ignores the location's mean":
            table[1, 1] = 0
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
