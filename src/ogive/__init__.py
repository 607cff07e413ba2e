"""Fit item response models with interchangeable samplers, and compare them side by side."""

from importlib import import_module
from typing import Any

# Names load on first use, so that `ogive --help` imports no numerical library.
_HOMES = {
    "fit": "fitting",
    "compare": "comparing",
    "study": "studies.running",
    "Study": "studies.result",
    "check": "conformance.checking",
    "assert_conforms": "conformance.checking",
    "models": "calibration.choosing",
    "score": "calibration.scoring",
    "export": "calibration.exporting",
    "ModelChoice": "calibration.choice",
    "load": "loading",
    "report": "loading",
    "Fit": "results.fit",
    "Comparison": "results.comparison",
    "InputError": "errors",
    "OgiveError": "errors",
    "Responses": "data.responses",
    "DataOptions": "data.options",
    "load_dataset": "data.dataset",
    "simulate": "data.simulation",
    "ALL_FEATURES": "model.features",
    "Model": "model.spec",
    "Priors": "model.priors",
    "Problem": "model.problem",
    "Abilities": "sampling.contract",
    "Chain": "sampling.contract",
    "Draws": "sampling.contract",
    "MarginalSampler": "sampling.contract",
    "Run": "sampling.contract",
    "Sampler": "sampling.contract",
    "hookimpl": "sampling.contract",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ogive' has no attribute {name!r}")
    return getattr(import_module(f"ogive.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
