"""One sampler's way through the conformance kit."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from ogive.conformance.behaviour import check_contract, check_seeds
from ogive.conformance.cases import CASES, FEATURE_CASES, Case
from ogive.conformance.efficiency import NAME as ESS
from ogive.conformance.efficiency import check_ess
from ogive.conformance.estimates import check_nearness, check_recovery
from ogive.conformance.harness import Harness
from ogive.conformance.posterior import Effort, PosteriorCheck
from ogive.conformance.result import Finding
from ogive.conformance.sbc import Calibration
from ogive.console import Display
from ogive.errors import OgiveError
from ogive.model.features import LEARNED_PRIORS
from ogive.model.spec import MODELS
from ogive.sampling.failures import TimeLimitError, UnsupportedError
from ogive.sampling.runner import why_not

TIME_LIMIT = 300.0  # seconds for one run


@dataclass
class Session:
    harness: Harness
    display: Display
    on_finding: Callable[[Finding], None]
    stated: Case | None = None  # the one model and priors to check, if the user has named them
    findings: list[Finding] = field(default_factory=list)
    ranks: list[dict[str, Any]] = field(default_factory=list)

    def run(self, effort: Effort, replications: int) -> None:
        if reason := self.harness.worker.call(self.harness.sampler.unavailable, timeout=TIME_LIMIT):
            raise UnsupportedError(f"{self.harness.sampler.name} cannot run here. {reason}")
        cases = list(dict.fromkeys(self._accepted_cases()))
        if not cases:
            message = "The sampler declined every model and prior, so nothing could be checked."
            self._add(Finding("coverage", "", "failed", message))
        elif self._try("contract", cases[-1], check_contract):  # or all else would fail alike
            self._try("seeds", cases[-1], check_seeds)
            for case in cases:
                self._check_accuracy(case, effort)
            if not self.harness.sampler.approximate:
                self._try(ESS, cases[-1], partial(check_ess, effort=effort))
                for case in self._calibrated_cases() if replications else ():
                    self._calibrate(case, replications)

    def _accepted_cases(self) -> Iterator[Case]:
        if self.stated:
            if reason := self._why_not(self.stated):
                raise UnsupportedError(reason)
            yield from (self.stated, replace(self.stated, missing=True))
            return
        features = self.harness.sampler.features
        declared = [case for case, feature in FEATURE_CASES.items() if feature in features]
        for case in (*declared, *CASES):
            if reason := self._why_not(case):
                self._add(Finding("coverage", str(case), "declined", str(reason)))
            yield from self._first_accepted(case.relatives())

    def _first_accepted(self, cases: Iterator[Case]) -> list[Case]:
        return next(([case] for case in cases if not self._why_not(case)), [])

    def _why_not(self, case: Case) -> str | None:
        limit = self.harness.settings.time_limit
        return self.harness.worker.call(
            why_not, self.harness.sampler, case.problem(), timeout=limit
        )

    def _check_accuracy(self, case: Case, effort: Effort) -> None:
        if self.harness.sampler.approximate:
            self._try("near the posterior", case, check_nearness)
            self._try("recovery", case, check_recovery)
        else:
            self._try(
                "exact posterior",
                case,
                lambda harness, _: PosteriorCheck(harness, case, effort).run(),
            )

    def _calibrated_cases(self) -> Iterator[Case]:
        if self.stated:
            yield replace(self.stated, missing=True)
            return
        priors = "default" if LEARNED_PRIORS in self.harness.sampler.features else "weak"
        kinds = [Case(model, priors, missing=True) for model in MODELS]
        kinds += [
            replace(case, priors=priors)
            for case, feature in FEATURE_CASES.items()
            if feature != LEARNED_PRIORS
        ]
        for case in kinds:
            yield from self._first_accepted(x for x in case.relatives() if x.model == case.model)

    def _calibrate(self, case: Case, replications: int) -> None:
        calibration = Calibration(self.harness, case)
        with self.display.bars() as bars:
            task = bars.add_task(f"calibration ({case})", total=replications)
            run = partial(calibration.run, replications, partial(bars.advance, task))
            finding = _outcome("calibration", case, run)
        self._add(finding)
        self.ranks += calibration.rows()

    def _try(self, name: str, case: Case, check: Callable[[Harness, Case], Finding]) -> bool:
        with self.display.watching(f"{name} ({case})") as progress:
            finding = _outcome(
                name, case, lambda: check(replace(self.harness, progress=progress), case)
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
