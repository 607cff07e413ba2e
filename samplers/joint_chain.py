"""Warm up and run one chain of a joint sampler."""

import numpy as np
from numpy.typing import NDArray

from ogive.sampling.contract import PLAUSIBLE_VALUES, Abilities, Chain, Draws

from .chunks import chunks
from .sweepers import Sweeper
from .windows import JOINT_WINDOWS, window_lengths

_MOST_WINDOW_DRAWS = 500
_MOST_BUFFERED_ABILITIES = 1_000_000


def run_chain(sweeper: Sweeper, chain: Chain) -> Draws:
    sweeper.items[:], sweeper.ability[:] = chain.start_items, chain.start_ability
    totals = np.zeros(len(sweeper.tallies))
    lengths = window_lengths(chain.warmup, JOINT_WINDOWS)
    for window, length in enumerate(lengths):
        thin = 1 + length // _MOST_WINDOW_DRAWS
        for n_draws, every in ((length % thin, 1), (length // thin, thin)):
            items, tallies = _draw(sweeper, chain, n_draws, every, None)
            totals += tallies.sum(axis=0)
        if 0 < window < len(lengths) - 1:
            sweeper.retune(items)
    sweeper.end_warmup()
    abilities = _AbilitySums(chain, len(sweeper.ability))
    items, tallies = _draw(sweeper, chain, chain.kept, chain.thin, abilities)
    stats = dict(zip(sweeper.tallies, tallies.T, strict=True))
    gradients = None
    if "cells" in stats:
        cells = totals[sweeper.tallies.index("cells")] + stats.pop("cells").sum()
        gradients = cells / sweeper.problem.responses.n_responses
    if "acceptance" in stats:
        stats["acceptance_rate"] = stats.pop("acceptance") / stats["n_updates"]
    stats = {name: x if name == "acceptance_rate" else x.astype(int) for name, x in stats.items()}
    return Draws(items, stats, abilities.summary(), gradients)


class _AbilitySums:
    """Means and SDs as the draws come, so that memory does not grow with the chain."""

    def __init__(self, chain: Chain, n_persons: int) -> None:
        self.n_draws, self.sums = chain.kept, np.zeros((2, n_persons))
        n_values = chain.kept if chain.keep_abilities else min(chain.kept, PLAUSIBLE_VALUES)
        self.wanted = np.arange(1, n_values + 1) * chain.kept // n_values - 1
        self.values = np.empty((n_values, n_persons), np.float32)

    def add(self, chunk: slice, draws: NDArray[np.float64]) -> None:
        for draw in draws:  # one by one, so that rounding does not depend on the chunks
            self.sums[0] += draw
            self.sums[1] += draw * draw
        among = (chunk.start <= self.wanted) & (self.wanted < chunk.stop)
        self.values[among] = draws[self.wanted[among] - chunk.start]

    def summary(self) -> Abilities:
        mean, square = self.sums / self.n_draws
        return Abilities(mean, np.sqrt(np.maximum(square - mean**2, 0)), self.values)


def _draw(
    sweeper: Sweeper, chain: Chain, n_draws: int, thin: int, abilities: _AbilitySums | None
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Items and tallies. Without `abilities` this is warm-up."""
    items = np.empty((n_draws, *sweeper.items.shape))
    tallies = np.empty((n_draws, len(sweeper.tallies)))
    for chunk in chunks(n_draws, _MOST_BUFFERED_ABILITIES // len(sweeper.ability)):
        record = sweeper.sweep(chunk.stop - chunk.start, thin, adapting=abilities is None)
        items[chunk], tallies[chunk] = record.items, record.tallies
        if abilities is not None:
            abilities.add(chunk, record.ability)
        chain.advance(len(record.items) * thin)
    return items, tallies
