"""The samplers that a user has named, each under its own label and with its own options."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ogive.errors import InputError
from ogive.sampling.contract import Sampler
from ogive.sampling.failures import SamplerError
from ogive.sampling.options import options_of, with_options
from ogive.sampling.registry import SamplerLike, resolve_sampler
from ogive.sampling.settings import Settings

type SamplersLike = SamplerLike | Iterable[SamplerLike] | Mapping[str, SamplerLike]
type OptionsLike = Mapping[str, Any] | Sequence[str] | str | None

# Settings that can be given to one sampler as if they were its options.
_LENGTHS = ("warmup", "draws", "thin")
_LABEL = r"\w[\w+-]{0,59}"  # a label is also a folder's name


@dataclass(frozen=True)
class SamplerSpec:
    """`sampler` is the error instead, if its plugin did not load."""

    label: str
    sampler: Sampler | SamplerError
    settings: Settings


def sampler_specs(
    samplers: SamplersLike, options: OptionsLike, settings: Settings, taken: Iterable[str] = ()
) -> list[SamplerSpec]:
    """`samplers` is "a,b,label=c", a list, or a mapping from labels. `options` is
    ["label.key=value"], {"label.key": value} or {"label": {"key": value}}; the label may be left
    out if there is one sampler. No label is one of `taken`."""
    found = _resolved(samplers, taken)
    by_label = _by_label(options, list(found))
    return [_spec(label, found[label], by_label[label], settings) for label in found]


def with_reference(
    samplers: SamplersLike, reference: SamplerLike, taken: Iterable[str] = ()
) -> tuple[dict[str, Any], str]:
    """The samplers by label, with the reference added unless it is among them, and its label."""
    found = _resolved(samplers, taken)
    if isinstance(reference, str) and reference in found:
        return found, reference
    [(label, sampler)] = _resolved([reference], [*found, *taken]).items()
    label = next((name for name, other in found.items() if other == sampler), label)
    return found | {label: sampler}, label


def _resolved(samplers: SamplersLike, taken: Iterable[str]) -> dict[str, Sampler | SamplerError]:
    found: dict[str, Sampler | SamplerError] = {}
    for given, spec in labelled(samplers):
        try:
            sampler = spec if isinstance(spec, SamplerError) else resolve_sampler(spec)
        except SamplerError as error:
            sampler = error
        found[free_label(given, getattr(sampler, "name", str(spec)), [*found, *taken])] = sampler
    if not found:
        raise InputError("Name at least one sampler. `ogive samplers` lists them.")
    return found


def labelled(samplers: SamplersLike) -> list[tuple[str | None, Any]]:
    if isinstance(samplers, Mapping):
        return [(str(label), spec) for label, spec in samplers.items()]
    if isinstance(samplers, str):
        samplers = [part for part in samplers.split(",") if part.strip()]
    pairs: list[tuple[str | None, Any]] = []
    for spec in samplers if isinstance(samplers, Iterable) else [samplers]:
        label, equals, name = spec.partition("=") if isinstance(spec, str) else ("", "", "")
        pairs.append((label.strip(), name) if equals else (None, spec))
    return pairs


def free_label(given: str | None, name: str, taken: list[str]) -> str:
    used = {label.casefold() for label in taken}  # some file systems ignore case
    if given is None:
        stem = re.sub(r"[^\w+-]+", "-", name).strip("+-")[:50] or "sampler"
        choices = [stem, *(f"{stem}-{number}" for number in range(2, len(used) + 3))]
        return next(label for label in choices if label.casefold() not in used)
    if not re.fullmatch(_LABEL, given):
        raise InputError(
            f"A label is up to 60 letters, digits, _, + and -, which {given!r} is not."
        )
    if given.casefold() in used:
        raise InputError(f"The label {given!r} is taken. Choose another.")
    return given


def _by_label(options: OptionsLike, labels: list[str]) -> dict[str, dict[str, Any]]:
    result: dict[str, dict[str, Any]] = {label: {} for label in labels}
    for name, value in _flattened(options, labels):
        label, _, key = name.rpartition(".")
        label = label or (labels[0] if len(labels) == 1 else "")
        if label not in result:
            raise InputError(
                f"The option {name!r} must begin with one of {', '.join(labels)}, "
                f"as in {labels[0]}.{key}={value}."
            )
        result[label][key] = value
    return result


def _flattened(options: OptionsLike, labels: list[str]) -> Iterable[tuple[str, Any]]:
    if isinstance(options, Mapping):
        for name, value in options.items():
            if isinstance(value, Mapping) and (name in labels or len(labels) > 1):
                yield from ((f"{name}.{key}", each) for key, each in value.items())
            else:
                yield str(name), value
        return
    for text in [options] if isinstance(options, str) else options or ():
        name, equals, value = text.partition("=")
        if not equals:
            raise InputError(f"Cannot read the option {text!r}. Write sampler.key=value.")
        yield name.strip(), value.strip()


def _spec(
    label: str, sampler: Sampler | SamplerError, options: dict[str, Any], settings: Settings
) -> SamplerSpec:
    if isinstance(sampler, SamplerError):
        return SamplerSpec(label, sampler, settings)
    for key in set(_LENGTHS).intersection(options).difference(options_of(sampler)):
        value = options.pop(key)
        length: Any = int(value) if isinstance(value, str) and value.isdecimal() else value
        settings = replace(settings, **{key: length})
    return SamplerSpec(label, with_options(sampler, options), settings)
