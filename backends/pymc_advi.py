"""PyMC's ADVI on the marginal model. `pm.fit` would compile on the clock, so its step function
is compiled once and started afresh for each run."""

import copy
import threading

import numpy as np
import pymc as pm
from pymc.pytensorf import reseed_rngs
from pytensor.tensor.random.type import RandomType

from ogive.model.problem import Problem
from ogive.sampling.contract import Chain, Draws

from .coordinates import Whitened
from .pymc_models import Structure, model_data
from .pymc_settings import compile_once

# Adam's steps stay noisy, so the second half of them is averaged (Polyak and Juditsky, 1992).
_LEARNING_RATE = 0.02
# It has settled if the means of the last two quarters differ by less than this many SDs.
_SETTLED = 0.5


class CompiledADVI:
    def __init__(self, structure: Structure) -> None:
        self._model = structure.model()
        inference = pm.ADVI(model=self._model)
        optimiser = pm.adam(learning_rate=_LEARNING_RATE)
        # Without the score, PyMC's step function would use the same noise every time.
        self._step = inference.objective.step_function(obj_optimizer=optimiser, score=True)
        self._parameters = inference.approx.params  # μ and ρ
        shared = self._step.get_shared()
        self._rngs = [each for each in shared if isinstance(each.type, RandomType)]
        self._first = [(each, copy.deepcopy(each.get_value())) for each in shared]
        self._step()  # numba compiles at the first call
        self._in_use = threading.Lock()

    def fit(self, problem: Problem, coordinates: Whitened, chain: Chain) -> Draws:
        with self._in_use:
            for variable, value in self._first:
                variable.set_value(copy.deepcopy(value))
            for name, value in model_data(problem, coordinates).items():
                self._model[name].set_value(value)
            reseed_rngs(self._rngs, chain.seed)
            *_, third, fourth = (self._mean_over(chain.warmup // 4, chain) for _ in range(4))
        mean, rho = (third + fourth) / 2
        sd = np.logaddexp(0, rho)
        positions = np.random.default_rng(chain.seed).normal(mean, sd, (chain.kept, len(mean)))
        settled = bool((np.abs(third[0] - fourth[0]) < _SETTLED * sd).all())
        return Draws(coordinates.split(positions)[0], gradients=chain.warmup, settled=settled)

    def _mean_over(self, n_steps: int, chain: Chain) -> np.ndarray:
        total = np.zeros((2, len(self._parameters[0].get_value(borrow=True))))
        for _ in range(n_steps):
            self._step()
            total += [each.get_value(borrow=True) for each in self._parameters]
            chain.advance(1)
        return total / n_steps


compiled = compile_once(CompiledADVI)
