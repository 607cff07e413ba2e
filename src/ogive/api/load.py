"""`ogive.load` and `ogive.report`: stored results of any kind."""

from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from ogive.api.objects import Comparison, ComparisonSet, Dif, Fit, ModelChoice
from ogive.console import Display
from ogive.errors import InputError
from ogive.files import PathLike
from ogive.results.comparison_files import load_comparison
from ogive.results.comparison_set import load_set
from ogive.results.fit_files import load_fit
from ogive.results.model_choice import load_choice
from ogive.results.storage import RUN_FILE, read_run

# For each kind in run.json: what loads it, and its module in `reports`. Names load on use.
KINDS: dict[str, tuple[Any, str]] = {
    "fit": (lambda folder: load_fit(folder, Fit), "fit"),
    "comparison": (lambda folder: load_comparison(folder, Comparison, Fit), "comparison"),
    "comparison set": (lambda f: load_set(f, ComparisonSet, Comparison, Fit), "comparison_set"),
    "model choice": (lambda folder: load_choice(folder, ModelChoice, Fit), "models"),
    "dif": (lambda folder: resolve_name("ogive.results.dif:load_dif")(folder, Dif), "dif"),
    "study": (lambda folder: resolve_name("ogive.api.study:Study").load(folder), "study"),
    "check": (lambda folder: resolve_name("ogive.conformance.result:load_check")(folder), "check"),
}


def load(folder: PathLike) -> Any:
    """The result in a folder, as the function that wrote it returned it."""
    folder = Path(folder).expanduser()
    return _handlers(folder)[0](folder)


def report(folder: PathLike, figures: str = "svg", tables: str | None = None) -> Path:
    """Redraw `report.html` and the figures from stored results, and return the page's path.

    For a paper, `figures="pdf"` adds `figures/*.pdf`, and `tables="latex"` writes `tables/*.tex`.
    """
    if str(figures).lower() not in ("svg", "pdf"):
        raise InputError(f"--figures takes pdf or svg, not {figures!r}.")
    if tables is not None and str(tables).lower() != "latex":
        raise InputError(f"--tables takes latex, not {tables!r}.")
    folder = Path(folder).expanduser()
    result, module = load(folder), import_module(f"ogive.reports.{_handlers(folder)[1]}")
    module.write_report(result, folder, pdf=figures.lower() == "pdf")
    if tables:
        from ogive.reports.latex import write_tables

        write_tables(module.paper_tables(result), folder)
    return folder / "report.html"


def _handlers(folder: Path) -> tuple[Any, str]:
    kind = str(read_run(folder)["kind"])
    if kind not in KINDS:
        raise InputError(f"{folder} holds a {kind!r}, which this ogive cannot read. Upgrade ogive.")
    return KINDS[kind]


def open_fit(fit: Fit | PathLike, display: Display) -> Fit:
    """The fit that `score` and `export` start from."""
    if not isinstance(fit, Fit):
        folder = Path(fit).expanduser()
        inside = sorted(path.parent for path in folder.glob(f"*/{RUN_FILE}"))
        if (kind := read_run(folder)["kind"]) != "fit" and inside:
            raise InputError(f"{folder} holds a {kind}. Name one of its fits, such as {inside[0]}.")
        fit = load_fit(folder, Fit)
    if not fit.converged:
        display.note("This fit did not converge, so do not rely on what is derived from it.")
    return fit
