"""Call a kernel in pieces short enough for progress bars and Ctrl-C."""

import time
from collections.abc import Iterator

_SECONDS, _GROWTH = 0.05, 64


def chunks(total: int, longest: int = 1 << 30) -> Iterator[slice]:
    """Consecutive slices of range(total). The time between two sets the length of the next."""
    first, length = 0, 1
    while first < total:
        stop, began = min(first + length, total), time.perf_counter()
        yield slice(first, stop)
        pace = (time.perf_counter() - began) / (stop - first) + 1e-9
        first, length = stop, max(1, min(int(_SECONDS / pace), _GROWTH * length, longest))
