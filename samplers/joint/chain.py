"""Warm up and run one chain of a joint sampler."""

import numpy as np

from ogive.arrays import Array
from ogive.model.ability_sums import AbilitySums
from ogive.sampling.contract import Chain, Draws

from ..chunks import chunks
from ..hmc.windows import JOINT_WINDOWS, window_lengths
from .sweepers import Sweeper

_MOST_WINDOW_DRAWS = 500
_MOST_BUFFERED_ABILITIES = 1_000_000


def run_chain(sweeper: Sweeper, chain: Chain) -> Draws:
    """The sweeper is the chain's state."""
    totals = np.zeros(len(sweeper.tallies)) if chain.resume else _warm_up(sweeper, chain)
    sweeper.fix_steps(chain.step_factor)
    abilities = AbilitySums(len(sweeper.ability), chain.kept, chain.keep_abilities)
    items, tallies = _draw(sweeper, chain, chain.kept, chain.thin, abilities)
    stats = dict(zip(sweeper.tallies, tallies.T, strict=True))
    gradients = before = None
    if "cells" in stats:
        n_responses = sweeper.problem.responses.n_responses
        before = totals[sweeper.tallies.index("cells")] / n_responses
        gradients = before + stats.pop("cells").sum() / n_responses
    if "acceptance" in stats:
        stats["acceptance_rate"] = stats.pop("acceptance") / stats["n_updates"]
    stats = {name: x if name == "acceptance_rate" else x.astype(int) for name, x in stats.items()}
    return Draws(
        items, stats, abilities.summary(), gradients, state=sweeper, warmup_gradients=before
    )


def _warm_up(sweeper: Sweeper, chain: Chain) -> Array:
    """Returns the sum of its tallies."""
    sweeper.items[:], sweeper.ability[:] = chain.start_items, chain.start_ability
    totals = np.zeros(len(sweeper.tallies))
    lengths = window_lengths(chain.warmup, JOINT_WINDOWS)
    for window, length in enumerate(lengths):
        thin = 1 + length // _MOST_WINDOW_DRAWS
        for n_draws, every in ((length % thin, 1), (length // thin, thin)):
            items, tallies = _draw(sweeper, chain, n_draws, every, None)
            totals += tallies.sum(axis=0)
        if chain.hurry():
            break
        if 0 < window < len(lengths) - 1:
            sweeper.retune(items)
    return totals


def _draw(
    sweeper: Sweeper, chain: Chain, n_draws: int, thin: int, abilities: AbilitySums | None
) -> tuple[Array, Array]:
    """Items and tallies. Without `abilities` this is warm-up."""
    items = np.empty((n_draws, *sweeper.items.shape))
    tallies = np.empty((n_draws, len(sweeper.tallies)))
    for chunk in chunks(n_draws, _MOST_BUFFERED_ABILITIES // len(sweeper.ability)):
        record = sweeper.sweep(chunk.stop - chunk.start, thin, adapting=abilities is None)
        items[chunk], tallies[chunk] = record.items, record.tallies
        if abilities is not None:
            for draw in record.ability.astype(np.float32):
                abilities.add(draw)
        chain.advance(len(record.items) * thin)
        if abilities is None and chain.hurry():
            return items[: chunk.stop], tallies[: chunk.stop]
    return items, tallies
