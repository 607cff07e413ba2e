"""Which entries of the items' array are free parameters, and their unconstrained coordinates."""

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ogive.arrays import Array, Mask
from ogive.model.family import FIXED, GUESS, POPULATION_SD, SLOPE


def axes_of(chosen: Mask) -> NDArray[np.int64]:
    """Each chosen entry's place in a vector of them all. The others point one past its end."""
    return np.where(chosen, np.cumsum(chosen).reshape(chosen.shape) - 1, chosen.sum())


class Layout:
    """The *standard* coordinates are the log of a slope or an SD, the logit of an asymptote, and
    any other value itself."""

    def __init__(self, fixed: Array, roles: NDArray[np.int64]) -> None:
        self.fixed, self.free = fixed, np.isnan(fixed)
        self.size = int(self.free.sum())
        self.roles = np.where(self.free, roles, FIXED)
        self.logged = (self.roles == SLOPE) | (self.roles == POPULATION_SD)
        self.asymptotes = self.roles >= GUESS

    def to_standard(self, items: Array) -> Array:
        """For (..., items, columns) arrays. Fixed entries become 0."""
        position = np.where(self.free, items, 0.0)
        position[..., self.logged] = np.log(position[..., self.logged])
        position[..., self.asymptotes] = special.logit(position[..., self.asymptotes])
        return position

    def from_standard(self, position: Array) -> Array:
        items = np.where(self.free, position, self.fixed)
        items[..., self.logged] = np.exp(np.minimum(items[..., self.logged], 300))
        items[..., self.asymptotes] = special.expit(items[..., self.asymptotes])
        return items

    def rates(self, items: Array) -> Array:
        """The derivative of each parameter by its standard coordinate."""
        return np.where(self.logged, items, np.where(self.asymptotes, items * (1 - items), 1.0))

    def invertible(self, blocks: Array) -> Array:
        """(items, columns, columns) matrices, with the identity in fixed rows and columns."""
        both = self.free[:, :, None] & self.free[:, None, :]
        return np.where(both, blocks, np.eye(self.free.shape[1]))
