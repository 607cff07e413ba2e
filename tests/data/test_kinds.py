"""A small file of each kind that programs export, read at once or by one refusal's advice."""

import json

import numpy as np
import pandas as pd
import pytest
from data_helpers import as_choices, as_long, assert_holds, followed, load, refusal

KEY = "CACADCBB"


def same_scores(dataset, frame):
    wanted = frame.drop(columns="id").to_numpy(float)
    np.testing.assert_array_equal(dataset.all_responses.to_matrix(), wanted)


def worded(clean, right, *wrong):
    """Choices, with these words for those of q4."""
    frame = as_choices(clean)
    frame["q4"] = np.where(clean["q4"], right, np.resize(wrong, len(clean)))
    return frame, [*KEY[:3], right, *KEY[4:]]


@pytest.mark.parametrize(
    "words",
    [
        ("K", "Na", "Mg"),
        ("Na", "K", "Mg"),
        ("None", "Some", "All"),
        ("NULL", "zero", "undefined"),
        ("NaN", "Infinity", "0"),
        ("Bb", "BB", "bb"),
        ("CO", "Co", "C"),
        ("1.0", "1.00", "1"),
        ("x²", "x2", "2x"),
        ("|x|", "x", "-x"),
        ("P(A|B)", "P(B|A)", "P(A)"),
        ("a || b", "a && b", "a"),
        ("True", "1", "False"),
    ],
)
def test_a_choice_is_text(clean, save, words):
    frame, key = worded(clean, *words)
    key_file = save(pd.DataFrame([key], columns=frame.columns[1:]), "key.csv")
    assert_holds(dataset := load(save(frame), key=key_file), clean)
    assert_holds(load(save(frame), key=dataset.options.key), clean)


def test_spellings_that_lose_no_choice_are_one(clean, save):
    frame = as_choices(clean)
    frame.iloc[::7, 1:] = frame.iloc[::7, 1:].map(str.lower)
    assert_holds(load(save(frame), key=KEY), clean)


def test_a_choice_that_may_mean_missing_is_asked_about(clean, save):
    frame, key = worded(clean, "Yes", "No", "N/A")
    assert_holds(followed(save(frame), key=key), clean)
    absent = followed(save(frame), choice=1, key=key).responses
    assert absent.n_responses == 2400 - (frame["q4"] == "N/A").sum()


def omitting(clean):
    omitted = (clean.iloc[:, 1:] == 0) & (np.random.default_rng(0).random((300, 8)) < 0.2)
    return omitted.reindex(columns=clean.columns, fill_value=False)


def test_scattered_blanks_under_a_key_are_asked_about(clean, save):
    path = save(as_choices(clean).mask(omitted := omitting(clean)))
    assert_holds(followed(path, key=KEY), clean)
    assert_holds(followed(path, choice=1, key=KEY), clean.mask(omitted))


def test_a_booklet_design_needs_no_question_and_is_spared_by_the_advice(clean, save):
    absent = pd.DataFrame(False, clean.index, clean.columns)
    absent.iloc[::2, 1:4] = absent.iloc[1::2, 6:] = True
    choices = as_choices(clean).mask(absent)
    assert_holds(load(save(choices), key=KEY), clean.mask(absent))
    assert_holds(followed(save(choices.mask(omitting(clean))), key=KEY), clean.mask(absent))


@pytest.mark.parametrize("place", [0, 300])
@pytest.mark.parametrize(
    "row",
    [
        "Points Possible,1,1,1,1,1,1,1,1",
        "MAX,1,1,1,1,1,1,1,1",
        "Average,0.71,0.64,0.62,0.55,0.48,0.39,0.33,0.26",
        "Moyenne,0.71,0.64,0.62,0.55,0.48,0.39,0.33,0.26",
        ",214,193,185,166,143,117,99,77",
    ],
)
def test_a_row_that_is_no_person(clean, save, row, place):
    header, *lines = clean.to_csv(index=False).splitlines()
    lines.insert(place, row)
    assert_holds(followed(save("\n".join([header, *lines]))), clean)


@pytest.mark.parametrize("label", ["KEY", "Answer key", "correct"])
def test_a_row_that_is_the_key(clean, save, label):
    frame = as_choices(clean)
    path = save(pd.concat([pd.DataFrame([[label, *KEY]], columns=frame.columns), frame]))
    assert_holds(followed(path), clean)
    assert_holds(followed(path, key=KEY), clean)


def test_a_header_that_comes_again_where_files_were_joined(clean, save):
    assert_holds(
        followed(save(clean[:150].to_csv(index=False) + clean[150:].to_csv(index=False))), clean
    )


def test_a_surveys_further_headers(clean, save):
    header, *lines = clean.to_csv(index=False).splitlines()
    texts = ",".join(["Response ID", *(f"What is {n} + {n}?" for n in range(8))])
    assert_holds(load(save("\n".join([header, texts, *lines]))), clean)


@pytest.mark.parametrize("corner", ["item", ""])
def test_a_table_on_its_side(clean, save, corner):
    sideways = clean.set_index("id").T.rename_axis(corner)
    assert_holds(followed(save(sideways.to_csv())), clean)


@pytest.mark.parametrize("name", ["freq", "N", "Anzahl"])
def test_patterns_with_counts(clean, save, name):
    items = clean.drop(columns="id")
    dataset = followed(save(items.value_counts().reset_index(name=name)))
    found = pd.DataFrame(dataset.responses.to_matrix().astype(int), columns=items.columns)
    assert found.value_counts().to_dict() == items.value_counts().to_dict()


def test_weighted_marks_beside_a_total(clean, save):
    marks = clean.iloc[:, 1:] * [1, 2, 0.5, 1, 3, 2, 1, 5]
    assert_holds(
        followed(save(pd.concat([clean["id"], marks], axis=1).assign(Total=marks.sum(axis=1)))),
        clean,
    )


@pytest.mark.parametrize("tick", ["1", "x", "✓"])
def test_ticks(clean, save, tick):
    frame = clean.astype(str).replace({"1": tick, "0": ""})
    assert_holds(followed(save(frame)), clean)


def test_one_item_in_words(clean, save):
    assert_holds(followed(save(clean.assign(q8=clean["q8"].map({0: "No", 1: "Yes"})))), clean)


def test_a_reversed_item_is_cut_on_the_mirrored_scale(clean):
    rng, frame = np.random.default_rng(0), clean.copy()
    frame.iloc[:, 1:] = np.where(
        clean.iloc[:, 1:], *(rng.integers(*r, (300, 8)) for r in [(4, 6), (1, 4)])
    )
    frame[["q3", "q6"]] = 6 - frame[["q3", "q6"]]
    assert_holds(load(frame, cut=4, reverse="q3,q6"), clean)
    assert "unevenly" in refusal(frame, recode="1=0,2=0,3=0,4=1,5=1", reverse="q3,q6")


def test_no_option_makes_items_constant_in_silence(clean):
    frame = clean.copy()
    frame[["q7", "q8"]] = (
        clean[["q7", "q8"]] * 2 + (1 - clean[["q7", "q8"]]) * (clean.index % 2).to_numpy()[:, None]
    )
    assert_holds(followed(frame, cut=2), clean)
    assert "same score on q2" in refusal(as_choices(clean), key="CECADCBB")


def test_repeated_headers_matter_only_among_the_chosen_columns(clean, save):
    remarks = pd.DataFrame(np.arange(600).reshape(300, 2), columns=["seconds", "seconds"])
    assert_holds(load(save(pd.concat([clean, remarks], axis=1)), items="q*"), clean)
    assert "More than one column is named q1" in refusal(save(clean.rename(columns={"q2": "q1"})))


@pytest.mark.parametrize(
    "ending",
    ["csv.gz", "tsv.bz2", "csv.xz", "csv.zip", "parquet", "dta", "json", "jsonl", "rds", "rda"],
)
def test_formats(clean, tmp_path, ending):
    import rdata

    writers = {
        "parquet": clean.to_parquet,
        "dta": lambda path: clean.to_stata(path, write_index=False),
        "json": lambda path: clean.to_json(path, orient="records", indent=1),
        "jsonl": lambda path: clean.to_json(path, orient="records", lines=True),
        "rds": lambda path: rdata.write_rds(path, clean.astype({"id": object})),
        "rda": lambda path: rdata.write_rda(path, {"test": clean.astype({"id": object})}),
    }
    writers.get(ending, lambda path: clean.to_csv(path, index=False))(
        path := tmp_path / f"a.{ending}"
    )
    assert_holds(load(path), clean)
    path.write_bytes(path.read_bytes()[:-200])
    assert refusal(path).startswith(path.name)


@pytest.mark.parametrize(
    ("truly", "named", "words"),
    [
        ("a.csv.gz", "a.csv", "gzip"),
        ("a.parquet", "a.csv", "Parquet"),
        ("a.xlsx", "a.csv", "Excel"),
        ("a.csv", "a.xlsx", "This is text"),
        ("a.csv", "a.parquet", "This is text"),
    ],
)
def test_content_that_belies_its_name(clean, tmp_path, truly, named, words):
    writer = {"a.parquet": clean.to_parquet, "a.xlsx": clean.to_excel}.get(truly, clean.to_csv)
    writer(tmp_path / truly)
    assert words in refusal((tmp_path / truly).rename(tmp_path / named))


def test_an_item_named_by_two_columns(clean, save):
    long = as_long(clean)
    number = long.pop("item").str[1].astype(int) - 1
    records = long.assign(task=np.where(number < 4, "a", "b"), doc_id=number % 4)
    records = records.rename(columns={"id": "model", "resp": "acc"})
    dataset = followed(save("\n".join(map(json.dumps, records.to_dict("records"))), "a.jsonl"))
    same_scores(dataset, clean)
    assert dataset.item_names[3:5] == ("a/3", "b/0")


def test_numbered_items_in_a_last_column_are_no_strings_of_answers(clean):
    named = clean.set_axis(["id", *map(str, range(1001, 1009))], axis=1)
    long = named.melt("id", var_name="item", value_name="resp")
    assert_holds(load(long[["id", "resp", "item"]]), named)


def test_a_long_table_whose_items_stand_after_many_other_columns(clean):
    long = as_long(clean).assign(score=1)
    others = pd.DataFrame({f"note{number}": "a" for number in range(25)}, long.index)
    assert_holds(followed(pd.concat([others, long], axis=1)), clean)


def test_a_key_in_a_column_of_a_long_table(clean, save):
    long = as_long(as_choices(clean))
    long["right"] = long["item"].map(dict(zip(clean.columns[1:], KEY, strict=True)))
    assert_holds(load(save(long), key="right"), clean)


def test_answers_in_one_string(clean, save):
    strings = clean.iloc[:, 1:].astype(str).agg("".join, axis=1)
    assert_holds(load(save(clean[["id"]].assign(responses=strings))), clean)
    lines = [f"{number:<5}{string}" for number, string in enumerate(strings, 1)]
    same_scores(followed(save("\n".join(lines), "a.dat")), clean)


def test_a_shared_surname_is_no_id(clean, save):
    names = pd.DataFrame({"Last name": [f"Name {n % 200}" for n in range(300)]})
    assert_holds(
        load(save(pd.concat([names, clean.rename(columns={"id": "Email"})], axis=1))), clean
    )
