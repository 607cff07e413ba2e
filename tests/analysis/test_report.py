from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from browser import opened

import ogive
from ogive.cli import main
from ogive.model.curves import probabilities
from ogive.reports import item_curves

SECTIONS = ["Items", "Item curves", "What the test measures", "Does the model fit?"]


def figure_texts(folder, pattern):
    trees = map(ElementTree.parse, sorted(folder.glob(f"figures/{pattern}.svg")))
    return " ".join(text for tree in trees for text in tree.getroot().itertext())


@pytest.mark.parametrize(
    ("name", "model", "opening"),
    [
        ("real/lsat7", "4pno", "No item needs a look"),
        ("real/pisa12_us_math", "2pno", "pm909q02 and pm909q03"),
        ("inputs/odd-names", "4pno", "No item needs a look"),
    ],
)
def test_reports_open_offline(shared_data, tmp_path, name, model, opening):
    fit = ogive.fit(shared_data / f"{name}.csv", model, out=tmp_path)
    names = list(fit.item_table["item"])
    with opened(tmp_path / "report.html") as page:
        first, *others = page.locator(".verdict").all_inner_texts()
        clustered = name == "real/pisa12_us_math"  # items of one unit share a stem
        assert first.startswith(
            "Items depend on" if clustered else "The computation can be trusted."
        )
        assert opening in " ".join(others)
        assert page.locator("h2").all_inner_texts()[:5] == [*SECTIONS, "What the prior decides"]
        assert page.locator("table.items td:first-child").all_inner_texts() == names
        assert page.locator("img").count() == len(list(tmp_path.glob("figures/*.svg"))) >= 5
    curves = figure_texts(tmp_path, "curves-*")
    assert [name for name in names if name not in curves] == []


def test_a_redrawn_report_is_the_same(tmp_path):
    data = ogive.simulate("example", seed=1).data.assign(constant=1).astype(float)
    data.iloc[3] = np.nan
    ogive.fit(data, "3pl", fix="guess=0.2", chains=2, draws=30, out=tmp_path)
    first = (tmp_path / "report.html").read_text()
    assert ogive.report(tmp_path).read_text() == first
    for words in ("Do not rely on these estimates", "not estimated", "<small>fixed</small>"):
        assert words in first
    assert ">nan" not in first


def test_maximum_likelihood_report_and_knew_file(tmp_path):
    ogive.simulate("example", seed=1, out=tmp_path / "data.csv")
    options = ["--sampler", "em", "--priors", "none", "--knew", "--out", str(tmp_path / "out")]
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["fit", str(tmp_path / "data.csv"), *options])
    page = (tmp_path / "out/report.html").read_text()
    assert "None: maximum likelihood" in page and "†" not in page
    knew = pd.read_csv(tmp_path / "out/knew.csv")
    assert (list(knew), len(knew)) == (["person", "item", "correct", "knew"], 400 * 8)
    assert knew["knew"].between(0, 1).all()
    ogive.fit(tmp_path / "data.csv", sampler="em", out=tmp_path / "out", overwrite=True)
    assert not (tmp_path / "out/knew.csv").exists()


def test_hostile_names_stay_text(tmp_path):
    data = ogive.simulate("example", seed=1).data
    data["q2"] = data["q1"]
    data.columns = ["</svg><script>alert(1)</script>", "=a&b $x^$", "bell\a", *data.columns[3:]]
    fit = ogive.fit(data, "2pl", "em", out=tmp_path)
    assert "<script" not in (tmp_path / "report.html").read_text()
    assert "=a&b $x^$" in figure_texts(tmp_path, "*")
    assert fit.checks.item_names[1] == "=a&b $x^$"


def test_dots_follow_the_curves_even_in_a_short_test():
    fit = ogive.fit(ogive.simulate("example", 20_000, seed=1), "4pno", "em")
    answers, abilities, proportions = item_curves._observed(fit)
    curves = probabilities(fit.pooled[0], abilities, False)
    assert proportions[:, 1][answers > 100] == pytest.approx(curves[answers > 100], abs=0.03)
    assert answers.sum(axis=1) == pytest.approx(20_000, rel=0.01)
