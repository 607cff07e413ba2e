"""The thresholds of the items with three or more categories, as one list for Stan and PyMC."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ogive.arrays import Array
from ogive.model.layout import axes_of
from ogive.model.problem import Problem


class Steps:
    """Item by item, and within an item from the lowest up. Step k leads into category k."""

    def __init__(self, problem: Problem) -> None:
        self.problem, top = problem, problem.responses.top
        self.items = np.flatnonzero(top > 1)
        self.owner, place = np.nonzero(np.arange(top.max()) < top[self.items, None])
        self.item, self.category = self.items[self.owner], place + 1
        self.column = np.take(problem.model.thresholds, place)
        self.first, self.later = np.flatnonzero(place == 0), np.flatnonzero(place)
        self.is_last = self.category == top[self.item]
        self.next = np.arange(len(place)) + ~self.is_last
        self.free = np.flatnonzero(problem.free[self.item, self.column])
        self.free_later = np.intersect1d(self.free, self.later)

    def __len__(self) -> int:
        return len(self.item)

    @property
    def axes(self) -> NDArray[np.intp]:
        """The free ones' places in a position, which runs through the items' array by columns."""
        return axes_of(self.problem.free.T)[self.column, self.item][self.free]

    @cached_property
    def up_to(self) -> Array:
        """The matrix that sums each step and those below it."""
        return np.tril(self.item[:, None] == self.item).astype(float)

    def answers(self) -> dict[str, NDArray]:
        """The answers to these items, by bin. For partial credit, a bin is an item. A graded answer
        fails the step above it and passes the one below, and each of those is a bin."""
        responses = self.problem.responses
        own = np.flatnonzero(responses.top[responses.item] > 1)
        bins = np.searchsorted(self.items, responses.item[own])
        person, score = responses.person[own], responses.correct[own].astype(np.int32)
        into = self.first[bins] + score - 1
        counts = np.bincount(into[score > 0], minlength=len(self)).astype(float)
        if self.problem.model.increasing:
            fails, passes = score < responses.top[responses.item[own]], score > 0
            bins = np.r_[into[fails] + 1, into[passes] + len(self)]
            person, score = (np.r_[each[fails], each[passes]] for each in (person, score))
        order = np.argsort(bins, kind="stable")
        parts = {"rater": person, "rating_bins": bins.astype(np.int32), "ratings": score}
        return {name: part[order] for name, part in parts.items()} | {"step_counts": counts}
