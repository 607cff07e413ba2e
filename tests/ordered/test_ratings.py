"""Reading ratings and points."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from data_helpers import as_long, flagged, followed, refusal

import ogive
from ogive import DataOptions, InputError

LABELS = ["never", "rarely", "sometimes", "often", "always"]


def rated(data, **options):
    return ogive.load_dataset(data, DataOptions(**options), ordered=True)


def scores(data, **options):
    return rated(data, **options).all_responses.to_matrix()


@pytest.fixture
def data():
    return ogive.simulate("example", model="graded", seed=1).data.astype(int)


@pytest.mark.parametrize(
    "coded", [lambda x: x + 1, lambda x: x - 2, lambda x: 25 * x, lambda x: x / 2]
)
def test_any_even_coding_gives_the_same_scores(data, coded):
    np.testing.assert_array_equal(scores(coded(data)), data)


def test_labels_take_their_order_from_the_user_or_the_file(data, tmp_path):
    words = data.map(LABELS.__getitem__)
    with pytest.raises(InputError, match="--categories"):
        rated(words)
    np.testing.assert_array_equal(scores(words.map(str.upper), categories=LABELS), data)
    np.testing.assert_array_equal(scores(words.astype(pd.CategoricalDtype(LABELS, True))), data)
    long = as_long(words.assign(id=data.index))
    np.testing.assert_array_equal(scores(long, categories=LABELS), data)
    coded, labels = data + 1.0, dict(enumerate([*LABELS, "Don't know"], 1))
    coded.iloc[:9, 2] = 6
    file = tmp_path / "a.sav"
    pyreadstat.write_sav(coded, file, variable_value_labels=dict.fromkeys(data, labels))
    np.testing.assert_array_equal(followed(file, read=scores), data.mask(coded == 6))


@pytest.mark.parametrize("code", [7, 9, 99, -1, -99])
@pytest.mark.parametrize("first", [0, 1])
def test_a_far_code_is_never_a_category(data, first, code):
    coded = data + first
    coded.iloc[:30, 3] = code
    np.testing.assert_array_equal(followed(coded, read=scores), data.mask(coded == code))


def test_nine_is_a_category_of_a_long_scale_and_of_no_other_item_beside_it(data):
    wide = data + np.roll(data, 1, axis=1) + np.roll(data, 2, axis=1).clip(max=2)
    assert rated(wide).responses.top.max() == 10
    data["q8"], data.loc[:9, "q1"] = wide["q8"], 9
    with pytest.raises(InputError, match="in q1: 9"):
        rated(data)


def test_reversal_mirrors_the_scale(data):
    turned = data.assign(q2=4 - data["q2"]) + 1
    with pytest.raises(InputError, match="--reverse q2"):
        rated(turned)
    np.testing.assert_array_equal(scores(turned, reverse="q2"), data)


def test_each_item_has_its_own_categories_and_keeps_one_that_chance_left_empty(data):
    data["q1"], data["q2"] = data["q1"] // 3, data["q2"].replace(2, 1)
    data["q3"] = np.where(data.index < 20, data["q3"].clip(upper=3), data["q3"].clip(upper=2))
    dataset = rated(data)
    assert dataset.responses.top.tolist() == [1, 4, 4, 4, 4, 4, 4, 4]
    assert flagged(dataset, "unchosen") == ["q2", "q3"]


def test_without_a_model_the_choices_are_shown(data):
    assert all(name in refusal(data) for name in ("--model graded", "gpcm", "pcm", "--cut"))


def test_other_numbers_are_not_categories(data):
    with pytest.raises(InputError, match="Not categorical"):
        rated(data + np.arange(len(data))[:, None] % 30)
    extra = data.assign(total=data.sum(axis=1), weight=np.arange(len(data)))
    np.testing.assert_array_equal(followed(extra, read=scores), data)


def test_a_key_scores_the_choices_of_an_exam_and_leaves_its_points():
    exam = ogive.simulate("educational", 600, model="3pl+gpcm", seed=1).data
    key = {name: "B" for name in exam if exam[name].max() == 1}
    raw = exam.assign(
        **{name: np.where(exam[name], "B", np.resize(list("ACD"), 600)) for name in key}
    )
    np.testing.assert_array_equal(scores(raw, key=key), exam)
    fit = ogive.fit(raw, "3pl+gpcm", "em", key=key)
    assert set(fit.distractors["item"]) == set(key)
    scored = ogive.score(fit, raw[:5])["ability"]
    assert scored.tolist() == pytest.approx(fit.persons["ability"][:5].tolist(), abs=1e-3)


def test_a_new_answer_beyond_an_items_range_is_its_nearest_but_a_code_is_refused(data):
    fit = ogive.fit(data.assign(q1=data["q1"].clip(upper=2)), "graded", "em")
    assert fit.problem.responses.top[0] == 2
    for source in (fit, ogive.export(fit)):
        ability = ogive.score(source, data[:2].assign(**dict.fromkeys(data, 0) | {"q1": [2, 4]}))
        assert ability["ability"][0] == ability["ability"][1]
        with pytest.raises(InputError, match="--missing"):
            ogive.score(source, data[:20].assign(q1=9))
