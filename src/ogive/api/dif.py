"""`ogive.dif`: which items work differently in different groups."""

from dataclasses import replace
from typing import Any

import numpy as np

from ogive.api.objects import Dif, Fit
from ogive.api.options import FitOptions, OutputOptions, RunOptions, takes
from ogive.api.steps import pose_problem, run_once, sole_sampler
from ogive.data.limits import FEW_PERSONS
from ogive.data.options import DataOptions
from ogive.errors import InputError
from ogive.machine import blas_threads
from ogive.model.family import GUESS
from ogive.model.problem import Problem
from ogive.model.spec import PARAMETERS, Model
from ogive.results.dif import DIF_FILES, described, store_dif
from ogive.results.fit import describe_problem
from ogive.sampling.registry import SamplerLike
from ogive.sampling.settings import Settings
from ogive.sampling.usual_priors import choose_priors

_FEWEST_SHARED, _FEWEST_ANSWERS = 3, 10  # items with the reference, and to each in a group


@takes(to=OutputOptions, fitting=FitOptions, run=RunOptions, reading=DataOptions)
def dif(
    data: Any,
    model: str | Model = "2pl",
    sampler: SamplerLike = "collapsed",
    *,
    to: OutputOptions,
    fitting: FitOptions,
    run: RunOptions,
    reading: DataOptions,
) -> Dif:
    """Fit each group alone, and set its items against the reference group's.

    It needs `group` or `group_by_form`, and no list of anchors. Other arguments are as in `fit`.
    """
    if not (
        reading.group
        or reading.group_by_form
        or getattr(getattr(data, "responses", data), "background", None)
    ):
        raise InputError("Name the groups to compare, with --group COLUMN or --group-by-form.")
    if reading.covariates or fitting.anchor is not None or fitting.free_anchors:
        raise InputError("dif takes no --covariates or anchors. `fit --anchor` screens anchors.")
    label, sampler, settings = sole_sampler(
        sampler, run.options, Settings(fitting.chains, **run.settings())
    )
    display, model = to.display, Model.named(model)
    chosen = choose_priors(fitting.priors, model, {label: sampler})
    with to.folder(DIF_FILES) as output:
        posed = pose_problem(data, model, chosen, fitting.fix, reading, display)
        problems, notes = _by_group(posed.problem)
        fits = {}
        for name, problem in problems.items():
            with display.watching(name) as on_progress:
                outcome = run_once(sampler, problem, settings, on_progress)
            fits[name] = Fit.of(outcome, sampler, problem, settings, {})
        reference = next(iter(fits.values()))
        with blas_threads(1):
            groups = [described(name, fit, reference) for name, fit in fits.items()]
        record = {"groups": groups, "notes": notes, "sampler": reference.record["sampler"]}
        result = Dif(record | describe_problem(posed.problem, posed.about))
        if output:
            from ogive.reports.dif import write_report

            store_dif(result, output)
            write_report(result, output.path)
    for note in notes + [
        str(each) for each in result.verdict if each.tone == "bad" and not to.progress
    ]:
        display.note(note)
    return result


def _by_group(whole: Problem) -> tuple[dict[str, Problem], list[str]]:
    """The groups that can be compared with the reference, which comes first; and why not others."""
    persons, problems, notes = whole.responses.persons, {}, []
    answering, model = whole.responses.answered > 0, whole.model
    for at, name in enumerate(persons.group_names):
        own = replace(
            whole.responses.of_persons((persons.group == at) & answering), background=None
        )
        answered = np.bincount(own.item, minlength=own.n_items) >= _FEWEST_ANSWERS
        if not at:
            in_reference = answered
        if own.n_persons < FEW_PERSONS:
            notes.append(f"{name} is left out: it has fewer than {FEW_PERSONS} persons.")
        elif np.count_nonzero(answered & in_reference) < _FEWEST_SHARED:
            notes.append(
                f"{name} is left out: it shares under {_FEWEST_SHARED} items with the reference."
            )
        else:
            fixed = whole.items_of(whole.fixed)[answered]
            fix = {PARAMETERS[at]: fixed[:, at] for at in range(GUESS, model.n_parameters)}
            problems[name] = Problem.build(own.of_items(answered), model, whole.priors, fix)
        if not problems:
            raise InputError(f"{notes[0]} Choose another --reference-group.")
    if len(problems) < 2:
        raise InputError(" ".join(["There is no group to compare with the reference.", *notes[:5]]))
    return problems, notes
