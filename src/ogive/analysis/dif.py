"""Differential item functioning, from two calibrations of the same items.

Shifting a group's abilities and all its thresholds together changes no likelihood, so the data
alone do not say which items differ. The origin is put where most items agree, and each draw of the
one calibration is then carried onto the other's scale by those items.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from ogive.arrays import Array, Mask
from ogive.model.curves import at_least
from ogive.model.family import SLOPE, THRESHOLD
from ogive.model.population import Normals
from ogive.model.spec import Model

# ETS's limits of 1 and 1.5 on its delta scale, which is 2.35 times the log odds ratio.
CLASS_B, CLASS_C = 0.43, 0.64
# The origin is the likeliest if an item's shift, in logits, has the first SD or, with this
# chance, the second. These were set on benchmarks/dif.py.
_SOUND_SD, _SHIFTED_SD, _SHIFTED_SHARE = 0.08, 0.8, 0.25
_CLEAR_LEAD = 3.0  # of one origin over another, in log likelihood
_SCORES = np.linspace(-3.5, 3.5, 21)  # of the focal group, at which curves are compared
_ITEMS_AT_ONCE = 200


class Calibration(NamedTuple):
    items: Array  # (draws, items, 4)
    population: Normals  # one for each draw, on the same scale


class Alignment(NamedTuple):
    """All but the last two are by draw. An ability θ of the focal calibration is unit·θ + origin
    on the reference's scale. A positive shift makes an item harder for the focal group."""

    shifts: Array
    score_differences: Array  # the focal group's expected score, less that on the other curves
    unit: Array
    origin: Array
    agreeing: Mask  # the items that set the origin
    alone: bool  # no other origin is nearly as likely

    @property
    def clear(self) -> bool:
        """Whether a clear majority agrees. Where many items differ, it is not enough that the rest
        could agree: over half of all must be shown to, by intervals within class A."""
        shown = (np.abs(self.interval) < CLASS_B).all(axis=0)
        return self.alone and bool(self.agreeing.mean() >= 1 - _SHIFTED_SHARE or shown.mean() > 0.5)

    @property
    def interval(self) -> Array:
        return np.quantile(self.shifts, [0.025, 0.975], axis=0)

    @property
    def flagged(self) -> Mask:
        return (self.interval.prod(axis=0) > 0) & (np.abs(self.shifts.mean(axis=0)) >= CLASS_B)

    @property
    def classes(self) -> list[str]:
        """ETS's class C also needs the shift to be clearly beyond the limit of class B."""
        size = np.abs(mean := self.shifts.mean(axis=0))
        beyond = np.quantile(self.shifts * np.sign(mean), 0.05, axis=0) > CLASS_B
        return np.where(self.flagged, np.where(beyond & (size >= CLASS_C), "C", "B"), "A").tolist()


def align(reference: Calibration, focal: Calibration, model: Model, one_unit: bool) -> Alignment:
    """With `one_unit`, the two scales differ by their origin alone."""
    ours, theirs = reference.items, focal.items
    ratios = np.log(theirs[..., SLOPE] / ours[..., SLOPE]) * (not one_unit)
    precision = 1 / (ratios.var(axis=0) + 1e-3)
    unit = np.exp(np.average(ratios, axis=1, weights=precision))
    difficulties = (np.median(x[..., THRESHOLD] / x[..., SLOPE], axis=0) for x in (ours, theirs))
    origin = np.full(len(unit), np.median(next(difficulties) - unit.mean() * next(difficulties)))

    def shifts_at(origin: Array) -> Array:
        return _compared(reference, focal, model, unit, origin)[0]

    shifts = shifts_at(origin)
    rates = np.maximum((shifts_at(origin + 0.1) - shifts).mean(axis=0) / 0.1, 0.01)
    # Within a draw, the two origins' errors are common to all items.
    common = np.median((shifts - shifts.mean(axis=0)) / rates, axis=1, keepdims=True)
    variances = (shifts - common * rates).var(axis=0) + _SOUND_SD**2
    sound, alone = _sound_items(shifts.mean(axis=0), variances, rates)
    unit = np.exp(np.average(ratios, axis=1, weights=precision * (sound + 1e-9)))
    weights = (sound + 1e-9) * rates / variances
    for _ in range(3):  # Newton's method, on shifts that are nearly linear in the origin
        origin = origin - shifts_at(origin) @ weights / (weights @ rates)
    return Alignment(
        *_compared(reference, focal, model, unit, origin), unit, origin, sound > 0.5, alone
    )


def _sound_items(shifts: Array, variances: Array, rates: Array) -> tuple[Array, bool]:
    """Each item's chance of having no shift, at the likeliest origin; and if that has no rival."""
    moved = shifts + np.linspace(-2, 2, 401)[:, None] * rates
    spike = np.log(1 - _SHIFTED_SHARE) + _log_normal(moved, variances)
    slab = np.log(_SHIFTED_SHARE) + _log_normal(moved, variances + _SHIFTED_SD**2)
    height = np.logaddexp(spike, slab).sum(axis=1)
    peaks = np.sort(height[1:-1][(height[1:-1] > height[:-2]) & (height[1:-1] >= height[2:])])
    sound = special.expit(spike - slab)[height.argmax()]
    alone = len(peaks) < 2 or peaks[-1] - peaks[-2] > _CLEAR_LEAD
    return sound, bool(alone)


def _compared(
    reference: Calibration, focal: Calibration, model: Model, unit: Array, origin: Array
) -> tuple[Array, Array]:
    """Each item's shift and score difference. The shift is the log of the odds ratio that Mantel
    and Haenszel's formula would give on the two curves, so it suits every model. Over several
    categories it is Liu and Agresti's."""
    own = (focal.population.mean[:, None] + focal.population.sd[:, None] * _SCORES)[:, None]
    linked = unit[:, None, None] * own + origin[:, None, None]
    mean, sd = (part[:, None, None] for part in reference.population)
    of_focal = special.softmax(-0.5 * _SCORES**2)
    of_reference = np.exp(-0.5 * ((linked - mean) / sd) ** 2)
    of_reference /= of_reference.sum(axis=-1, keepdims=True)
    overlap, parts = of_focal * of_reference / (of_focal + of_reference), []
    for first in range(0, focal.items.shape[1], _ITEMS_AT_ONCE):
        some = slice(first, first + _ITEMS_AT_ONCE)
        ours = at_least(model, reference.items[:, some], linked)
        theirs = at_least(model, focal.items[:, some], own)
        odds = [
            (overlap * a * (1 - b)).sum(axis=(0, -1)) + 1e-300
            for a, b in ((ours, theirs), (theirs, ours))
        ]
        parts.append([np.log(odds[0] / odds[1]), (theirs - ours).sum(axis=0) @ of_focal])
    shifts, differences = np.concatenate(parts, axis=-1)
    return shifts, differences


def _log_normal(x: Array, variance: Array) -> Array:
    """Every command loads this module, and `scipy.stats` takes half a second to import."""
    return -0.5 * (x**2 / variance + np.log(2 * np.pi * variance))
