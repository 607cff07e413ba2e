"""PyMC's own NUTS, stepped one iteration at a time.

`pm.sample` compiles several functions at each call, which would land on the clock, and it keeps
every ability of every draw. The step, its tuning and its metric here are the ones it would use.
"""

import copy
import threading
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pymc as pm
from pymc.blocking import DictToArrayBijection, RaveledVars
from pymc.step_methods.hmc import quadpotential

from ogive.model.problem import Problem
from ogive.sampling.contract import Chain, Draws, Run

from .forking import map_chains
from .layout import Coordinates
from .pymc_models import Structure, compile_once, model_data
from .recorder import Recorder

_STATS = {
    "lp": "model_logp",
    "diverging": "diverging",
    "n_steps": "tree_size",
    "tree_depth": "depth",
    "reached_max_treedepth": "reached_max_treedepth",
    "energy": "energy",
    "step_size": "step_size",
    "acceptance_rate": "mean_tree_accept",
}


class State(NamedTuple):
    position: np.ndarray
    potential: quadpotential.QuadPotential
    step_size: float


class CompiledModel:
    """A model with its compiled log density and gradient, which take new data as they are."""

    def __init__(self, structure: Structure) -> None:
        self.marginal = structure.marginal
        self.model = structure.model()
        # Only the shapes matter, and `initial_point` would compile a function to find them.
        self._point = {value.name: np.zeros(value.type.shape) for value in self.model.value_vars}
        self._layout = DictToArrayBijection.map(self._point)
        self.density = self.model.logp_dlogp_function(ravel_inputs=True, initial_point=self._point)
        self.density(self._layout.data)  # numba compiles at the first call
        self.density._pytensor_function.trust_input = True
        self._in_use = threading.Lock()

    def load(self, problem: Problem) -> None:
        for name, value in model_data(problem, self.marginal).items():
            self.model[name].set_value(value)

    def sample(self, problem: Problem, run: Run, metric: str, accept: float) -> Sequence[Draws]:
        with self._in_use:
            self.load(problem)
            return map_chains(lambda chain: self._chain(problem, chain, metric, accept), run)

    def _chain(self, problem: Problem, chain: Chain, metric: str, accept: float) -> Draws:
        coordinates = Coordinates(problem)
        state = copy.deepcopy(chain.resume) or _first_state(
            coordinates, chain, metric, self.marginal
        )
        start, potential, step_size = state
        step = pm.NUTS(
            model=self.model,
            potential=potential,
            # PyMC divides this by the fourth root of the dimension.
            step_scale=chain.step_factor * step_size * len(start) ** 0.25,
            target_accept=accept,
            initial_point=self._point,
            logp_dlogp_func=self.density,
        )
        step.setup_chain(np.random.default_rng(chain.seed), chain.warmup, chain.draws)
        position = RaveledVars(start, self._layout.point_map_info)
        recorder = Recorder(chain, 0 if self.marginal else problem.n_persons)
        with np.errstate(all="ignore"):  # early trajectories overflow, and NUTS rejects them
            for iteration in range(chain.warmup + chain.draws):
                if iteration == chain.warmup:
                    step.stop_tuning()
                position, (stats,) = step.astep(position)
                if recorder.passes(stats["tree_size"]):
                    named = {ours: stats[theirs] for ours, theirs in _STATS.items()}
                    recorder.keep(*coordinates.split(position.data), named)
                chain.advance(1)
        return recorder.draws(metric, State(position.data, potential, step.step_size))


def _first_state(coordinates: Coordinates, chain: Chain, metric: str, marginal: bool) -> State:
    start = coordinates.position(chain.start_items, None if marginal else chain.start_ability)
    return State(start, _potential(metric, start), 0.25 / len(start) ** 0.25)  # PyMC's first step


def _potential(metric: str, start: np.ndarray) -> quadpotential.QuadPotential:
    """The metrics of PyMC's `adapt_diag` and `adapt_full`."""
    size = len(start)
    if metric == "diagonal":
        return quadpotential.QuadPotentialDiagAdapt(size, start, np.ones(size), 10)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "QuadPotentialFullAdapt is an experimental")
        return quadpotential.QuadPotentialFullAdapt(size, start, np.eye(size), 10)


compiled = compile_once(CompiledModel)
