"""Does an item work alike in every group? If not, it biases the groups' means."""

import numpy as np
import pandas as pd
from scipy import special

from ogive.analysis.e_step import Batch
from ogive.arrays import Array
from ogive.data.responses import Responses

_LEAST_VARIANCE = 8.0  # binomial, in a group and in the rest, for a normal tail to hold


class GroupResiduals:
    """Each answer less its prediction from the person's other answers, by item and group."""

    def __init__(self, responses: Responses) -> None:
        self._items, self._groups = responses.item_names, responses.persons.group_names
        self._sums = np.zeros((2, len(self._items) * len(self._groups)))

    def add(self, batch: Batch, posteriors: Array, probabilities: Array) -> None:
        if len(self._groups) > 1:
            responses, parts = batch.responses, batch.surprises(posteriors, probabilities)
            group = responses.persons.group.repeat(responses.answered)
            cell = responses.item.astype(np.intp) * len(self._groups) + group
            self._sums += [np.bincount(cell, part, self._sums.shape[1]) for part in parts]

    def judge(self) -> pd.DataFrame:
        """Each group against all others, by one Newton step in the log odds. Of two groups, only
        the second is listed."""
        own = self._sums.reshape(2, len(self._items), -1)
        (excess, variance), (others, of_others) = own, own.sum(axis=2, keepdims=True) - own
        enough = np.minimum(variance, of_others) >= _LEAST_VARIANCE
        enough[:, 0] &= len(self._groups) > 2
        at = item, group = np.nonzero(enough)
        shift = others[at] / of_others[at] - excess[at] / variance[at]
        # Shifted items move the group's mean, which makes all the others seem shifted back.
        shift -= pd.Series(shift).groupby(group).transform("median").to_numpy()
        p_value = 2 * special.ndtr(-np.abs(shift) / np.sqrt(1 / variance[at] + 1 / of_others[at]))
        names = {"item": np.take(self._items, item), "group": np.take(self._groups, group)}
        return pd.DataFrame(names | {"shift": shift, "p_value": p_value})
