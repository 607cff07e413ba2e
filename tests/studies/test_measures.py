import numpy as np
import pandas as pd
import pytest
from study_helpers import TINY, Sketch
from toy_samplers import Astray, Declines, Point

import ogive
from ogive.studies.recovery import MEASURES, Tally, losses

pytestmark = pytest.mark.filterwarnings("ignore:A fit by")


class Picky(Sketch):
    """Fails on about half of all data sets."""

    def sample_chain(self, problem, chain):
        if problem.responses.correct.sum() % 2:
            raise ValueError("an odd total")
        return super().sample_chain(problem, chain)


def test_the_tables_hold_the_measures_of_the_estimates(fitted, tmp_path):
    spec = TINY | {"replications": 12, "samplers": {"wide": {"sampler": Picky}}}
    study = ogive.study(spec, out=tmp_path, options={"spread": 0.6})
    rows = study.estimates.query("included")
    error = rows.estimate - rows.truth
    covered = (rows.lower <= rows.truth) & (rows.truth <= rows.upper)
    rows = rows.assign(
        bias=error, rmse=error**2, abse=error.abs(), psd=rows.sd, coverage=1.0 * covered
    )
    assert 0 < covered.mean() < 1
    for table, keys in ((study.recovery, ["item", "parameter"]), (study.summary, ["parameter"])):
        grouped = rows.groupby([*keys, "replication"])[list(MEASURES)].mean().groupby(keys)
        mean, mcse = grouped.mean(), grouped.sem()
        mean["rmse"] **= 0.5
        mcse["rmse"] /= 2 * mean["rmse"]
        found = table.set_index(keys).loc[mean.index]
        np.testing.assert_allclose(found[list(MEASURES)], mean, atol=1e-8)
        np.testing.assert_allclose(found[[f"{m}_mcse" for m in MEASURES]], mcse, atol=1e-8)

    # A failed fit is a row with its reason and its truth, and is not redrawn.
    failed = study.fits.query("status == 'failed'")
    assert 0 < len(failed) == study.failed < 12 == len(fitted)
    assert failed.reason.str.contains("an odd total").all()
    assert (study.recovery.attempted == 12).all()
    assert (study.recovery.converged == 12 - len(failed)).all()
    blank = study.estimates[study.estimates.replication.isin(failed.replication)]
    assert blank.estimate.isna().all() and blank.truth.notna().all() and len(blank)
    ogive.study(spec, out=tmp_path, options={"spread": 0.6})
    assert len(fitted) == 12
    again = ogive.study(spec, out=tmp_path, options={"spread": 0.6}, retry_failed=True)
    assert len(fitted) == 12 + len(failed)
    pd.testing.assert_frame_equal(again.estimates, study.estimates)


def test_monte_carlo_errors_are_the_spread_over_repeated_studies():
    rng = np.random.default_rng(1)
    tally = Tally(2000)
    for _ in range(100):
        estimate, sd = rng.normal(0.1, 0.3, 2000), rng.uniform(0.1, 0.3, 2000)
        tally.add(losses(np.column_stack([0 * sd, estimate, sd, estimate - 0.4, estimate + 0.4])))
    columns = tally.columns()
    for measure in MEASURES:
        assert columns[f"{measure}_mcse"].mean() == pytest.approx(columns[measure].std(), rel=0.07)


def test_the_inclusion_rule_changes_the_measures_and_refits_nothing(fitted, tmp_path):
    short = {"sampler": Sketch, "draws": 60}
    spec = TINY | {"samplers": {"good": Sketch, "short": short, "astray": Astray, "point": Point}}
    expected = {"converged": [3, 0, 0, 3], "classic": [3, 3, 0, 3], "all": [3, 3, 3, 3]}
    for rule, included in expected.items():
        study = ogive.study(spec, out=tmp_path, include=rule)
        assert list(study.cells.included) == included
        assert list(study.cells.converged) == expected["converged"]
        assert (study.summary.rmse.notna() == (study.summary.included > 0)).all()
    assert len(fitted) == 12
    assert (study.fits.groupby("replication").data_hash.nunique() == 1).all()
    assert study.fits.data_hash.nunique() == 3


def test_a_skipped_fit_is_not_attempted_and_is_tried_again(fitted, tmp_path):
    for _ in range(2):
        study = ogive.study(TINY | {"samplers": [Declines]}, out=tmp_path)
    assert len(fitted) == 6
    assert study.cells.loc[0, ["attempted", "failed", "skipped"]].tolist() == [0, 0, 3]
    assert set(study.fits.reason) == {"It only fits Tuesdays."}


def test_real_samplers_recover_items_and_abilities(fitted, tmp_path):
    spec = {"scenario": "example", "persons": 1500, "model": "2pl", "replications": 5}
    study = ogive.study(spec | {"samplers": ["collapsed", "em"]}, out=tmp_path, include="classic")
    rows = study.summary.set_index(["parameter", "sampler"])
    assert (rows.included == 5).all()
    assert rows.coverage.between(0.85, 1).all()
    assert (rows.rmse / rows.psd).between(0.7, 1.4).all()
    assert rows.loc["ability"].coverage.between(0.935, 0.965).all()
