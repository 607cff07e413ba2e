"""A sampler's own options, which are the fields of its dataclass."""

import hashlib
import pickle
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields, replace
from inspect import get_annotations
from types import GenericAlias, SimpleNamespace
from typing import Any, get_type_hints

from ogive.errors import InputError
from ogive.sampling.contract import Sampler


def options_of(sampler: Sampler) -> dict[str, Any]:
    """The options as JSON can hold them."""
    values = {each.name: getattr(sampler, each.name) for each in fields(sampler) if each.init}
    return {key: _plain(value) for key, value in values.items()}


def _plain(value: Any) -> Any:
    if isinstance(value, str | int | float | None):
        return value
    # A long array is shown in part, and a study must not take two of them for the same.
    if "..." in (shown := repr(value)):
        with suppress(pickle.PicklingError, TypeError, AttributeError):
            shown += " " + hashlib.sha256(pickle.dumps(value)).hexdigest()[:16]
    return shown


def with_options(sampler: Sampler, options: Mapping[str, Any]) -> Sampler:
    """A copy with these options, each converted to its field's type."""
    if not options:
        return sampler
    changes = {}
    for given, value in options.items():
        key = given.replace("-", "_")
        if key not in (known := options_of(sampler)):
            offer = f"Its options are {', '.join(known)}." if known else "It has none."
            raise InputError(f"The sampler {sampler.name} has no option {given!r}. {offer}")
        changes[key] = _converted(sampler, key, value)
    try:
        return replace(sampler, **changes)
    except ValueError as error:
        raise InputError(f"Options of {sampler.name}: {error}") from None


def _converted(sampler: Sampler, key: str, value: Any) -> Any:
    annotation = _annotation(sampler, key)
    if type(value) is annotation and annotation in (bool, int, str):
        return value
    from pydantic import ConfigDict, TypeAdapter, ValidationError

    config = ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False)
    # In a list, since pydantic takes no settings for some bare types.
    wrapped: Any = GenericAlias(list, annotation)
    adapter = TypeAdapter(wrapped, config=config)
    reason = ""
    for candidate in [value, None] if str(value).lower() == "none" else [value]:
        try:
            return adapter.validate_python([candidate])[0]
        except ValidationError as error:
            reason = reason or error.errors()[0]["msg"].replace("Input", "it")
    raise InputError(f"The option {key} of {sampler.name} cannot be {value!r}: {reason}.")


def _annotation(sampler: Sampler, key: str) -> Any:
    """The field's type, or its default's if the annotation names something that is not loaded."""
    owner = next(each for each in type(sampler).__mro__ if key in get_annotations(each))
    holder = SimpleNamespace(__annotations__={key: get_annotations(owner)[key]})
    try:
        return get_type_hints(holder, vars(sys.modules.get(owner.__module__, sys)))[key]
    except NameError:
        return Any if (default := getattr(sampler, key)) is None else type(default)
