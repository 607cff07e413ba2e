"""From a spec to its cells: each a condition and a sampler, with all that its fits depend on."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, cast

from ogive.data.limits import check_size
from ogive.errors import InputError
from ogive.model.priors import PRESETS, Priors, preset, resolve_priors
from ogive.model.simulation import SCENARIOS
from ogive.model.spec import Model, Ordered
from ogive.sampling.contract import Sampler
from ogive.sampling.failures import SamplerError
from ogive.sampling.options import options_of
from ogive.sampling.registry import is_program_file
from ogive.sampling.settings import Plan, Settings, Size, plan_run
from ogive.sampling.specs import OptionsLike, SamplerSpec, sampler_specs
from ogive.sampling.usual_priors import Chosen, unstated
from ogive.studies.fingerprint import fingerprint
from ogive.studies.spec import Experiment, Lengths, SamplerEntry, Spec
from ogive.studies.truth import Listed, Recipe, digest, resolve_scenario

MAX_CELLS = 10_000
MAX_FITS = 10_000_000


class Factors(NamedTuple):
    experiment: str
    scenario: str
    persons: int
    items: int
    model: str
    priors: str
    ability: str
    missing: float
    fit_model: str

    @property
    def name(self) -> str:
        start = f"{self.experiment}/" if self.experiment else ""
        parts = [f"{start}{self.scenario}-{self.persons}x{self.items}-{self.model}-{self.priors}"]
        parts += [self.ability] * (self.ability != "normal")
        parts += [f"missing{self.missing:g}"] * (self.missing > 0)
        return "-".join(parts + [f"as{self.fit_model}"] * (self.fit_model != self.model))

    def level(self, factor: str) -> str:
        """As a user would type it."""
        return f"{self.missing:g}" if factor == "missing" else str(getattr(self, factor))


class Usual(NamedTuple):
    """The preset behind the priors that a study leaves unnamed, and its name in the tables."""

    preset: str = "default"
    name: str = "default"
    note: str = ""


@dataclass(frozen=True)
class Request:
    """What one command changes in a spec. `samplers` and `only` choose the cells to fit; the
    lengths, options and replications apply to those alone."""

    samplers: Mapping[str, SamplerEntry] = field(default_factory=dict)
    only: Mapping[str, Sequence[str]] = field(default_factory=dict)
    lengths: Mapping[str, Any] = field(default_factory=dict)
    options: OptionsLike = None
    replications: int | None = None
    priors: Any = None
    usual: Usual = field(default_factory=Usual)

    def chooses(self, factors: Factors, label: str) -> bool:
        return (not self.samplers or label in self.samplers) and all(
            factors.level(factor) in levels for factor, levels in self.only.items()
        )


@dataclass(frozen=True, eq=False)
class Cell:
    factors: Factors
    label: str
    recipe: Recipe
    priors: Priors | None
    sampler: Sampler
    settings: Settings
    replications: int
    chosen: bool

    @property
    def model(self) -> Model:
        """The one that is fitted."""
        return Model.named(self.factors.fit_model).sized(self.recipe.n_categories)

    @cached_property
    def plan(self) -> Plan:
        persons, items = self.recipe.n_persons, self.recipe.n_items
        size = Size(persons, items, persons * items, items * len(self.model.parameters))
        return plan_run(self.sampler, size, self.settings)

    @cached_property
    def method(self) -> dict[str, Any]:
        """All that a fit depends on besides its data. Labels and file names are not part of it."""
        return {
            "sampler": identity(self.sampler),
            "priors": self.priors and self.priors.to_table(),
            **{key: getattr(self.plan, key) for key in ("chains", "warmup", "draws", "thin")},
            "time_limit": self.settings.time_limit and float(self.settings.time_limit),
            **({} if self.model.name == self.recipe.model.name else {"fit_model": self.model.name}),
        }

    @property
    def code(self) -> str:
        return fingerprint(cast(Any, type(self.sampler)))

    @cached_property
    def key(self) -> str:
        return digest(self.recipe.key, self.method)


def identity(sampler: Sampler) -> dict[str, Any]:
    # The class is named too, since a subclass inherits its parent's name and version.
    about = {"name": sampler.name, "class": type(sampler).__name__, "version": str(sampler.version)}
    return about | {"options": options_of(sampler)}


def lay_out(spec: Spec, folder: Path, request: Request) -> list[Cell]:
    """Every cell of the spec. Whatever is wrong with it is raised here, before any fit."""
    experiments = spec.each_experiment()
    _check_count(experiments.values(), request)
    listed = {label for each in experiments.values() for label in each.samplers}
    added = {label: entry for label, entry in request.samplers.items() if label not in listed}
    cells = [
        cell
        for name, each in experiments.items()
        for cell in _cells(name, each, each.samplers | added, spec, folder, request)
    ]
    _check_choice(cells, request)
    cells = _with_options(cells, request.options)
    if len({(cell.factors.name, cell.label) for cell in cells}) < len(cells):
        raise InputError(
            "Two conditions have one name: a level is repeated. "
            "Give each scenario and set of priors a file name of its own."
        )
    if (n_fits := sum(cell.replications for cell in cells)) > MAX_FITS:
        raise InputError(
            f"The limit is {MAX_FITS:,} fits, and here are {n_fits:,}. Split the study."
        )
    for cell in cells:
        try:
            cell.key  # noqa: B018  # its plan refuses draws that would not fit in memory
        except InputError as error:
            raise InputError(f"{cell.label} in {cell.factors.name}: {error}") from None
    _check_distinct(cells)
    return cells


def _check_distinct(cells: Iterable[Cell]) -> None:
    """Cells with one key share their fits, which is right only if they have the same code."""
    first: dict[str, Cell] = {}
    for cell in cells:
        if (other := first.setdefault(cell.key, cell)).code != cell.code:
            raise InputError(
                f"{other.label} and {cell.label} differ in their code, but have the same name, "
                'class name and version. Give one of them its own, as in version = "2".'
            )


def _check_count(experiments: Iterable[Experiment], request: Request) -> None:
    count = sum(
        math.prod(len(getattr(each, factor) or [1]) for factor in Factors._fields[1:])
        * len(each.samplers.keys() | request.samplers.keys() or [1])
        for each in experiments
    )
    if count > MAX_CELLS:
        raise InputError(
            f"The limit is {MAX_CELLS:,} conditions × samplers, and here are {count:,}. "
            "Split the study."
        )


def _cells(
    name: str,
    experiment: Experiment,
    entries: Mapping[str, SamplerEntry],
    spec: Spec,
    folder: Path,
    request: Request,
) -> Iterator[Cell]:
    where = f"Experiment {name}" if name else "The spec"
    if not entries:
        raise InputError(f'{where} needs samplers, as in samplers = ["collapsed", "em"].')
    samplers = {
        label: _sampler(label, entry, folder if label in experiment.samplers else Path())
        for label, entry in entries.items()
    }
    levels: list[tuple[Any, Path]] = [(each, folder) for each in experiment.priors]
    levels = levels if request.priors is None else [(request.priors, Path())]
    for scenario, recipe in _recipes(where, experiment, spec, folder):
        models = [Model.named(each) for each in experiment.fit_model or [recipe.model.name]]
        if any(model.rasch for model in (recipe.model, *models)):
            raise InputError(f"{where}: studies do not take rasch or pcm. Use the 2pl or gpcm.")
        if len({isinstance(model, Ordered) for model in (recipe.model, *models)}) > 1:
            raise InputError(f"{where}: model and fit_model must both be ordered, or both binary.")
        for model, (level, base) in itertools.product(models, levels):
            factors = Factors(
                *(name, scenario, recipe.n_persons, recipe.n_items, recipe.model.name),
                priors=priors_name(_priors(level, base, model, request.usual)),
                ability=recipe.ability,
                missing=recipe.missing,
                fit_model=model.name,
            )
            for label, entry in entries.items():
                asked = request if (chosen := request.chooses(factors, label)) else Request()
                lengths = experiment.given(Lengths) | entry.given(Lengths) | dict(asked.lengths)
                count = asked.replications or experiment.replications
                source, start = (level, base) if entry.priors is None else (entry.priors, folder)
                yield Cell(
                    factors,
                    label,
                    recipe,
                    _priors(source, start, model, request.usual, {label: samplers[label]}),
                    samplers[label],
                    Settings(**lengths),
                    min(count, entry.replications or count),
                    chosen,
                )


def _recipes(
    where: str, experiment: Experiment, spec: Spec, folder: Path
) -> Iterator[tuple[str, Recipe]]:
    if experiment.scenario is None:
        raise InputError(f'{where} needs a scenario, as in scenario = "educational".')
    find = cache(partial(resolve_scenario, distributions=spec.distributions, folder=folder))
    hold = tuple(sorted(set(experiment.hold)))
    for name, model in itertools.product(experiment.scenario, map(Model.named, experiment.model)):
        scenario = find(name, model)
        most = len(scenario.names) if isinstance(scenario, Listed) else 0
        persons = experiment.persons or [SCENARIOS.get(name, 0) if most else 0]
        for n_persons, n_items in itertools.product(persons, experiment.items or [most]):
            if not (n_persons and n_items):
                absent = "items" if n_persons else "persons"
                raise InputError(f"{where} needs {absent} for the scenario {name}.")
            if most and n_items > most:
                raise InputError(f"{where} asks for {n_items} items, but {name} has {most}.")
            check_size("responses", n_persons * n_items)
            for shape in itertools.product(experiment.ability, map(float, experiment.missing)):
                sizes = n_persons, n_items
                yield Path(name).stem, Recipe(scenario, *sizes, model, hold, spec.seed, *shape)


def _priors(
    source: Any, folder: Path, model: Model, usual: Usual, samplers: Any = None
) -> Priors | None:
    if not isinstance(source, str | Path | Mapping | Priors):
        raise InputError(f"priors cannot be {source!r}. Give a preset, a TOML file or a table.")
    if isinstance(source, str | Path) and str(source).strip().lower() not in (*PRESETS, "none"):
        source = folder / Path(source).expanduser()
    if samplers:
        Chosen(None, unstated=unstated(source, model, samplers)).check(range(model.n_parameters))
    otherwise = replace(preset(usual.preset, model), name=usual.name)
    if str(source).strip().lower() == usual.name:
        return otherwise
    return resolve_priors(source, model, otherwise)


def priors_name(priors: Priors | None) -> str:
    return priors.name.removesuffix(".toml") if priors else "none"


def _sampler(label: str, entry: SamplerEntry, folder: Path) -> Sampler:
    named = label if entry.sampler is None else entry.sampler
    file = isinstance(named, str) and (named.rpartition(":")[0] or named).strip()
    if file and is_program_file(file) and (folder / file).is_file():
        named = str(folder / named.strip())
    [entered] = sampler_specs({label: named}, {label: entry.options}, Settings())
    if isinstance(entered.sampler, SamplerError):
        raise entered.sampler
    if entered.settings != Settings():
        raise InputError(f"samplers.{label}: warmup, draws and thin go beside options, not in it.")
    return entered.sampler


def _check_choice(cells: list[Cell], request: Request) -> None:
    for factor, wanted in request.only.items():
        levels = list(dict.fromkeys(cell.factors.level(factor) for cell in cells))
        if absent := [level for level in wanted if level not in levels]:
            raise InputError(
                f"--only: no condition has {factor} {absent[0]!r}. "
                f"The spec has {', '.join(levels)}."
            )
    if not any(cell.chosen for cell in cells):
        raise InputError("No condition has all that --only and --samplers ask for.")


def _with_options(cells: list[Cell], options: OptionsLike) -> list[Cell]:
    """Apply --option to the chosen cells. A label may be a different sampler in each experiment."""
    if not options:
        return cells
    chosen = {cell.label: cell.sampler for cell in cells if cell.chosen}
    changed: dict[int, SamplerSpec] = {}

    def apply(cell: Cell) -> Cell:
        if id(cell.sampler) not in changed:
            everyone = sampler_specs(chosen | {cell.label: cell.sampler}, options, Settings())
            changed[id(cell.sampler)] = next(each for each in everyone if each.label == cell.label)
        entered = changed[id(cell.sampler)]
        lengths = {key: getattr(entered.settings, key) for key in ("warmup", "draws", "thin")}
        given = {key: value for key, value in lengths.items() if value is not None}
        sampler = cast(Sampler, entered.sampler)
        return replace(cell, sampler=sampler, settings=replace(cell.settings, **given))

    return [apply(cell) if cell.chosen else cell for cell in cells]
