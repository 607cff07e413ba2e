"""The small problems that a sampler is checked on."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import astuple, dataclass
from functools import lru_cache
from itertools import product

import numpy as np

from ogive.arrays import Array
from ogive.conformance.reference_model import probabilities
from ogive.data.responses import Responses
from ogive.model.distributions import Distribution, Weights
from ogive.model.family import GUESS, SLIP
from ogive.model.features import LEARNED_PRIORS
from ogive.model.priors import PRESETS, Priors, resolve_priors
from ogive.model.problem import Problem
from ogive.model.spec import MODELS

# No mean is 0 and no SD is 1, and guess differs from slip, so that every mix-up shows.
# The asymptotes' priors are wide, so that guess + slip < 1 cuts into them.
_LOG_NORMAL = Distribution("log-normal", 0.2, 0.45)
_NORMAL = Distribution("normal", 0.3, 1.6)
_BETAS = Distribution("beta", 2, 2.5), Distribution("beta", 2, 4.5)
_LOGIT_NORMALS = Distribution("logit-normal", -0.7, 0.7), Distribution("logit-normal", -1.5, 1.4)
# With a small sd_weight a slope would have no finite variance to check.
_WEIGHTS = Weights(2, 40), Weights(0.5, 12), Weights(1.5, 5), Weights(1, 8)
_PRIORS = {
    priors.name: priors
    for priors in (
        Priors("log-normal", _LOG_NORMAL, _NORMAL, *_BETAS),
        Priors("conjugate", Distribution("truncated-normal", 0.9, 0.7), _NORMAL, *_BETAS),
        Priors("difficulty", _LOG_NORMAL, Distribution("normal", -0.2, 0.7), *_LOGIT_NORMALS, True),
        Priors("learned", _LOG_NORMAL, _NORMAL, *_LOGIT_NORMALS, weights=_WEIGHTS),
    )
}
_TRUTH = np.array([[1.8, -1.4, 0.25, 0.05], [1.2, 0.1, 0.15, 0.1], [1.6, 1.3, 0.1, 0.15]])
_PERSONS = 50
_MISSING_SHARE = 0.25


@dataclass(frozen=True)
class Case:
    model: str
    priors: str | Priors
    missing: bool = False
    fixed: bool = False
    held: tuple[tuple[str, float], ...] = ()  # asymptotes that a user fixes for all items

    def __str__(self) -> str:
        extras = ["missing cells"] * self.missing + ["fixed asymptotes"] * bool(
            self.fixed or self.held
        )
        return ", ".join(
            [self.model, f"{getattr(self.priors, 'name', self.priors)} priors", *extras]
        )

    @lru_cache(maxsize=8)  # noqa: B019
    def problem(self, copies: int = 1, n_persons: int = _PERSONS) -> Problem:
        """Answers to `truth(copies)`, the same at every call."""
        return self.simulated(self.truth(copies), n_persons, np.random.default_rng(2008))[0]

    def truth(self, copies: int = 1) -> Array:
        fixed = self.blank(len(_TRUTH) * copies).fixed
        return np.where(np.isnan(fixed), np.tile(_TRUTH, (copies, 1)), fixed)

    def simulated(
        self, items: Array, n_persons: int, rng: np.random.Generator
    ) -> tuple[Problem, Array]:
        """A problem with answers drawn for these items, and the abilities behind them."""
        ability = rng.normal(size=n_persons)
        right = probabilities(items, ability, MODELS[self.model].logistic).T
        answers = (rng.random(right.shape) < right).astype(float)
        if self.missing:
            answers[rng.random(right.shape) < _MISSING_SHARE] = np.nan
            answers[n_persons // 2] = np.nan  # real files have persons who answered nothing
        return self._posed(answers), ability

    def blank(self, n_items: int) -> Problem:
        """The model, priors and fixed values, with no data to speak of."""
        return self._posed(np.eye(n_items))

    def _posed(self, answers: Array) -> Problem:
        model = MODELS[self.model]
        fix = np.full((answers.shape[1], 4), np.nan)
        if self.fixed:
            fix[0, GUESS], fix[1, SLIP] = 0.25, 0.35
        return Problem.build(
            Responses.from_matrix(answers),
            model,
            _PRIORS.get(str(self.priors)) or resolve_priors(self.priors, model),
            {name: fix[:, GUESS + at] for at, name in enumerate(model.parameters[GUESS:])}
            | dict(self.held),
        )

    def relatives(self) -> Iterator[Case]:
        """Cases with nothing added but another model or prior, the most alike first."""
        choices = product(MODELS, [*_PRIORS, *PRESETS], {self.missing, False}, {self.fixed, False})
        cases = (Case(*choice) for choice in choices)
        possible = [case for case in cases if not (case.fixed and case.model.startswith("2"))]
        return iter(sorted(possible, key=self._distance))

    def _distance(self, other: Case) -> tuple[bool, int, bool]:
        changes = sum(a != b for a, b in zip(astuple(self), astuple(other), strict=True))
        return self.model[0] != other.model[0], changes, self.model != other.model


# Few, since some samplers compile for each. One that is declined gives way to a relative.
CASES = (
    Case("2pno", "log-normal", missing=True),
    Case("3pl", "log-normal", fixed=True),
    Case("4pno", "conjugate"),
    Case("4pl", "difficulty", missing=True, fixed=True),
)
# For the samplers that declare each feature.
FEATURE_CASES = {LEARNED_PRIORS: Case("4pno", "learned", fixed=True)}
