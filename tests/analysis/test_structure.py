"""The verdict on the test itself."""

import numpy as np
import pytest
from browser import opened
from hard_cases import answers, answers_to, in_booklets, names, passages, true_items, two_traits
from scipy import stats

import ogive
from ogive.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::ogive.console.OgiveWarning")


def structure(matrix, model="2pno", sampler="em"):
    return ogive.fit(matrix, model, sampler, keep="all").checks.structure


def test_coin_flips_are_the_first_thing_said(tmp_path, capsys):
    flips = np.random.default_rng(1).integers(2, size=(300, 15))
    np.savetxt(tmp_path / "data.csv", flips, "%d", ",", header=",".join(names(1, 15)), comments="")
    with pytest.raises(SystemExit):
        main(["fit", str(tmp_path / "data.csv"), "--model", "2pno", "--out", str(tmp_path / "out")])
    assert capsys.readouterr().out.startswith("These items measure nothing in common.")
    with opened(tmp_path / "out" / "report.html") as page:
        assert page.locator(".verdict").first.inner_text().startswith("These items measure nothing")
        assert page.locator(".verdict.good").count() == 0
    assert ogive.load(tmp_path / "out").reliability == 0


def test_items_that_run_against_each_other_do_have_something_in_common():
    matrix = two_traits(1, 300, (5, 5), (1.0, 1.0), correlation=-1)
    assert not structure(matrix).nothing_in_common


@pytest.mark.parametrize("design", [np.asarray, in_booklets])
def test_a_second_dimension_is_named_with_its_items(design):
    matrix = two_traits(1, 1200, (12, 12), (1.0, 1.0), correlation=0.5)
    found = structure(design(matrix[:, np.arange(24).reshape(2, 12).T.ravel()]))
    assert found.dimensions == (names(1, 24)[::2], names(1, 24)[1::2])
    assert not found.clusters


def test_a_second_dimension_shows_in_150_persons():
    sets = [two_traits(seed, 150, (15, 15), (1.0, 1.0), correlation=0.5) for seed in range(5)]
    assert all(structure(matrix, "4pno").dimensions for matrix in sets)


@pytest.mark.parametrize(("sizes", "sd"), [([5] * 6, 0.8), ([4] + [1] * 16, [1.3] + [0] * 16)])
def test_clusters_are_named_and_reliability_allows_for_them(sizes, sd):
    matrix, ability = passages(1, 3000, sizes, np.array(sd))
    fit = ogive.fit(matrix, "2pl", "em")
    ends = np.cumsum(sizes)
    true = [names(end - size + 1, end) for size, end in zip(sizes, ends, strict=True) if size > 1]
    assert (fit.checks.structure.clusters, fit.checks.structure.dimensions) == (true, ())
    achieved = np.corrcoef(fit.persons["ability"], ability)[0, 1] ** 2
    assert fit.reliability == pytest.approx(achieved, abs=0.02)
    assert fit.model_reliability > achieved + 0.03


@pytest.mark.parametrize(
    ("asymptotes", "simpler"), [((0, 0), "2pno"), ((0.2, 0), "3pno"), ((0, 0.1), None)]
)
def test_a_simpler_model_is_named_when_it_would_do(asymptotes, simpler):
    rng = np.random.default_rng(1)
    matrix = answers(rng, rng.normal(size=(3000, 1)), rng.uniform(0.8, 1.5, 20), asymptotes, 0.9)
    checks = ogive.fit(matrix, "4pno", "em").checks
    assert (checks.structure.simpler and checks.structure.simpler.name) == simpler
    assert checks.flags == []


CASES = {
    "short": (600, 5, "2pno", np.asarray),
    "small": (100, 12, "3pno", np.asarray),
    "usual": (500, 16, "4pno", np.asarray),
    "large": (5000, 30, "4pno", np.asarray),
    "booklets": (800, 24, "3pno", in_booklets),
    "wide": (80, 150, "2pno", np.asarray),
}


def alarms(case, n_sets, sampler):
    """Data sets from the model with nothing in common, a dimension, clusters, a simpler model."""
    n_persons, n_items, model, design = case
    raised = np.zeros(4, int)
    for seed in range(n_sets):
        rng = np.random.default_rng([seed, n_items])
        matrix = answers_to(true_items(n_items, model, rng), rng.normal(size=n_persons), rng)
        found = structure(design(matrix), model, sampler)
        flags = found.nothing_in_common, found.dimensions, found.clusters, found.simpler
        raised += list(map(bool, flags))
    return raised


def test_few_false_alarms():
    raised = sum(alarms(case, 8, "em") for case in CASES.values())
    assert raised.max() <= stats.binom.ppf(0.9, 8 * len(CASES), 0.05)


@pytest.mark.slow
@pytest.mark.parametrize(("sampler", "n_sets"), [("em", 200), ("collapsed", 40)])
@pytest.mark.parametrize("name", CASES)
def test_share_of_false_alarms(name, sampler, n_sets):
    raised = alarms(CASES[name], n_sets, sampler)
    print(f"{name}, {sampler}: nothing, dimension, clusters, simpler in {n_sets}: {raised}")
    assert raised.max() <= 0.05 * n_sets
