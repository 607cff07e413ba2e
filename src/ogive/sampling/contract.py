"""What a sampler is given and what it hands back.

Listing samplers imports this module, so it loads no numerical library until one is needed.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import pluggy

from ogive.model.abilities import Abilities
from ogive.threads import Map, thread_map

if TYPE_CHECKING:
    from pathlib import Path

    import numpy as np
    from numpy.typing import NDArray

    from ogive.likelihood.mode import Mode
    from ogive.model.problem import Problem
    from ogive.model.quadrature import Quadrature
    from ogive.sampling.history import Event
    from ogive.sampling.settings import Plan, Size

hookspec = pluggy.HookspecMarker("ogive")
hookimpl = pluggy.HookimplMarker("ogive")


@hookspec
def ogive_samplers() -> Iterable[Sampler]:
    """Return the plugin's samplers, with their default options."""
    raise NotImplementedError


@hookspec(firstresult=True)
def ogive_sampler_for(program: Path | Callable[..., Any]) -> Sampler | None:
    """Optional: the sampler that runs a user's own file or function, if the plugin knows how."""
    raise NotImplementedError


@dataclass(frozen=True)
class Chain:
    """One chain's orders.

    Run `warmup` iterations, then `draws` more, and keep every `thin`-th of those: `kept` in all.
    Call `advance(n)` after every n iterations. It moves the progress bar, and it raises when
    the run must stop (Ctrl-C, the time limit); let that exception pass.

    A sampler that `continues` may be handed, in `resume`, the `state` that this chain last
    returned. It then goes on from there, with its step size times `step_factor`.
    """

    index: int
    seed: int  # below 2**31, so that every library takes it
    start_items: NDArray[np.float64]  # (items, 4), inside the support, fixed values in place
    start_ability: NDArray[np.float64]  # (persons,)
    warmup: int
    draws: int
    thin: int = 1
    keep_abilities: bool = False  # the user wants every kept draw of every ability
    advance: Callable[[int], None] = lambda iterations: None
    hurry: Callable[[], bool] = lambda: False  # true once the warm-up should end, for lack of time
    resume: Any = None
    step_factor: float = 1.0

    @property
    def kept(self) -> int:
        return self.draws // self.thin


@dataclass(frozen=True)
class Draws:
    """One chain's result, or that of a method which is not MCMC.

    `stats` holds a value for each kept draw, under ArviZ's names: `lp`, `diverging`, `n_steps`,
    `tree_depth`, `reached_max_treedepth`, `energy`, `step_size`, `acceptance_rate`. A sampler
    that updates blocks gives `diverging` as a count, and the number of updates in `n_updates`.
    Without `abilities`, the runner derives them from the item draws, on the sampler's clock.
    A point estimator returns its estimate as the only draw, with `standard_errors`.
    """

    items: NDArray[np.float64]  # (kept, items, 4)
    stats: Mapping[str, NDArray] = field(default_factory=dict)
    abilities: Abilities | None = None
    gradients: float | None = None  # full passes over the data, warm-up included
    standard_errors: NDArray[np.float64] | None = None  # (items, 5): the last is the difficulty's
    settled: bool = True  # False if an optimiser stopped short of its tolerance
    info: Mapping[str, float | str] = field(default_factory=dict)  # stored with the result
    notes: Sequence[str] = ()  # sentences that the user should read
    grid: Quadrature | None = None  # the one that a marginal sampler ended on
    state: Any = None  # all that the chain needs to go on
    warmup_gradients: float | None = None  # the part of `gradients` before the first draw


@dataclass(frozen=True)
class Run:
    """All chains' orders, and the runner's services.

    `map(function, things)` is a parallel `list(map(...))` on `cores` threads.
    `modes()` are the posterior's modes, the heaviest first.
    `record(event)` puts on record that draws were discarded, or a warm-up cut short.
    """

    chains: Sequence[Chain]
    cores: int = 1
    map: Map = thread_map
    modes: Callable[[], Sequence[Mode]] = list
    record: Callable[[Event], None] = lambda event: None


@dataclass(frozen=True)
class Sampler:
    """Subclass this, name it, and write `sample_chain`. Dataclass fields are its options."""

    name: ClassVar[str]
    version: ClassVar[str] = "1"  # part of the key under which a study stores its fits
    form: ClassVar[Literal["joint", "marginal"]] = "joint"
    # True for a point estimate, "draws" for draws that are no Markov chain. Either is run as one
    # chain, and never judged on R-hat or ESS.
    approximate: ClassVar[bool | Literal["draws"]] = False
    own_posterior: ClassVar[bool] = False  # it ignores the problem's priors: the user states them
    continues: ClassVar[bool] = False  # it returns `Draws.state`, and honours `Chain.resume`
    features: ClassVar[Collection[str]] = ()  # those of `ogive.ALL_FEATURES` that it handles
    default_warmup: ClassVar[int] = 1000
    least_warmup: ClassVar[int] = 0
    default_draws: ClassVar[int] = 1000
    first_look: ClassVar[float] = 0.25  # the share of those after which convergence is first judged
    default_kept: ClassVar[int | None] = None  # thin to about this many draws a chain
    default_rank: ClassVar[int | None] = None  # its place among `compare`'s defaults, if any

    def unavailable(self) -> str | None:
        """Why this sampler cannot run on this machine, with the cure. Keep it quick."""
        return None

    def unsupported(self, problem: Problem) -> str | None:
        """Why this sampler cannot fit this problem."""
        return None

    def working_memory(self, size: Size, plan: Plan) -> float:
        """The bytes that it holds besides the draws that it returns."""
        return 0

    def prepare(self, problem: Problem) -> None:
        """Compile. This is the only step off the clock, so it must learn nothing from the data.

        By default it compiles `problem.joint()` for a sampler of that form.
        """
        if self.form == "joint":
            from ogive.likelihood.warm import compile_joint_density

            compile_joint_density()

    def sample(self, problem: Problem, run: Run) -> Sequence[Draws]:
        """Run all chains. Override this only if they share work."""
        return run.map(lambda chain: self.sample_chain(problem, chain), run.chains)

    def sample_chain(self, problem: Problem, chain: Chain) -> Draws:
        raise NotImplementedError(f"{type(self).__name__} must define sample_chain or sample.")


@dataclass(frozen=True)
class MarginalSampler(Sampler):
    """A sampler that sums abilities over `problem.grid`.

    The grid is chosen before sampling and checked on the draws. If it proves too coarse, the
    chains run again on a finer one.
    """

    form = "marginal"

    def sample(self, problem: Problem, run: Run) -> Sequence[Draws]:
        from ogive.sampling.quadrature import sample_on_checked_quadrature

        return sample_on_checked_quadrature(problem, run, self.sample_on_grid)

    def sample_on_grid(self, problem: Problem, run: Run) -> Sequence[Draws]:
        """Run all chains on `problem.grid`. Override this only if they share work."""
        return super().sample(problem, run)
