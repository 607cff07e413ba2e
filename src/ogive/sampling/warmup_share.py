"""How much of a sampler's time went into warming up, judged by when its chains report progress."""

import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from ogive.sampling.contract import Run


class WarmupShare:
    """Give the sampler `run`. The time since a thread's last report counts for the iterations
    that it reports next."""

    def __init__(self, run: Run) -> None:
        self._inner, self._left = run, [chain.warmup for chain in run.chains]
        self._began, self._thread = time.perf_counter(), threading.local()
        self._seconds = [[0.0, 0.0] for _ in run.chains]  # in warm-up, and in all
        chains = [replace(c, advance=partial(self._advance, at)) for at, c in enumerate(run.chains)]
        self.run = replace(run, chains=chains, map=self._map)

    @property
    def share(self) -> float:
        warm, total = map(sum, zip(*self._seconds, strict=True))
        first = self._inner.chains[0]
        return warm / total if total else first.warmup / (first.warmup + first.draws)

    def _map(self, function: Callable[[Any], Any], things: Iterable[Any]) -> list[Any]:
        self._began = time.perf_counter()
        results = self._inner.map(function, things)
        self._thread.reported = time.perf_counter()
        return results

    def _advance(self, place: int, iterations: int) -> None:
        now, left = time.perf_counter(), self._left[place]
        spent, self._thread.reported = now - getattr(self._thread, "reported", self._began), now
        self._seconds[place][0] += spent * (min(left / iterations, 1) if iterations else left > 0)
        self._seconds[place][1] += spent
        self._left[place] = max(left - iterations, 0)
        self._inner.chains[place].advance(iterations)
