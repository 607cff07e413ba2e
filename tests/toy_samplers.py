"""Quick samplers for testing the plumbing. Their draws are independent and ignore the data."""

import os
import signal
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import ogive

DISK_BYTES = 8 * 2**20


@dataclass(frozen=True)
class Toy(ogive.Sampler):
    """Normal draws. `bias` moves the first threshold by so many SDs; `scale` widens every SD."""

    name = "toy"
    features = ogive.ALL_FEATURES
    default_warmup = 10
    default_draws = 500
    bias: float = 0.0
    scale: float = 1.0
    pause: float = 0.0

    def sample_chain(self, problem, chain):
        rng = np.random.default_rng([chain.seed, *f"{type(self).__name__}{self}".encode()])
        noise = self.scale * rng.normal(size=(chain.kept, problem.n_items, 4))
        noise[:, 0, 1] += self.bias
        items = np.array([1.2, 0.0, 0.2, 0.15]) + noise * [0.1, 0.2, 0.02, 0.015]
        items[..., 1] += np.linspace(-1, 1, problem.n_items)
        for _ in range(10):
            time.sleep(self.pause / 10)
            chain.advance((chain.warmup + chain.draws) // 10)
        ability = chain.start_ability + rng.normal(0, 0.4, (chain.kept, problem.n_persons))
        return ogive.Draws(
            np.where(problem.free, items, problem.fixed),
            {"lp": rng.normal(size=chain.kept)},
            ogive.Abilities.from_draws(ability, chain),
            gradients=chain.warmup + chain.draws,
        )


class Astray(Toy):
    """Each chain has its own idea of the first threshold."""

    name = "astray"

    def sample_chain(self, problem, chain):
        return Toy(bias=chain.index).sample_chain(problem, chain)


class Point(ogive.Sampler):
    name = "point"
    features = ogive.ALL_FEATURES
    approximate = True

    def sample_chain(self, problem, chain):
        draws = Toy(scale=0).sample_chain(problem, chain)
        errors = np.full((problem.n_items, 5), 0.1)
        return ogive.Draws(draws.items, {}, draws.abilities, None, errors, notes=["A <b>note</b>."])


class Declines(Toy):
    name = "declines"

    def unsupported(self, problem):
        return "It only fits Tuesdays."


class Raises(Toy):
    name = "raises"

    def sample_chain(self, problem, chain):
        raise ZeroDivisionError("planted")


class Dies(Toy):
    name = "dies"

    def sample_chain(self, problem, chain):
        os.kill(os.getpid(), signal.SIGKILL)


def fill(disk):
    with suppress(OSError):
        Path(disk, "ballast").write_bytes(bytes(DISK_BYTES))


@dataclass(frozen=True)
class Fills(Toy):
    """Notes its process id in the file `runs`. In the run of number `at`, it fills `disk`."""

    name = "fills"
    at: int = 1

    def sample(self, problem, run):
        with Path("runs").open("a") as log:
            print(os.getpid(), file=log)
        if len(Path("runs").read_text().split()) == self.at:
            fill("disk")
        return super().sample(problem, run)


@dataclass(frozen=True)
class Hangs(Toy):
    """Starts a child, notes both process ids in `pid_file`, and sticks while holding the GIL."""

    name = "hangs"
    pid_file: str = ""

    def sample(self, problem, run):
        child = subprocess.Popen(["sleep", "120"])
        Path(self.pid_file + ".new").write_text(f"{os.getpid()} {child.pid}")
        Path(self.pid_file + ".new").rename(self.pid_file)
        import ctypes

        ctypes.PyDLL(None).sleep(120)
