"""Opening stored results of any kind, and redrawing their reports."""

from __future__ import annotations

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from ogive.errors import InputError
from ogive.results.storage import PathLike, read_run

# For each kind in run.json: load(folder) -> result, and write_report(result, folder).
KINDS = {
    "model choice": ("ogive.calibration.choice:load_choice", "ogive.reports.models:write_report"),
    "check": ("ogive.conformance.result:load_check", "ogive.reports.check:write_report"),
    "fit": ("ogive.results.fit_files:load_fit", "ogive.results.fit_files:complete_fit"),
    "study": ("ogive.studies.result:load_study", "ogive.reports.study:write_report"),
    "comparison": (
        "ogive.results.comparison_files:load_comparison",
        "ogive.reports.comparison:write_report",
    ),
}


def load(folder: PathLike) -> Any:
    """The result in a folder, as the function that wrote it returned it."""
    folder = Path(folder).expanduser()
    return resolve_name(_handlers(folder)[0])(folder)


def report(folder: PathLike) -> Path:
    """Redraw `report.html` and the figures from stored results, and return the page's path."""
    folder = Path(folder).expanduser()
    resolve_name(_handlers(folder)[1])(load(folder), folder)
    return folder / "report.html"


def _handlers(folder: Path) -> tuple[str, str]:
    kind = str(read_run(folder)["kind"])
    if kind not in KINDS:
        raise InputError(f"{folder} holds a {kind!r}, which this ogive cannot read. Upgrade ogive.")
    return KINDS[kind]
