"""Write each response pattern as a product of few table rows, by merging frequent pairs."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from ogive.data.responses import Responses

# A merged row costs about as much as this many uses of a row, cache misses included.
_LEAST_USES = 6
# Beyond this many rows the table leaves the CPU's caches, and merging stops paying.
_MOST_ROWS = 8000


class Factors(NamedTuple):
    """Row 2·item + correct is one answer, and row 2·items + k is the product of `pairs[k]`."""

    pairs: NDArray[np.uint32]
    offsets: NDArray[np.uint32]
    rows: NDArray[np.uint32]


def single_answers(patterns: Responses) -> Factors:
    """No merging: the quicker way for a likelihood that is needed only a few times."""
    rows = (2 * patterns.item + patterns.correct).view(np.uint32)
    return Factors(np.empty((0, 2), np.uint32), patterns.offsets.astype(np.uint32), rows)


def merged_answers(patterns: Responses) -> Factors:
    """Merge within slots of 2 neighbouring items, then of 4, 8 and so on."""
    rows, slots = _by_booklet(patterns)
    offsets, n_rows, pairs = patterns.offsets, 2 * patterns.n_items, [np.empty((0, 2), np.int64)]
    while len(rows) and slots.any():
        slots >>= 1
        opens = np.ones(len(rows) + 2, bool)
        np.not_equal(slots[1:], slots[:-1], out=opens[1:-2])
        opens[offsets] = True
        left = np.flatnonzero(opens[:-2] & ~opens[1:-1] & opens[2:])
        codes, keys = pd.factorize(rows[left].astype(np.int64) * n_rows + rows[left + 1])
        frequent = np.bincount(codes) >= _LEAST_USES
        if not frequent.any() or n_rows + frequent.sum() > _MOST_ROWS:
            break
        merging = frequent[codes]
        left = left[merging]
        rows[left] = (n_rows - 1 + np.cumsum(frequent))[codes[merging]]
        stays = np.ones(len(rows), bool)
        stays[left + 1] = False
        rows, slots, offsets = rows[stays], slots[stays], offsets - np.searchsorted(left, offsets)
        pairs.append(np.column_stack(np.divmod(keys[frequent], n_rows)))
        n_rows += len(pairs[-1])
    return Factors(*(part.astype(np.uint32) for part in (np.concatenate(pairs), offsets, rows)))


def _by_booklet(patterns: Responses) -> tuple[NDArray, NDArray]:
    """Each answer's row and its item's place, with items seen by the same persons adjacent."""
    rows = 2 * patterns.item + patterns.correct
    if patterns.n_responses == patterns.n_persons * patterns.n_items:
        return rows, patterns.item.copy()
    marks = np.repeat(np.random.default_rng(0).random(patterns.n_persons), patterns.answered)
    booklet = pd.factorize(np.bincount(patterns.item, marks, patterns.n_items))[0]
    place = np.argsort(np.argsort(booklet, kind="stable")).astype(np.int32)
    shape = (patterns.n_persons, patterns.n_items)
    moved = sparse.csr_array((rows, place[patterns.item], patterns.offsets.copy()), shape)
    moved.sort_indices()
    return moved.data, moved.indices
