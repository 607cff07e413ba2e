"""The fit that `score` and `export` start from."""

from __future__ import annotations

from pathlib import Path

from ogive.api.objects import Fit
from ogive.console import Display
from ogive.errors import InputError
from ogive.files import PathLike
from ogive.results.fit_files import load_fit
from ogive.results.storage import RUN_FILE, read_run


def open_fit(fit: Fit | PathLike, display: Display) -> Fit:
    if not isinstance(fit, Fit):
        folder = Path(fit).expanduser()
        inside = sorted(path.parent for path in folder.glob(f"*/{RUN_FILE}"))
        if (kind := read_run(folder)["kind"]) != "fit" and inside:
            raise InputError(f"{folder} holds a {kind}. Name one of its fits, such as {inside[0]}.")
        fit = load_fit(folder, Fit)
    if not fit.converged:
        display.note("This fit did not converge, so do not rely on what is derived from it.")
    return fit
