"""`ogive.models`: fit several models to one data set, and choose among them."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ogive.analysis.model_selection.criteria import criteria_table
from ogive.api.anchors import anchored
from ogive.api.objects import Fit, ModelChoice
from ogive.api.options import FitOptions, OutputOptions, RunOptions, takes
from ogive.api.steps import pose_problem, rescued, run_once, sole_sampler
from ogive.data.options import DataOptions
from ogive.errors import InputError
from ogive.files import WriteError
from ogive.model.family import GUESS
from ogive.model.priors import PriorsLike
from ogive.model.problem import Problem
from ogive.model.spec import PARAMETERS, Model, Ordered
from ogive.results.model_choice import store_fits
from ogive.sampling.registry import SamplerLike
from ogive.sampling.runner import Settings
from ogive.sampling.usual_priors import choose_priors


@takes(to=OutputOptions, fitting=FitOptions, run=RunOptions, reading=DataOptions)
def models(
    data: Any,
    models: str | Iterable[str | Model] = "2pno,3pno,4pno",
    sampler: SamplerLike = "collapsed",
    *,
    to: OutputOptions,
    fitting: FitOptions,
    run: RunOptions,
    reading: DataOptions,
) -> ModelChoice:
    """Compare models by their maximised likelihoods and by leaving out one person at a time.

    `fix` applies to the models that have the parameter. With an estimator that is not MCMC there
    is no cross-validation, and AIC decides. Other arguments are as in `fit`.
    """
    wanted, display = _distinct(models), to.display
    settings = Settings(fitting.chains, **run.settings())
    label, sampler, settings = sole_sampler(sampler, run.options, settings)
    chosen = {model: choose_priors(fitting.priors, model, {label: sampler}) for model in wanted}
    names = ["models.csv", *(model.name for model in wanted)]
    with to.folder(names) as output:
        largest = max(wanted, key=lambda model: (isinstance(model, Ordered), model.n_parameters))
        anchors = anchored(largest, fitting, display)[1]
        posed = pose_problem(data, largest, chosen[largest], fitting.fix, reading, display, anchors)
        fits = {}
        for problem in [_as_model(posed.problem, model, chosen[model].priors) for model in wanted]:
            with display.watching(problem.model.name) as on_progress:
                outcome = run_once(sampler, problem, settings, on_progress)
            fits[problem.model.name] = Fit.of(
                outcome, sampler, problem, settings, posed.about_with(outcome)
            )
            if output:
                try:
                    store_fits(fits, None, output)
                except WriteError as error:
                    raise rescued(fits[problem.model.name], error) from None
        display.say("Maximising the likelihoods and cross-validating.")
        table = criteria_table(fits, outcome.plan.cores)
        choice = ModelChoice(table, fits, output.path if output else None)
        if output:
            from ogive.reports.models import write_report

            store_fits(fits, choice.table, output)
            write_report(choice, output.path)
    for name, fit in fits.items():
        for note in fit.notes + ([] if fit.converged else [fit.status]):
            display.note(f"{name}: {note}")
    return choice


def _distinct(given: str | Iterable[str | Model]) -> list[Model]:
    names = [part for part in given.split(",") if part.strip()] if isinstance(given, str) else given
    wanted = list(dict.fromkeys(map(Model.named, names)))
    if len(wanted) < 2:
        raise InputError("Name two or more models to compare, as in --models 2pno,3pno.")
    return wanted


def _as_model(posed: Problem, model: Model, priors: PriorsLike) -> Problem:
    columns = np.arange(GUESS, model.n_parameters)
    fix = {PARAMETERS[column]: posed.items_of(posed.fixed)[:, column] for column in columns}
    return Problem.build(posed.responses, model, priors, fix, posed.anchors)
