"""Gathering a NUTS chain's iterations into `Draws`, without holding every ability."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ogive.sampling.contract import PLAUSIBLE_VALUES, Abilities, Chain, Draws

# Stan's, PyMC's and nutpie's own default.
MAX_TREE_DEPTH = 10

_TYPES = {"diverging": bool, "reached_max_treedepth": bool, "n_steps": int, "tree_depth": int}


class Recorder:
    """Call `passes` for every iteration, warm-up included, and `keep` when it says so."""

    def __init__(self, chain: Chain, n_abilities: int) -> None:
        self._chain = chain
        self._iterations = 0
        self._gradients = 0.0
        self._items: list[NDArray] = []
        self._stats: list[Mapping[str, float]] = []
        self._mean, self._squares = np.zeros((2, n_abilities))
        self._abilities: list[NDArray] = []

    def passes(self, n_steps: float) -> bool:
        """Count an iteration's leapfrog steps, and say whether its draw is to be kept."""
        self._iterations += 1
        self._gradients += n_steps
        draw = self._iterations - self._chain.warmup
        return draw > 0 and draw % self._chain.thin == 0

    def keep(self, items: NDArray, ability: NDArray, stats: Mapping[str, float]) -> None:
        self._items.append(items)
        self._stats.append(stats)
        kept = len(self._items)
        change = ability - self._mean
        self._mean += change / kept
        self._squares += change * (ability - self._mean)
        spacing = max(1, self._chain.kept // PLAUSIBLE_VALUES)
        plausible = kept % spacing == 0 and len(self._abilities) < PLAUSIBLE_VALUES
        if plausible or self._chain.keep_abilities:
            self._abilities.append(ability.copy())

    def draws(self, metric: str) -> Draws:
        stats: dict[str, NDArray] = {
            name: np.array([row[name] for row in self._stats], dtype=_TYPES.get(name, float))
            for name in self._stats[0]
        }
        sd = np.sqrt(self._squares / len(self._items))
        return Draws(
            np.array(self._items),
            stats,
            Abilities(self._mean, sd, np.array(self._abilities)) if sd.size else None,
            gradients=self._gradients,
            info={"metric": metric},
        )
