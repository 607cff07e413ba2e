"""One chain of CmdStan's NUTS, on our program or on a user's."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ogive.errors import OgiveError
from ogive.sampling.contract import Chain, Draws

from .recorder import MAX_TREE_DEPTH, Recorder
from .stan_process import StanProcess, StartError, to_json

# ArviZ's names for the first columns of CmdStan's output.
_STATS = ("lp", "acceptance_rate", "step_size", "tree_depth", "n_steps", "diverging", "energy")
_METRICS = {"diagonal": "diag_e", "dense": "dense_e", "unit": "unit_e"}


class StanModel(Protocol):
    """A compiled program with a problem's data."""

    program: Path
    data: str  # JSON
    coordinates: Any  # what a chain that goes on must keep

    def starts(self, chain: Chain) -> list[dict[str, Any]]:
        """Values of all its parameters. A later start serves if Stan rejects the one before."""

    def read(self, value_of: Callable[[str], NDArray]) -> tuple[NDArray, NDArray]:
        """The items and the abilities, if it has any, in a draw."""


class State(NamedTuple):
    """What a chain needs to go on."""

    coordinates: Any
    parameters: dict[str, Any]
    step_size: float = 1.0
    inverse_metric: Any = None


def run_chain(model: StanModel, chain: Chain, metric: str, accept: float) -> Draws:
    if state := chain.resume:
        shorter = state._replace(step_size=chain.step_factor * state.step_size)
        return _run_from(shorter, model, chain, metric, accept)
    *first, last = (State(model.coordinates, start) for start in model.starts(chain))
    for state in first:
        try:
            return _run_from(state, model, chain, metric, accept)
        except StartError:
            continue
    return _run_from(last, model, chain, metric, accept)


def _run_from(state: State, model: StanModel, chain: Chain, metric: str, accept: float) -> Draws:
    files = {"data.json": model.data, "start.json": to_json(state.parameters)}
    if state.inverse_metric is not None:
        files["metric.json"] = to_json({"inv_metric": state.inverse_metric})
    recorder = Recorder(chain)
    with StanProcess(model.program, _arguments(chain, state, metric, accept), files) as process:
        for row in process:
            stats = dict(zip(_STATS, row.tolist(), strict=False))
            if recorder.passes(stats["n_steps"]):
                stats["reached_max_treedepth"] = stats["tree_depth"] >= MAX_TREE_DEPTH
                recorder.keep(*model.read(lambda name: process.value(name, row)), stats)  # noqa: B023
            chain.advance(1)
    if recorder.iterations != chain.warmup + chain.draws:
        raise OgiveError("CmdStan ended before it had made all its draws.")
    state = state._replace(step_size=stats["step_size"])
    if process.metric and metric != "unit":
        adapted = process.metric if metric == "dense" else process.metric[0]
        state = state._replace(inverse_metric=np.array(adapted))
    last = {name: process.value(name, row) for name in state.parameters}
    return recorder.draws(metric, state._replace(parameters=last))


def _arguments(chain: Chain, state: State, metric: str, accept: float) -> str:
    tuned = "" if state.inverse_metric is None else "metric_file=metric.json"
    return (
        f"random seed={chain.seed} id={chain.index + 1} init=start.json "
        f"method=sample num_warmup={chain.warmup} num_samples={chain.draws} save_warmup=1 "
        f"adapt engaged={int(chain.warmup > 0)} delta={accept} "
        f"algorithm=hmc metric={_METRICS[metric]} stepsize={state.step_size} {tuned}"
    )
