"""Gathering a NUTS chain's iterations into `Draws`, without holding every ability."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ogive.model.ability_sums import AbilitySums
from ogive.sampling.contract import Chain, Draws

# Stan's, PyMC's and nutpie's own default.
MAX_TREE_DEPTH = 10

_TYPES = {"diverging": bool, "reached_max_treedepth": bool, "n_steps": int, "tree_depth": int}


class Recorder:
    """Call `passes` for every iteration, warm-up included, and `keep` when it says so."""

    def __init__(self, chain: Chain) -> None:
        self._chain = chain
        self.iterations = 0
        self._gradients = [0.0, 0.0]  # in the warm-up, and after it
        self._items: list[NDArray] = []
        self._stats: list[Mapping[str, float]] = []
        self._abilities: AbilitySums | None = None

    def passes(self, n_steps: float) -> bool:
        """Count an iteration's leapfrog steps, and say whether its draw is to be kept."""
        self.iterations += 1
        draw = self.iterations - self._chain.warmup
        self._gradients[draw > 0] += n_steps
        return draw > 0 and draw % self._chain.thin == 0

    def keep(self, items: NDArray, ability: NDArray, stats: Mapping[str, float]) -> None:
        self._items.append(items)
        self._stats.append(stats)
        if len(ability):
            orders = self._chain.kept, self._chain.keep_abilities
            self._abilities = self._abilities or AbilitySums(len(ability), *orders)
            self._abilities.add(ability)

    def draws(self, metric: str, state: object = None) -> Draws:
        stats: dict[str, NDArray] = {
            name: np.array([row[name] for row in self._stats], dtype=_TYPES.get(name, float))
            for name in self._stats[0]
        }
        return Draws(
            np.array(self._items),
            stats,
            self._abilities.summary() if self._abilities else None,
            gradients=sum(self._gradients),
            warmup_gradients=self._gradients[0],
            info={"metric": metric},
            state=state,
        )
