"""A tiny study, and a sampler for it whose draws depend on the data and on the seed."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from processes import wait_for

import ogive
from ogive.model.starts import classical_items

TINY = {"scenario": "example", "persons": 60, "items": 3, "model": "3pno", "replications": 3}


@dataclass(frozen=True)
class Sketch(ogive.Sampler):
    """Noise around the classical estimates.

    With SKETCH_GATE naming a folder, each fit first leaves its process id there, and all but the
    first four wait until a file `open` appears in it.
    """

    name = "sketch"
    features = ogive.ALL_FEATURES
    default_warmup = 0
    default_draws = 400
    spread: float = 0.1

    def sample(self, problem, run):
        if gate := os.environ.get("SKETCH_GATE"):
            Path(gate, f"{os.getpid()}-{run.chains[0].seed}.fit").touch()
            if len(arrivals(gate)) > 4:
                wait_for(Path(gate, "open").exists)
        return super().sample(problem, run)

    def sample_chain(self, problem, chain):
        rng = np.random.default_rng(chain.seed)
        noise = np.exp(self.spread * rng.uniform(-1, 1, (chain.kept, problem.n_items, 4)))
        score = problem.responses.classical.score
        abilities = ogive.Abilities(score, np.full(len(score), 0.5), score[None])
        return ogive.Draws(classical_items(problem) * noise, {}, abilities)


def arrivals(gate):
    """The process of each fit that has begun."""
    return [int(file.name.partition("-")[0]) for file in Path(gate).glob("*.fit")]


def start(module, *arguments, gate=None, before=None, **keywords):
    """`python -m module`, able to import the tests' samplers."""
    path = [before, Path(__file__).parent, os.environ.get("PYTHONPATH")]
    env = os.environ | {
        "PYTHONPATH": os.pathsep.join(map(str, filter(None, path))),
        "SKETCH_GATE": str(gate or ""),
    }
    return subprocess.Popen(
        [sys.executable, "-m", module, *map(str, arguments)], env=env, **keywords
    )
