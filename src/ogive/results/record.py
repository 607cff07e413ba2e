"""What a fit's `run.json` holds. docs/reference/results.md describes each key."""

from typing import Any, TypedDict

from ogive.sampling.history import Stop


class ProblemRecord(TypedDict):
    model: str
    priors: dict[str, Any] | None  # None under maximum likelihood
    background: dict[str, Any] | None  # the names of the groups, and the covariates' terms
    anchors: dict[str, Any] | None
    data: dict[str, Any]


class FitRecord(ProblemRecord):
    sampler: dict[str, Any]
    settings: dict[str, Any]  # the fields of `Settings` and `Plan`
    clocks: dict[str, Any]  # warmup_s is None outside MCMC, and in format 1
    gradients: float | None
    warmup_gradients: float | None
    settled: bool
    info: list[dict[str, float | str]]  # a chain each
    notes: list[str]
    history: list[dict[str, Any]] | None  # the fields of each `Event`; None in format 1
    stopped: Stop | None
    modes: list[dict[str, Any]]
    faults: list[str]
