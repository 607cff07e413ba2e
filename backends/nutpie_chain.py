"""nutpie's NUTS on the PyMC models. It runs without the GIL, so chains share one process."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import nutpie

from ogive.model.problem import Problem
from ogive.sampling.contract import Chain, Draws, Run

from .coordinates import Coordinates, coordinates_for
from .pymc_models import Structure, model_data
from .pymc_settings import compile_once
from .recorder import Recorder

_STATS = {
    "lp": "logp",
    "diverging": "diverging",
    "n_steps": "n_steps",
    "tree_depth": "depth",
    "reached_max_treedepth": "maxdepth_reached",
    "energy": "energy",
    "step_size": "step_size",
    "acceptance_rate": "mean_tree_accept",
}
_ADAPTATIONS = {"diagonal": "diag", "low-rank": "low_rank"}
_POLL_SECONDS = 0.1


class CompiledModel:
    """A model compiled for nutpie, which takes new data as it is."""

    def __init__(self, structure: Structure) -> None:
        model = structure.model()
        self.marginal = structure.marginal
        self._names = [value.name for value in model.value_vars]
        self._compiled = nutpie.compile_pymc_model(model, var_names=[], jitter_rvs=set())

    def sample(self, problem: Problem, run: Run, metric: str, accept: float) -> Sequence[Draws]:
        coordinates = coordinates_for(problem, run, self.marginal)
        loaded = self._compiled.with_data(**model_data(problem, coordinates))
        return run.map(
            lambda chain: self._chain(loaded, coordinates, chain, metric, accept), run.chains
        )

    def _chain(
        self, loaded: Any, coordinates: Coordinates, chain: Chain, metric: str, accept: float
    ) -> Draws:
        start = coordinates.start(chain)
        started = replace(loaded, initial_point_func=lambda seed: start.copy())
        (draws,), (stats,) = _run(started, chain, metric, accept).get_arrow_trace()
        parts = [_column(draws, name).reshape(draws.num_rows, -1) for name in self._names]
        columns = {ours: _column(stats, theirs) for ours, theirs in _STATS.items()}
        recorder = Recorder(chain)
        for row, n_steps in enumerate(columns["n_steps"]):
            if recorder.passes(n_steps):
                position = np.concatenate([part[row] for part in parts])
                named = {name: column[row] for name, column in columns.items()}
                recorder.keep(*coordinates.split(position), named)
        return recorder.draws(metric)


def _run(model: Any, chain: Chain, metric: str, accept: float) -> Any:
    finished = [0]

    def note(progress: Sequence[Any]) -> None:
        finished[0] = progress[0].finished_draws

    sampler = nutpie.sample(
        model,
        tune=chain.warmup,
        draws=chain.draws,
        chains=1,
        cores=1,
        seed=chain.seed,
        adaptation=_ADAPTATIONS[metric],
        target_accept=accept,
        progress_bar=False,
        progress_callback=note,
        blocking=False,
        return_raw_trace=True,
    )
    reported = 0
    while True:
        try:
            trace = sampler.wait(timeout=_POLL_SECONDS)
        except TimeoutError:
            done = finished[0]
        else:
            chain.advance(chain.warmup + chain.draws - reported)
            return trace
        try:
            chain.advance(done - reported)
        except BaseException:
            sampler.cancel()
            raise
        reported = done


def _column(batch: Any, name: str) -> np.ndarray:
    import pyarrow

    column = pyarrow.array(batch.column(name))
    values = column.flatten() if pyarrow.types.is_nested(column.type) else column
    return values.to_numpy(zero_copy_only=False)


compiled = compile_once(CompiledModel)
