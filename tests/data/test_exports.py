"""Exported files give the clean file's result, at once or by one refusal's advice."""

import numpy as np
import pytest
from data_helpers import followed, load, refusal

KEY = "../inputs/choices.key.csv"
AT_ONCE = {
    **{
        f"choice-{kind}.csv": {"key": f"choice-{kind}.key.csv"}
        for kind in ("na", "na-is-key", "case", "bar")
    },
    **{name: {} for name in ("clean.csv.gz", "clean.parquet", "clean.rda", "records.jsonl")},
    **{name: {} for name in ("response-string.csv", "shared-surname.csv")},
    "../inputs/choices.csv": {"key": "CACADCBB"},
}
ADVISED = [
    *("key-row.csv", "bilog-key-line.dat", "moodle-grades.csv", "qualtrics.csv", "ticks.csv"),
    *("items-in-rows.csv", "patterns-freq.csv", "gradescope.csv", "word-item.csv", "canvas.csv"),
    *("zipgrade.csv", "google-forms.csv", "llm-long.csv", "fw-leftid.dat", "dexter-long.csv"),
    "omitted-declared.sav",
]


@pytest.fixture
def wanted(shared_data, monkeypatch):
    monkeypatch.chdir(shared_data / "exports")
    return load("../inputs/clean.csv").responses.to_matrix()


def assert_same(dataset, wanted, any_order=False):
    matrix = dataset.all_responses.to_matrix()[dataset.all_responses.answered > 0]
    order = (lambda rows: rows[np.lexsort(rows.T)]) if any_order else np.array
    np.testing.assert_array_equal(order(matrix), order(wanted))


@pytest.mark.parametrize("name", AT_ONCE)
def test_read_at_once(wanted, name):
    assert_same(load(name, **AT_ONCE[name]), wanted)


@pytest.mark.parametrize("name", ADVISED)
def test_read_by_the_advice(wanted, name):
    assert_same(followed(name), wanted, any_order=name == "patterns-freq.csv")


def test_with_their_keys(wanted):
    assert_same(load("../inputs/choices.csv", key="key-column.key.csv"), wanted)
    assert_same(load("dexter-long.csv", key=KEY), wanted)
    for name in ("key-row.csv", "bilog-key-line.dat"):
        assert_same(followed(name, key=KEY), wanted)


def test_the_other_data(wanted):
    message = refusal("omits.csv", key="omits.key.csv")
    assert "--wrong blank" in message
    assert "--missing blank" in message
    assert followed("mixed.csv", cut=2).responses.n_items == 20
    assert followed("mixed.csv").responses.n_items == 20
    assert load("late-three-names.csv", screen=False).responses.person_ids[0] == "P 0001"
