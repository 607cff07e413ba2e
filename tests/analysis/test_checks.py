import tracemalloc

import numpy as np
import pytest
from hard_cases import answers_to, in_booklets, true_items
from scipy import special, stats

import ogive
from ogive.analysis.checks import local_dependence as pairs
from ogive.analysis.checks import predictive as rules
from ogive.analysis.checks.predictive import run_checks
from ogive.data.responses import Responses
from ogive.likelihood.mode import find_mode
from ogive.model.curves import probabilities
from ogive.model.problem import Problem


def planted(n_persons, rng):
    """q4 is easy for the weakest too; q8 repeats q7 a third of the time."""
    ability, items = rng.normal(size=n_persons), true_items(24, "3pno", rng)
    items[6:8, :2] = 1, 0
    matrix = answers_to(items, ability, rng)
    matrix[:, 3] = rng.random(n_persons) < special.ndtr(ability) + 0.6 * (ability < -1)
    matrix[:, 7] = np.where(rng.random(n_persons) < 1 / 3, matrix[:, 6], matrix[:, 7])
    return matrix


@pytest.mark.parametrize(
    ("sampler", "design"), [("collapsed", np.asarray), ("em", np.asarray), ("em", in_booklets)]
)
def test_planted_item_and_pair_are_flagged_and_nothing_else(sampler, design):
    matrix = design(planted(2000 if design is np.asarray else 6000, np.random.default_rng(1)))
    fit = ogive.fit(matrix, "3pno", sampler, chains=2, draws=150)
    flags = fit.item_table.set_index("item")["flags"]
    assert flags[flags != ""].to_dict() == {"q4": "misfit", "q7": "dependent", "q8": "dependent"}
    assert fit.checks.dependent[["item", "other"]].to_numpy().tolist() == [["q7", "q8"]]
    assert fit.checks.dependent["correlation"][0] > 0.15


def alarms(case, n_sets, estimate):
    """In how many data sets from the model each of the three checks raises any flag."""
    n_persons, n_items, model, design = case
    raised = np.zeros(3, int)
    for seed in range(n_sets):
        rng = np.random.default_rng([seed, n_items])
        items = true_items(n_items, model, rng)
        matrix = design(answers_to(items, rng.normal(size=n_persons), rng))
        problem = Problem.build(Responses.from_matrix(matrix), model)
        checks = run_checks(problem, estimate(problem, items), rng)
        raised += bool(checks.total_flags), checks.misfitting.any(), len(checks.dependent) > 0
    return raised


ESTIMATES = {
    # The hardest case, which a sample from a huge file approaches: no fitting hides any noise.
    "known": lambda problem, items: items[None],
    "mode": lambda problem, items: find_mode(problem, tolerance=1e-3).items[None],
    "posterior": lambda problem, items: (
        ogive.fit(
            ogive.load_dataset(problem.responses, screen=False), problem.model, chains=1, draws=200
        ).pooled
    ),
}
CASES = {
    "short": (600, 5, "2pno", np.asarray),
    "usual": (500, 16, "4pno", np.asarray),
    "booklets": (800, 24, "3pno", in_booklets),
    "wide": (80, 150, "2pno", np.asarray),
}


@pytest.mark.parametrize("estimate", ["known", "mode"])
def test_few_false_alarms(estimate):
    raised = sum(alarms(case, 10, ESTIMATES[estimate]) for case in CASES.values())
    assert raised.max() <= stats.binom.ppf(0.99, 40, rules.LEVEL)


@pytest.mark.slow
@pytest.mark.parametrize("estimate", ESTIMATES)
def test_share_of_false_alarms(estimate):
    n_sets = 25 if estimate == "posterior" else 100
    cases = [name for name in CASES if (name, estimate) != ("wide", "posterior")]
    raised = np.array([alarms(CASES[name], n_sets, ESTIMATES[estimate]) for name in cases])
    print(f"{estimate}: totals, items, pairs in {n_sets} sets each:", cases, raised.tolist())
    assert raised.max() <= stats.binom.ppf(0.999, n_sets, rules.LEVEL)
    assert raised.sum(axis=0).max() <= stats.binom.ppf(0.99, n_sets * len(cases), rules.LEVEL)


def test_item_p_values_are_uniform_when_the_items_are_known():
    rng = np.random.default_rng(2)
    items = true_items(200, "4pno", rng)
    matrix = answers_to(items, rng.normal(size=4000), rng)
    matrix[rng.random(matrix.shape) < 0.85] = np.nan
    checks = run_checks(Problem.build(Responses.from_matrix(matrix)), items[None], rng)
    assert stats.kstest(checks.item_fit.p_value, "uniform").pvalue > 0.01
    z = checks.pairs.correlation * np.sqrt(checks.pairs.persons)
    assert 0.8 < z.std() < 1


def test_expected_extreme_scores_match_direct_integration():
    rng = np.random.default_rng(3)
    items = true_items(8, "4pno", rng)
    matrix = in_booklets(answers_to(items, rng.normal(size=400), rng))
    matrix[0] = np.nan
    checks = run_checks(Problem.build(Responses.from_matrix(matrix)), items[None], rng)
    nodes, weights = special.roots_hermitenorm(80)
    right = probabilities(items, nodes, False)
    for extreme, chance, answer in (
        (checks.none_right, 1 - right, 0),
        (checks.all_right, right, 1),
    ):
        rows = [chance[~np.isnan(row)].prod(axis=0) @ weights / weights.sum() for row in matrix[1:]]
        assert extreme.expected == pytest.approx(sum(rows), rel=1e-3)
        assert extreme.observed == np.sum(np.nanmean(matrix[1:], axis=1) == answer)
    assert checks.totals.observed.sum() == checks.n_persons == 399


def test_a_few_absentees_in_a_long_test_are_flagged():
    rng = np.random.default_rng(4)
    matrix = answers_to(true_items(30, "3pno", rng), rng.normal(size=1500), rng)
    matrix[:15] = 0
    assert "no answer right" in ogive.fit(matrix, "3pno", "em").checks.total_flags[0]


def test_two_populations_are_flagged():
    rng = np.random.default_rng(5)
    ability = rng.normal(0, 0.3, 2000) + rng.choice([-1, 1], 2000)
    fit = ogive.fit(answers_to(true_items(25, "2pno", rng), ability, rng), "2pno", "em")
    assert "Total scores are not spread as the model predicts." in fit.checks.total_flags


def test_total_scores_of_a_two_stage_test_are_not_judged(tmp_path):
    rng = np.random.default_rng(7)
    matrix = answers_to(true_items(24, "2pno", rng), rng.normal(size=3000), rng)
    assert not ogive.fit(in_booklets(matrix), "2pno", "em").checks.targeted
    strong = matrix[:, :8].sum(axis=1) > 4
    matrix[strong, 8:16] = matrix[~strong, 16:] = np.nan
    checks = ogive.fit(matrix, "2pno", "em", out=tmp_path).checks
    assert checks.targeted and checks.totals.p_value < 0.01
    assert checks.total_flags == []
    assert "Not checked" in (tmp_path / "report.html").read_text()


def test_absentees_file_is_flagged_and_the_clean_one_is_not(shared_data):
    flags = ogive.fit(shared_data / "inputs/absentees-scored-zero.csv").checks.total_flags
    assert flags[0].startswith("114 persons have no answer right")
    assert ogive.fit(shared_data / "inputs/clean.csv").checks.flags == []


def test_sparse_data_is_sampled_and_never_dense(monkeypatch):
    monkeypatch.setattr(rules, "MOST_RESPONSES", 60_000)
    monkeypatch.setattr(pairs, "MOST_ITEMS", 300)
    rng, n_persons, n_items = np.random.default_rng(6), 40_000, 1000
    items = true_items(n_items, "2pno", rng)
    item = (rng.integers(0, n_items - 6, n_persons)[:, None] + np.arange(6)).astype(np.int32)
    linear = items[item, 0] * rng.normal(size=(n_persons, 1)) - items[item, 1]
    correct = (rng.normal(size=item.shape) < linear).astype(np.int8)
    names = tuple(map(str, range(n_items)))
    parts = 6 * np.arange(n_persons + 1), item.ravel(), correct.ravel(), np.arange(n_persons)
    tracemalloc.start()
    checks = run_checks(Problem.build(Responses(*parts, names), "2pno"), items[None], rng)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (checks.n_persons, len(checks.pairs.items)) == (10_000, 300)
    assert len(checks.pairs.first) > 0
    assert peak < 8 * n_persons * n_items / 3
    assert checks.flags == []
