"""What happened between a run's start and its final draws."""

from typing import Literal, NamedTuple

# Why a run ended before it had converged or made the draws asked for.
type Stop = Literal["time limit", "budget", "most draws", "no progress", "divergences"]


class Event(NamedTuple):
    """Lengths are iterations a chain."""

    kind: Literal["extension", "retry", "restart", "finer grid", "short warm-up"]
    reason: str
    draws: int = 0  # the length that the chains were then to reach, if that changed
    discarded: int = 0
    divergences: int = 0  # among the discarded draws of all chains
