"""Refusals whose advice has been tried.

A real export often has several things amiss. Each refusal names the options that would cure it.
The data are read again with those until nothing is refused, so one message has all the options.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from ogive.data.options import DataOptions
from ogive.data.tokens import as_option
from ogive.errors import InputError

_MOST_STEPS = 8


class Cure(NamedTuple):
    changes: Mapping[str, Any]  # whole new values of fields of `DataOptions`
    when: str = ""  # if there is a choice: the case in which this one is right

    def __str__(self) -> str:
        options = (_typed(name.replace("_", "-"), value) for name, value in self.changes.items())
        return f"{f'If {self.when}, use' if self.when else 'Use'}: {' '.join(options)}"


def _typed(name: str, value: Any) -> str:
    if value is True:
        return f"--{name}"
    if isinstance(value, str):  # as it would be typed, commas and all
        return as_option(f"--{name}", [value], listing=False)
    return as_option(f"--{name}", value)


class Refusal(InputError):
    def __init__(self, reason: str, *cures: Cure) -> None:
        super().__init__("\n".join([reason, *map(str, cures)]))
        self.reason, self.cures = reason, cures


def with_advice[Result](
    read: Callable[[DataOptions], Result], options: DataOptions, can_retry: bool
) -> Result:
    """`read(options)`, or an error with every reason and, for each choice, all the options."""
    reasons: list[str] = []

    def endings(refusal: Refusal, so_far: Cure, steps: int) -> Iterator[str]:
        reasons.append(refusal.reason)
        for cure in refusal.cures:
            when = " and ".join(filter(None, [so_far.when, cure.when]))
            both = Cure({**so_far.changes, **cure.changes}, when)
            try:
                if can_retry and steps and both.changes != so_far.changes:
                    read(replace(options, **both.changes))
            except InputError as error:
                if isinstance(error, Refusal):
                    yield from endings(error, both, steps - 1)
                else:
                    yield from (str(both), f"That leaves one more thing. {error}")
            else:
                yield str(both)

    try:
        return read(options)
    except Refusal as refusal:
        advice = list(endings(refusal, Cure({}), _MOST_STEPS))
    raise InputError("\n".join(dict.fromkeys(reasons + advice)))
