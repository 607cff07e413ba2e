"""What a check of a sampler found, and its files."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from ogive.files import write_csv
from ogive.results.storage import RUN_FILE, Output, read_run, reading
from ogive.text import significant

CHECK_FILES = ("checks.csv", "ranks.csv")

type Status = Literal["passed", "failed", "inconclusive", "declined"]


@dataclass(frozen=True)
class Finding:
    """`resolution` is about the smallest bias that would have been seen, in posterior SDs."""

    check: str
    case: str
    status: Status
    message: str
    resolution: float | None = None

    @property
    def heading(self) -> str:
        return f"{self.status}: {self.check}" + (f" ({self.case})" if self.case else "")

    def __str__(self) -> str:
        return f"{self.heading}\n    {self.message}"


@dataclass(frozen=True, repr=False)
class Check:
    """`ranks` has a row for each model and replication of the calibration."""

    sampler: str
    findings: list[Finding]
    settings: dict[str, Any]
    ranks: list[dict[str, Any]] = field(default_factory=list)

    @property
    def status(self) -> Status:
        found = {finding.status for finding in self.findings}
        if "failed" in found:
            return "failed"
        return "inconclusive" if "inconclusive" in found else "passed"

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    @property
    def faults(self) -> list[Finding]:
        return [each for each in self.findings if each.status in ("failed", "inconclusive")]

    @property
    def resolution(self) -> float | None:
        """About the smallest bias that every exact posterior would have shown, in its SDs."""
        exact = [each for each in self.findings if each.check == "exact posterior"]
        return max((each.resolution for each in exact if each.resolution), default=None)

    @property
    def verdict(self) -> str:
        ran = sum(each.status != "declined" for each in self.findings)
        count = sum(each.status == self.status for each in self.findings)
        if self.status == "failed":
            return f"{self.sampler} failed {count} of {ran} checks."
        if self.status == "inconclusive":
            return f"{self.sampler} showed no fault, but {count} of {ran} checks were inconclusive."
        passed = f"{self.sampler} passed all {ran} checks."
        if self.resolution is None:
            return f"{passed} It is not MCMC, so only gross errors would have been seen."
        return (
            f"{passed} A bias of about {significant(self.resolution, 2)} posterior SDs in any "
            "parameter would have been seen; a smaller one might not."
        )

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(map(asdict, self.findings))

    def __repr__(self) -> str:
        return "\n".join([*map(str, self.findings), self.verdict])


def store_check(result: Check, output: Output) -> None:
    record = {"sampler": result.sampler, "status": result.status, "settings": result.settings}
    with output.storing("check", record | {"findings": [*map(asdict, result.findings)]}) as draft:
        write_csv(result.table, draft / "checks.csv")
        if result.ranks:
            write_csv(pd.DataFrame(result.ranks), draft / "ranks.csv")


def load_check(folder: Path) -> Check:
    record, ranks = read_run(folder, "check"), []
    with reading(folder / RUN_FILE):
        findings = [Finding(**each) for each in record["findings"]]
        sampler, settings, files = record["sampler"], record["settings"], record["files"]
    if "ranks.csv" in files:
        with reading(folder / "ranks.csv"):
            ranks = pd.read_csv(folder / "ranks.csv").to_dict("records")
    return Check(sampler, findings, settings, ranks)
