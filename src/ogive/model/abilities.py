"""What is kept of the persons' posteriors. Listing samplers imports this, so it loads no NumPy."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# Plausible values kept for each person and chain.
PLAUSIBLE_VALUES = 5


@dataclass(frozen=True)
class Abilities:
    """Posterior mean and SD of each person's ability, and some or all of its draws."""

    mean: NDArray[np.float64]
    sd: NDArray[np.float64]
    draws: NDArray[np.floating]  # (PLAUSIBLE_VALUES or kept, persons)

    @staticmethod
    def from_draws(draws: NDArray[np.floating], chain: Any) -> Abilities:
        """Summarise a `Chain`'s (kept, persons) array."""
        from ogive.model.ability_sums import AbilitySums

        sums = AbilitySums(draws.shape[1], chain.kept, chain.keep_abilities)
        for draw in draws:
            sums.add(draw)
        return sums.summary()
