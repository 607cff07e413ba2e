import json

import numpy as np
import pytest
from data_helpers import as_choices, as_long, assert_holds, flagged, load, refusal

from ogive import DataOptions, InputError
from ogive.data.dataset import load_for_scoring

KEY = dict(zip([f"q{number}" for number in range(1, 9)], "CACADCBB", strict=True))


def test_missing_and_wrong_codes(clean, save):
    coded = clean.astype(object)
    coded.loc[60:65, "q3"] = [9, 9, 99, "NA", ".", ""]
    path = save(coded)
    message = refusal(path)
    assert "Row 62, column q3" in message
    assert "q3: 9 (2×), 99 (1×)" in message
    assert "--missing 9,99" in message
    expected = clean.astype({"q3": float})
    expected.loc[60:65, "q3"] = np.nan
    assert_holds(load(path, missing="9,99"), expected)
    expected.loc[[62, 65], "q3"] = 0
    assert_holds(load(path, missing=9, wrong="99,blank"), expected)
    assert "both claim 9" in refusal(path, missing=9, wrong="9.0")


def test_an_omitted_answer_stays_wrong_on_a_reversed_item(clean):
    turned = clean.assign(q3=1 - clean["q3"])
    turned.loc[:9, "q3"], clean.loc[:9, "q3"] = 9, 0
    assert_holds(load(turned, wrong=9, reverse="Q3"), clean)


def test_other_codings(clean, save):
    path = save(clean.replace({0: 1, 1: 2}))
    assert "--recode 1=0,2=1" in refusal(path)
    assert_holds(load(path, recode={1: 0, 2: 1}), clean)
    words = clean.replace({0: "Never", 1: "often"}).replace({"q2": {"often": "daily"}})
    assert_holds(dataset := load(save(words), recode="never=0,other=1"), clean)
    assert "Scored as 1: daily, often" in dataset.findings[0].message
    ratings = clean.replace({0: 1, 1: 4}).replace({"q2": {4: 2}})
    assert_holds(load(ratings, cut=2), clean)
    assert_holds(load(ratings.rename(columns={"id": "code"}), cut=2), clean)
    assert "holds 'often', which is not a number" in refusal(
        words[["q1"]].replace("Never", 0), cut=1
    )


def test_columns_that_are_no_items(clean, save):
    path = save(clean.assign(total=clean.iloc[:, 1:].sum(axis=1)))
    assert "--drop total" in refusal(path)
    assert_holds(load(path, drop="total"), clean)
    assert "--drop names totl" in refusal(path, drop="totl")
    for frame, options in ((clean, {}), (as_choices(clean), {"key": KEY})):
        assert_holds(dataset := load(frame.assign(school="North"), **options), clean)
        assert flagged(dataset, "words") == ["school"]


@pytest.mark.parametrize(
    "text",
    [
        "q1,q2,q3,q4,q5,q6,q7,q8\nC,A,C,A,D,C,B,B\n",
        "Key, form B\nid;Q8;Q2;Q3;Q4;Q5;Q6;Q7;Q1\nkey;b;a;c;a;d;c;b;c\n",
        "item,key\n" + "".join(f"{item},{choice}\n" for item, choice in reversed(KEY.items())),
        "C A C A D C B B",
        "\n".join("CACADCBB"),
        "CACADCBB\n",
    ],
)
def test_key_files(clean, save, text):
    dataset = load(save(as_choices(clean)), key=save(text, "key.csv"))
    assert_holds(dataset, clean)
    assert {item: choice.upper() for item, choice in dataset.options.key.items()} == KEY


def test_keys(clean):
    choices = as_choices(clean)
    assert "--key" in refusal(choices)
    assert_holds(load(as_long(choices), key="C,A,C,A,D,C,B,B"), clean)
    either = clean.assign(q1=choices["q1"].isin(["A", "C"]))
    assert_holds(load(choices, key=KEY | {"q1": ["A", "C"]}), either)
    assert "3 choices for 8 items" in refusal(choices, key="A,B,C")
    assert "no choice for q8" in refusal(choices, key=KEY | {"q8": ""})
    assert "same codes" in refusal(clean, key=KEY)
    choices.loc[0, "q1"] = "*"
    assert "right for no item: *" in load(choices, key=KEY).findings[0].message


@pytest.mark.parametrize(
    "options",
    [
        {"cut": "x"},
        {"recode": "1=2"},
        {"layout": "id=1-4"},
        {"key": "A,B", "cut": 1},
        {"long": "a"},
    ],
)
def test_options_that_make_no_sense(options):
    with pytest.raises(InputError, match="--"):
        DataOptions(**options)


def test_new_persons_are_scored_as_the_fit_was(clean, save):
    choices = as_choices(clean).rename(columns={"id": "code"}).assign(age=17)
    choices.loc[0, "q2"] = "9"
    key = save("\n".join(f"{item},{choice}" for item, choice in KEY.items()), "key.csv")
    fitted = load(save(choices), key=key, missing=9, reverse="q1,q4", keep="all", drop="age")
    stored = DataOptions.from_json(json.loads(json.dumps(fitted.to_json()))["options"])
    key.unlink()
    new = (
        choices.loc[:2, ["q4", "age", "q2", "code", "q7"]]
        .assign(q9="A")
        .rename(columns={"q4": "Q4"})
    )
    scored = load_for_scoring(save(new), fitted.item_names, stored)
    expected = clean[:3].assign(q4=1 - clean["q4"]).astype({"q2": float})
    expected[["q1", "q3", "q5", "q6", "q8"]] = expected.loc[0, "q2"] = np.nan
    assert_holds(scored, expected)
    assert flagged(scored, "ignored") == ["q9"]
    assert flagged(scored, "absent") == ["q1", "q3", "q5", "q6", "q8"]
    again = load_for_scoring(fitted, fitted.item_names, stored)
    assert again.responses.digest == fitted.responses.digest
    with pytest.raises(InputError, match="None of the fit's items"):
        load_for_scoring(new[["code", "q9"]], fitted.item_names, stored)
    with pytest.raises(InputError, match="same codes"):
        load_for_scoring(clean, fitted.item_names, stored)


def test_one_new_person_without_a_header(clean, save):
    fitted = load(save(clean.to_csv(header=False, index=False)))
    new = save(clean[:1].to_csv(header=False, index=False))
    assert_holds(load_for_scoring(new, fitted.item_names, fitted.options), clean[:1])
