"""The results that users hold: those of the lower layers, able to save and show themselves."""

from pathlib import Path
from typing import Any

from ogive.files import PathLike
from ogive.results import comparison, comparison_set, dif, fit, fit_files, model_choice
from ogive.results.storage import claim


class Fit(fit.Fit):
    def save(self, out: PathLike, overwrite: bool = False, knew: bool = False) -> Path:
        """Write the results and the report to a folder, as `out=` would have."""
        from ogive.reports.fit import write_report

        with claim(out, fit_files.fit_files(knew, self), overwrite) as output:
            fit_files.store_draws(self, output, knew)
            write_report(self, output.path)
        return output.path

    def plot(self, kind: str = "curves", items: Any = None) -> Any:
        """A figure of the curves (of `items`), information, map, totals, pairs or population."""
        from ogive.reports.fit import plot

        return plot(self, kind, items)

    def _repr_html_(self) -> str:
        from ogive.reports.page import render

        return render("notebook_fit.html", fit=self)


class Comparison(comparison.Comparison):
    def _repr_html_(self) -> str:
        from ogive.reports.page import render
        from ogive.results.verdicts import brief_table

        return render("notebook_comparison.html", comparison=self, table=brief_table(self))


class ComparisonSet(comparison_set.ComparisonSet):
    def _repr_html_(self) -> str:
        from ogive.reports.page import render

        return render("notebook_comparison.html", comparison=self, table=self.brief_table())


class ModelChoice(model_choice.ModelChoice):
    def _repr_html_(self) -> str:
        from ogive.reports.models import notebook_view

        return notebook_view(self)


class Dif(dif.Dif):
    def _repr_html_(self) -> str:
        from ogive.reports.dif import notebook_view

        return notebook_view(self)
