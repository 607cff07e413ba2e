"""The priors of a run whose user has not named them all."""

from collections.abc import Container, Mapping
from typing import NamedTuple

from ogive.errors import InputError
from ogive.model.features import LEARNED_PRIORS
from ogive.model.priors import Priors, PriorsLike, Unnamed, preset, resolve_priors
from ogive.model.spec import Model
from ogive.sampling.contract import Sampler
from ogive.text import joined


class Chosen(NamedTuple):
    priors: Priors | None
    note: str = ""
    unstated: Mapping[int, str] = {}  # by role: why a free parameter with it must be refused

    def check(self, roles: Container[int]) -> None:
        for role, message in self.unstated.items():
            if role in roles:
                raise InputError(message)


def choose_priors(
    source: PriorsLike, model: Model, samplers: Mapping[str, object], stored: Priors | None = None
) -> Chosen:
    """What `source` leaves open comes from `stored`, which are a reference's. Without those it
    comes from `default` or, if a sampler has not declared learned priors, from `weak`."""
    chosen = _handled_by_all(source, model, samplers, stored)
    if stored is not None and not _learned(stored, model):
        return chosen
    return chosen._replace(unstated=unstated(source, model, samplers))


def unstated(source: PriorsLike, model: Model, samplers: Mapping[str, object]) -> dict[int, str]:
    """ogive cannot read the priors off a user's own program, so none may be left to a default."""
    labels = [label for label, each in samplers.items() if getattr(each, "own_posterior", False)]
    if not labels:
        return {}
    if isinstance(source, Unnamed):
        raise InputError(
            f"State the model and priors that {labels[0]} implements, with --model and --priors "
            "(a preset or a TOML file), so that everyone samples the same posterior."
        )
    one, other = (resolve_priors(source, model, preset(x, model)) for x in ("default", "weak"))
    if one is None or other is None:
        return {}
    return {
        role: f"The priors {one.name} do not state that of the {name} in {labels[0]}. Add it."
        for role, name in enumerate(one.parameters)
        if one.parts[role] != other.parts[role]
    }


def _handled_by_all(
    source: PriorsLike, model: Model, samplers: Mapping[str, object], stored: Priors | None
) -> Chosen:
    priors, labels = resolve_priors(source, model, stored), without_learned_priors(samplers)
    if not (labels and _learned(priors, model)):
        return Chosen(priors)
    if stored is not None:
        cure = "For a comparison with it, fit the reference again with --priors weak."
        return Chosen(priors, f"{lacking(labels)}, which the reference has. {cure}")
    fixed = resolve_priors(source, model, preset("weak", model))
    if _learned(fixed, model):  # by the user's wish, so the runner declines those samplers
        return Chosen(priors)
    return Chosen(fixed, weak_instead(labels))


def without_learned_priors(samplers: Mapping[str, object]) -> list[str]:
    return [
        label
        for label, sampler in samplers.items()
        if isinstance(sampler, Sampler) and LEARNED_PRIORS not in sampler.features
    ]


def lacking(labels: list[str]) -> str:
    return f"{joined(labels)} {'have' if labels[1:] else 'has'} not declared {LEARNED_PRIORS}"


def weak_instead(labels: list[str]) -> str:
    return f"{lacking(labels)}, so the fixed priors `weak` stand in for `default`."


def _learned(priors: Priors | None, model: Model) -> bool:
    return priors is not None and any(
        priors.weights[role] for role in model.roles[: model.n_parameters]
    )
