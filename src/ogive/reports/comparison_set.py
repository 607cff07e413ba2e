"""The report of samplers compared on several data sets."""

from pathlib import Path

from ogive.reports import comparison, speed_figures
from ogive.reports.comparison_tables import paper_tables_of
from ogive.reports.figures import drawing
from ogive.reports.page import Table, write_page
from ogive.results.comparison_set import ComparisonSet
from ogive.results.storage import read_run


def write_report(result: ComparisonSet, folder: Path, pdf: bool = False) -> None:
    """Write the set's report, and each comparison's own."""
    plots = {
        "efficiency": (speed_figures.efficiency_of_set, "Time to converge, and efficiency"),
        "accuracy": (speed_figures.accuracy_of_set, "Each result's error against its time"),
    }
    with drawing(folder, pdf) as figures:
        images = figures.add_each(plots, result)
    context = {"result": result, "images": images, "tables": paper_tables(result)}
    write_page("comparison_set.html", folder, record=read_run(folder), **context)
    for name, each in result.comparisons.items():
        comparison.write_report(each, folder / name, pdf)


def paper_tables(result: ComparisonSet) -> dict[str, Table]:
    return paper_tables_of(result.table)
