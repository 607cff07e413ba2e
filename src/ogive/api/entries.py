"""What a call of `compare` asks for, as contests: new ones, or stored ones with more entries."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from os import PathLike
from pathlib import Path
from typing import Any

from ogive.api.anchors import anchored
from ogive.api.contest import Contest
from ogive.api.objects import Fit
from ogive.api.options import FitOptions, OutputOptions
from ogive.api.reference import check_same_posterior, is_folder, stored_reference
from ogive.api.steps import Posed, pose_problem
from ogive.data.options import DataOptions
from ogive.errors import InputError
from ogive.model.priors import Unnamed
from ogive.model.problem import Problem
from ogive.model.spec import Model
from ogive.results.comparison import Comparison, Entry
from ogive.results.fit import describe_problem
from ogive.results.storage import REPORT_FILES, Output
from ogive.sampling.registry import default_samplers
from ogive.sampling.settings import BUDGET, Settings
from ogive.sampling.specs import (
    OptionsLike,
    SamplerSpec,
    free_label,
    sampler_specs,
    with_reference,
)
from ogive.sampling.usual_priors import choose_priors

_STORED = "reference"  # the label of a reference that is not run again
_USUAL = Settings(until_converged=True, budget=BUDGET, keep_partial=True)


@dataclass(frozen=True)
class Request:
    model: str | Model
    samplers: Any
    reference: Any
    options: OptionsLike
    settings: Settings
    repeats: int
    fitting: FitOptions
    reading: DataOptions
    to: OutputOptions

    def field(self) -> tuple[list[SamplerSpec], list[Entry], str | None]:
        """Those to run, a stored reference if there is one, and the reference's label."""
        samplers = default_samplers() if self.samplers is None else self.samplers
        stored, label, taken = [], None, list(REPORT_FILES)
        if isinstance(self.reference, Fit) or is_folder(self.reference):
            stored, label, taken = [entry := Entry(_STORED)], _STORED, [*taken, _STORED]
            entry.add(fit := stored_reference(self.reference))
            entry.status, entry.reason = "stored", f"By {fit.sampler}, in an earlier run."
        elif self.reference is not None:
            samplers, label = with_reference(samplers, self.reference, taken)
        field = sampler_specs(samplers, self.options, self.settings, taken)
        if any(each.label == label and getattr(each.sampler, "approximate", 0) for each in field):
            raise InputError(f"{label} is not MCMC, so it cannot be the reference.")
        return field, stored, label

    def contest(
        self, data: Any, field: list[SamplerSpec], stored: list[Entry], judge: Any
    ) -> Contest:
        reference = next((entry.fit for entry in stored), None)
        problem, about, _ = posed = self._posed(data, self.model, field, reference)
        if reference:
            check_same_posterior(reference, problem, "The reference")
        record = {"reference": judge, **describe_problem(problem, about)}
        record["settings"] = asdict(self.settings) | {"repeats": self.repeats}
        entries = [Entry(entered.label) for entered in field] + stored
        return Contest(posed, field, entries, record, self.repeats)

    def addition(self, data: Any, stored: Comparison, output: Output) -> Contest:
        """What is not asked for otherwise is as in the stored comparison."""
        if self.samplers is None or self.reference is not None:
            raise InputError("--add takes the --samplers to enter, and no --reference.")
        if not stored.fits:
            raise InputError(f"{output.path} holds no result. Give --overwrite in place of --add.")
        earlier = stored.record["settings"]
        inherited = {
            each.name: earlier[each.name]
            for each in fields(Settings)
            if getattr(self.settings, each.name) == getattr(_USUAL, each.name)
            and each.name in earlier.keys() - {"keep_partial"}
        }
        settings = replace(self.settings, **inherited)
        field = sampler_specs(self.samplers, self.options, settings, REPORT_FILES)
        first = next(iter(stored.fits.values()))
        check_same_posterior(first, self._restated(data, field, first), "The stored comparison")
        entries = {entry.label.casefold(): entry for entry in stored.entries}
        for label in (entered.label for entered in field):
            entry = entries.get(label.casefold(), Entry(label))
            if (entry.fit and not self.to.overwrite) or entry.label != label:
                raise InputError(
                    f"{entry.label} is in this comparison already. Enter it under another label, "
                    f"as in --samplers again={label}, or give --overwrite to replace its row."
                )
            if label not in output.stored and (output.path / label).exists():
                raise InputError(f"{output.path} holds {label}. Move that away, or give a label.")
            entries[label.casefold()] = Entry(label)
        repeats = self.repeats if self.repeats > 1 else earlier["repeats"]
        posed = Posed(first.problem, first.record["data"])
        return Contest(posed, field, list(entries.values()), stored.record, repeats)

    def _posed(self, data: Any, model: Any, field: list[SamplerSpec], stored: Any) -> Posed:
        model, anchors = anchored(model, self.fitting, self.to.display)
        samplers = {each.label: each.sampler for each in field}
        chosen = choose_priors(
            self.fitting.priors, model, samplers, stored and stored.problem.priors
        )
        return pose_problem(
            data, model, chosen, self.fitting.fix, self.reading, self.to.display, anchors
        )

    def _restated(self, data: Any, field: list[SamplerSpec], stored: Any) -> Problem:
        """The stored problem, with whatever of it the user has given again."""
        theirs = stored.problem
        model = theirs.model if isinstance(self.model, Unnamed) else Model.named(self.model)
        if data is not None:
            posed = self._posed(data, model, field, stored)[0]
            same = posed.fixed.shape == theirs.fixed.shape and self.fitting.fix is None
            return replace(posed, fixed=theirs.fixed) if same else posed
        if self.fitting.fix is not None or self.fitting.anchor is not None:
            raise InputError("--add takes the stored fixed values. Leave out --fix and --anchor.")
        samplers = {each.label: each.sampler for each in field}
        chosen = choose_priors(self.fitting.priors, model, samplers, theirs.priors)
        chosen.check(theirs.layout.roles)
        priors = theirs.priors if isinstance(self.fitting.priors, Unnamed) else chosen.priors
        return replace(theirs, model=model, priors=priors)


def named_data_sets(data: Any) -> dict[str, Any] | None:
    """None if `data` is one data set. A mapping of columns, or a list of rows, is one."""
    several = isinstance(data, Mapping | list | tuple) and len(data) > 0
    parts = list(data.values() if isinstance(data, Mapping) else data) if several else []
    if not (parts and all(map(_is_data_set, parts))):
        return None
    named: dict[str, Any] = {}
    for given, part in zip(data, parts, strict=True):
        name = Path(given).name.partition(".")[0] if isinstance(given, str | PathLike) else "data"
        name = str(given) if isinstance(data, Mapping) else name
        named[free_label(None, name, [*named, *REPORT_FILES])] = part
    return named


def _is_data_set(thing: Any) -> bool:
    tabular = getattr(thing, "ndim", 0) == 2 or hasattr(thing, "n_items")
    return tabular or isinstance(thing, str | PathLike) or hasattr(thing, "responses")
