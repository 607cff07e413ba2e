"""The small problems that a sampler is checked on."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from functools import lru_cache
from itertools import product
from typing import Literal

import numpy as np

from ogive.arrays import Array
from ogive.conformance.reference_model import normals, probabilities
from ogive.data.background import Background, Term
from ogive.data.responses import Responses
from ogive.model.anchors import Anchors
from ogive.model.distributions import Distribution, Weights
from ogive.model.family import GUESS, SLIP, THRESHOLD
from ogive.model.features import CATEGORIES, FIXED_ITEMS, FREE_POPULATION, LEARNED_PRIORS
from ogive.model.priors import PRESETS, Priors, resolve_priors
from ogive.model.problem import Problem
from ogive.model.spec import ALL_MODELS, MODELS, PARAMETERS, Ordered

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
_POPULATION = np.array([[0.9, -0.4, 0, 0], [1.2, 0.6, 0, 0], [1, 0.4, 0, 0]])
_CATEGORIES = 4, 3, 2  # of these items, in an ordered model
_LATER = np.array([1.1, 2.4])  # their later thresholds, from the first
_PERSONS = 50
_MISSING_SHARE = 0.25


@dataclass(frozen=True)
class Case:
    model: str
    priors: str | Priors
    missing: bool = False
    fixed: bool = False
    held: tuple[tuple[str, float], ...] = ()  # asymptotes that a user fixes for all items
    scale: Literal["", "two groups and a covariate", "an anchor"] = ""

    @property
    def kind(self) -> str:
        return ", ".join(filter(None, [self.model, self.scale]))

    def __str__(self) -> str:
        extras = ["missing cells"] * self.missing + ["fixed asymptotes"] * bool(
            self.fixed or self.held
        )
        return ", ".join(
            [self.kind, f"{getattr(self.priors, 'name', self.priors)} priors", *extras]
        )

    @lru_cache(maxsize=8)  # noqa: B019
    def problem(self, copies: int = 1, n_persons: int = _PERSONS) -> Problem:
        """Answers to `truth(copies)`, the same at every call."""
        return self.simulated(self.truth(copies), n_persons, np.random.default_rng(2008))[0]

    def truth(self, copies: int = 1) -> Array:
        fixed = self.blank(len(_TRUTH) * copies).fixed
        values = np.vstack([np.tile(_TRUTH, (copies, 1)), _POPULATION])[: len(fixed)]
        values = np.hstack([values, values[:, [THRESHOLD]] + _LATER])[:, : fixed.shape[1]]
        return np.where(np.isnan(fixed), values, fixed)

    def simulated(
        self, items: Array, n_persons: int, rng: np.random.Generator
    ) -> tuple[Problem, Array]:
        """A problem with answers drawn for these items, and the abilities behind them."""
        blank = self._posed(np.zeros((n_persons, len(items) - self._n_population_rows)))
        ability = rng.normal(*normals(blank, items))
        each = probabilities(blank.model, blank.items_of(items), ability).transpose(1, 2, 0)
        at_least = each[:0:-1].cumsum(axis=0)
        answers = (rng.random(each.shape[1:]) < at_least).sum(axis=0).astype(float)
        if self.missing:
            answers[rng.random(answers.shape) < _MISSING_SHARE] = np.nan
            answers[n_persons // 2] = np.nan  # real files have persons who answered nothing
        return self._posed(answers), ability

    @property
    def _n_population_rows(self) -> int:
        return len(self.blank(len(_TRUTH)).fixed) - len(_TRUTH)

    def blank(self, n_items: int) -> Problem:
        """The model, priors and fixed values, with no data to speak of."""
        return self._posed(np.eye(n_items))

    def _posed(self, answers: Array) -> Problem:
        model = ALL_MODELS[self.model]
        fix = np.full((answers.shape[1], 4), np.nan)
        if self.fixed:
            fix[0, GUESS], fix[1, SLIP] = 0.25, 0.35
        sizes = np.resize(_CATEGORIES if isinstance(model, Ordered) else 2, answers.shape[1])
        responses = Responses.from_matrix(answers, n_categories=sizes)
        person, anchors = np.arange(len(answers)), None
        if self.scale == "an anchor":
            known = replace(self, scale="", fixed=False).truth()[1:2]
            own = model.sized(responses.n_categories)
            anchors = Anchors("", own, ("q2",), known, known[None][:0])
        elif self.scale:
            covariate, term = (person[:, None] % 4 > 1) * 2 - 1.0, Term("x", "x", None)
            background = Background((person % 2).astype(np.int32), covariate, ("a", "b"), (term,))
            responses = replace(responses, background=background)
        return Problem.build(
            responses,
            model,
            _PRIORS.get(str(self.priors)) or resolve_priors(self.priors, model),
            {PARAMETERS[at]: fix[:, at] for at in range(GUESS, model.n_parameters)}
            | dict(self.held),
            anchors,
        )

    def relatives(self) -> Iterator[Case]:
        """Cases with nothing added but another model or prior, the most alike first."""
        models = [name for name, model in MODELS.items() if not model.rasch or name == self.model]
        models = models if self.model in MODELS else [self.model]
        choices = product(models, [*_PRIORS, *PRESETS], {self.missing, False}, {self.fixed, False})
        cases = (Case(*choice, scale=self.scale) for choice in choices)
        possible = [
            case for case in cases if not (case.fixed and ALL_MODELS[case.model].n_parameters == 2)
        ]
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
FEATURE_CASES = {
    Case("4pno", "learned", fixed=True): LEARNED_PRIORS,
    Case("2pl", "log-normal", missing=True, scale="two groups and a covariate"): FREE_POPULATION,
    Case("3pl", "log-normal", scale="an anchor"): FIXED_ITEMS,
    Case("graded", "log-normal", missing=True): CATEGORIES,
    Case("3pl+gpcm", "difficulty"): CATEGORIES,
}
