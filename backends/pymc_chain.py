"""PyMC's own NUTS, stepped one iteration at a time.

`pm.sample` compiles several functions at each call, which would land on the clock, and it keeps
every ability of every draw. The step, its tuning and its metric here are the ones it would use.
"""

import copy
import threading
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
from pymc.blocking import DictToArrayBijection, RaveledVars
from pymc.step_methods.hmc import quadpotential

from ogive.model.problem import Problem
from ogive.sampling.contract import Chain, Draws, Run

from .coordinates import coordinates_for
from .forking import map_chains
from .pymc_models import Structure, model_data
from .pymc_settings import compile_once, own_settings
from .recorder import Recorder

_STATS = {
    "lp": "model_logp",
    "diverging": "diverging",
    "n_steps": "tree_size",
    "tree_depth": "depth",
    "reached_max_treedepth": "reached_max_treedepth",
    "energy": "energy",
    "step_size": "step_size_bar",  # its "step_size" is the warm-up's last trial
    "acceptance_rate": "mean_tree_accept",
}


class State(NamedTuple):
    coordinates: Any
    position: np.ndarray
    potential: quadpotential.QuadPotential
    step_size: float


class Stepper:
    """A model with its compiled log density and gradient. `point` gives its variables' shapes."""

    def __init__(self, model: pm.Model, point: dict[str, np.ndarray]) -> None:
        self.model, self.point, self.layout = model, point, DictToArrayBijection.map(point)
        self.density = model.logp_dlogp_function(ravel_inputs=True, initial_point=point)
        self.density(self.layout.data)  # numba compiles at the first call
        self.density._pytensor_function.trust_input = True
        self.in_use = threading.Lock()

    def chains(self, coordinates: Any, run: Run, metric: str, accept: float) -> Sequence[Draws]:
        """`coordinates` gives a chain's `start`, and can `split` a position."""
        with own_settings():
            return map_chains(lambda chain: self._chain(coordinates, chain, metric, accept), run)

    def _chain(self, coordinates: Any, chain: Chain, metric: str, accept: float) -> Draws:
        if chain.resume:
            start, potential, step_size = copy.deepcopy(chain.resume[1:])
        else:
            potential = _potential(metric, start := coordinates.start(chain))
            step_size = 0.25 / len(start) ** 0.25  # PyMC's first step
        step = pm.NUTS(
            model=self.model,
            potential=potential,
            # PyMC divides this by the fourth root of the dimension.
            step_scale=chain.step_factor * step_size * len(start) ** 0.25,
            target_accept=accept,
            initial_point=self.point,
            logp_dlogp_func=self.density,
        )
        step.setup_chain(np.random.default_rng(chain.seed), chain.warmup, chain.draws)
        position, recorder = RaveledVars(start, self.layout.point_map_info), Recorder(chain)
        with np.errstate(all="ignore"):  # early trajectories overflow, and NUTS rejects them
            for iteration in range(chain.warmup + chain.draws):
                if iteration == chain.warmup:
                    step.stop_tuning()
                position, (stats,) = step.astep(position)
                if recorder.passes(stats["tree_size"]):
                    named = {ours: stats[theirs] for ours, theirs in _STATS.items()}
                    items, ability = coordinates.split(position.data)
                    recorder.keep(items, ability, named)
                chain.advance(1)
        return recorder.draws(metric, State(None, position.data, potential, step.step_size))


class CompiledModel(Stepper):
    """One of our models, which takes new data as they are."""

    def __init__(self, structure: Structure) -> None:
        self.marginal, model = structure.marginal, structure.model()
        # `initial_point` would compile a function to find the shapes.
        super().__init__(model, {each.name: np.zeros(each.type.shape) for each in model.value_vars})

    def load(self, problem: Problem, coordinates: Any) -> None:
        for name, value in model_data(problem, coordinates).items():
            self.model[name].set_value(value)

    def sample(self, problem: Problem, run: Run, metric: str, accept: float) -> Sequence[Draws]:
        coordinates = coordinates_for(problem, run, self.marginal)
        with self.in_use:
            self.load(problem, coordinates)
            chains = self.chains(coordinates, run, metric, accept)
        return [replace(c, state=c.state._replace(coordinates=coordinates)) for c in chains]


def _potential(metric: str, start: np.ndarray) -> quadpotential.QuadPotential:
    """The metrics of PyMC's `adapt_diag` and `adapt_full`."""
    size = len(start)
    if metric == "unit":
        return quadpotential.QuadPotentialDiag(np.ones(size))
    if metric == "diagonal":
        return quadpotential.QuadPotentialDiagAdapt(size, start, np.ones(size), 10)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "QuadPotentialFullAdapt is an experimental")
        return quadpotential.QuadPotentialFullAdapt(size, start, np.eye(size), 10)


compiled = compile_once(CompiledModel)
