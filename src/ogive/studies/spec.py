"""A study's specification: its TOML form, and the mistakes that its form alone shows."""

from __future__ import annotations

import difflib
import tomllib
from collections.abc import Mapping
from importlib import resources
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ogive.data.limits import LIMITS
from ogive.errors import InputError
from ogive.model.priors import UNNAMED
from ogive.sampling.registry import is_program_file
from ogive.sampling.settings import MAX_CHAINS, MAX_ITERATIONS
from ogive.sampling.specs import labelled
from ogive.studies.abilities import ABILITIES

MAX_REPLICATIONS = 1_000_000
MAX_SPEC_BYTES = 1_000_000

type SpecLike = str | PathLike[str] | Mapping[str, Any]


def _as_list(value: Any) -> Any:
    return list(value) if isinstance(value, list | tuple | range) else [value]


def _as_entry(value: Any) -> Any:
    return dict(value) if isinstance(value, Mapping) else {"sampler": value}


def _known_ability(name: str) -> str:
    if name not in ABILITIES:
        raise ValueError(f"there is no shape {name!r}. Choose from {', '.join(ABILITIES)}")
    return name


def _usual_label(sampler: Any) -> str:
    text = str(getattr(sampler, "name", getattr(sampler, "__name__", sampler)))
    name = text.removesuffix(":build").rpartition(":")[2]
    return Path(name).stem if is_program_file(name) else name


def _by_label(value: Any) -> Any:
    """A list of samplers is short for a table of them, each under its own name."""
    if isinstance(value, Mapping):
        return dict(value)
    pairs = labelled(_as_list(value))
    labels = [label or _usual_label(each) for label, each in pairs]
    if len(set(labels)) < len(labels):
        raise ValueError("a sampler is listed twice. Give each a [samplers.LABEL] table")
    return dict(zip(labels, (each for _, each in pairs), strict=True))


type Levels[Level] = Annotated[list[Level], BeforeValidator(_as_list), Field(min_length=1)]
type Name = Annotated[str, Field(pattern=r"^\w[\w+-]{0,59}$")]
type Replications = Annotated[int, Field(ge=1, le=MAX_REPLICATIONS)]
type PriorsEntry = Any  # `resolve_priors` judges it


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)

    def given(self, part: type[_Table]) -> dict[str, Any]:
        """Those of the keys of `part` that were written."""
        written = self.model_fields_set.intersection(part.model_fields)
        return {key: getattr(self, key) for key in written}


class Lengths(_Table):
    chains: Annotated[int, Field(ge=1, le=MAX_CHAINS)] = 4
    warmup: Annotated[int, Field(ge=0, le=MAX_ITERATIONS)] | None = None
    draws: Annotated[int, Field(ge=1, le=MAX_ITERATIONS)] | None = None
    thin: Annotated[int, Field(ge=1, le=MAX_ITERATIONS)] | None = None
    time_limit: Annotated[float, Field(gt=0)] | None = None


class SamplerEntry(Lengths):
    """`sampler` defaults to the entry's label; `replications` is an upper bound."""

    sampler: Any = None
    options: dict[str, Any] = Field(default_factory=dict)
    priors: PriorsEntry = None
    replications: Replications | None = None


class Experiment(Lengths):
    """Factors that are crossed, and the samplers that fit each of their combinations."""

    scenario: Levels[str] | None = None
    persons: Levels[Annotated[int, Field(ge=2, le=LIMITS["persons"])]] | None = None
    items: Levels[Annotated[int, Field(ge=2, le=LIMITS["items"])]] | None = None
    model: Levels[str] = ["4pno"]
    priors: Levels[PriorsEntry] = [UNNAMED]
    ability: Levels[Annotated[str, AfterValidator(_known_ability)]] = ["normal"]
    missing: Levels[Annotated[float, Field(ge=0, lt=1)]] = [0.0]
    fit_model: Levels[str] | None = None  # by default, the true one
    hold: Annotated[list[Literal["items", "persons"]], BeforeValidator(_as_list)] = ["items"]
    replications: Replications = 10
    samplers: Annotated[
        dict[Name, Annotated[SamplerEntry, BeforeValidator(_as_entry)]], BeforeValidator(_by_label)
    ] = Field(default_factory=dict)


class Spec(Experiment):
    """Its own factors are the study's one experiment, or the defaults of those that it lists."""

    title: str = "Recovery study"
    seed: Annotated[int, Field(ge=0, lt=2**64)] = 1
    include: Literal["converged", "classic", "all"] = "converged"
    distributions: dict[Name, dict[str, Any]] = Field(default_factory=dict)
    experiments: dict[Name, Experiment] = Field(default_factory=dict)

    def each_experiment(self) -> dict[str, Experiment]:
        defaults = self.given(Experiment)
        listed = self.experiments or {"": Experiment()}
        return {
            name: Experiment.model_construct(**(defaults | own.given(Experiment)))
            for name, own in listed.items()
        }


def ready_made() -> dict[str, Path]:
    files = (Path(str(each)) for each in resources.files("ogive.comparisons").iterdir())
    return {file.stem: file for file in sorted(files) if file.suffix == ".toml"}


def read_spec(source: SpecLike) -> tuple[Spec, Path]:
    """The spec, and the folder that its paths start from."""
    if isinstance(source, Mapping):
        return validated(Spec, dict(source), "The spec"), Path()
    path = Path(source).expanduser()
    if not path.is_file():
        if str(source) not in (known := ready_made()):
            raise InputError(
                f"There is no study {str(source)!r}. Give a TOML file or one of {', '.join(known)}."
            )
        path = known[str(source)]
    try:
        if path.stat().st_size > MAX_SPEC_BYTES:
            raise InputError(f"{path} is no spec: the limit is {MAX_SPEC_BYTES:,} bytes.")
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not a UTF-8 TOML file: {error}") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    return validated(Spec, table, path.name), path.parent


def validated[Kind: _Table](kind: type[Kind], table: dict[str, Any], source: str) -> Kind:
    try:
        return kind.model_validate(table)
    except ValidationError as error:
        mistakes = [_in_words(each) for each in error.errors()[:5]]
        raise InputError(f"{source}: {' '.join(mistakes)}") from None


def _in_words(error: Mapping[str, Any]) -> str:
    path = [part for part in error["loc"] if isinstance(part, str)]
    where = ".".join(part for part in path if part != "[key]")
    if error["type"] == "extra_forbidden":
        return f"There is no key {where}. {_offer(path)}"
    if error["type"] == "string_pattern_mismatch":
        return f"{where}: a name is up to 60 letters, digits, _, + and -."
    if error["type"] == "too_short":
        return f"{where} needs at least one value."
    if error["type"] == "value_error":
        return f"{where}: {error['ctx']['error']}."
    reason = error["msg"].replace("Input", "it").replace("a valid dictionary", "a table")
    return f"{where} cannot be {str(error['input'])[:60]!r}: {reason.partition(' or inst')[0]}."


def _offer(path: list[str]) -> str:
    in_sampler = path[-3:-2] == ["samplers"]
    known = list((SamplerEntry if in_sampler else Experiment if path[1:] else Spec).model_fields)
    if close := difflib.get_close_matches(path[-1], known, 1):
        return f"Did you mean {close[0]}?"
    own = " A sampler's own go in options = {…}." if in_sampler else ""
    return f"Choose from {', '.join(known)}.{own}"
