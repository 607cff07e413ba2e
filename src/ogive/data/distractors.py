"""The options of multiple-choice items: who chose each, and whether one behaves like the key."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from ogive.arrays import Array, Mask
from ogive.data.answers import Answers
from ogive.data.classical import excess_scores
from ogive.data.marks import ABSENT, OMITTED
from ogive.data.responses import Responses
from ogive.data.sums import Sums
from ogive.data.tokens import Finding, in_order, shown

NOTHING, OTHERS = "(omitted)", "(others)"
_FALSE_LEADS, _FALSE_RELATIONS = 0.04, 0.01  # at most 5% of soundly keyed tests get a flag
_FEWEST_TAKERS, _MOST_OPTIONS = 5, 10


class Choices(NamedTuple):
    options: pd.DataFrame  # item, option, key, and the item's place
    picked: NDArray  # for each response, its row of `options`

    @staticmethod
    def of(answers: Answers, names: Sequence[str], marks: NDArray) -> Choices:
        """`names` and `marks` are of each kind of answer. An item's rarest options are pooled."""
        kinds, places = iter(zip(names, marks.tolist(), strict=True)), []
        rows: list[tuple[str, str, bool, int]] = []
        for item, counts in enumerate(answers.by_item()):
            own = [
                (NOTHING if mark == OMITTED else name, mark)
                for name, mark in islice(kinds, len(counts))
            ]
            takers = Counter[str]()
            for (name, mark), count in zip(own, counts.values(), strict=True):
                takers[name] += count * (mark != ABSENT)
            right = {name for name, mark in own if mark == 1}
            named = right | {name for name, count in takers.most_common(_MOST_OPTIONS) if count}
            order = [*in_order(named - {NOTHING}), NOTHING, OTHERS]
            places += [
                len(rows) + order.index(name if name in {*named, NOTHING} else OTHERS)
                for name, _ in own
            ]
            rows += [(answers.item_names[item], name, name in right, item) for name in order]
        options = pd.DataFrame(rows, columns=["item", "option", "key", "place"])
        return Choices(options, answers.per_cell(np.array(places, np.min_scalar_type(len(rows)))))

    def among(self, keyed: Mask) -> Choices:
        """As those of more responses, of which these are the `keyed`. The rest share one row."""
        options = self.options.copy()
        options.loc[len(options)] = "", "", False, -1
        picked = np.full(len(keyed), len(self.options), np.min_scalar_type(len(options)))
        picked[keyed] = self.picked
        return Choices(options, picked)

    def table(self, responses: Responses, ability: Array) -> dict[str, list[Any]]:
        """For each option that anyone chose: their number, share and mean ability."""
        sums, first, size = np.zeros((2, len(self.options))), 0, len(self.options)
        person = 0
        for batch in responses.batches():
            picked = self.picked[first : (first := first + batch.n_responses)]
            own = ability[person : (person := person + batch.n_persons)].repeat(batch.answered)
            sums += np.bincount(picked, minlength=size), np.bincount(picked, own, size)
        table = self.options.assign(count=sums[0].astype(int))[sums[0] > 0]
        table["share"] = table["count"] / table.groupby("place")["count"].transform("sum")
        table["mean_ability"] = sums[1][sums[0] > 0] / table["count"]
        return table[table["place"] >= 0].drop(columns="place").to_dict("list")


def better_than_the_key(responses: Responses, choices: Choices, among: Mask) -> Iterator[Finding]:
    """Wrong options that correlate with the other items' score more than the key does, where
    either that lead or the correlation itself is beyond chance."""
    table = _against_the_rest(responses, choices, among)
    keys = (
        table[table["key"]].groupby("place").agg({"n": "sum", "sum": "sum", "option": " or ".join})
    )
    rivals = table[
        ~table["key"] & (table["n"] >= _FEWEST_TAKERS) & ~table["option"].isin([NOTHING, OTHERS])
    ]
    rivals = rivals.join(keys.add_suffix("_key"), on="place", how="inner").query("n_key > 0")
    own, key = (
        _correlation(rivals["sum" + end], rivals["n" + end], rivals["all"]) for end in ("", "_key")
    )
    # Taking one option excludes the other, which makes their difference vary more.
    odds, key_odds = (rivals[n] / (rivals["all"] - rivals[n]) for n in ("n", "n_key"))
    z = (own - key) * np.sqrt(rivals["all"] / (2 + 2 * np.sqrt(odds * key_odds)))
    # Options well behind their key cannot be flagged by chance, so they do not raise the bar.
    leads = special.ndtr(-z) < _FALSE_LEADS / max((z > -1).sum(), 1)
    relates = special.ndtr(-own * np.sqrt(rivals["all"])) < _FALSE_RELATIONS / max(len(z), 1)
    clear = rivals.assign(own=own, of_key=key)[(leads | relates) & (own > np.maximum(key, 0))]
    for rival in clear.loc[clear.groupby("place")["own"].idxmax()].itertuples():
        message = (
            f"{shown(rival.item)}: option {shown(rival.option)}, which {rival.n:,} chose, behaves "
            f"more like the right answer than the key, {shown(rival.option_key)}. Their "
            f"correlations with the other items are {rival.own:.2f} and {rival.of_key:.2f}."
        )
        yield Finding("distractor", (rival.item,), message)


def _against_the_rest(responses: Responses, choices: Choices, among: Mask) -> pd.DataFrame:
    """For each option, its takers `n`, the `sum` of their rest scores (standardised within the
    item), and `all` who answered the item."""
    mean = responses.tally.mean
    excess, count = excess_scores(Sums(responses), mean, among)
    counted, person = among[responses.item], responses.person
    others = count[person] - counted
    rest = (excess[person] - (responses.correct - mean[responses.item]) * counted)[others > 0]
    rest, picked = rest / others[others > 0], choices.picked[others > 0]
    sums = {
        name: np.bincount(picked, x, len(choices.options))
        for name, x in (("n", None), ("sum", rest), ("squares", rest**2))
    }
    table = choices.options.assign(**sums)
    n, total, squares = table.groupby("place")[list(sums)].transform("sum").to_numpy().T
    with np.errstate(all="ignore"):
        standardised = (table["sum"] - table["n"] * total / n) / np.sqrt(
            squares / n - (total / n) ** 2
        )
    return table.assign(sum=standardised, all=n)


def _correlation(total: pd.Series, n: pd.Series, everyone: pd.Series) -> pd.Series:
    return total / np.sqrt(n * (everyone - n))
