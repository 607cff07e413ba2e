import numpy as np
import pandas as pd
import pytest
from data_helpers import as_choices, flagged, load

import ogive

KEY = "CACADCBB"


def keyed_test(rng, n_persons=500, n_items=30):
    """Choices whose key is A throughout. Who does not know guesses, and not evenly."""
    ability = rng.normal(size=(n_persons, 1))
    slope, difficulty = rng.uniform(0.7, 2, n_items), rng.normal(size=n_items)
    knows = rng.logistic(size=(n_persons, n_items)) < slope * (ability - difficulty)
    guess = (rng.normal(0, 0.6, (n_items, 4)) + rng.gumbel(size=(*knows.shape, 4))).argmax(axis=2)
    return pd.DataFrame(np.array(list("ABCD"))[np.where(knows, 0, guess)])


def named(choices, key):
    findings = load(choices, key=key, keep="all").findings
    return [finding.message[:12] for finding in findings if finding.kind == "distractor"]


@pytest.mark.parametrize("n_tests", [20, pytest.param(200, marks=pytest.mark.slow)])
def test_a_miskey_is_named_and_a_sound_key_is_not(n_tests):
    rng = np.random.default_rng(14)
    tests = [keyed_test(rng) for _ in range(n_tests)]
    found = np.mean(["q5: option A" in named(test, "AAAAC".ljust(30, "A")) for test in tests])
    false = np.mean([bool(named(test, "A" * 30)) for test in tests])
    print(f"named {found:.1%}, false {false:.1%}")
    assert found >= 0.95
    assert false <= 0.05


def test_the_table_of_options(clean, tmp_path):
    choices = as_choices(clean)
    choices.loc[:9, "q1"] = None
    fit = ogive.fit(choices, sampler="em", key=KEY, wrong="blank", out=tmp_path / "f")
    table = fit.distractors.query("item == 'q1'").set_index("option")
    chosen = choices["q1"].fillna("(omitted)")
    assert table["key"].to_dict() == {option: option == "C" for option in set(chosen)}
    assert table["share"].to_dict() == pytest.approx(chosen.value_counts(normalize=True).to_dict())
    means = fit.persons["ability"].groupby(chosen).mean()
    assert table["mean_ability"].to_dict() == pytest.approx(means.to_dict())
    pd.testing.assert_frame_equal(ogive.load(tmp_path / "f").distractors, fit.distractors)
    assert len(pd.read_csv(tmp_path / "f" / "distractors.csv")) == 33
    assert 'id="options"' in (tmp_path / "f" / "report.html").read_text()
    assert not flagged(load(choices, key=KEY, wrong="blank"), "distractor")


def test_cronbachs_alpha(clean):
    items = clean.drop(columns="id")
    wanted = 8 / 7 * (1 - items.var().sum() / items.sum(axis=1).var())
    assert ogive.fit(clean, sampler="em").alpha == pytest.approx(wanted)
