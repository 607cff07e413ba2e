"""`ogive.study`: fit what a spec asks for and the folder lacks, then write its tables."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ogive.api.options import LengthOptions, StudyOptions, takes
from ogive.console import Display
from ogive.errors import InputError
from ogive.files import PathLike, if_unwritten
from ogive.machine import usable_cores
from ogive.sampling.settings import Settings
from ogive.studies import result as results
from ogive.studies.design import Factors, Request, lay_out
from ogive.studies.running import (
    EARLIER_FITS,
    claimed,
    fit_missing,
    missing_fits,
    usual_priors,
    write_results,
)
from ogive.studies.spec import Lengths, Spec, SpecLike, read_spec, validated
from ogive.studies.store import opened
from ogive.studies.wording import brief_table


class Study(results.Study):
    def _repr_html_(self) -> str:
        from ogive.reports.page import render

        return render("notebook_study.html", study=self, table=brief_table(self))


@takes(asked=StudyOptions, run=LengthOptions)
def study(
    spec: SpecLike,
    *,
    out: PathLike,
    progress: bool | None = None,
    asked: StudyOptions,
    run: LengthOptions,
) -> Study:
    """Run a recovery study, or go on with the one in `out`.

    `spec` is a TOML file, a ready-made name, or a mapping in the file's form. `samplers` and `only`
    choose what is fitted now; a sampler that the spec lacks is added to it. `scheduler` is a Dask
    address or cluster. `collect` fits nothing, and reports on what is stored.
    """
    described, folder = read_spec(spec)
    if asked.earlier_fits not in (None, *EARLIER_FITS):
        raise InputError(f"--earlier-fits takes keep or refit, not {asked.earlier_fits!r}.")
    given = _given(vars(asked) | vars(run))
    described = described.model_copy(
        update=given.model_dump(include={"include", "seed"}, exclude_unset=True)
    )
    request = Request(
        given.samplers,
        _levels(asked.only),
        given.given(Lengths),
        run.options,
        asked.replications,
        asked.priors,
    )
    cells = lay_out(described, folder, request)
    n_cores, display = Settings(cores=run.cores).cores or usable_cores(), Display(progress)
    with claimed(out) as output, opened(output.path) as store:
        usual = store.usual_priors(usual_priors(cells))
        if usual != request.usual:
            before, cells = cells, lay_out(described, folder, replace(request, usual=usual))
            if [cell.key for cell in before] == [cell.key for cell in cells]:
                usual = request.usual  # every prior is named, so there is nothing to tell
        if usual.note:
            display.note(usual.note)
        if not asked.collect:
            missing = missing_fits(cells, store, asked.retry_failed, asked.earlier_fits, display)
            fit_missing(missing, store, n_cores, asked.scheduler, display)
        from ogive.reports.study import write_report

        with if_unwritten("The fits are stored: the same command writes the rest."):
            write_results(described, cells, usual, store, output, display)
            result = Study.load(output.path)
            write_report(result, output.path)
    return result


def _given(settings: dict[str, Any]) -> Spec:
    """The command's settings, judged by the rules of a spec's."""
    if isinstance(settings["samplers"], str):
        settings["samplers"] = [name.strip() for name in settings["samplers"].split(",")]
    keys = Spec.model_fields.keys() - {"priors"}
    written = {key: value for key, value in settings.items() if key in keys and value is not None}
    return validated(Spec, written, "Settings")


def _levels(only: Mapping[str, Any] | Sequence[str] | str | None) -> dict[str, list[str]]:
    """From ["persons=500,1000"] or {"persons": [500, 1000]}."""
    pairs: Iterable[Sequence[Any]]
    if isinstance(only, Mapping):
        pairs = only.items()
    else:
        pairs = [
            text.partition("=")[::2] for text in ([only] if isinstance(only, str) else only or ())
        ]
    levels: dict[str, list[str]] = {}
    for factor, values in pairs:
        if factor not in Factors._fields:
            raise InputError(
                f"--only takes FACTOR=LEVEL,… with one of {', '.join(Factors._fields)}, "
                f"not {factor!r}."
            )
        listed = values if isinstance(values, list | tuple | range) else str(values).split(",")
        levels.setdefault(factor, []).extend(str(each).strip() for each in listed)
    return levels
