import numpy as np
import pandas as pd
import pytest

from ogive import Responses
from ogive.data.classical import item_rest


@pytest.mark.parametrize("missing", [0, 0.6])
@pytest.mark.parametrize("n_persons", [300, 200_000])  # one batch, and several
def test_item_rest_is_the_correlation_with_the_mean_excess_on_the_others(n_persons, missing):
    rng = np.random.default_rng(1)
    matrix = (rng.normal(size=(n_persons, 7)) < rng.normal(size=(n_persons, 1))).astype(float)
    matrix[rng.random(matrix.shape) < missing] = np.nan
    responses, among = Responses.from_matrix(matrix), np.arange(7) % 3 > 0
    excess = pd.DataFrame(matrix - np.nanmean(matrix, axis=0))
    rests = [excess.loc[:, among & (np.arange(7) != item)].mean(axis=1) for item in range(7)]
    correlation, n = item_rest(responses, among)
    np.testing.assert_allclose(correlation, [excess[j].corr(rests[j]) for j in range(7)])
    assert n.tolist() == [(excess[j] + rests[j]).count() for j in range(7)]


@pytest.mark.parametrize("missing", [0, 0.3])
def test_patterns_tell_rows_apart_across_batches(missing):
    rng = np.random.default_rng(1)
    matrix = np.where(rng.random((120_000, 9)) < missing, -1, rng.integers(2, size=(120_000, 9)))
    matrix[:70_000] = np.abs(matrix[:70_000])  # a complete batch before an incomplete one
    patterns = Responses.from_matrix(matrix).patterns
    rows = np.nan_to_num(patterns.responses.to_matrix(), nan=-1)
    assert len(rows) == len(np.unique(matrix, axis=0))
    assert np.array_equal(rows[patterns.of_person], matrix)
