"""How long a fit is likely to take, and what would be quicker."""

from dataclasses import replace
from typing import NamedTuple

from ogive.model.problem import Problem
from ogive.model.spec import Model
from ogive.text import duration, joined

# A shorter fit is over before a forecast could be of use.
_WORTH_SAYING = 10.0
# About what an iteration of Hamiltonian Monte Carlo costs, in steps of the search for modes.
_PASSES_PER_ITERATION = 8


class Forecast(NamedTuple):
    """`fewest` and `usual` count the iterations of all chains."""

    fewest: int
    usual: int
    open_ended: bool
    marginal: bool
    quicker: str

    def message(self, seconds_per_iteration: float) -> str | None:
        least, most = (count * seconds_per_iteration for count in (self.fewest, self.usual))
        if most < _WORTH_SAYING:
            return None
        if not self.open_ended:
            return f"This is likely to take about {duration(most)}. {self.quicker}"
        return (
            f"This is likely to take {duration(least)} to {duration(most)}, and longer if the "
            f"chains mix slowly. {self.quicker}"
        )

    def early_message(self, seconds_per_pass: float) -> str | None:
        return self.message(_PASSES_PER_ITERATION * seconds_per_pass) if self.marginal else None


def quicker_ways(problem: Problem) -> str:
    ways = ["--sampler em gives point estimates"]
    if isinstance(problem.model, Model) and problem.model.n_parameters > 2:
        ways.append(f"--model {replace(problem.model, n_parameters=2).name} mixes faster")
    ways.append("--time-limit SECONDS keeps the draws made by then")
    return f"To wait less: {joined(ways)}."
