"""`ogive.check`: put a sampler through the conformance kit."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from ogive.conformance.behaviour import check_contract, check_seeds
from ogive.conformance.bench import Bench, reachable
from ogive.conformance.cases import CASES, FEATURE_CASES, Case
from ogive.conformance.estimates import check_nearness, check_recovery
from ogive.conformance.posterior import MOST_DRAWS, QUICK, THOROUGH, Effort, PosteriorCheck
from ogive.conformance.ranks import Calibration
from ogive.conformance.result import CHECK_FILES, Check, Finding, store_check
from ogive.errors import InputError, OgiveError
from ogive.loading import report
from ogive.model.features import LEARNED_PRIORS
from ogive.model.spec import MODELS
from ogive.reports.terminal import Display
from ogive.results.storage import PathLike, claim
from ogive.sampling.entrants import OptionsLike, entrants
from ogive.sampling.failures import SamplerError, TimeLimitError, UnsupportedError
from ogive.sampling.options import options_of
from ogive.sampling.registry import SamplerLike
from ogive.sampling.runner import Settings, why_not
from ogive.sampling.settings import whole_number
from ogive.sampling.workers import Worker

TIME_LIMIT = 300.0
REPLICATIONS = 100


def check(
    sampler: SamplerLike,
    *,
    thorough: bool = False,
    replications: int | None = None,
    options: OptionsLike = None,
    warmup: int | None = None,
    draws: int | None = None,
    seed: int = 1,
    cores: int | None = None,
    time_limit: float | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    progress: bool | None = None,
    on_finding: Callable[[Finding], None] | None = None,
) -> Check:
    """Find out whether a sampler is right. It runs in another process, so it may crash or hang.

    `thorough` makes the runs ten times as long and adds simulation-based calibration, with
    `replications` data sets for each model. `time_limit` is for any one run. `out` gets a report.
    """
    if replications is not None and not thorough:
        raise InputError("--replications is for the calibration, so add --thorough.")
    count = REPLICATIONS if replications is None else replications
    count = whole_number("replications", count, 20, 100_000) if thorough else 0
    limit = TIME_LIMIT if time_limit is None else time_limit
    settings = Settings(warmup=warmup, draws=draws, seed=seed, cores=cores, time_limit=limit)
    (entrant,) = entrants([sampler], options, settings)
    if isinstance(entrant.sampler, SamplerError):
        raise entrant.sampler
    if (entrant.settings.draws or 0) > MOST_DRAWS:
        raise InputError(f"A check takes at most {MOST_DRAWS:,} --draws.")
    claimed = nullcontext() if out is None else claim(out, CHECK_FILES, overwrite)
    with claimed as output, Worker() as worker, reachable(entrant.sampler, worker):
        bench = Bench(entrant.sampler, entrant.settings, worker)
        session = _Session(bench, Display(progress), on_finding or (lambda finding: None))
        session.run(THOROUGH if thorough else QUICK, count)
        record = vars(entrant.settings) | {"options": options_of(entrant.sampler)}
        record |= {"thorough": thorough, "replications": count}
        result = Check(entrant.label, session.findings, record, session.ranks)
        if output is not None:
            store_check(result, output)
            report(output.path)
    return result


def assert_conforms(sampler: SamplerLike, **settings: Any) -> Check:
    """`check` for a test suite: anything but a pass fails the test, with the reasons."""
    __tracebackhide__ = True  # pytest then points at the caller
    settings.setdefault("progress", False)
    result = check(sampler, **settings)
    if not result.passed:
        raise AssertionError("\n".join([result.verdict, *map(str, result.faults)]))
    return result


@dataclass
class _Session:
    bench: Bench
    display: Display
    on_finding: Callable[[Finding], None]
    findings: list[Finding] = field(default_factory=list)
    ranks: list[dict[str, Any]] = field(default_factory=list)

    def run(self, effort: Effort, replications: int) -> None:
        if reason := self.bench.worker.call(self.bench.sampler.unavailable, timeout=TIME_LIMIT):
            raise UnsupportedError(f"{self.bench.sampler.name} cannot run here. {reason}")
        cases = list(dict.fromkeys(self._accepted_cases()))
        if not cases:
            message = "The sampler declined every model and prior, so nothing could be checked."
            self._add(Finding("coverage", "", "failed", message))
        elif self._try("contract", cases[-1], check_contract):  # or all else would fail alike
            self._try("seeds", cases[-1], check_seeds)
            for case in cases:
                self._check_accuracy(case, effort)
            if replications and not self.bench.sampler.approximate:
                self._calibrate(replications)

    def _accepted_cases(self) -> Iterator[Case]:
        features = self.bench.sampler.features
        declared = [case for feature, case in FEATURE_CASES.items() if feature in features]
        for case in (*declared, *CASES):
            if reason := self._why_not(case):
                self._add(Finding("coverage", str(case), "declined", str(reason)))
            yield from self._first_accepted(case.relatives())

    def _first_accepted(self, cases: Iterator[Case]) -> list[Case]:
        return next(([case] for case in cases if not self._why_not(case)), [])

    def _why_not(self, case: Case) -> str | None:
        limit = self.bench.settings.time_limit
        return self.bench.worker.call(why_not, self.bench.sampler, case.problem(), timeout=limit)

    def _check_accuracy(self, case: Case, effort: Effort) -> None:
        if self.bench.sampler.approximate:
            self._try("near the posterior", case, check_nearness)
            self._try("recovery", case, check_recovery)
        else:
            self._try(
                "exact posterior", case, lambda bench, _: PosteriorCheck(bench, case, effort).run()
            )

    def _calibrate(self, replications: int) -> None:
        priors = "default" if LEARNED_PRIORS in self.bench.sampler.features else "weak"
        for model in MODELS:
            relatives = Case(model, priors, missing=True).relatives()
            for case in self._first_accepted(each for each in relatives if each.model == model):
                calibration = Calibration(self.bench, case)
                with self.display.bars() as bars:
                    task = bars.add_task(f"calibration ({case})", total=replications)
                    run = partial(calibration.run, replications, partial(bars.advance, task))
                    finding = _outcome("calibration", case, run)
                self._add(finding)
                self.ranks += calibration.rows()

    def _try(self, name: str, case: Case, check: Callable[[Bench, Case], Finding]) -> bool:
        with self.display.watching(f"{name} ({case})") as progress:
            finding = _outcome(
                name, case, lambda: check(replace(self.bench, progress=progress), case)
            )
        return self._add(finding)

    def _add(self, finding: Finding) -> bool:
        self.findings.append(finding)
        self.on_finding(finding)
        return finding.status == "passed"


def _outcome(name: str, case: Case, check: Callable[[], Finding]) -> Finding:
    try:
        return check()
    except TimeLimitError as error:  # a hang and a slow sampler look alike
        return Finding(name, str(case), "inconclusive", str(error))
    except OgiveError as error:
        return Finding(name, str(case), "failed", str(error))
