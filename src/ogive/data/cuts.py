"""Ratings and points as right and wrong: each item's least number that scores 1."""

import math
from collections.abc import Collection, Mapping, Sequence

from ogive.data.options import DataOptions
from ogive.data.tokens import chosen, listed, text_of
from ogive.errors import InputError


def item_cuts(
    names: Sequence[str], numbers: Sequence[Collection[float]], options: DataOptions, fitting: bool
) -> dict[str, float]:
    """`numbers` are each item's. An item that --cut leaves out is absent. A reversed item's cut is
    mirrored, so that its 0 and 1 need only be swapped."""
    given: dict[str, float | str] = dict.fromkeys(names, options.cut)
    if isinstance(options.cut, Mapping):
        patterns = options.cut.items()
        wanted = [(p, cut) for p, cut in patterns if fitting or p in given or "*" in p]
        given = {names[at]: cut for p, cut in wanted for at in chosen("--cut", [p], names)}
    own = dict(zip(names, numbers, strict=True))
    cuts = {
        name: max([*own[name], math.ulp(0)]) if isinstance(cut, str) else cut
        for name, cut in given.items()
    }
    for name in options.reverse if fitting else ():
        if isinstance(given.get(name), str):
            raise InputError(f"--cut max cannot be reversed. Give {name} its own cut, as {name}=2.")
        if name in cuts:
            scale = {x for other, cut in given.items() if cut == given[name] for x in own[other]}
            cuts[name] = _mirrored(cuts[name], sorted(scale))
    return cuts


def _mirrored(cut: float, scale: list[float]) -> float:
    """The least number that is not within the mirrored range of those that score 1."""
    if not scale:
        return cut
    whole = all(number.is_integer() for number in scale)
    if whole and len(scale) < 20 and scale[-1] - scale[0] >= len(scale):
        raise InputError(
            f"To reverse an item, its scale is mirrored, but {listed(map(text_of, scale))} has "
            "gaps. Give any code that is no rating to --missing."
        )
    opposite = scale[0] + scale[-1] - cut
    return math.floor(opposite) + 1.0 if whole else math.nextafter(opposite + 1e-12, math.inf)
