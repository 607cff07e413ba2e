import os
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import special

import ogive
from ogive.analysis import scoring
from ogive.cli import main
from ogive.console import OgiveWarning
from ogive.model.curves import probabilities

ABILITIES = np.linspace(-4, 4, 33)
LOAD_IN_MIRT = """
suppressMessages(library(mirt))
items <- read.csv("items.csv"); data <- read.csv("data.csv")
values <- mirt(data, 1, "4PL", pars = "values", verbose = FALSE)
for (name in c("a1", "d", "g", "u")) values$value[values$name == name] <- items[[name]]
values$est <- FALSE
model <- mirt(data, 1, "4PL", pars = values, TOL = NaN, verbose = FALSE)
write.csv(probtrace(model, matrix(seq(-4, 4, 0.25))), "curves.csv", row.names = FALSE)
scores <- fscores(model, full.scores.SE = TRUE, quadpts = 201, theta_lim = c(-8, 8))
write.csv(scores, "scores.csv", row.names = FALSE)
"""


@pytest.fixture(scope="module")
def data():
    table = ogive.simulate("example", 600, seed=3).data.astype(float)
    return table.mask(np.random.default_rng(0).random(table.shape) < 0.1)


@pytest.fixture(scope="module")
def fit(data):
    return ogive.fit(data, "3pno", chains=2)


def test_the_fitted_persons_get_their_own_scores(fit, data):
    pd.testing.assert_frame_equal(ogive.score(fit, data), fit.persons, atol=1e-3, rtol=0)


def test_scores_depend_on_neither_batches_nor_cores_nor_company(fit, data, monkeypatch):
    many = pd.concat([data] * 8, ignore_index=True)
    alone = ogive.score(fit, data[:1])
    whole = ogive.score(fit, many, cores=1)
    monkeypatch.setattr(scoring, "_BATCH_RESPONSES", 1)
    pd.testing.assert_frame_equal(ogive.score(fit, many, cores=2), whole)
    pd.testing.assert_frame_equal(alone, whole[:1], atol=2e-3, rtol=0)


def test_items_are_matched_by_name(fit, data):
    other = data.iloc[:, :0:-1].assign(extra=1)
    with pytest.warns(OgiveWarning, match="not in the data: q1"):
        scores = ogive.score(fit, other)
    pd.testing.assert_frame_equal(scores, ogive.score(fit, data.assign(q1=np.nan)))
    with pytest.raises(ogive.InputError, match="matched by name"):
        ogive.score(fit, data.add_prefix("new_"))


def test_command_reuses_the_key_and_the_codes(data, tmp_path):
    letters = data.replace({1.0: "B", 0.0: "A"}).fillna("9")
    letters.insert(0, "id", [f"{row:04}" for row in range(len(data))])
    letters.iloc[1, 1:] = "9"
    letters.to_csv(tmp_path / "old.csv", index=False)
    letters[:5].to_csv(tmp_path / "new.csv", index=False)
    options = {"key": ["B"] * 8, "missing": 9, "out": tmp_path / "fit"}
    fit = ogive.fit(tmp_path / "old.csv", "2pl", "em", **options)
    command = ["score", str(fit.folder), str(tmp_path / "new.csv"), "--out"]
    with pytest.raises(SystemExit, match=r"^0$"):
        main([*command, str(tmp_path / "scores.csv")])
    scores = pd.read_csv(tmp_path / "scores.csv", dtype={"person": str})
    pd.testing.assert_frame_equal(scores, fit.persons[:5], atol=1e-3, rtol=0)
    assert np.isnan(scores["ability"][1])
    for out in (["scores.csv"], ["new.csv", "--overwrite"], ["scores.txt"], ["new.csv/inside.csv"]):
        with pytest.raises(SystemExit, match=r"^2$"):
            main([*command, str(tmp_path / out[0]), *out[1:]])


def test_an_unconverged_fit_is_named_as_such(data):
    short = ogive.fit(data, "2pl", draws=10)
    with pytest.warns(OgiveWarning, match="did not converge"):
        ogive.score(short, data)


@pytest.mark.parametrize("model", ["2pl", "4pl", "2pno", "4pno"])
def test_exported_values_give_our_curves(data, model):
    fit = ogive.fit(data.assign(constant=1), model, "em")
    ours = probabilities(fit.pooled[0], ABILITIES, fit.problem.model.logistic)
    mirt, bilog = ogive.export(fit), ogive.export(fit, "BILOG")
    assert mirt["item"].iloc[-1] == "constant" and mirt.iloc[-1, 1:].isna().all()
    assert ("upper_asymptote" in bilog) == (model[0] == "4")
    a1, d, g, u = mirt.iloc[:-1, 1:].to_numpy().T[..., None]
    a, b, c = bilog.iloc[:-1, 1:4].to_numpy().T[..., None]
    tolerance = 1e-12 if model.endswith("pl") else 0.01
    assert g + (u - g) * special.expit(a1 * ABILITIES + d) == pytest.approx(ours, abs=tolerance)
    curve = c + (u - c) * special.expit(1.702 * a * (ABILITIES - b))
    assert curve == pytest.approx(ours, abs=tolerance)


def test_export_says_what_is_lost(data):
    fit = ogive.fit(data, "4pno", "em")
    with pytest.warns(OgiveWarning) as notes:
        ogive.export(fit, "bilog")
    assert ["no upper asymptote" in str(notes[0].message), "4PL" in str(notes[1].message)] == [1, 1]
    with pytest.raises(ogive.InputError, match="mirt or bilog"):
        ogive.export(fit, "winsteps")


@pytest.mark.parametrize(("model", "sampler"), [("2pl", "em"), ("4pl", "collapsed")])
def test_mirt_reads_the_export(data, tmp_path, model, sampler):
    rscript = shutil.which(os.environ.get("OGIVE_RSCRIPT", ""))
    if rscript is None:
        missing = pytest.fail if os.environ.get("CI") else pytest.skip
        missing("OGIVE_RSCRIPT does not name an Rscript that has mirt")
    fit = ogive.fit(data, model, sampler, chains=2, out=tmp_path / "fit")
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["export", str(fit.folder), "--out", str(tmp_path / "items.csv")])
    data.to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "load.R").write_text(LOAD_IN_MIRT)
    subprocess.run([rscript, "load.R"], cwd=tmp_path, check=True)
    curves = pd.read_csv(tmp_path / "curves.csv").to_numpy()[:, 1::2].T
    assert curves == pytest.approx(
        probabilities(fit.pooled.mean(axis=0), ABILITIES, True), abs=1e-6
    )
    # A posterior's scores also carry the items' uncertainty, which no exported value can.
    at_means = replace(fit, draws=fit.draws.mean(axis=(0, 1), keepdims=True))
    at_means.record["sampler"]["approximate"] = True
    ours = ogive.score(at_means, data)[["ability", "sd"]].to_numpy()
    assert pd.read_csv(tmp_path / "scores.csv").to_numpy() == pytest.approx(ours, abs=1e-3)
