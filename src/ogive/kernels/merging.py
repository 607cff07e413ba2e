"""Replace frequent pairs of neighbouring rows in the patterns by one row for each pair."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive.kernels.jit import inner, kernel

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # Knuth's multiplicative hash
_ONE = np.uint64(1)  # unsigned indices spare numba a test for negative ones
# Pairs that overfill this table are too varied for many to be frequent.
_LARGEST_TABLE = 1 << 21


class RowLists(NamedTuple):
    """Each pattern's rows, shortened in place. Two rows that are alone in a slot are a pair."""

    offsets: NDArray[np.uint32]
    rows: NDArray[np.uint32]
    slots: NDArray[np.int32]


@inner
def _count_pairs(lists: RowLists, level: int, table: NDArray, entry_of: NDArray) -> int:
    """Count in a hash table of (left, right, uses, merged row), and note at each pair's left row
    its entry, from 1. Returns how many different pairs there are, or −1 if the table is full."""
    rows, slots, mask, n_keys = lists.rows, lists.slots, np.uint64(len(table) - 1), 0
    for pattern in range(len(lists.offsets) - 1):
        at, stop = np.uint64(lists.offsets[pattern]), np.uint64(lists.offsets[pattern + 1])
        while at < stop:
            after, slot = at + _ONE, slots[at] >> level
            while after < stop and slots[after] >> level == slot:
                after += _ONE
            if after == at + _ONE + _ONE:
                left, right = rows[at], rows[at + _ONE]
                key = np.uint64(left) << np.uint64(32) | np.uint64(right)
                entry = (key * _GOLDEN) >> np.uint64(32) & mask
                while table[entry, 2] and (table[entry, 0] != left or table[entry, 1] != right):
                    entry = (entry + _ONE) & mask
                if table[entry, 2] == 0:
                    table[entry, 0], table[entry, 1], n_keys = left, right, n_keys + 1
                    if 4 * n_keys > len(table):
                        return -1
                table[entry, 2] += 1
                entry_of[at] = entry + _ONE
            at = after
    return n_keys


@inner
def _replace_pairs(lists: RowLists, table: NDArray, entry_of: NDArray) -> None:
    at = kept = np.uint64(0)
    for pattern in range(1, len(lists.offsets)):
        while at < lists.offsets[pattern]:
            merged = table[entry_of[at] - _ONE, 3] if entry_of[at] else np.uint32(0)
            lists.rows[kept], lists.slots[kept] = merged or lists.rows[at], lists.slots[at]
            entry_of[at] = 0
            at, kept = at + _ONE + np.uint64(merged > 0), kept + _ONE
        lists.offsets[pattern] = kept


@kernel
def merge_pairs(lists: RowLists, n_items: int, n_rows: int, least_uses: int, pairs: NDArray) -> int:
    """Merge level by level while that pays and `pairs` has room. Returns how many it holds."""
    entry_of = np.zeros(len(lists.rows), np.uint32)
    n_pairs, level, size = 0, 1, 1 << 13
    while (n_items - 1) >> (level - 1) and size <= _LARGEST_TABLE:
        table = np.zeros((size, 4), np.uint32)
        if _count_pairs(lists, level, table, entry_of) < 0:
            size *= 4
            continue
        before = n_pairs
        for entry in range(size):
            if table[entry, 2] >= least_uses:
                if n_pairs == len(pairs):
                    return before
                pairs[n_pairs, 0], pairs[n_pairs, 1] = table[entry, 0], table[entry, 1]
                table[entry, 3], n_pairs = n_rows + n_pairs, n_pairs + 1
        if n_pairs == before:
            break
        _replace_pairs(lists, table, entry_of)
        level += 1
    return n_pairs
