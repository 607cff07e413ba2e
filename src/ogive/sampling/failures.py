"""The ways in which a sampler's run can end without a result."""

import traceback
from pathlib import Path

from ogive.errors import InputError, OgiveError
from ogive.sampling.history import Stop


class SamplerError(OgiveError):
    """A sampler could not be imported, raised, crashed, or returned something unusable."""


class TimeLimitError(SamplerError):
    """A sampler was stopped at the time limit."""

    limit: Stop = "time limit"


class BudgetError(TimeLimitError):
    """A sampler spent its CPU seconds in a comparison."""

    limit = "budget"


class UnsupportedError(InputError):
    """A sampler declined: it cannot fit this problem, or cannot run on this machine."""


def status_of(error: BaseException) -> str:
    """The `status` of a table's row whose run ended in this error."""
    if isinstance(error, UnsupportedError):
        return "skipped"
    if isinstance(error, BudgetError):
        return "over budget"
    return "timed out" if isinstance(error, TimeLimitError) else "failed"


def describe(error: BaseException) -> str:
    """One line in place of a traceback: what was raised, and where."""
    if isinstance(error, OgiveError):
        return str(error)
    message = " ".join(str(error).split())[:500]
    frames = traceback.extract_tb(error.__traceback__)
    frames = [frame for frame in frames if not frame.filename.startswith("<frozen")]  # type: ignore[assignment]
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}{': ' if message else ''}{message}{place}"
