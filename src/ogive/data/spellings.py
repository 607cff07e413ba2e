"""Which of an item's texts are one choice. `b` and `B` are; the genotypes `Bb` and `BB` are not."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from ogive.data.tokens import number_of, token_of

type Verdict = Literal["same", "distinct", "unsure"]
type Counts = Mapping[str, int]

_COMMON = 0.02  # a choice on offer draws at least this share; a slip of the hand less
_MOST_CHOICES = 12  # with more, the answers were typed freely
_PLAIN_WORDS = {"yes", "no", "true", "false"}


class Group(NamedTuple):
    """Texts with one token, the commonest first."""

    texts: list[str]
    verdict: Verdict


def spelling_groups(by_item: Sequence[Counts]) -> list[dict[str, Group]]:
    """For each item, by token."""
    items = list(map(_by_token, by_item))
    varied = [{token: texts for token, texts in item.items() if texts[1:]} for item in items]
    # Where many items spell one label in two ways, that is how the file was typed or joined.
    lax = sum(any(len(token) == 1 for token in item) for item in varied)
    careless = lax > 1 and 2 * lax >= sum(any(len(token) == 1 for token in item) for item in items)
    return [
        {
            token: Group(texts, _judged(texts, counts, own, careless, len(item)))
            for token, texts in item.items()
        }
        for item, own, counts in zip(items, varied, by_item, strict=True)
    ]


def _by_token(counts: Counts) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for text in sorted(counts, key=lambda text: -counts[text]):
        groups.setdefault(token_of(text), []).append(text)
    return groups


def _judged(
    texts: list[str], counts: Counts, varied: Mapping[str, list[str]], careless: bool, n_tokens: int
) -> Verdict:
    token = token_of(texts[0])
    if len(texts) == 1 or n_tokens > _MOST_CHOICES:
        return "same"
    offered = counts[texts[1]] >= max(2, _COMMON * sum(counts.values()))
    if len({text.casefold() for text in texts}) > 1:  # such as 1.0 and 1.00, or x² and x2
        numeric = number_of(token) is not None
        return "same" if numeric and (careless or not offered) else "distinct"
    by_hand = any(len(other) == 1 or other in _PLAIN_WORDS for other in varied if other != token)
    if careless or by_hand or texts[0].casefold() in _PLAIN_WORDS:
        return "same"
    usual = all(
        text in (text.lower(), text.upper(), text.title(), text.capitalize()) for text in texts
    )
    letters = sum(map(str.isalpha, token))
    if len(token) == 1:
        return "unsure" if offered else "same"
    if letters <= 2 or (not usual and offered):
        return "distinct"
    return "unsure" if letters == 3 else "same"
