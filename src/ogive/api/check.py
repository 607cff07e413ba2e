"""`ogive.check`: put a sampler through the conformance kit."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ogive.api.load import report
from ogive.api.options import OutputOptions, RunOptions, takes
from ogive.conformance.cases import Case
from ogive.conformance.harness import Harness, reachable
from ogive.conformance.posterior import MOST_DRAWS, QUICK, THOROUGH
from ogive.conformance.result import CHECK_FILES, Check, Finding, store_check
from ogive.conformance.session import TIME_LIMIT, Session
from ogive.data.fixes import common_fixes
from ogive.errors import InputError
from ogive.model.priors import UNNAMED, UNNAMED_MODEL, PriorsLike, Unnamed
from ogive.model.spec import Model
from ogive.sampling.failures import SamplerError
from ogive.sampling.options import options_of
from ogive.sampling.registry import SamplerLike
from ogive.sampling.runner import Settings
from ogive.sampling.settings import whole_number
from ogive.sampling.specs import SamplerSpec, sampler_specs
from ogive.sampling.usual_priors import choose_priors
from ogive.sampling.workers import Worker

REPLICATIONS = 100


@takes(to=OutputOptions, run=RunOptions)
def check(
    sampler: SamplerLike,
    *,
    model: str | Model = UNNAMED_MODEL,
    priors: PriorsLike = UNNAMED,
    fix: Any = None,
    thorough: bool = False,
    replications: int | None = None,
    to: OutputOptions,
    on_finding: Callable[[Finding], None] | None = None,
    run: RunOptions,
) -> Check:
    """Find out whether a sampler is right. It runs in another process, so it may crash or hang.

    `thorough` makes the runs ten times as long and adds simulation-based calibration, with
    `replications` data sets for each model. `time_limit` is for any one run. `out` gets a report.
    With `model`, `priors` or `fix`, only that posterior is checked; a user's program needs them.
    """
    if replications is not None and not thorough:
        raise InputError("--replications is for the calibration, so add --thorough.")
    count = REPLICATIONS if replications is None else replications
    count = whole_number("replications", count, 20, 100_000) if thorough else 0
    run = replace(run, time_limit=TIME_LIMIT) if run.time_limit is None else run
    (entered,) = sampler_specs([sampler], run.options, Settings(**run.settings()))
    if isinstance(entered.sampler, SamplerError):
        raise entered.sampler
    if (entered.settings.draws or 0) > MOST_DRAWS:
        raise InputError(f"A check takes at most {MOST_DRAWS:,} --draws.")
    stated = _stated_case(entered, model, priors, fix)
    with to.folder(CHECK_FILES) as output, Worker() as worker, reachable(entered.sampler, worker):
        harness = Harness(entered.sampler, entered.settings, worker)
        session = Session(harness, to.display, on_finding or (lambda finding: None), stated)
        session.run(THOROUGH if thorough else QUICK, count)
        record = vars(entered.settings) | {"options": options_of(entered.sampler)}
        record |= {"thorough": thorough, "replications": count, "stated": stated and str(stated)}
        result = Check(entered.label, session.findings, record, session.ranks)
        if output is not None:
            store_check(result, output)
            report(output.path)
    return result


def _stated_case(
    entered: SamplerSpec, model: str | Model, priors: PriorsLike, fix: Any
) -> Case | None:
    family = Model.named(model)
    chosen = choose_priors(priors, family, {entered.label: entered.sampler})
    held = tuple(common_fixes(fix).items())
    if isinstance(model, Unnamed) and isinstance(priors, Unnamed) and not held:
        return None
    if chosen.priors is None:
        raise InputError("An exact posterior needs priors. Give --priors a preset or a file.")
    case = Case(family.name, chosen.priors, held=held)
    chosen.check(case.problem().layout.roles)
    return case


def assert_conforms(sampler: SamplerLike, **settings: Any) -> Check:
    """`check` for a test suite: anything but a pass fails the test, with the reasons."""
    __tracebackhide__ = True  # pytest then points at the caller
    settings.setdefault("progress", False)
    result = check(sampler, **settings)
    if not result.passed:
        raise AssertionError("\n".join([result.verdict, *map(str, result.faults)]))
    return result
