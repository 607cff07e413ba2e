"""The engine on ordered items, against plain NumPy and against mirt's maxima."""

import numpy as np
import pandas as pd
import pytest
from native_helpers import differences

import ogive
from ogive.conformance.cases import Case
from ogive.conformance.reference_model import NODES, person_masses, probabilities
from ogive.kernels.reparametrisation import constrained, unconstrain
from ogive.likelihood.marginal import MarginalLikelihood
from ogive.model.curves import category_curves
from ogive.model.prior_draws import sample_prior
from ogive.model.quadrature import Quadrature

pytestmark = pytest.mark.filterwarnings("ignore::ogive.console.OgiveWarning")
each_model = pytest.mark.parametrize("model", ["graded", "gpcm", "4pl+graded", "3pl+gpcm"])


@each_model
def test_the_likelihood_is_the_plain_sum_and_the_gradients_match(model):
    problem = Case(model, "weak", missing=True).problem(2).on_grid(Quadrature.even(len(NODES)))
    items = sample_prior(problem, rng := np.random.default_rng(1))
    found = MarginalLikelihood(problem, problem.grid).log_likelihood(items)
    assert found == pytest.approx(np.log(person_masses(problem, items)[1].sum(axis=1)).sum())
    curves = category_curves(problem.model, items, NODES).swapaxes(0, 1)
    assert curves == pytest.approx(probabilities(problem.model, items, NODES), abs=1e-12)
    assert constrained(problem, unconstrain(problem, items)) == pytest.approx(items)
    marginal, joint = problem.marginal(), problem.joint()
    ability = rng.normal(size=problem.n_persons)
    for density, at in (
        (marginal, marginal.position(items)),
        (joint, joint.position(items, ability)),
    ):
        expected = differences(lambda x, density=density: density(x)[0], at)
        assert density(at)[1] == pytest.approx(expected, rel=1e-4, abs=1e-5)


def test_with_two_categories_both_families_are_the_2pl():
    data = ogive.simulate("example", model="2pl", seed=1).data
    first, *others = (ogive.fit(data, model, "em").items for model in ("2pl", "graded", "gpcm"))
    for other in others:
        pd.testing.assert_frame_equal(other, first, atol=1e-6)


REFERENCES = {
    **{f"science.{model}": {} for model in ("gpcm", "graded", "pcm")},
    **{f"anxiety.{model}": {"items": "R*"} for model in ("gpcm", "graded")},
    **{f"aggression.{model}": {"drop": "gender,anger"} for model in ("graded", "pcm")},
    "anxiety.graded-age": {"items": "R*", "group": "age", "reference_group": "under65"},
    "czmatura.gpcm": {"drop": "gymnasium"},
    "depression.graded": {},
    "depression.graded-anchored": {"anchor": "depression.anchors.csv"},
}


def maximum(folder, name):
    file, model = name.split(".")
    options = {key: folder / x if key == "anchor" else x for key, x in REFERENCES[name].items()}
    return ogive.fit(folder / f"{file}.csv", model.split("-")[0], "em", priors="none", **options)


@pytest.mark.parametrize("name", REFERENCES)
def test_maxima_and_their_errors_are_mirts(shared_data, name):
    fit = maximum(folder := shared_data / "models", name)
    row = pd.read_csv(folder / "reference.csv", index_col="fit").loc[name]
    assert fit.record["info"][0]["log_likelihood"] == pytest.approx(row.log_likelihood, abs=0.01)
    assert fit.problem.layout.size == row.parameters
    theirs = pd.read_csv(folder / f"fits/{name}.csv").drop_duplicates(["item", "parameter"])
    theirs = theirs.replace({"parameter": {"d": "d1"}}).set_index(["item", "parameter"])
    ours = ogive.export(fit).set_index("item").drop(columns=["g", "u"], errors="ignore")
    if "d" in ours:
        ours["d1"] = ours["d1"].fillna(ours.pop("d"))
    ours = ours.stack().dropna()
    assert ours.to_numpy() == pytest.approx(theirs["refined"][ours.index].to_numpy(), abs=0.01)
    errors = theirs["se"].xs("a1", level=1).dropna()
    slopes = fit.items.query("parameter == 'slope'").set_index("item")["sd"]
    assert slopes[errors.index].to_numpy() == pytest.approx(errors.to_numpy(), rel=0.02)


@pytest.mark.parametrize("name", ["science.graded", "anxiety.graded"])
def test_total_score_tables_are_mirts(shared_data, name):
    table = ogive.table(maximum(shared_data / "models", name))
    theirs = pd.read_csv(shared_data / f"models/tables/{name}.sumscores.csv")
    expected = theirs[["Sum.Scores", "F1", "SE_F1"]].to_numpy()
    assert table[["total", "ability", "sd"]].to_numpy() == pytest.approx(expected, abs=0.01)


def test_anchors_reproduce_the_published_crosswalk(shared_data):
    fit = maximum(shared_data / "models", "depression.graded-anchored")
    table = ogive.table(fit, items="CESD*", scale="mean=50,sd=10")
    published = pd.read_csv(shared_data / "models/tables/depression.published-crosswalk.csv")
    assert table["total"].tolist() == published["cesd_sum"].tolist()
    assert (table["scale_score"] - published["t_score"])[:51].abs().max() <= 0.3
