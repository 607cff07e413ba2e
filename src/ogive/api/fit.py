"""`ogive.fit`: from a data file to a calibration."""

from typing import Any

from ogive.api.anchors import anchored
from ogive.api.objects import Fit
from ogive.api.options import FitOptions, OutputOptions, RunOptions, takes
from ogive.api.steps import pose_problem, rescued, run_once, sole_sampler
from ogive.data.options import DataOptions
from ogive.errors import InputError
from ogive.files import WriteError, if_unwritten
from ogive.model.priors import UNNAMED_MODEL
from ogive.model.spec import Model, Ordered
from ogive.results.fit_files import fit_files, store_draws
from ogive.results.storage import Output
from ogive.sampling.registry import SamplerLike
from ogive.sampling.settings import Settings
from ogive.sampling.usual_priors import choose_priors


@takes(to=OutputOptions, fitting=FitOptions, run=RunOptions, reading=DataOptions)
def fit(
    data: Any,
    model: str | Model = UNNAMED_MODEL,
    sampler: SamplerLike = "collapsed",
    *,
    keep_abilities: bool = False,
    knew: bool = False,
    to: OutputOptions,
    fitting: FitOptions,
    run: RunOptions,
    reading: DataOptions,
) -> Fit:
    """Fit one model to a path, a DataFrame or an array.

    Without `draws`, a sampler that can go on drawing does so until it has converged. `options` are
    the sampler's own; the keywords from `id` on say how to read the data. `progress` shows bars
    and notes; without it, the notes are warnings. `knew` adds `knew.csv` to `out`.
    """
    settings = Settings(fitting.chains, keep_abilities=keep_abilities, **run.settings())
    label, sampler, settings = sole_sampler(sampler, run.options, settings)
    model, anchors = anchored(model, fitting, display := to.display)
    if knew and isinstance(model, Ordered):
        raise InputError("--knew is for right and wrong answers only.")
    chosen = choose_priors(fitting.priors, model, {label: sampler})
    with to.folder(fit_files(knew)) as output:
        posed = pose_problem(data, model, chosen, fitting.fix, reading, display, anchors)
        with display.watching(label) as on_progress:
            outcome = run_once(sampler, posed.problem, settings, on_progress)
        result = Fit.of(outcome, sampler, posed.problem, settings, posed.about_with(outcome))
        for note in result.notes:
            display.note(note)
        if output:
            _store(result, output, knew)
    for flag in result.link_flags:
        display.note(flag)
    if not result.converged:
        display.note(result.status)
    return result


def _store(result: Fit, output: Output, knew: bool) -> None:
    try:
        store_draws(result, output, knew)
    except WriteError as error:
        raise rescued(result, error) from None
    from ogive.reports.fit import write_report

    with if_unwritten("The draws are stored: `ogive report` writes the rest."):
        write_report(result, output.path)
