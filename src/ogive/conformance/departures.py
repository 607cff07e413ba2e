"""What one run shows against the exact posterior. Only what a second run shows again is a fault."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ogive.arrays import Array, Mask

Z_LIMIT = 4.0


class Departures(NamedTuple):
    z: Array
    suspect: Mask
    describe: Callable[[int], str]

    def confirmed_by(self, second: "Departures") -> Array:
        """The second run's z scores in the suspected directions, and 0 for the rest."""
        return np.sign(self.z) * second.z * self.suspect
