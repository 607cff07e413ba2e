"""Our own Stan program, with a problem's data."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive.errors import OgiveError
from ogive.model.family import GUESS, SLIP, SLOPE, THRESHOLD
from ogive.model.population import LOG_SD_PRIOR, MEAN_PRIOR
from ogive.model.problem import Problem
from ogive.sampling.contract import Chain, Draws

from .answers import SHORT_TEST, answers_by_item, length_of, pattern_design, population_columns
from .coordinates import Coordinates, Whitened
from .stan_build import executable
from .stan_process import StanProcess, to_json
from .steps import Steps

_PATHS = 4  # CmdStan's default
_START_SPREAD = 2.0  # in posterior SDs. From the mode itself, a path would have no steps.


class BuiltInModel:
    def __init__(self, problem: Problem, coordinates: Coordinates) -> None:
        self.program, self.coordinates = executable(), coordinates
        self.data = to_json(stan_data(problem, coordinates))

    def starts(self, chain: Chain) -> list[dict[str, Any]]:
        return [{"position": self.coordinates.start(chain)}]

    def read(self, value_of: Callable[[str], NDArray]) -> tuple[NDArray, NDArray]:
        return self.coordinates.split(value_of("position"))

    def pathfinder(self, chain: Chain) -> Draws:
        arguments = (
            f"random seed={chain.seed} init={_START_SPREAD} method=pathfinder num_paths={_PATHS} "
            f"num_draws={chain.kept} num_psis_draws={chain.kept}"
        )
        with StanProcess(self.program, arguments, {"data.json": self.data}) as process:
            positions = np.array([process.value("position", row) for row in process])
        if len(positions) != chain.kept:
            raise OgiveError("Pathfinder found no approximation. Try another --seed.")
        notes, distinct = [], len(np.unique(positions, axis=0))
        if distinct < chain.kept / 10:
            notes = [f"Importance resampling left only {distinct:,} distinct draws."]
        return Draws(self.coordinates.split(positions)[0], notes=notes)


def stan_data(problem: Problem, coordinates: Coordinates) -> dict[str, Any]:
    """The program's data block."""
    data = {
        "n_items": problem.n_items,
        "logistic_link": int(problem.model.logistic),
        "link_scale": problem.model.scale,
        **_listed("n_slopes", "slope_item", coordinates.slope_items),
        **_listed("n_thresholds", "threshold_item", coordinates.threshold_items),
        **_listed("n_guesses", "guess_item", coordinates.guess_items),
        **_listed("n_slips", "slip_item", coordinates.slip_items),
        **_listed("n_sds", "sd_group", coordinates.sd_groups),
        **_listed("n_effects", "effect_row", coordinates.effect_rows),
        "n_groups": len(problem.responses.persons.group_names) * problem.free_population,
        "n_covariates": len(problem.responses.persons.terms),
        "fixed_slope": coordinates.known[:, SLOPE],
        "fixed_location": coordinates.known[:, THRESHOLD],
        "fixed_guess": coordinates.known[:, GUESS],
        "fixed_slip": coordinates.known[:, SLIP],
        **_step_data(coordinates),
        "temper": length_of(problem) / SHORT_TEST,
        # Each form fills in its own part.
        "least_log_sd": 0,
        "bin_size": [0] * (2 * problem.n_items),
        **dict.fromkeys(
            ("n_persons", "n_nodes", "n_patterns", "n_partial", "n_columns", "n_ratings"), 0
        ),
        **dict.fromkeys(("n_centred", "n_rotated", "n_scaled"), 0),
    }
    if isinstance(coordinates, Whitened):
        return data | _marginal_data(problem, coordinates) | _prior_data(problem)
    return data | _joint_data(problem) | _prior_data(problem)


def _listed(count: str, name: str, places: NDArray) -> dict[str, Any]:
    return {count: places.size, name: places + 1}


def _step_data(coordinates: Coordinates) -> dict[str, Any]:
    steps = coordinates.steps
    return {
        "graded": int(coordinates.problem.model.increasing),
        **_listed("n_ordered", "first_step", steps.first),
        **_listed("n_steps", "step_item", steps.item),
        **_listed("n_free_steps", "free_step", steps.free),
        **_listed("n_free_later", "free_later", steps.free_later),
        "step_axis": steps.axes + 1,
        "fixed_step": coordinates.known_steps if steps else [],
    }


def _rating_data(problem: Problem, answers: dict[str, NDArray]) -> dict[str, Any]:
    if "rater" not in answers:
        return {}
    steps = Steps(problem)
    n_bins = 2 * len(steps) if problem.model.increasing else len(steps.items)
    return {
        "n_ratings": len(answers["rater"]),
        "rating_size": np.bincount(answers["rating_bins"], minlength=n_bins),
        "rater": answers["rater"] + 1,
        "rating": answers["ratings"],
        "step_counts": answers["step_counts"],
    }


def _cells(answers: dict[str, NDArray]) -> dict[str, Any]:
    cells = _listed("n_cells", "group", answers.get("group", np.zeros(0, int)))
    covariates = answers.get("covariates", np.zeros(0))
    return cells | {"covariates": covariates if covariates.size else []}


def _joint_data(problem: Problem) -> dict[str, Any]:
    answers = answers_by_item(problem)
    return (
        _cells(answers)
        | _rating_data(problem, answers)
        | {
            "n_persons": problem.n_persons,
            "bin_size": np.bincount(answers["bins"], minlength=2 * problem.n_items),
            "person": answers["answerer"] + 1,
        }
    )


def _marginal_data(problem: Problem, coordinates: Whitened) -> dict[str, Any]:
    data, root = pattern_design(problem), coordinates.root
    count, name = ("n_rotated", "rotation") if root.ndim == 2 else ("n_scaled", "scales")
    group, row = population_columns(problem)
    return (
        data
        | _cells(data)
        | {
            **_listed("n_partial", "partial", data["partial"]),
            **_listed("n_columns", "column_group", group),
            "column_effect": row + 1,
            "fixed_location": coordinates.known_logits,
            "least_log_sd": float(np.log(data.get("least_sd", 1))),
            "n_nodes": data["nodes"].size,
            "n_patterns": data["counts"].size,
            "design": data["design"].astype(float if problem.responses.persons.terms else np.int8),
            "n_centred": len(root),
            "centre": coordinates.centre,
            count: len(root),
            name: root,
        }
    )


def _prior_data(problem: Problem) -> dict[str, Any]:
    priors = problem.priors
    assert priors is not None
    return {
        "population_prior": [LOG_SD_PRIOR, MEAN_PRIOR],
        "slope_is_log_normal": int(priors.slope.family == "log-normal"),
        "on_difficulty": int(priors.on_difficulty),
        "guess_is_beta": int(priors.guess.family == "beta"),
        "slip_is_beta": int(priors.slip.family == "beta"),
        "slope_prior": list(priors.slope[1:]),
        "location_prior": list(priors.location[1:]),
        "guess_prior": list(priors.guess[1:]),
        "slip_prior": list(priors.slip[1:]),
        "prior_weights": np.array([weights or (0, 0) for weights in priors.weights], float),
    }
