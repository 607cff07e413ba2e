"""Log posteriors with gradients on unconstrained coordinates, for samplers written in Python.

A position holds the free ones of (log slope, threshold, logit guess, logit slip), item by item,
then the population's, and then, in the joint form, the abilities. Densities include the Jacobian
and are −inf where guess + slip ≥ 1 or graded thresholds fall.
Each has its own working memory, so make one for each chain.
"""

import numpy as np

from ogive.arrays import Array
from ogive.kernels.cells import joint_log_likelihood, person_and_item_rows
from ogive.kernels.prior import add_standard_prior, prior_terms
from ogive.likelihood.curves import curves_at
from ogive.likelihood.marginal import MarginalLikelihood
from ogive.likelihood.mode import quadrature_near_mode
from ogive.model.family import SLIP, SLOPE
from ogive.model.population import MEAN, SD, person_normals
from ogive.model.problem import Problem


class _ItemDensity:
    size: int

    def __init__(self, problem: Problem) -> None:
        self._layout, self._free, self._supports = problem.layout, problem.free, problem.supports
        self._model = problem.model
        self._prior = prior_terms(problem.priors)
        self._n_free = int(problem.free.sum())

    def items(self, position: Array) -> Array:
        """(..., size) positions as (..., items, 4) parameters."""
        full = np.zeros((*position.shape[:-1], *self._free.shape))
        full[..., self._free] = position[..., : self._n_free]
        return self._layout.from_standard(full)

    def _checked(self, position: Array) -> Array:
        """Kernels check no bounds."""
        if np.shape(position) != (self.size,):
            raise ValueError(f"A position has the shape {(self.size,)}, not {np.shape(position)}.")
        return np.asarray(position)

    def _with_prior(self, items: Array, value: float, gradient: Array) -> tuple[float, Array]:
        value += add_standard_prior(self._prior, items, self._layout.roles, gradient)
        if not np.isfinite(value) or not self._supports(items).all():
            return -np.inf, np.zeros(self._n_free)
        return value, gradient[self._free]


class MarginalDensity(_ItemDensity):
    """Call it with a position for the log density and its gradient."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.size = self._n_free
        self._likelihood = MarginalLikelihood(
            problem, problem.grid or quadrature_near_mode(problem)
        )

    def position(self, items: Array) -> Array:
        return self._layout.to_standard(items)[..., self._free]

    def __call__(self, position: Array) -> tuple[float, Array]:
        items = self.items(self._checked(position))
        return self._with_prior(items, *self._likelihood.gradient(items))


class JointDensity(_ItemDensity):
    """Call it with a position for the log density and its gradient."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.size = self._n_free + problem.n_persons
        self._responses = problem.responses
        # The vector kernel takes the items that have two categories.
        responses, self._binary = problem.responses, np.flatnonzero(problem.responses.top == 1)
        self._rows = person_and_item_rows(
            responses.of_items(responses.top == 1), self._model.logistic
        )
        rated = np.flatnonzero(responses.top[responses.item] > 1)
        rated = rated[np.argsort(responses.item[rated], kind="stable")]
        items, firsts = np.unique(responses.item[rated], return_index=True)
        self._rated = dict(zip(items.tolist(), np.split(rated, firsts)[1:], strict=True))

    def position(self, items: Array, ability: Array) -> Array:
        return np.concatenate([self._layout.to_standard(items)[..., self._free], ability], axis=-1)

    def ability(self, position: Array) -> Array:
        return position[..., self._n_free :]

    def __call__(self, position: Array) -> tuple[float, Array]:
        position = self._checked(position)
        items, ability = self.items(position), np.array(self.ability(position), dtype=float)
        by_items, by_ability, n_items = (
            np.zeros_like(items),
            np.zeros_like(ability),
            self._responses.n_items,
        )
        binary = items[self._binary, : SLIP + 1]
        value = joint_log_likelihood(
            *self._rows, binary, ability.reshape(-1, 1), by_binary := 0 * binary, by_ability
        )
        by_items[self._binary, : SLIP + 1] = by_binary
        if self._rated:
            value += self._add_rated(items, ability, by_items, by_ability)
        mean, sd = person_normals(self._responses, items)
        z = (ability - mean) / sd
        if len(rows := by_items[n_items:]):
            persons = self._responses.persons
            rows[:, SD] = np.bincount(persons.group, (z**2 - 1) / sd, len(rows))
            rows[:, MEAN] = np.bincount(persons.group, z / sd, len(rows))
            rows[len(persons.group_names) :, MEAN] = z / sd @ persons.covariates
        value, by_items = self._with_prior(items, value - 0.5 * z @ z - np.log(sd).sum(), by_items)
        return float(value), np.concatenate([by_items, by_ability - z / sd])

    def _add_rated(self, items: Array, ability: Array, by_items: Array, by_ability: Array) -> float:
        """The items with more categories: each one's curves at its takers' abilities."""
        responses, model, total = self._responses, self._model, 0.0
        person = responses.person
        for item, own in self._rated.items():
            persons, scores = person[own], responses.correct[own]
            curves, derivatives = curves_at(model, items[[item]], ability[persons])
            chances = curves[0, scores, np.arange(len(scores))]
            rates = derivatives[0][:, scores, np.arange(len(scores))] / chances
            by_items[item], total = rates.sum(axis=1), total + np.log(chances).sum()
            by_ability[persons] -= items[item, SLOPE] * rates[model.thresholds].sum(axis=0)
        return total
