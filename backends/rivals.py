"""NUTS as Stan, PyMC and nutpie run it, each on the joint and on the marginal model.

Listing samplers imports this module, so the libraries load only when one is used.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from importlib import metadata
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, ClassVar

from ogive.errors import InputError
from ogive.model.features import CATEGORIES, FIXED_ITEMS, FREE_POPULATION, LEARNED_PRIORS
from ogive.sampling.contract import Draws, MarginalSampler, Run, Sampler

from . import cmdstan

if TYPE_CHECKING:
    from ogive.model.problem import Problem
    from ogive.sampling.settings import Plan, Size

# Matrix products need a dense persons × items design.
MAX_DESIGN_CELLS = 20_000_000
OLDEST_NUTPIE = (0, 16, 9)
# Bytes that one gradient holds, for each answer and for each person of a marginal model.
_BYTES_AN_ANSWER, _BYTES_A_PATTERN = 100, 4000


@dataclass(frozen=True)
class Rival(Sampler):
    features: ClassVar[Collection[str]] = LEARNED_PRIORS, FREE_POPULATION, FIXED_ITEMS, CATEGORIES

    @property
    def marginal(self) -> bool:
        return self.form == "marginal"

    def unsupported(self, problem: Problem) -> str | None:
        if self.marginal and problem.n_persons * problem.responses.top.sum() > MAX_DESIGN_CELLS:
            return (
                f"Its matrix products take at most {MAX_DESIGN_CELLS:,} persons × items. "
                "Use the sampler collapsed."
            )
        return self.unavailable()

    def working_memory(self, size: Size, plan: Plan) -> float:
        a_chain: float = _BYTES_AN_ANSWER * size.n_responses
        if self.marginal:
            a_chain = size.n_persons * (_BYTES_A_PATTERN + _BYTES_AN_ANSWER / 2 * size.n_items)
        return min(plan.chains, plan.cores) * a_chain

    def prepare(self, problem: Problem) -> None:
        if self.marginal:
            from ogive.likelihood.laplace import compile_laplace

            compile_laplace()


def pymc_unavailable() -> str | None:
    return None if find_spec("pymc") else "PyMC is not installed. Run `pip install pymc`."


@dataclass(frozen=True)
class Nuts(Rival):
    least_warmup = 10  # with fewer iterations, none of the libraries finds a step size

    metric: str = "diagonal"
    target_accept: float = 0.8

    metrics: ClassVar[tuple[str, ...]] = ("diagonal", "dense", "unit")
    # The matrices that a dense metric's adaptation holds, for each chain and each running one.
    dense_copies: ClassVar[tuple[int, int]] = (5, 16)

    def __post_init__(self) -> None:
        if self.metric not in self.metrics:
            raise InputError(f"{self.name}: metric must be {' or '.join(self.metrics)}.")
        if not 0 < self.target_accept < 1:
            raise InputError(f"{self.name}: target_accept must be between 0 and 1.")

    def dimension(self, size: Size) -> int:
        return size.n_parameters + (0 if self.marginal else size.n_persons)

    def working_memory(self, size: Size, plan: Plan) -> float:
        kept, running = self.dense_copies
        copies = kept * plan.chains + running * min(plan.chains, plan.cores)
        dense = 8 * copies * self.dimension(size) ** 2 if self.metric == "dense" else 0
        return super().working_memory(size, plan) + dense


@dataclass(frozen=True)
class Stan(Nuts):
    """CmdStan's NUTS on items and abilities together."""

    name = "stan"
    continues = True
    default_rank: ClassVar[int | None] = 5

    def unavailable(self) -> str | None:
        return cmdstan.why_unavailable()

    def prepare(self, problem: Problem) -> None:
        from . import stan_chain, stan_model  # noqa: F401  (loading is not sampling time)

        stan_model.executable()
        super().prepare(problem)

    def sample(self, problem: Problem, run: Run) -> Sequence[Draws]:
        from .stan_chain import run_chain

        model = self._model(problem, run)
        return run.map(lambda c: run_chain(model, c, self.metric, self.target_accept), run.chains)

    def _model(self, problem: Problem, run: Run) -> Any:
        from .coordinates import coordinates_for
        from .stan_model import BuiltInModel

        return BuiltInModel(problem, coordinates_for(problem, run, self.marginal))


@dataclass(frozen=True)
class PyMC(Nuts):
    """PyMC's own NUTS on items and abilities together."""

    name = "pymc"
    continues = True
    default_rank: ClassVar[int | None] = 4

    def unavailable(self) -> str | None:
        return pymc_unavailable()

    def prepare(self, problem: Problem) -> None:
        self._compiled(problem)
        super().prepare(problem)

    def sample(self, problem: Problem, run: Run) -> Sequence[Draws]:
        return self._compiled(problem).sample(problem, run, self.metric, self.target_accept)

    def _compiled(self, problem: Problem) -> Any:
        from .pymc_chain import compiled
        from .pymc_models import Structure

        return compiled(Structure.of(problem, self.marginal))


@dataclass(frozen=True)
class Nutpie(PyMC):
    """nutpie's NUTS on items and abilities together."""

    name = "nutpie"
    continues = False
    default_rank = None
    metrics = ("diagonal", "low-rank")

    def unavailable(self) -> str | None:
        if not find_spec("nutpie"):
            return "nutpie is not installed. Run `pip install nutpie`."
        version = metadata.version("nutpie")
        if tuple(int(part) for part in version.split(".")[:3] if part.isdecimal()) < OLDEST_NUTPIE:
            return f"nutpie {version} is too old. Run `pip install --upgrade nutpie`."
        return super().unavailable()

    def working_memory(self, size: Size, plan: Plan) -> float:
        """It keeps every iteration's position, in buffers that grow by doubling."""
        trace = 3 * 8 * (plan.warmup + plan.draws) * self.dimension(size)
        return super().working_memory(size, plan) + min(plan.chains, plan.cores) * trace

    def _compiled(self, problem: Problem) -> Any:
        from .nutpie_chain import compiled
        from .pymc_models import Structure

        return compiled(Structure.of(problem, self.marginal))


# MarginalSampler comes first: its `sample` chooses the grid, and then runs the library's own.
# Their warm-ups and metrics are the best that `benchmarks/rival_settings.py` found.
@dataclass(frozen=True)
class StanMarginal(MarginalSampler, Stan):
    """CmdStan's NUTS on the items, abilities being summed out by matrix products."""

    name = "stan-marginal"
    default_warmup = 75
    default_rank = None

    metric: str = "unit"


@dataclass(frozen=True)
class PyMCMarginal(MarginalSampler, PyMC):
    """PyMC's own NUTS on the items, abilities being summed out by matrix products."""

    name = "pymc-marginal"
    default_warmup = 75
    default_rank = None

    metric: str = "unit"


@dataclass(frozen=True)
class NutpieMarginal(MarginalSampler, Nutpie):
    """nutpie's NUTS on the items, abilities being summed out by matrix products."""

    name = "nutpie-marginal"
    default_warmup = 75
    default_draws = 500  # it cannot go on, so a longer first run would be charged to it in full
