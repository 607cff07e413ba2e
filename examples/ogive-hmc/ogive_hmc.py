"""Plain Hamiltonian Monte Carlo as a plugin for ogive."""

from dataclasses import dataclass

import numpy as np

import ogive


@dataclass(frozen=True)
class HMC(ogive.MarginalSampler):
    """Hamiltonian Monte Carlo on the items, with a fixed number of steps."""

    name = "hmc"
    features = ogive.ALL_FEATURES  # the built-in density handles them all
    default_warmup = 500
    steps: int = 6  # a field is an option: --option hmc.steps=20

    def sample_chain(self, problem, chain):
        rng = np.random.default_rng(chain.seed)
        density = problem.marginal()
        position = density.position(chain.start_items)
        state = (position, *density(position))
        step_size, scale, positions = 0.1, np.ones(density.size), []
        for iteration in range(chain.warmup + chain.draws):
            step = step_size * rng.uniform(0.5, 1.5) * scale
            state, acceptance = self.transition(density, state, step, rng)
            positions.append(state[0])
            if iteration < chain.warmup:  # tuning must end with the warm-up
                step_size *= np.exp(0.1 * (acceptance - 0.7))
                if iteration == chain.warmup // 2 and iteration > 20:
                    scale = np.std(positions[iteration // 2 :], axis=0) + 0.01
            chain.advance(1)
        kept = np.array(positions[chain.warmup + chain.thin - 1 :: chain.thin])
        return ogive.Draws(density.items(kept), gradients=self.steps * len(positions))

    def transition(self, density, state, step, rng):
        """A state is a position with its log density and gradient."""
        position, log_density, gradient = state
        momentum = rng.normal(size=density.size)
        energy = momentum @ momentum / 2 - log_density
        for _ in range(self.steps):
            momentum = momentum + step / 2 * gradient
            position = position + step * momentum
            log_density, gradient = density(position)
            if log_density == -np.inf:  # outside guess + slip < 1
                return state, 0.0
            momentum = momentum + step / 2 * gradient
        acceptance = np.exp(min(0.0, energy + log_density - momentum @ momentum / 2))
        if rng.random() < acceptance:
            state = (position, log_density, gradient)
        return state, acceptance


@ogive.hookimpl
def ogive_samplers():
    return [HMC()]
