"""Fit item response models with interchangeable samplers, and compare them side by side."""

from importlib import import_module
from typing import Any

# Names load on first use, so that `ogive --help` imports no numerical library.
_HOMES = {
    **{verb: f"api.{verb}" for verb in ("fit", "compare", "models", "study", "check")},
    **{verb: f"api.{verb}" for verb in ("dif", "table", "score", "export", "simulate", "load")},
    "report": "api.load",
    "assert_conforms": "api.check",
    "Study": "api.study",
    **dict.fromkeys(("Fit", "Comparison", "ComparisonSet", "ModelChoice", "Dif"), "api.objects"),
    "InputError": "errors",
    "OgiveError": "errors",
    "Responses": "data.responses",
    "DataOptions": "data.options",
    "load_dataset": "data.dataset",
    "ALL_FEATURES": "model.features",
    "Model": "model.spec",
    "Priors": "model.priors",
    "Problem": "model.problem",
    "Abilities": "model.abilities",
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
