"""A chain's stages as one `Draws`."""

from dataclasses import replace

import numpy as np

from ogive.model.abilities import PLAUSIBLE_VALUES, Abilities
from ogive.sampling.contract import Draws


def concatenated(earlier: Draws, later: Draws, keep_abilities: bool) -> Draws:
    abilities = None
    if earlier.abilities and later.abilities:
        lengths = [len(earlier.items), len(later.items)]
        abilities = pooled([earlier.abilities, later.abilities], lengths, keep_abilities)
    return replace(
        after(earlier, later),
        items=np.concatenate([earlier.items, later.items]),
        stats={name: np.concatenate([earlier.stats[name], x]) for name, x in later.stats.items()},
        abilities=abilities,
    )


def after(earlier: Draws, later: Draws) -> Draws:
    """The later draws alone, charged with the work of both."""
    return replace(
        later,
        gradients=(earlier.gradients or 0) + (later.gradients or 0) or None,
        warmup_gradients=earlier.warmup_gradients,
        notes=list(dict.fromkeys([*earlier.notes, *later.notes])),
    )


def halved(draws: Draws, keep_abilities: bool) -> Draws:
    """Every second draw."""
    abilities = draws.abilities
    if abilities and keep_abilities:
        abilities = replace(abilities, draws=abilities.draws[1::2])
    stats = {name: values[1::2] for name, values in draws.stats.items()}
    return replace(draws, items=draws.items[1::2], stats=stats, abilities=abilities)


def pooled(parts: list[Abilities], lengths: list[int], keep_all: bool) -> Abilities:
    """Summaries of so many draws each, as one."""
    means = np.stack([part.mean for part in parts])
    mean = np.average(means, axis=0, weights=lengths)
    squares = np.stack([part.sd**2 for part in parts]) + (means - mean) ** 2
    rows = [row for part in parts for row in part.draws]
    if not keep_all and len(rows) > PLAUSIBLE_VALUES:
        # Each stored draw stands for its share of its part; those nearest to even spacing stay.
        shares = [n / len(p.draws) for p, n in zip(parts, lengths, strict=True) for _ in p.draws]
        wanted = (np.arange(PLAUSIBLE_VALUES) + 0.5) / PLAUSIBLE_VALUES * sum(shares)
        places, order = np.searchsorted(np.cumsum(shares), wanted), np.arange(PLAUSIBLE_VALUES)
        places = np.maximum.accumulate(places - order).clip(max=len(rows) - PLAUSIBLE_VALUES)
        rows = [rows[at] for at in places + order]
    draws = np.array(rows).reshape(len(rows), len(mean))
    return Abilities(mean, np.sqrt(np.average(squares, axis=0, weights=lengths)), draws)
