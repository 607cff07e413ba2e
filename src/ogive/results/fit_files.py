"""A fit's folder: writing it and reading it back."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive.arrays import Mask
from ogive.data.responses import Responses
from ogive.errors import InputError
from ogive.files import PathLike, write_csv
from ogive.model.abilities import Abilities
from ogive.model.priors import resolve_priors
from ogive.model.problem import Problem
from ogive.model.spec import Model
from ogive.results import population_files
from ogive.results.fit import Fit
from ogive.results.storage import RUN_FILE, Output, read_run, reading
from ogive.results.tables import shown_parameters, with_difficulty
from ogive.results.tree import Group, Groups, read_netcdf, write_netcdf

FIT_FILES = ("fit.nc", "items.csv", "item_table.csv", "persons.csv", "pairs.csv")
DRAW = ("chain", "draw")


def fit_files(knew: bool, fit: Fit | None = None) -> tuple[str, ...]:
    """The names of a fit's files or, without a fit, of all that one might have."""
    has = {
        "knew.csv": knew,
        "distractors.csv": not (fit and fit.distractors.empty),
        "population.csv": not fit or fit.problem.free_population,
        "anchors.csv": not fit or bool(fit.problem.anchors and fit.problem.anchors.names[1:]),
    }
    return (*FIT_FILES, *filter(has.get, has))


def store_draws(fit: Fit, output: Output, knew: bool = False) -> None:
    """What cannot be derived again. From here on, `ogive report` can finish the folder."""
    output.stored.update(fit_files(knew, fit))
    with output.storing("fit", {**fit.record, "converged": fit.converged}) as draft:
        write_netcdf(groups(fit), attributes(fit), draft / "fit.nc")
        # With anchors this table is slow to compute, and an interrupt would lose the draws.
        if fit.problem.anchors is None:
            write_csv(fit.items, draft / "items.csv")
    fit.folder = output.path


def store_tables(fit: Fit, folder: Path) -> None:
    """Write those of the derived tables that are missing."""
    tables: dict[str, Callable[[], Any]] = {
        "items.csv": lambda: fit.items,
        "item_table.csv": lambda: fit.item_table,
        "persons.csv": lambda: fit.persons,
        "pairs.csv": lambda: fit.checks.dependent,
        "distractors.csv": lambda: fit.distractors,
        "population.csv": lambda: fit.population,
        "anchors.csv": lambda: fit.drift and fit.drift.table,
        "knew.csv": lambda: fit.knew,
    }
    for name in read_run(folder).get("files", ()):
        if name in tables and not (folder / name).exists():
            write_csv(tables[name](), folder / name)


def attributes(fit: Fit) -> dict[str, str]:
    model = fit.problem.model
    about = {"inference_library": "ogive", "sampler": fit.sampler}
    return about | {"model": model.name, "equation": model.equation}


def groups(fit: Fit) -> Groups:
    responses = fit.problem.responses
    sizes = zip(DRAW, fit.draws.shape, strict=False)
    draw: Group = {name: ((name,), np.arange(size)) for name, size in sizes}
    item: Group = {"item": (("item",), np.array(responses.item_names, dtype=object))}
    person: Group = {"person": (("person",), responses.person_ids)}
    posterior = draw | item_group(fit.problem, fit.draws)
    abilities = person | {
        "mean": (("person",), fit.abilities.mean),
        "sd": (("person",), fit.abilities.sd),
    }
    n_draws = len(fit.pooled)
    if fit.record["settings"]["keep_abilities"] and n_draws == len(fit.abilities.draws) > 1:
        values = fit.abilities.draws.reshape(*fit.draws.shape[:2], -1)
        posterior |= person | {"ability": ((*DRAW, "person"), values)}
    elif len(fit.abilities.draws):
        abilities["ability"] = (("plausible_value", "person"), fit.abilities.draws)
    result: Groups = {
        "posterior": posterior,
        "sample_stats": draw | sample_stats(fit),
        "abilities": abilities,
        "observed_data": {"correct": (("response",), responses.correct)},
        "constant_data": item | _constant_data(fit.problem),
    }
    if fit.standard_errors is not None:
        errors = fit.problem.items_of(fit.standard_errors)
        columns = zip(fit.problem.model.reported, errors.T, strict=True)
        result["standard_errors"] = item | {name: (("item",), values) for name, values in columns}
    return result | population_files.groups(fit)


def item_group(problem: Problem, draws: NDArray, only_free: bool = False) -> Group:
    """With `only_free`, a parameter that some items have fixed gets a dimension of the others."""
    names = np.array(problem.responses.item_names, dtype=object)
    group: Group = {"item": (("item",), names)} | population_files.draws_of(
        problem, draws, only_free
    )
    draws = with_difficulty(problem.items_of(draws), problem.model)
    for name, (column, having) in _variables(problem).items():
        if only_free and column < len(problem.model.columns):
            having = having & problem.items_of(problem.free)[:, column]
        if having.all():
            group[name] = (*DRAW, "item"), draws[..., column]
        elif having.any():
            group[f"{name}_item"] = (f"{name}_item",), names[having]
            group[name] = (*DRAW, f"{name}_item"), draws[..., having, column]
    return group


def _variables(problem: Problem) -> dict[str, tuple[int, Mask]]:
    """Each one's place in `Family.reported`, and the items that have it."""
    top, found = problem.responses.top, {}
    shown = {each: problem.model.shown(each) for each in set(top.tolist())}
    for name in shown_parameters(problem.model, shown):
        tops = [each for each in shown if name in shown[each]]
        found[name] = shown[tops[0]][name], np.isin(top, tops)
    return found


def sample_stats(fit: Fit) -> Group:
    """ArviZ wants `diverging` as a flag, so a blockwise sampler's count goes beside it."""
    stats = dict(fit.stats)
    counts = np.asarray(stats.get("diverging", np.zeros(fit.draws.shape[:2])))
    stats["diverging"] = counts > 0
    if "n_updates" in stats:
        stats["n_diverging"] = counts.astype(np.int64)
    return {name.replace("/", "_"): (DRAW, values) for name, values in stats.items()}


def _constant_data(problem: Problem) -> Group:
    return {
        "answered": (("person",), problem.responses.answered),
        "item_index": (("response",), problem.responses.item),
        "parameter": (("parameter",), np.array(problem.model.columns, dtype=object)),
        "fixed": (("item", "parameter"), problem.items_of(problem.fixed)),
    }


def load_fit[Kind: Fit](folder: PathLike, kind: type[Kind]) -> Kind:
    record, path = read_run(folder, "fit"), Path(folder) / "fit.nc"
    with reading(path):
        stored = read_netcdf(path)
    with reading(Path(folder) / RUN_FILE):
        fit = _assembled(stored, record, kind)
        if fit.problem.responses.digest != record["data"]["hash"]:
            raise InputError(f"{path} belongs to another run than the {RUN_FILE} beside it.")
    fit.folder = Path(folder)
    return fit


def _assembled[Kind: Fit](
    stored: dict[str, dict[str, NDArray]], record: Any, kind: type[Kind]
) -> Kind:
    problem, posterior = _problem(stored, record), stored["posterior"]
    draws = np.tile(problem.items_of(problem.fixed), (*posterior["slope"].shape[:2], 1, 1))
    for name, (column, having) in _variables(problem).items():
        if column < draws.shape[-1]:
            draws[..., having, column] = posterior[name]
    draws = np.concatenate([draws, population_files.stored_draws(problem, posterior)], axis=2)
    stats = {name: each for name, each in stored["sample_stats"].items() if name not in DRAW}
    stats["diverging"] = stats.pop("n_diverging", stats["diverging"])
    persons = stored["abilities"]
    values = posterior.get("ability", persons.get("ability", np.empty(0)))
    abilities = Abilities(persons["mean"], persons["sd"], values.reshape(-1, problem.n_persons))
    errors = None
    if "standard_errors" in stored:
        errors = np.column_stack([stored["standard_errors"][x] for x in problem.model.reported])
        errors = np.vstack(
            [errors, stored.get("population", {}).get("standard_errors", errors[:0])]
        )
    return kind(problem, draws, stats, abilities, errors, record)


def _problem(stored: dict[str, dict[str, NDArray]], record: dict[str, Any]) -> Problem:
    constant = stored["constant_data"]
    # Each column beyond a binary item's is one more category.
    model = Model.named(record["model"]).with_columns(len(constant["parameter"]))
    responses = Responses(
        offsets=np.concatenate([[0], np.cumsum(constant["answered"])]),
        item=constant["item_index"],
        correct=stored["observed_data"]["correct"],
        person_ids=stored["abilities"]["person"],
        item_names=tuple(constant["item"]),
        n_categories=model.n_categories,
        background=population_files.stored_background(stored, record),
        tops=tuple(model.tops(constant["fixed"]).tolist()),
    )
    given = record["priors"]
    priors = resolve_priors(given and given["table"], model)
    fixed = np.vstack(
        [constant["fixed"], stored.get("population", {}).get("fixed", constant["fixed"][:0])]
    )
    priors = priors and replace(priors, name=given["name"])
    anchors = population_files.stored_anchors(stored, record)
    return Problem(responses, model, priors, fixed, anchors=anchors)
