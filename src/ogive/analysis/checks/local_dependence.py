"""Do two items share something besides ability?

Given a posterior draw of items and abilities, the residuals y − E y of two items are independent
under the model. Their products, summed over the persons who answered both, are then normal about
0 in replicated data. The sum is averaged over draws, which can only narrow that distribution.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ogive.analysis.e_step import Batch
from ogive.analysis.kernels import N_DRAWS, add_pair_sums, draw_moments
from ogive.arrays import Array
from ogive.data.responses import Responses
from ogive.model.curves import score_moments

MOST_ITEMS, LEAST_PERSONS = 2000, 20
_MOST_PRODUCTS = 400_000_000  # of residuals: a bound on the check's time


class Pairs(NamedTuple):
    """One entry for each pair of items that enough persons answered both of."""

    first: NDArray[np.intp]
    second: NDArray[np.intp]
    persons: NDArray
    correlation: NDArray
    p_value: NDArray
    items: NDArray[np.intp]  # those that were looked at
    spread: float  # the SD of correlation·√persons under the model, which averaging puts below 1


class PairResiduals:
    def __init__(self, n_draws: int, responses: Responses, rng: np.random.Generator) -> None:
        self.n_draws, self.items, self.rng = n_draws, _affordable_items(responses), rng
        self.place = np.full(responses.n_items, -1, np.int32)
        self.place[self.items] = np.arange(len(self.items))
        self.sums = np.zeros((len(self.items), len(self.items), 4), np.float32)

    def add(self, draw: int, batch: Batch, posteriors: Array, probabilities: Array) -> None:
        """A batch's item draws must come in order. Together they give N_DRAWS abilities."""
        responses, each = batch.responses, N_DRAWS // self.n_draws
        if draw == 0:
            kept = np.flatnonzero(self.place[responses.item] >= 0)
            self._offsets = np.searchsorted(kept, responses.offsets)
            self._item, self._correct = responses.item[kept], responses.correct[kept]
            self._moments = np.empty((N_DRAWS, 2, len(kept)), np.float32)
        uniform, rows = self.rng.random((each, len(posteriors))), self._moments[draw * each :]
        moments = np.transpose(score_moments(probabilities.swapaxes(0, 1))).copy()
        draw_moments(self._offsets, self._item, posteriors, moments, uniform, rows)
        if draw == self.n_draws - 1:
            mean, variance = np.ascontiguousarray(self._moments.transpose(1, 2, 0))
            residual, place = self._correct[:, None] - mean, self.place[self._item]
            add_pair_sums(self._offsets, place, residual, variance, self.sums)

    def judge(self) -> Pairs:
        first, second = np.nonzero(self.sums[..., 3] >= LEAST_PERSONS)
        product, squares, variance, persons = self.sums[first, second].T
        # With few persons the sum is far from normal, and one rare coincidence would look
        # decisive. Its own square then outweighs the model's variance.
        z = product / np.sqrt(np.maximum(variance, squares) + 1e-9)
        p_value = 2 * special.ndtr(-np.abs(z), dtype=float)
        pair = self.items[first], self.items[second]
        spread = float(
            np.sqrt((squares.sum() + 1e-9) / (np.maximum(variance, squares).sum() + 1e-9))
        )
        measures = persons.astype(np.int32), z / np.sqrt(persons), p_value
        return Pairs(*pair, *measures, self.items, spread)


def _affordable_items(responses: Responses) -> NDArray[np.intp]:
    """All items or, since pairs grow with the square of a test's length, the most answered."""
    products = np.sum(responses.answered.astype(float) ** 2) / 2
    share = min(1, np.sqrt(_MOST_PRODUCTS / max(products, 1)))
    count = min(MOST_ITEMS, int(share * responses.n_items))
    return np.sort(np.argsort(-responses.tally.answers, kind="stable")[:count])
