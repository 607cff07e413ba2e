"""Where a library's default would lose or change data."""

import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import xarray
from data_helpers import assert_holds, followed, load, refusal

import ogive
from ogive.files import write_csv


def em(data, **options):
    return ogive.fit(data, model="2pl", sampler="em", **options)


def test_a_range_of_labels_names_the_items(clean):
    frame = clean.drop(columns="id").set_axis(range(101, 109), axis=1)
    fit = em(frame)
    assert fit.problem.responses.item_names[0] == "101"
    backwards = frame.iloc[:, ::-1]
    np.testing.assert_allclose(
        ogive.score(fit, backwards)["ability"], fit.persons["ability"], atol=1e-4
    )
    assert load(frame.set_axis(range(8), axis=1)).item_names[0] == "q1"


def test_an_omitted_code_of_spss_is_asked_about_and_scored_again_as_fitted(clean, tmp_path):
    coded, items = clean.copy(), clean.columns[1:]
    coded.iloc[::3, 1:] = coded.iloc[::3, 1:].replace(0, 9)
    pyreadstat.write_sav(
        coded,
        path := tmp_path / "a.sav",
        missing_ranges={name: [9] for name in items},
        variable_value_labels={name: {9: "Omitted"} for name in items},
    )
    assert_holds(followed(path), clean)
    fit = em(path, wrong=9)
    np.testing.assert_allclose(ogive.score(fit, path)["ability"], fit.persons["ability"], atol=1e-4)


def test_formulas_without_a_value_are_refused(clean, tmp_path):
    clean.astype(object).mask(clean.eq(1) & (clean.columns == "q3"), "=2-1").to_excel(
        path := tmp_path / "a.xlsx", index=False
    )
    assert "Formulas in q3 have no stored value" in refusal(path)
    assert_holds(load(path, drop="q3"), clean.drop(columns="q3"))


def test_a_huge_sheet_is_refused_though_it_does_not_state_its_size(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["ZZ1000000"] = 1
    book.save(tmp_path / "stated.xlsx")
    with (
        zipfile.ZipFile(tmp_path / "stated.xlsx") as old,
        zipfile.ZipFile(tmp_path / "a.xlsx", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, re.sub(rb"<dimension[^>]*>", b"", old.read(name)))
    assert "used range" in refusal(tmp_path / "a.xlsx")


@pytest.mark.filterwarnings("ignore:Reversed in the fit")
@pytest.mark.parametrize("model", ["2pl", "4pl"])
def test_an_export_scores_the_data_as_they_stand(clean, model):
    fits = [
        ogive.fit(frame, model=model, sampler="em", reverse=reverse)
        for frame, reverse in [(clean, None), (clean.assign(q3=1 - clean["q3"]), "q3")]
    ]
    ability = np.linspace(-3, 3, 7)[:, None]
    plain, turned = (
        t["g"].to_numpy()
        + (t["u"] - t["g"]).to_numpy()
        / (1 + np.exp(-t["a1"].to_numpy() * ability - t["d"].to_numpy()))
        for t in (ogive.export(fit) for fit in fits)
    )
    plain[:, 2] = 1 - plain[:, 2]
    np.testing.assert_allclose(turned, plain)


@pytest.mark.parametrize("separator", ",;\t")
def test_no_cell_is_a_formula_whatever_a_spreadsheet_splits_on(tmp_path, separator):
    write_csv(pd.DataFrame({"id": ["a;=1+1;", "b\t@SUM(1)", "=2"], "x": 1}), tmp_path / "a.csv")
    cells = re.split(f"[{separator}\n]", (tmp_path / "a.csv").read_text())
    assert not [cell for cell in cells if cell.strip('" ').startswith(("=", "@"))]


def test_a_fit_loads_while_xarray_holds_it_open(clean, tmp_path):
    fit = em(clean, out=tmp_path / "fit")
    with xarray.open_datatree(tmp_path / "fit" / "fit.nc"):
        np.testing.assert_array_equal(ogive.load(tmp_path / "fit").pooled, fit.pooled)
