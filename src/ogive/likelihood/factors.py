"""Write each response pattern as a product of few table rows, by merging frequent pairs."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from ogive.data.responses import Responses
from ogive.kernels.merging import RowLists, merge_pairs

# A merged row costs about as much as this many uses of a row, cache misses included.
_LEAST_USES = 6
# Beyond this many rows the table leaves the CPU's caches, and merging stops paying.
_MOST_ROWS = 8000
# A smaller share of the answers saved does not make up for the larger table.
_LEAST_SAVING = 0.15


class Factors(NamedTuple):
    """The first rows are single answers (`Responses.rows`), and the rest products of `pairs`."""

    pairs: NDArray[np.uint32]
    offsets: NDArray[np.uint32]
    rows: NDArray[np.uint32]


def single_answers(patterns: Responses) -> Factors:
    """No merging: the quicker way for a likelihood that is needed only a few times."""
    rows = patterns.rows.view(np.uint32)
    return Factors(np.empty((0, 2), np.uint32), patterns.offsets.astype(np.uint32), rows)


def merged_answers(patterns: Responses) -> Factors:
    """Merge within slots of 2 neighbouring items, then of 4, 8 and so on."""
    lists, *_, pairs = arguments = merging_arguments(patterns)
    n_pairs = merge_pairs(*arguments)
    if lists.offsets[-1] > (1 - _LEAST_SAVING) * patterns.n_responses:
        return single_answers(patterns)
    return Factors(pairs[:n_pairs], lists.offsets, lists.rows[: lists.offsets[-1]].copy())


def merging_arguments(patterns: Responses) -> tuple[RowLists, int, int, int, NDArray[np.uint32]]:
    rows, slots = _by_booklet(patterns)
    lists = RowLists(patterns.offsets.astype(np.uint32), rows.view(np.uint32), slots)
    n_rows = patterns.n_categories * patterns.n_items
    pairs = np.empty((max(_MOST_ROWS - n_rows, 0), 2), np.uint32)
    return lists, patterns.n_items, n_rows, _LEAST_USES, pairs


def _by_booklet(patterns: Responses) -> tuple[NDArray, NDArray]:
    """Each answer's row and its item's place, with items seen by the same persons adjacent."""
    rows = patterns.rows
    if patterns.n_responses == patterns.n_persons * patterns.n_items:
        return rows, patterns.item.copy()
    marks = np.repeat(np.random.default_rng(0).random(patterns.n_persons), patterns.answered)
    booklet = pd.factorize(np.bincount(patterns.item, marks, patterns.n_items))[0]
    place = np.argsort(np.argsort(booklet, kind="stable")).astype(np.int32)
    shape = (patterns.n_persons, patterns.n_items)
    moved = sparse.csr_array((rows, place[patterns.item], patterns.offsets.copy()), shape)
    moved.sort_indices()
    return moved.data, moved.indices.astype(np.int32, copy=False)
