"""A comparison's folder: writing it and reading it back."""

from pathlib import Path

from ogive.files import PathLike, write_csv
from ogive.results.comparison import Comparison, Entry
from ogive.results.fit import Fit
from ogive.results.fit_files import load_fit, store_draws
from ogive.results.storage import RUN_FILE, Output, inside, read_run, reading

COMPARISON_FILES = ("comparison.csv", "estimates.csv", "agreement.csv", "repeats.csv")


def store_comparison(comparison: Comparison, output: Output) -> None:
    """Store it as it now stands. Fits that are in the folder already are not written again."""
    rows = [
        {"label": entry.label, "status": entry.status, "reason": entry.reason, "runs": entry.runs}
        for entry in comparison.entries
    ]
    new = {label: fit for label, fit in comparison.fits.items() if label not in output.stored}
    with output.storing("comparison", comparison.record | {"samplers": rows}) as draft:
        for label, fit in new.items():
            (draft / label).mkdir()
            store_draws(fit, Output(draft / label, []))
        tables = (comparison.table, comparison.estimates, comparison.pairs, comparison.repeats)
        for name, table in zip(COMPARISON_FILES, tables, strict=True):
            write_csv(table, draft / name)
    for label, fit in new.items():
        fit.folder = output.path / label
    comparison.folder = output.path


def load_comparison[Kind: Comparison](
    folder: PathLike, kind: type[Kind], fit_kind: type[Fit]
) -> Kind:
    record, folder = read_run(folder, "comparison"), Path(folder)
    with reading(folder / RUN_FILE):
        entries = [Entry(**row) for row in record.pop("samplers")]
        for entry in entries:
            place = inside(folder, entry.label)
            entry.fit = load_fit(place, fit_kind) if entry.runs else None
    return kind(entries, record, folder)
