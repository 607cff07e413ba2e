"""Scoring new persons, where the options differ from the fit's or repeat them."""

import numpy as np
import pytest
from data_helpers import assert_holds, load

import ogive
from ogive import DataOptions, InputError
from ogive.data.dataset import load_for_scoring
from ogive.data.person_facts import background_like, background_of


def test_a_cut_given_again_does_not_undo_the_mirroring(clean):
    ratings = clean.copy()
    ratings.iloc[:, 1:] = np.where(clean.iloc[:, 1:], 4 + clean.index.values[:, None] % 2, 3)
    ratings.iloc[::3, 1:] = ratings.iloc[::3, 1:].replace(3, 1)
    ratings.iloc[1::3, 1:] = ratings.iloc[1::3, 1:].replace(3, 2)
    ratings["q3"] = 6 - ratings["q3"]
    fitted = load(ratings, cut=4, reverse="q3")
    assert_holds(load_for_scoring(ratings, fitted.item_names, fitted.options), clean)
    with pytest.raises(InputError, match="Leave out --cut"):
        load_for_scoring(ratings, fitted.item_names, fitted.options, DataOptions(cut=4))


def test_covariates_are_matched_by_name_and_then_in_order():
    data = ogive.simulate("example", 400, seed=1, model="2pl", covariates="a=0.8,b=0").data
    fit = ogive.fit(data, "2pl", "em", covariates="a,b")
    wanted = ogive.score(fit, data)["ability"]
    np.testing.assert_array_equal(ogive.score(fit, data, covariates="b,a")["ability"], wanted)
    renamed = ogive.score(fit, data.rename(columns={"a": "age"}), covariates="b,age")
    np.testing.assert_array_equal(renamed["ability"], wanted)


def test_a_missing_level_that_the_fit_never_met_is_the_average():
    known = background_of(None, None, {"school": np.array(list("uuvw"), object)}, 4)
    new = background_like(known, None, {"school": np.array(["u", "w", ""], object)}, 3)
    np.testing.assert_allclose(new.covariates, [*known.covariates[[0, 3]], [0, 0]])


def test_paths_from_the_home_folder(clean, save, tmp_path, monkeypatch):
    fit = ogive.fit(path := save(clean), "2pl", "em", out=tmp_path / "fit")
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(InputError, match="is the data"):
        ogive.score(fit, "~/data.csv", out=path, overwrite=True)
    from_bank = ogive.score("~/fit/items.csv", path)
    np.testing.assert_allclose(from_bank["ability"], fit.persons["ability"], atol=1e-3)


def test_a_level_that_nobody_had_is_not_the_first_one():
    known = background_of(None, None, {"school": np.array(list("uuvw"), object)}, 4)
    with pytest.raises(InputError, match="x, which nobody in the fit had"):
        background_like(known, None, {"school": np.array(["U", "x", ""], object)}, 3)


@pytest.mark.parametrize("given", [{"cut": "max"}, {"cut": 1, "reverse": "q2"}])
def test_no_scale_is_taken_from_new_persons(clean, given):
    fitted = load(clean)
    with pytest.raises(InputError, match="New persons"):
        load_for_scoring(clean, fitted.item_names, fitted.options, DataOptions(**given))
