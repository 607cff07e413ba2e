"""What `score` and `export` share: a fit to start from, and one CSV file to write."""

from __future__ import annotations

import tempfile
from pathlib import Path

from ogive.errors import InputError
from ogive.reports.terminal import Display
from ogive.results.files import writing_to
from ogive.results.fit import Fit
from ogive.results.fit_files import load_fit
from ogive.results.storage import RUN_FILE, PathLike, read_run


def open_fit(fit: Fit | PathLike, display: Display) -> Fit:
    if not isinstance(fit, Fit):
        folder = Path(fit).expanduser()
        inside = sorted(path.parent for path in folder.glob(f"*/{RUN_FILE}"))
        if (kind := read_run(folder)["kind"]) != "fit" and inside:
            raise InputError(f"{folder} holds a {kind}. Name one of its fits, such as {inside[0]}.")
        fit = load_fit(folder)
    if not fit.converged:
        display.note("This fit did not converge, so do not rely on what is derived from it.")
    return fit


def checked_output(out: PathLike | None, overwrite: bool) -> Path | None:
    """Find out before the work whether the file can be written."""
    if out is None:
        return None
    path = Path(out).expanduser()
    if path.suffix.lower() != ".csv" or path.is_dir():
        raise InputError(f"--out names a file that ends in .csv, which {path} is not.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists already. Give another --out, or --overwrite.")
    with writing_to(path):
        nearest = next(folder for folder in path.absolute().parents if folder.exists())
        tempfile.TemporaryFile(dir=nearest).close()
    return path
