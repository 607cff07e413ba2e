"""Ratings and points: which codes are an item's categories, and in what order."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import pairwise
from statistics import median

from ogive.data.columns import family_of
from ogive.data.limits import MOST_CATEGORIES
from ogive.data.tokens import listed, number_of, shown, text_of
from ogive.errors import InputError

type Counts = Mapping[float, int]  # how often an item got each number

# Data files mark a missing answer by 9, 99 and the like. Numbers below this are never such marks.
_LEAST_MARK = 6
# An item lacks the end of its series' scale by chance if so few chose the category beside it.
_RARE = 0.15


def series_of(names: Iterable[str]) -> list[list[str]]:
    """Items that are numbered alike. All that are in no series form one."""
    names = list(names)
    sizes, found = Counter(map(family_of, names)), defaultdict(list)
    for name in names:
        found[family_of(name) if sizes[family_of(name)] > 2 else None].append(name)
    return list(found.values())


def _run(numbers: Collection[float]) -> list[float]:
    """The numbers up to the first gap that no scale would have. Negative ones count only on a
    scale that is symmetric about 0."""
    values = sorted(numbers)
    least = next((x for x in values if x >= 0 or {-x, -1, 1} <= set(values)), 0)
    if least < 0 and -least + 1 in values:
        least = 0
    values = [value for value in values if value >= least]
    steps = {high - low for low, high in pairwise(values[:3])}
    step = max(1, *steps) if len(steps) == 1 and len(values) > 2 else 1
    for count, (low, high) in enumerate(pairwise(values), 1):
        allowed = step if set(text_of(high)) == {"9"} else max(step, count // 4)
        if high >= _LEAST_MARK and high - low > allowed:
            return values[:count]
    return values


def far_numbers(items: Mapping[str, Counts]) -> dict[str, list[float]]:
    """Of one series: the numbers that lie apart from the rest."""
    usual = set(_run({number for counts in items.values() for number in counts}))
    runs = {name: _run(counts) for name, counts in items.items()}
    top = median(max(run, default=0) for run in runs.values())
    far = {
        name: [x for x in counts if x not in usual or (x not in runs[name] and x > top + 3)]
        for name, counts in items.items()
    }
    return {name: numbers for name, numbers in far.items() if numbers}


def scales_of(items: Mapping[str, Counts]) -> dict[str, list[float]]:
    """Of one series: each item's own range, or the usual one where chance explains the rest."""
    pooled = sorted({number for counts in items.values() for number in counts})
    ranges = Counter((min(counts), max(counts)) for counts in items.values() if counts)
    (least, most), sharing = (ranges.most_common(1) or [((0, 1), 0)])[0]
    common, scales = 2 * sharing >= len(items) > 2, {}
    for name, counts in items.items():
        low, high = (min(counts), max(counts)) if counts else (least, most)
        if common and counts:
            rare = max(_RARE * sum(counts.values()), 3)
            low = min(low, least) if counts[low] <= rare or low == high else low
            high = max(high, most) if counts[high] <= rare or len(counts) == 1 else high
        whole = (x for x in pooled if low <= x <= high and x.is_integer())
        scale = sorted({*counts, *whole, float(low), float(high)})
        scales[name] = scale if scale[1:] else sorted({*scale, 0.0 if high else 1.0})
    return scales


def counted_from(items: Mapping[str, Counts], sizes: Mapping[str, int]) -> int:
    """Whether the codes of items with so many categories start at 0 or at 1."""
    if any(0 in counts for counts in items.values()):
        return 0
    if any(sizes[name] in counts for name, counts in items.items()):
        return 1
    name = max(sizes, key=sizes.__getitem__)
    raise InputError(
        f"The answers do not show whether the {sizes[name]} categories of {shown(name)} are coded "
        f"from 0 or from 1. Give them, as in --categories {','.join(map(str, range(sizes[name])))}."
    )


def check_categorical(sizes: Mapping[str, int]) -> None:
    if many := [name for name, size in sizes.items() if size > MOST_CATEGORIES]:
        raise InputError(
            f"Not categorical, with {MOST_CATEGORIES + 1} or more values: {listed(many)}. "
            "Leave out with --drop any that is no item, and merge an item's values into fewer."
        )


def lowest_total(scales: Iterable[Sequence[str]]) -> int:
    """What the lowest categories add up to, if all codes are consecutive whole numbers; else 0."""
    total = 0
    for scale in scales:
        numbers = sorted(number_of(code) or 0.0 for code in scale)
        if not numbers[0].is_integer() or any(b - a != 1 for a, b in pairwise(numbers)):
            return 0
        total += int(numbers[0])
    return total
