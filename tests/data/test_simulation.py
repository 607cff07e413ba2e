import numpy as np
import pandas as pd
import pytest
from data_helpers import load
from scipy import special

from ogive import InputError, Model, check, simulate
from ogive.api.simulate import example
from ogive.data.fixes import resolve_fixes
from ogive.model import simulation
from ogive.model.simulation import scenario_items, simulate_responses


@pytest.mark.parametrize(("logistic", "curve"), [(False, special.ndtr), (True, special.expit)])
def test_responses_follow_the_curves(logistic, curve):
    items = scenario_items("example").to_numpy()
    abilities = np.repeat([-1.5, 0.0, 1.0], 20_000)
    matrix = simulate_responses(
        items, abilities, Model(4, logistic), np.random.default_rng(0)
    ).to_matrix()
    slope, threshold, guess, slip = items.T
    expected = guess + (1 - guess - slip) * curve(slope * abilities[::20_000, None] - threshold)
    errors = matrix.reshape(3, 20_000, -1).mean(axis=1) - expected
    assert np.abs(errors / np.sqrt(expected * (1 - expected) / 20_000)).max() < 4


def test_a_seed_repeats_whatever_the_chunks(monkeypatch):
    first = simulate("educational", 100)
    monkeypatch.setattr(simulation, "_CELLS_AT_ONCE", 70)
    assert simulate("educational", 100, seed=first.seed).data.equals(first.data)
    assert not simulate("educational", 100, seed=first.seed + 1).data.equals(first.data)


def test_the_psychological_items_have_the_papers_summaries():
    items = scenario_items("psychological").eval("difficulty = threshold / slope")
    published = {
        "slope": [1.15, 0.33, 0.72, 1.95],
        "difficulty": [0.40, 0.64, -0.50, 1.56],
        "guess": [0.04, 0.05, 0.00, 0.24],
        "slip": [0.26, 0.16, 0.05, 0.60],
    }
    summaries = items[list(published)].agg(["mean", "std", "min", "max"])
    np.testing.assert_allclose(summaries, pd.DataFrame(published), atol=0.005)
    assert items["guess"].corr(items["slip"]) == pytest.approx(-0.308, abs=0.001)
    assert len(items) == 23


def test_files_read_back_and_are_not_overwritten(tmp_path):
    out = tmp_path / "new" / "data.csv"
    made = simulate("example", 200, seed=1, model="3pl", out=out)
    assert load(out).responses.digest == load(made).responses.digest
    truth = scenario_items(tmp_path / "new" / "data.truth.csv")
    np.testing.assert_allclose(truth, made.truth, rtol=1e-5)
    assert not truth["slip"].any()
    out.unlink()
    with pytest.raises(InputError, match=r"truth\.csv exists already"):
        simulate("example", out=out)
    simulate("example", out=out, overwrite=True)
    assert sorted(path.name for path in out.parent.iterdir()) == ["data.csv", "data.truth.csv"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("educational", 10**12), "The limit is"),
        (("educational", 0), "--persons"),
        (("eductional", 10), "Choose from educational"),
        ((pd.DataFrame({"item": ["a"], "slope": -1, "threshold": 0}), 10), "slope above 0"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(InputError, match=message):
        simulate(*arguments)


def test_the_example_is_sound():
    dataset = example()
    assert (dataset.responses.n_persons, dataset.responses.n_items, dataset.findings) == (
        400,
        8,
        (),
    )


def test_fixes_are_matched_by_name_past_unestimated_items(clean, save):
    dataset = load(clean.iloc[:, :5].assign(q2=1))
    path = save("Item;Guess;Slip\nq4;0,2;\nq2;0,3;0\nq1;;0,1\n", "fix.csv")
    fixed = resolve_fixes(["guess=0.25", str(path)], dataset)
    np.testing.assert_array_equal(fixed["guess"], [0.25, 0.25, 0.2])
    np.testing.assert_array_equal(fixed["slip"], [0.1, np.nan, np.nan])
    for given in ([0.1, 0.2, None, 0.4], {"q4": 0.4, "q1": 0.1}):
        fixed = resolve_fixes({"guess": given}, dataset)
        np.testing.assert_array_equal(fixed["guess"], [0.1, np.nan, 0.4])
    assert resolve_fixes(None, dataset) == {}


@pytest.mark.parametrize(
    ("fix", "message"),
    [
        ("slope=1", "Only guess and slip"),
        ("guess=a", "must be a number"),
        ("guess=0,25", "Cannot read"),
        ("absent.csv", "There is no file"),
        ({"guess": {"q99": 0.2}}, "q99"),
        ({"guess": [0.2]}, "each of the 8 items"),
    ],
)
def test_bad_fixes(clean, fix, message):
    with pytest.raises(InputError, match=message):
        resolve_fixes(fix, load(clean))


def test_a_check_refuses_fixes_by_item():
    with pytest.raises(InputError, match="fix all items at one value"):
        check("collapsed", fix=pd.DataFrame({"item": ["q1"], "guess": [0.2]}))
