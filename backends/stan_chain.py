"""Running one chain of the Stan program.

The program is started directly, since CmdStanPy's `sample` can neither be stopped from another
thread nor report progress to anything but its own bars.
"""

from __future__ import annotations

import json
import re
import shutil
import subprocess
import tempfile
from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from ogive.errors import OgiveError
from ogive.model.family import GUESS, SLIP
from ogive.model.problem import Problem
from ogive.sampling.contract import Chain, Draws

from .layout import SHORT_TEST, Coordinates, answers_by_item, pattern_design
from .recorder import MAX_TREE_DEPTH, Recorder

# ArviZ's names for the first columns of CmdStan's output.
_STATS = ("lp", "acceptance_rate", "step_size", "tree_depth", "n_steps", "diverging", "energy")
_METRICS = {"diagonal": "diag_e", "dense": "dense_e"}
_METRIC_ROW = re.compile(r"# -?\d[^,\s]*, ")
_ITERATION = re.compile(r"Iteration:\s+(\d+)")


class State(NamedTuple):
    """What a chain needs to go on. Without a warm-up, the metric and step are CmdStan's own."""

    parameters: dict[str, Any]
    step_size: float = 1.0
    inverse_metric: Any = None


def stan_data(problem: Problem, marginal: bool) -> str:
    """The program's data block, as JSON."""
    coordinates = Coordinates(problem)
    data = {
        "n_items": problem.n_items,
        "logistic_link": int(problem.model.logistic),
        "n_guesses": coordinates.guess_items.size,
        "n_slips": coordinates.slip_items.size,
        "guess_item": coordinates.guess_items + 1,
        "slip_item": coordinates.slip_items + 1,
        "fixed_guess": coordinates.known[:, GUESS],
        "fixed_slip": coordinates.known[:, SLIP],
        "temper": problem.n_items / SHORT_TEST,
        # Each form fills in its own part.
        "bin_size": [0] * (2 * problem.n_items),
        **dict.fromkeys(("n_persons", "n_nodes", "n_patterns", "n_partial"), 0),
    }
    form = _marginal_data(problem) if marginal else _joint_data(problem)
    return _to_json(data | form | _prior_data(problem))


def _joint_data(problem: Problem) -> dict[str, Any]:
    answers = answers_by_item(problem)
    return {
        "n_persons": problem.n_persons,
        "bin_size": np.bincount(answers["bins"], minlength=2 * problem.n_items),
        "person": answers["answerer"] + 1,
    }


def _marginal_data(problem: Problem) -> dict[str, Any]:
    data = pattern_design(problem)
    return data | {
        "n_nodes": data["nodes"].size,
        "n_patterns": data["counts"].size,
        "n_partial": data["partial"].size,
        "partial": data["partial"] + 1,
        "design": data["design"].astype(np.int8),
    }


def _prior_data(problem: Problem) -> dict[str, Any]:
    priors = problem.priors
    assert priors is not None
    return {
        "slope_is_log_normal": int(priors.slope.family == "log-normal"),
        "on_difficulty": int(priors.on_difficulty),
        "guess_is_beta": int(priors.guess.family == "beta"),
        "slip_is_beta": int(priors.slip.family == "beta"),
        "slope_prior": priors.slope[1:],
        "location_prior": priors.location[1:],
        "guess_prior": priors.guess[1:],
        "slip_prior": priors.slip[1:],
        "prior_weights": [weights or (0, 0) for weights in priors.weights],
    }


def _to_json(values: Mapping[str, Any]) -> str:
    return json.dumps({name: np.asarray(value).tolist() for name, value in values.items()})


def run_chain(
    program: Path, problem: Problem, chain: Chain, marginal: bool, metric: str, accept: float
) -> Draws:
    coordinates = Coordinates(problem)
    start = coordinates.position(chain.start_items, None if marginal else chain.start_ability)
    state = chain.resume or State(coordinates.constrain(start))
    state = state._replace(step_size=chain.step_factor * state.step_size)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ogive-stan-")))
        (folder / "data.json").write_text(stan_data(problem, marginal))
        (folder / "start.json").write_text(_to_json(state.parameters))
        (folder / "metric.json").write_text(_to_json({"inv_metric": state.inverse_metric}))
        output = stack.enter_context((folder / "draws.csv").open("w+", errors="replace"))
        process = stack.enter_context(
            subprocess.Popen(
                [program.absolute(), *_arguments(chain, state, metric, accept)],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
            )
        )
        stack.callback(process.kill)
        _follow(process, chain, folder)
        recorder = Recorder(chain, 0 if marginal else problem.n_persons)
        if _read(output, coordinates, recorder) != chain.warmup + chain.draws:
            raise OgiveError(f"CmdStan could not write all its draws. Is {folder.parent} full?")
        state = _final_state(output, coordinates, state, metric == "dense")
    return recorder.draws(metric, state)


def _arguments(chain: Chain, state: State, metric: str, accept: float) -> list[str]:
    tuned = "" if state.inverse_metric is None else "metric_file=metric.json"
    return (
        f"random seed={chain.seed} id={chain.index + 1} data file=data.json init=start.json "
        "output file=draws.csv refresh=1 sig_figs=12 "
        f"method=sample num_warmup={chain.warmup} num_samples={chain.draws} save_warmup=1 "
        f"adapt engaged={int(chain.warmup > 0)} delta={accept} "
        f"algorithm=hmc metric={_METRICS[metric]} stepsize={state.step_size} {tuned}"
    ).split()


def _follow(process: subprocess.Popen[str], chain: Chain, folder: Path) -> None:
    """Report progress until the program ends. If we die, so does it, at its next line."""
    assert process.stdout is not None
    messages: deque[str] = deque(maxlen=3)
    done = 0
    for line in process.stdout:
        if found := _ITERATION.match(line):
            if not done:
                # Both sides hold the output open, so now not even SIGKILL leaves a file.
                shutil.rmtree(folder, ignore_errors=True)
            chain.advance(int(found[1]) - done)
            done = int(found[1])
        elif line.strip():
            messages.append(line.strip())
    if status := process.wait():
        raise OgiveError(f"CmdStan stopped with status {status}: {' '.join(messages)}")


def _rows(output: IO[str]) -> Iterable[str]:
    """The whole lines of numbers, between the header and the comments."""
    return (line for line in output if not line.startswith(("#", "lp__")) and line.endswith("\n"))


def _read(output: IO[str], coordinates: Coordinates, recorder: Recorder) -> int:
    count = 0
    for line in _rows(output):
        count += 1
        *numbers, parameters = line.split(",", len(_STATS))
        stats = dict(zip(_STATS, map(float, numbers), strict=True))
        if recorder.passes(stats["n_steps"]):
            stats["reached_max_treedepth"] = stats["tree_depth"] >= MAX_TREE_DEPTH
            values = np.split(np.fromstring(parameters, sep=","), coordinates.ends)
            recorder.keep(*coordinates.assemble(*values), stats)
    return count


def _final_state(output: IO[str], coordinates: Coordinates, state: State, dense: bool) -> State:
    """CmdStan writes the metric that it adapted as comments, which alone begin with a number."""
    output.seek(0)
    metric, last = [], ""
    for line in output:
        if _METRIC_ROW.match(line):
            metric.append(np.fromstring(line[1:], sep=","))
        elif not line.startswith("#"):
            last = line
    stats, values = np.split(np.fromstring(last, sep=","), [len(_STATS)])
    parameters = dict(zip(state.parameters, np.split(values, coordinates.ends), strict=True))
    inverse = np.array(metric if dense else metric[0]) if metric else state.inverse_metric
    return State(parameters, stats[_STATS.index("step_size")], inverse)
