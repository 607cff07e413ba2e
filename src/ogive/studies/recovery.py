"""Bias, RMSE, ABSE, mean posterior SD and coverage, each with its Monte Carlo error."""

import numpy as np

from ogive.arrays import Array

# What is kept of each parameter of a fit, and the measures over replications.
VALUES = ("truth", "estimate", "sd", "lower", "upper", "mcse", "ess", "rhat")
MEASURES = ("bias", "rmse", "abse", "psd", "coverage")
_RMSE = MEASURES.index("rmse")


def losses(values: Array) -> Array:
    """(…, VALUES) to (…, MEASURES): what each measure averages. For RMSE, the squared error."""
    truth, estimate, sd, lower, upper = np.moveaxis(values[..., :5], -1, 0)
    error = estimate - truth
    covered = np.where(np.isnan(lower + upper), np.nan, (lower <= truth) & (truth <= upper))
    return np.stack([error, error**2, np.abs(error), sd, covered], axis=-1)


def mean_over_items(item_losses: Array) -> Array:
    """An item for which an estimator has no standard error drops out of PSD and coverage."""
    with np.errstate(invalid="ignore"):
        return np.nansum(item_losses, axis=0) / (~np.isnan(item_losses)).sum(axis=0)


class Tally:
    """Running means and variances of losses over replications, by Welford's update.

    A summary over items or persons is tallied as one number a replication, so that its error
    allows for the correlation between the estimates from one data set.
    """

    def __init__(self, *shape: int) -> None:
        self._count, self._mean, self._squares = np.zeros((3, *shape, len(MEASURES)))

    def add(self, loss: Array) -> None:
        known = ~np.isnan(loss)
        self._count += known
        step = np.where(known, loss - self._mean, 0)
        share = step / np.maximum(self._count, 1)
        self._mean += share
        self._squares += step * (step - share)

    def columns(self) -> dict[str, Array]:
        """Each measure and its error, flat. One replication gives no error."""
        with np.errstate(all="ignore"):
            mean = np.where(self._count > 0, self._mean, np.nan)
            error = np.sqrt(self._squares / (self._count - 1) / self._count)
            mean[..., _RMSE] **= 0.5
            error[..., _RMSE] /= 2 * mean[..., _RMSE]  # the delta method
        return {
            name + suffix: array[..., position].ravel()
            for position, name in enumerate(MEASURES)
            for suffix, array in (("", mean), ("_mcse", error))
        }
