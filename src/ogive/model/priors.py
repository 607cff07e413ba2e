"""Priors on item parameters: the presets, and priors from TOML."""

import math
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from ogive.errors import InputError
from ogive.model.distributions import FAMILIES, Distribution, Weights, read_prior
from ogive.model.family import THRESHOLD
from ogive.model.spec import PARAMETERS, Model


@dataclass(frozen=True)
class Priors:
    """A distribution for each parameter, the same for every item, restricted to guess + slip < 1.

    `location` is that of the threshold or, with `on_difficulty`, of threshold / slope. A parameter
    with `weights` has its distribution's mean and SD learned from the items in which it is free.
    """

    name: str
    slope: Distribution
    location: Distribution
    guess: Distribution
    slip: Distribution
    on_difficulty: bool = False
    weights: tuple[Weights | None, ...] = (None, None, None, None)

    @property
    def parts(self) -> tuple[Distribution, ...]:
        return self.slope, self.location, self.guess, self.slip

    @property
    def parameters(self) -> tuple[str, ...]:
        """What each of `parts` is the distribution of."""
        return "slope", "difficulty" if self.on_difficulty else "threshold", "guess", "slip"

    def to_table(self) -> dict[str, dict[str, Any]]:
        """The form that a TOML file has, and that `resolve_priors` takes back."""
        rows = zip(self.parameters, self.parts, self.weights, strict=True)
        return {
            parameter: {"family": family}
            | dict(zip(FAMILIES[parameter][family], numbers, strict=True))
            | (weights._asdict() if weights else {})
            for parameter, (family, *numbers), weights in rows
        }


def _preset(name: str, slope: Distribution, asymptote: Distribution) -> Priors:
    return Priors(name, slope, Distribution("normal", 0, math.sqrt(2)), asymptote, asymptote)


_LOG_NORMAL = Distribution("log-normal", 0, 0.5)
_HALF_NORMAL = Distribution("truncated-normal", 0, math.sqrt(2))
_BILOG_BETA = Distribution("beta", 5, 17)
PRESETS = {
    priors.name: priors
    for priors in (
        # Tuned on the simulations of benchmarks/priors.py.
        Priors(
            "default",
            Distribution("log-normal", 0, 0.55),
            Distribution("normal", 0, 1.6),
            Distribution("logit-normal", -1.6, 1),
            Distribution("logit-normal", -2.7, 0.9),
            weights=(Weights(4, 40), Weights(2, 8), Weights(8, 5), Weights(1, 10)),
        ),
        Priors(
            "weak",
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


class Unnamed(str):
    """The default `priors` or `model` of a caller who named none, which may give way to others."""

    __slots__ = ()


UNNAMED, UNNAMED_MODEL = Unnamed("default"), Unnamed("4pno")


def resolve_priors(source: PriorsLike, model: Model, usual: Priors | None = None) -> Priors | None:
    """Priors from a preset's name, a TOML file or its table. `"none"` and None mean no priors.

    What the source does not name is taken from `usual`, or else from the preset `default`.
    """
    if source is None or isinstance(source, Priors):
        return source
    usual = usual or preset("default", model)
    if isinstance(source, Unnamed):
        return usual
    if isinstance(source, Mapping):
        return _from_table("custom", source, usual)
    name = str(source).strip().lower()
    if name == "none":
        return None
    if name in PRESETS:
        return preset(name, model)
    path = Path(source)
    if not path.is_file():
        raise InputError(
            f"There are no priors {str(source)!r}. Give a TOML file or one of "
            f"{', '.join(PRESETS)}, none."
        )
    try:
        return _from_table(path.name, tomllib.loads(path.read_text("utf-8-sig")), usual)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not a UTF-8 TOML file: {error}") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def preset(name: str, model: Model) -> Priors:
    """`default` and `weak` are rescaled, to say the same about a curve under both links."""
    priors = PRESETS[name]
    if name not in ("default", "weak"):
        return priors
    return replace(
        priors,
        slope=priors.slope._replace(first=priors.slope.first + math.log(model.scale)),
        location=priors.location._replace(second=priors.location.second * model.scale),
    )


def _from_table(name: str, table: Mapping[str, Any], usual: Priors) -> Priors:
    if "threshold" in table and "difficulty" in table:
        raise InputError(f"Priors {name}: give a prior on threshold or on difficulty, not both.")
    parts, weights = list(usual.parts), list(usual.weights)
    for parameter, entry in table.items():
        if parameter not in FAMILIES:
            raise InputError(
                f"Priors {name}: there is no parameter {parameter!r}. "
                f"Choose from {', '.join(FAMILIES)}."
            )
        column = THRESHOLD if parameter == "difficulty" else PARAMETERS.index(parameter)
        parts[column], weights[column] = read_prior(f"Priors {name}, {parameter}", parameter, entry)
    on_difficulty = "difficulty" in table or (usual.on_difficulty and "threshold" not in table)
    slope, location, guess, slip = parts
    return Priors(name, slope, location, guess, slip, on_difficulty, tuple(weights))
