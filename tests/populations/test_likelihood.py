"""Groups, covariates, anchors and Rasch's model, against their definitions and against mirt."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from native_helpers import differences
from scipy import stats

import ogive
from ogive.conformance.cases import Case
from ogive.conformance.reference_model import normals, probabilities
from ogive.data.person_facts import background_of
from ogive.likelihood.information import observed_information
from ogive.likelihood.marginal import MarginalLikelihood
from ogive.likelihood.mode import Objective, find_mode, position_of
from ogive.model.quadrature import Quadrature

GROUPS = "two groups and a covariate"
CASES = [
    Case("4pno", "default", missing=True, scale=GROUPS),
    Case("rasch", "default", scale=GROUPS),
    Case("3pl", "difficulty", scale="an anchor"),
]


@pytest.mark.parametrize("n_items", [6, 90], ids=["products", "logs"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_the_engine_is_the_integral_for_many_cells(n_items, dtype):
    rng, n_persons = np.random.default_rng(0), 1500
    answers = rng.integers(2, size=(n_persons, n_items))
    texts = [rng.integers(top, size=n_persons).astype(str).astype(object) for top in (4, 1000)]
    background = background_of(texts[0], None, {"x": texts[1]}, n_persons)
    responses = replace(ogive.Responses.from_matrix(answers), background=background)
    problem = ogive.Problem.build(responses, "3pl")
    values = np.where(
        problem.free, problem.start() + rng.uniform(0, 0.3, problem.free.shape), problem.fixed
    )
    nodes, (mean, sd) = np.linspace(-9, 9, 1801), normals(problem, values)
    right = probabilities(ogive.Model(4, True), values[:n_items], nodes)[..., 1, :]
    joint = np.exp(answers @ np.log(right) + (1 - answers) @ np.log1p(-right))
    expected = np.log(
        (joint * stats.norm.pdf(nodes, mean[:, None], sd[:, None])).sum(axis=1) * 0.01
    )
    likelihood = MarginalLikelihood(problem, Quadrature(90, -9, 9, 0.3, 3.0), dtype)
    assert likelihood.by_pattern(values)[problem.patterns.of_person] == pytest.approx(
        expected, abs=1e-4
    )
    exact = MarginalLikelihood(problem, Quadrature.even(200, 9))
    rates = differences(lambda x: exact.log_likelihood(x.reshape(values.shape)), values.ravel())
    assert likelihood.gradient(values)[1][problem.free] == pytest.approx(
        rates[problem.free.ravel()], abs=5e-3
    )


@pytest.mark.parametrize("case", CASES, ids=str)
@pytest.mark.parametrize("form", ["marginal", "joint"])
def test_gradients_match_their_densities(case, form):
    density = getattr(case.problem(), form)()
    position = np.random.default_rng(1).normal(-0.5, 0.3, density.size)
    assert density(position)[1] == pytest.approx(
        differences(lambda x: density(x)[0], position), abs=1e-4
    )


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_information_is_the_curvature(case):
    problem = replace(case, priors="weak").problem(2, 400)
    mode = find_mode(problem)
    objective, top = Objective(problem, mode.grid), position_of(mode.items, problem.layout)
    rows = []
    for at in np.flatnonzero(problem.free):
        step = 1e-5 * (np.arange(top.size) == at).reshape(top.shape)
        rows.append(
            (objective.at(top - step).gradient - objective.at(top + step).gradient)[problem.free]
            / 2e-5
        )
    found = observed_information(problem, mode, problem.free, lambda _: None)
    np.testing.assert_allclose(np.tril(found), np.tril(rows), atol=1e-3)


def split_by(frame, column, items):
    """These items get parameters of their own in each group."""
    parts = {
        f"{item}:{level}": frame[item].where(frame[column] == level)
        for item in items
        for level in frame[column].unique()
    }
    return frame.drop(columns=items).assign(**parts)


FITS = {
    "aggression.rasch": {"drop": "gender,anger"},
    "aggression.rasch-gender": {"drop": "anger", "group": "gender"},
    "aggression.rasch-regression": {"covariates": "anger,gender"},
    "msatb.2pl-gender": {"group": "gender", "reference_group": "male"},
    "msatb.2pl-gender-item49": {"group": "gender", "reference_group": "male"},
    "mathexam.rasch-batch": {"group": "batch"},
    "mathexam.rasch-batch-anchored": {"group": "batch"},
    "kb36.2pl-concurrent": {"group": "form", "reference_group": "Y"},
    "kb36.rasch-concurrent": {"group_by_form": True},
    "pisa-read.2pl": {"drop": "female,hisei,migra"},
    "pisa-read.2pl-regression": {"covariates": "female,hisei,migra"},
    "pisa-read.rasch-regression": {"covariates": "female,hisei,migra"},
}


@pytest.mark.filterwarnings("ignore::ogive.console.OgiveWarning")
@pytest.mark.parametrize("name", FITS)
def test_the_maximum_is_mirts(shared_data, name):
    folder, (file, _, kind) = shared_data / "models", name.partition(".")
    frame = pd.read_csv(folder / f"{file}.csv")
    if file == "aggression":
        frame.iloc[:, 2:], frame["anger"] = (frame.iloc[:, 2:] > 0) * 1, frame["anger"] - 20
    if kind.endswith(("item49", "anchored")):
        apart = (
            ["Item49"] if file == "msatb" else list(frame.columns[2:][[0, 4, 5, 6, 7, 8, 10, 11]])
        )
        frame = split_by(frame, FITS[name]["group"], apart)
    fit = ogive.fit(frame, kind.partition("-")[0], "em", priors="none", **FITS[name])
    wanted = pd.read_csv(folder / "reference.csv", index_col="fit").loc[name]
    assert fit.record["info"][0]["log_likelihood"] == pytest.approx(
        wanted["log_likelihood"], abs=0.002
    )
    theirs = pd.read_csv(folder / "fits" / f"{name}.csv", dtype={"group": str}).dropna(
        subset="free"
    )
    ours, population = (
        ogive.export(fit).set_index("item"),
        fit.population.set_index("parameter")["mean"],
    )
    terms = fit.problem.responses.persons.terms
    # mirt's origin is where the covariates are 0, and ours where they are average.
    ours["d"] -= ours["a1"] * sum(population[term.name] * term.centre for term in terms)
    items = theirs[theirs["class"] == "dich"]
    labels = np.where(
        items["item"].isin(ours.index), items["item"], items["item"] + ":" + items["group"]
    )
    found = [
        ours.loc[label, parameter]
        for label, parameter in zip(labels, items["parameter"], strict=True)
    ]
    assert found == pytest.approx(items["refined"].tolist(), abs=0.005)
    free = fit.population[fit.population["sd"] > 0]
    values = np.where(free["parameter"] == "sd", free["mean"] ** 2, free["mean"])
    assert sorted(values) == pytest.approx(
        sorted(theirs.loc[theirs["class"] != "dich", "refined"]), abs=0.005
    )
