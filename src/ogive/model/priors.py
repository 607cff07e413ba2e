"""Priors on item parameters: the presets, and priors from TOML."""

from __future__ import annotations

import math
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ogive.errors import InputError
from ogive.model.spec import Model

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# The families that each parameter may have, with the names of their two numbers.
_NORMAL = ("mean", "sd")
_ASYMPTOTE = {"beta": ("alpha", "beta"), "logit-normal": _NORMAL}
FAMILIES = {
    "slope": {"log-normal": _NORMAL, "truncated-normal": _NORMAL},
    "threshold": {"normal": _NORMAL},
    "difficulty": {"normal": _NORMAL},
    "guess": _ASYMPTOTE,
    "slip": _ASYMPTOTE,
}


class Distribution(NamedTuple):
    """A family and its two numbers: mean and SD of the underlying normal, or a beta's shapes."""

    family: str
    first: float
    second: float

    def sample(self, rng: np.random.Generator, size: int) -> NDArray[np.float64]:
        import numpy as np
        from scipy import special

        if self.family == "beta":
            return rng.beta(self.first, self.second, size)
        if self.family == "truncated-normal":
            tail = np.log1p(-rng.random(size)) + special.log_ndtr(self.first / self.second)
            return self.first - self.second * special.ndtri_exp(tail)
        normal = rng.normal(self.first, self.second, size)
        if self.family == "log-normal":
            return np.exp(normal)
        return special.expit(normal) if self.family == "logit-normal" else normal


@dataclass(frozen=True)
class Priors:
    """Independent densities, the same for every item, restricted to guess + slip < 1.

    `location` is the density of the threshold or, with `on_difficulty`, of threshold / slope.
    """

    name: str
    slope: Distribution
    location: Distribution
    guess: Distribution
    slip: Distribution
    on_difficulty: bool = False

    def to_table(self) -> dict[str, dict[str, Any]]:
        """The form that a TOML file has, and that `resolve_priors` takes back."""
        location = "difficulty" if self.on_difficulty else "threshold"
        parts = {"slope": self.slope, location: self.location}
        parts |= {"guess": self.guess, "slip": self.slip}
        return {
            parameter: {"family": family}
            | dict(zip(FAMILIES[parameter][family], numbers, strict=True))
            for parameter, (family, *numbers) in parts.items()
        }


def _preset(name: str, slope: Distribution, asymptote: Distribution) -> Priors:
    return Priors(name, slope, Distribution("normal", 0, math.sqrt(2)), asymptote, asymptote)


_LOG_NORMAL = Distribution("log-normal", 0, 0.5)
_HALF_NORMAL = Distribution("truncated-normal", 0, math.sqrt(2))
_BILOG_BETA = Distribution("beta", 5, 17)
PRESETS = {
    priors.name: priors
    for priors in (
        Priors(
            "default",
            Distribution("log-normal", 0, 0.75),
            Distribution("normal", 0, 2.5),
            Distribution("beta", 2, 10),
            Distribution("beta", 1.5, 15),
        ),
        _preset("educational", _LOG_NORMAL, Distribution("logit-normal", -1.39, 0.5)),
        _preset("psychological", _LOG_NORMAL, Distribution("logit-normal", -1.61, 0.8)),
        _preset("educational-conjugate", _HALF_NORMAL, Distribution("beta", 4, 16)),
        _preset("psychological-conjugate", _HALF_NORMAL, Distribution("beta", 1, 5)),
        Priors("tu2008", _LOG_NORMAL, Distribution("normal", 0, 2), _BILOG_BETA, _BILOG_BETA, True),
    )
}

type PriorsLike = str | PathLike[str] | Mapping[str, Any] | Priors | None


def resolve_priors(source: PriorsLike, model: Model) -> Priors | None:
    """Priors from a preset's name, a TOML file or its table. `"none"` and None mean no priors."""
    if source is None or isinstance(source, Priors):
        return source
    if isinstance(source, Mapping):
        return _from_table("custom", source, model)
    name = str(source).strip().lower()
    if name == "none":
        return None
    if name in PRESETS:
        return _scaled_default(model) if name == "default" else PRESETS[name]
    path = Path(source)
    if not path.is_file():
        raise InputError(
            f"There are no priors {str(source)!r}. Give a TOML file or one of "
            f"{', '.join(PRESETS)}, none."
        )
    try:
        return _from_table(path.name, tomllib.loads(path.read_text("utf-8-sig")), model)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not a UTF-8 TOML file: {error}") from None


def _scaled_default(model: Model) -> Priors:
    """`default` says the same about an item's curve under both links."""
    default = PRESETS["default"]
    return replace(
        default,
        slope=default.slope._replace(first=default.slope.first + math.log(model.scale)),
        location=default.location._replace(second=default.location.second * model.scale),
    )


def _from_table(name: str, table: Mapping[str, Any], model: Model) -> Priors:
    """Parameters that the table leaves out keep the `default` prior."""
    if "threshold" in table and "difficulty" in table:
        raise InputError(f"Priors {name}: give a prior on threshold or on difficulty, not both.")
    changes: dict[str, Any] = {"name": name, "on_difficulty": "difficulty" in table}
    for parameter, entry in table.items():
        if parameter not in FAMILIES:
            raise InputError(
                f"Priors {name}: there is no parameter {parameter!r}. "
                f"Choose from {', '.join(FAMILIES)}."
            )
        field = "location" if parameter in ("threshold", "difficulty") else parameter
        changes[field] = read_distribution(
            f"Priors {name}, {parameter}", entry, FAMILIES[parameter]
        )
    return replace(_scaled_default(model), **changes)


def read_distribution(
    where: str, entry: Any, families: Mapping[str, tuple[str, str]]
) -> Distribution:
    family = str(entry.get("family")) if isinstance(entry, Mapping) else ""
    if family not in families or set(entry) != {"family", *families[family]}:
        forms = (f'{{family = "{f}", {a} = …, {b} = …}}' for f, (a, b) in families.items())
        raise InputError(f"{where}: write {' or '.join(forms)}.")
    for key in families[family]:
        value = entry[key]
        if (
            isinstance(value, bool)
            or not isinstance(value, int | float)
            or not math.isfinite(value)
        ):
            raise InputError(f"{where}: {key} must be a number, not {value!r}.")
        if key in ("sd", "alpha", "beta") and value <= 0:
            raise InputError(f"{where}: {key} must be above 0, not {value}.")
    first, second = (float(entry[key]) for key in families[family])
    return Distribution(family, first, second)
