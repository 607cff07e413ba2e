"""Where compiled programs are kept: with the user, so that a read-only install works."""

import os
from pathlib import Path

import platformdirs

from ogive.errors import InputError


def cache_folder(name: str) -> Path:
    """A folder under OGIVE_CACHE or, by default, under the platform's user cache."""
    folder = Path(os.environ.get("OGIVE_CACHE") or platformdirs.user_cache_dir("ogive")) / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make the cache {folder}: {error.strerror}. "
            "Set OGIVE_CACHE to a folder that you can write to."
        ) from None
    return folder
