import numpy as np
import pytest
from data_helpers import as_choices, assert_holds, flagged, load, refusal

from ogive.api.simulate import simulate
from ogive.data import screening


def turned(frame, names):
    return frame.assign(**{name: 1 - frame[name] for name in names})


def test_the_item_table_has_the_classical_statistics(clean):
    table, items = load(clean).item_table().set_index("item"), clean.iloc[:, 1:]
    rest = items.rsub(items.sum(axis=1), axis=0)
    np.testing.assert_allclose(table["item_rest"], items.corrwith(rest))
    np.testing.assert_allclose(table["proportion_correct"], items.mean())
    assert set(table["answers"]) == {300}


def test_unestimable_items_and_empty_persons_keep_their_places(clean):
    frame = clean.astype(dict.fromkeys(clean.columns[1:], float)).assign(q2=1.0, q5=np.nan)
    frame.iloc[4, 1:] = np.nan
    dataset = load(frame)
    assert_holds(dataset, frame)
    assert list(dataset.item_table()["flags"]) == ["", "constant", "", "", "empty", "", "", ""]
    assert list(dataset.estimated) == [name not in ("q2", "q5") for name in dataset.item_names]
    fitted = frame.drop(columns=["id", "q2", "q5"])
    assert dataset.responses.item_names == tuple(fitted)
    np.testing.assert_array_equal(dataset.responses.to_matrix(), fitted)
    assert "0005" in dataset.findings[-1].message
    assert load(frame, screen=False).responses.n_items == 8


def test_too_little_to_fit(clean):
    assert "Only two items" in refusal(clean.iloc[:, :3])
    one_each = clean.iloc[:, 1:].where(np.arange(300)[:, None] % 8 == np.arange(8))
    assert "Nobody answered more than one" in refusal(one_each)


def test_a_reversed_item(clean):
    frame = turned(clean, ["q4"])
    assert "--reverse q4," in refusal(frame)
    assert_holds(load(frame, reverse="q4"), clean)
    assert_holds(load(frame, drop="q4"), clean.drop(columns="q4"))
    for keep in ("q4", "all"):
        assert flagged(load(frame, keep=keep), "reversed") == ["q4"]
    assert "no --reverse" in refusal(clean, reverse="q4")


def test_half_of_the_items_reversed():
    frame = turned(simulate("example", 1000, seed=0).data, ["q1", "q3", "q5", "q7"])
    message = refusal(frame)
    assert "--reverse q1,q3,q5,q7" in message or "--reverse q2,q4,q6,q8" in message


def test_reversed_items_in_a_sample_of_booklets(monkeypatch):
    monkeypatch.setattr(screening, "_SAMPLE", 0)
    frame = simulate("educational", 20_000, seed=0).data
    frame = frame.where((np.arange(20_000)[:, None] % 4 * 5 + np.arange(20)) % 20 < 10)
    assert not flagged(load(frame), "reversed")
    assert "--reverse q8,q15," in refusal(turned(frame, ["q8", "q15"]))


@pytest.mark.parametrize(("scenario", "persons"), [("psychological", 60), ("tobacco-alcohol", 150)])
def test_small_sound_samples_are_not_refused(scenario, persons):
    datasets = [load(simulate(scenario, persons, seed=seed), keep="all") for seed in range(100)]
    assert not any(flagged(dataset, "reversed") for dataset in datasets)


def test_an_unrelated_column_is_named():
    frame = simulate("example", 1000, seed=0).data
    frame["female"] = np.random.default_rng(1).integers(2, size=1000)
    assert flagged(load(frame), "unrelated") == ["female"]


def test_a_distractor_that_beats_the_key():
    frame = simulate("example", 1000, seed=0).data
    choices = as_choices(frame.reset_index(names="id"))
    assert not load(choices, key=list("CACADCBB")).findings
    dataset = load(choices, key=list("CACBDCBB"), keep="all")
    assert flagged(dataset, "distractor") == ["q4"]
    assert "q4: option A, which" in refusal(choices, key=list("CACBDCBB"))


def test_names_cannot_steer_a_terminal(clean):
    message = refusal(turned(clean, ["q4"]).rename(columns={"q4": "a\x1b[2Jb"}))
    assert "\x1b" not in message
    assert "\\x1b" in message
