"""How far a result is from a converged posterior, in that posterior's SDs."""

from typing import NamedTuple

import numpy as np

from ogive.results.fit import Fit
from ogive.results.tables import measures_by_item

# The standard error of a normal's 2.5% quantile, in SDs, times the root of the number of draws.
_QUANTILE_ERROR = 2.67


class Errors(NamedTuple):
    """Root mean squares over the free parameters. An interval's is that of its two ends."""

    mean_error: float
    sd_error: float
    interval_error: float


def errors_of(fit: Fit, yardstick: Fit) -> Errors:
    """The yardstick's own are its Monte Carlo errors, which are also the floor of all others'."""
    exact = yardstick.summary
    if fit is yardstick:
        gaps = [exact.mcse, exact.mcse_sd, _QUANTILE_ERROR * exact.sd / np.sqrt(exact.ess_tail)]
    else:
        found = (
            measures_by_item(fit)[np.nonzero(fit.problem.free)].T[:4]
            if fit.point_estimate
            else fit.summary[:4]
        )
        mean, sd, *ends = np.subtract(found, exact[:4])
        gaps = [mean, sd, np.array(ends)]
    with np.errstate(over="ignore"):
        return Errors(*(float(np.sqrt(np.mean((gap / exact.sd) ** 2))) for gap in gaps))
