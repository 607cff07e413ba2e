"""Whether a blank is an omitted answer or an item that was not presented."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph

from ogive.data.advice import Cure, Refusal
from ogive.data.answers import Answers
from ogive.data.limits import check_size
from ogive.data.options import DataOptions
from ogive.data.tokens import BLANK, code_tokens

SKIPPED = "skipped"  # the code for a blank within the part of the test that a person was given
# Items of one block are blank for the same persons. Omissions alone correlate by 0.1 to 0.3.
_TOGETHER, _LEAST_SHARE = 0.5, 0.05
_MOST_PERSONS, _MOST_ITEMS = 5000, 4000  # that blocks are judged from
_SAME_LENGTH = 0.95  # if this share answered equally many items, each was given their own


def either_way(codes: Sequence[str], options: DataOptions) -> list[Cure]:
    return [
        Cure({"wrong": (*options.wrong, *codes)}, "those are omitted answers, which are wrong"),
        Cure({"missing": (*options.missing, *codes)}, "those items were not presented"),
    ]


def settle_blanks(answers: Answers, options: DataOptions) -> tuple[Answers, DataOptions]:
    """Under --wrong skipped, those cells are added. Under a key, blanks outside a booklet design
    are refused until an option says what they are."""
    wrong, missing = code_tokens(options.wrong), code_tokens(options.missing)
    undecided = options.key is not None and not {BLANK, SKIPPED} & {*wrong, *missing}
    n_persons, n_items = answers.codes.shape
    if not (undecided or SKIPPED in wrong) or answers.codes.nnz == n_persons * n_items:
        return answers, options
    given = sparse.csr_array(
        (np.ones(answers.codes.nnz, bool), *_places(answers)), answers.codes.shape
    )
    block = _stored_blocks(answers, options) if options.blocks is not None else item_blocks(given)
    members = membership(block)
    presented = presented_blocks(given, members)
    names = np.array(answers.item_names)
    options = replace(
        options, blocks=[names[block == b].tolist() for b in range(1, block.max() + 1)]
    )
    n_skipped = int((presented @ members.sum(axis=0)).sum()) - given.nnz
    if not n_skipped or (undecided and _equally_long(given)):
        return answers, options
    if undecided:
        raise _refusal(answers, n_skipped, options)
    check_size("responses", given.nnz + n_skipped)
    texts = [*answers.texts, BLANK]
    skipped = ((presented @ members.T).astype(bool) != given).astype(np.min_scalar_type(len(texts)))
    codes = answers.codes + skipped * (len(texts) - 1)
    codes.sort_indices()
    return replace(answers, codes=codes, texts=texts), options


def _places(answers: Answers) -> tuple[NDArray, NDArray]:
    return answers.codes.indices, answers.codes.indptr


def item_blocks(given: sparse.csr_array) -> NDArray:
    """Each item's block. Block 0 has the items that seem to be for everyone."""
    answering = np.flatnonzero(np.diff(given.indptr))
    some = np.random.default_rng(0).permutation(answering)[:_MOST_PERSONS]
    sample = given[np.sort(some)].astype(np.float32)
    share, block = sample.sum(axis=0) / max(len(some), 1), np.zeros(given.shape[1], int)
    block[share == 0] = 1 + np.arange(np.count_nonzero(share == 0))
    partial = np.flatnonzero((share > 0) & (share <= 1 - _LEAST_SHARE))
    if not 0 < len(partial) <= _MOST_ITEMS:
        return block
    both = (sample[:, partial].T @ sample[:, partial]).toarray() / len(some)
    mean = share[partial]
    spread = np.sqrt(mean * (1 - mean))
    together = (both - np.outer(mean, mean)) > _TOGETHER * np.outer(spread, spread)
    _, group = csgraph.connected_components(together, directed=False)
    # A lone item belongs to a booklet if nobody has it with some other item.
    apart = ((both == 0) & (np.outer(mean, mean) * len(some) > 5)).any(axis=1)
    own = (np.bincount(group)[group] > 1) | apart
    block[partial[own]] = block.max() + 1 + np.unique(group[own], return_inverse=True)[1]
    return block


def _stored_blocks(answers: Answers, options: DataOptions) -> NDArray:
    number = {name: at for at, names in enumerate(options.blocks, 1) for name in names}
    return np.array([number.get(name, 0) for name in answers.item_names])


def membership(labels: NDArray) -> sparse.csr_array:
    """A row for each label, with a 1 in the column of that number."""
    return sparse.csr_array((np.ones(len(labels), np.int32), (np.arange(len(labels)), labels)))


def presented_blocks(given: sparse.csr_array, members: sparse.csr_array) -> sparse.csr_array:
    """Persons × blocks: those in which they answered anything, and block 0 if there is one such."""
    answering = np.flatnonzero(np.diff(given.indptr))
    shape = given.shape[0], members.shape[1]
    first = sparse.csr_array((np.ones(len(answering), np.int32), (answering, 0 * answering)), shape)
    return (given @ members + first).astype(bool).astype(np.int32)


def _equally_long(given: sparse.csr_array) -> bool:
    """As in an adaptive test, or one drawn at random from a bank."""
    lengths = np.bincount(np.diff(given.indptr))[1:]
    usual = lengths.argmax() + 1
    return bool(usual < given.shape[1] and lengths.max() >= _SAME_LENGTH * lengths.sum() > 20)


def _refusal(answers: Answers, n_skipped: int, options: DataOptions) -> Refusal:
    reason = (
        f"{n_skipped:,} answers are blank outside any booklet design. Whether they count as wrong "
        "changes who passes."
    )
    omitted, absent = either_way(["blank"], options)
    if answers.columns and answers.codes.nnz + n_skipped == np.prod(answers.codes.shape):
        return Refusal(reason, omitted, absent)
    reason += " The code `skipped` spares whole blocks of items, and persons with no answers."
    return Refusal(reason, either_way([SKIPPED], options)[0], absent)
