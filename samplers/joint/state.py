"""What the samplers of the joint posterior work on, and where they leave their draws."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive.arrays import Array, Mask
from ogive.kernels.cells import Rows
from ogive.kernels.jit import inner
from ogive.kernels.prior import PriorTerms


class State(NamedTuple):
    by_person: Rows
    by_item: Rows
    prior: PriorTerms
    free: Mask
    roles: NDArray[np.int64]
    items: Array
    ability: Array  # a column, (persons, 1)


class Record(NamedTuple):
    """A row for every `thin` sweeps."""

    thin: int
    items: Array
    ability: Array
    tallies: Array  # added to by each of those sweeps


@inner
def keep(record: Record, draw: int, state: State) -> None:
    for item in range(len(state.items)):
        for parameter in range(4):
            record.items[draw, item, parameter] = state.items[item, parameter]
    for person in range(len(state.ability)):
        record.ability[draw, person] = state.ability[person, 0]
