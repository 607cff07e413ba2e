import numpy as np
import pandas as pd
import pytest
from data_helpers import assert_holds, flagged, load, refusal


@pytest.fixture
def inputs(shared_data, monkeypatch):
    monkeypatch.chdir(shared_data / "inputs")
    return pd.read_csv("clean.csv", dtype={"id": str})


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("clean.csv", {}),
        ("long.csv", {}),
        ("py-irt.jsonlines", {}),
        ("fixed-width.dat", {"layout": "id=1-4,responses=7-14"}),
        ("choices.csv", {"key": "choices.key.csv"}),
        ("coded-1-2.csv", {"recode": "1=0,2=1"}),
        ("total-column.csv", {"drop": "total"}),
        ("one-reversed.csv", {"reverse": "q3"}),
        ("half-reversed.csv", {"reverse": "q1,q3,q5,q7"}),
    ],
)
def test_the_same_as_the_clean_file(inputs, name, options):
    assert_holds(dataset := load(name, **options), inputs)
    assert not dataset.findings


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("fixed-width.dat", "--layout id=1-5,responses=7-14"),
        ("choices.csv", "--key"),
        ("coded-1-2.csv", "--recode 1=0,2=1"),
        ("missing-9-99.csv", "q3: 9 (18×)\n  q6: 99 (11×)"),
        ("total-column.csv", "--drop total"),
        ("one-reversed.csv", "--reverse q3,"),
        ("half-reversed.csv", "--reverse q1,q3,q5,q7,"),
        ("long-duplicates.csv", "0001 and q4 in rows 5, 2402; 0007 and q3"),
        ("two-items.csv", "do not identify the model"),
    ],
)
def test_refused(inputs, name, words):
    assert words in refusal(name)


def test_the_other_inputs(inputs):
    for name in ("r-row-names.csv", "no-header.dat", "constant-and-empty-items.csv"):
        assert load(name).responses.digest == load(inputs).responses.digest
    table = load("constant-and-empty-items.csv").item_table()
    assert list(table["item"][~table["estimated"]]) == ["q9", "q10"]
    assert load("missing-9-99.csv", missing="9,99").responses.n_responses == 2400 - 29
    responses = load("missing-tokens-and-empty-person.csv").responses
    assert list(responses.person_ids) == list(inputs["id"])
    assert list(responses.person_ids[responses.answered == 0]) == ["0005"]
    assert flagged(load("binary-covariate.csv"), "unrelated") == ["female"]
    assert load("absentees-scored-zero.csv").responses.n_persons == 300
    assert load("odd-names.csv").item_names[:4] == ("=1+1", "<b>q2</b>", "第三题", "cost $5 or $_6")


def test_no_real_file_is_refused_or_changed(shared_data):
    paths = sorted((shared_data / "real").glob("*.csv"))
    assert paths
    for path in paths:
        expected = pd.read_csv(path).to_numpy(float)
        np.testing.assert_array_equal(load(path).all_responses.to_matrix(), expected)
