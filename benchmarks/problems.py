"""The data that the benchmarks share. Real files are found through OGIVE_TEST_DATA."""

import os
import resource
from pathlib import Path

import numpy as np

from ogive import DataOptions, Problem, Responses
from ogive.data.dataset import load_dataset
from ogive.model.curves import probabilities
from ogive.model.simulation import simulate_responses, suited
from ogive.model.spec import Model

DATA = Path(__file__).parent / "data"

# The files of models/ that have ordered items, and their columns about persons.
RATINGS = {
    "science": None,
    "anxiety": "age,gender,education",
    "aggression": "gender,anger",
    "czmatura": "gymnasium",
    "depression": None,
}


def from_file(name):
    own = DATA / f"{name}.csv"
    if own.exists():
        return load_dataset(own).responses
    if "OGIVE_TEST_DATA" not in os.environ:
        raise SystemExit(f"Set OGIVE_TEST_DATA to a folder that holds real/{name}.csv.")
    if name in RATINGS:
        path = Path(os.environ["OGIVE_TEST_DATA"], "models", f"{name}.csv")
        return load_dataset(path, DataOptions(drop=RATINGS[name]), ordered=True).responses
    return load_dataset(Path(os.environ["OGIVE_TEST_DATA"], "real", f"{name}.csv")).responses


def true_items(n_items, model, rng):
    model = Model.named(model)
    line = rng.uniform(0.5, 2, n_items), rng.normal(size=n_items)
    items = np.column_stack([*line, *rng.uniform(0.05, 0.25, (2, n_items))])
    items[:, :2] *= model.scale
    items[:, model.n_parameters :] = 0
    return items


def simulated(n_persons, n_items, model, seed=1):
    rng = np.random.default_rng(seed)
    items = suited(true_items(n_items, model, rng), model := Model.named(model))
    return simulate_responses(items, rng.normal(size=n_persons), model, rng)


def simulated_sparse(n_persons, n_items, n_answers, model, seed=1):
    """Each person answers one item at random from each of `n_answers` runs of items."""
    rng = np.random.default_rng(seed)
    items, logistic = true_items(n_items, model, rng), Model.named(model).logistic
    edges = np.linspace(0, n_items, n_answers + 1).astype(np.int32)
    item = rng.integers(edges[:-1], edges[1:], (n_persons, n_answers), dtype=np.int32)
    ability, correct = rng.normal(size=(n_persons, 1, 1)), np.empty(item.shape, np.int8)
    for answer in range(n_answers):
        chance = probabilities(items[item[:, [answer]]], ability, logistic).ravel()
        correct[:, answer] = rng.random(n_persons) < chance
    names = tuple(f"q{number}" for number in range(1, n_items + 1))
    offsets = np.arange(n_persons + 1) * n_answers
    return Responses(offsets, item.ravel(), correct.ravel(), np.arange(n_persons), names)


def four_parameter_problem(name):
    """The 4PNO, under the `educational` priors for that scenario and otherwise the default."""
    responses = simulated(1000, 60, "4pno") if name == "1000x60" else from_file(name)
    return Problem.build(responses, "4pno", "educational" if "educational" in name else "weak")


def peak_gigabytes():
    """Of this process, on Linux."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def named_problem(name, model):
    """Under the default priors."""
    return Problem.build(named_data(name, model), model)


def named_data(name, model, seed=1):
    """A file; or simulated persons x items, as in 1000x60, and perhaps x booklets."""
    if not name.replace("x", "").isdecimal():
        return from_file(name)
    n_persons, n_items, *booklets = map(int, name.split("x"))
    responses = simulated(n_persons, n_items, model, seed)
    return in_booklets(responses, *booklets) if booklets else responses


def in_booklets(responses, n_booklets):
    """The items form as many blocks, and each booklet holds two neighbouring ones."""
    block = np.arange(responses.n_items) % n_booklets
    unseen = (block - np.arange(responses.n_persons)[:, None]) % n_booklets > 1
    return Responses.from_matrix(np.where(unseen, np.nan, responses.to_matrix()))
