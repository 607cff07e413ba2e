"""PyTensor's settings for the models that ogive builds, compiles and steps."""

from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager
from functools import lru_cache

import pytensor

from ogive.cache import cache_folder


def own_settings() -> AbstractContextManager[None]:
    """Double precision, whatever the user's default is, and no sources left in TMPDIR."""
    folder = str(cache_folder("pytensor"))
    return pytensor.config.change_flags(floatX="float64", generated_src_dir=folder)


def compile_once[Key: Hashable, Compiled](
    build: Callable[[Key], Compiled],
) -> Callable[[Key], Compiled]:
    """Remember the last few models that `build` compiled."""

    @lru_cache(maxsize=8)
    def compiled(key: Key) -> Compiled:
        with own_settings():
            return build(key)

    return compiled
