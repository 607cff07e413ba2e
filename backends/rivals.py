"""NUTS as Stan, PyMC and nutpie run it, each on the joint and on the marginal model.

Listing samplers imports this module, so the libraries load only when one is used.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, ClassVar

from ogive.errors import InputError
from ogive.model.features import LEARNED_PRIORS
from ogive.sampling.contract import Draws, MarginalSampler, Run, Sampler

from . import cmdstan

if TYPE_CHECKING:
    from ogive.model.problem import Problem

# Matrix products need a dense persons × items design.
MAX_DESIGN_CELLS = 20_000_000


@dataclass(frozen=True)
class _Nuts(Sampler):
    features = (LEARNED_PRIORS,)

    metric: str = "diagonal"
    target_accept: float = 0.8

    # What the library offers beside a diagonal metric, for correlated parameters.
    correlated_metric: ClassVar[str] = "dense"

    def __post_init__(self) -> None:
        metrics = ("diagonal", self.correlated_metric)
        if self.metric not in metrics:
            raise InputError(f"{self.name}: metric must be {' or '.join(metrics)}.")
        if not 0 < self.target_accept < 1:
            raise InputError(f"{self.name}: target_accept must be between 0 and 1.")

    @property
    def marginal(self) -> bool:
        return self.form == "marginal"

    def unsupported(self, problem: Problem) -> str | None:
        if self.marginal and problem.n_persons * problem.n_items > MAX_DESIGN_CELLS:
            return (
                f"Its matrix products take at most {MAX_DESIGN_CELLS:,} persons × items. "
                "Use the sampler collapsed."
            )
        return self.unavailable()


@dataclass(frozen=True)
class Stan(_Nuts):
    """CmdStan's NUTS on items and abilities together."""

    name = "stan"
    continues = True
    default_rank: ClassVar[int | None] = 5

    def unavailable(self) -> str | None:
        return cmdstan.why_unavailable()

    def prepare(self, problem: Problem) -> None:
        from . import stan_chain  # noqa: F401  (loading is not sampling time)

        cmdstan.executable()

    def sample(self, problem: Problem, run: Run) -> Sequence[Draws]:
        from .stan_chain import run_chain

        program = cmdstan.executable()
        return run.map(
            lambda chain: run_chain(
                program, problem, chain, self.marginal, self.metric, self.target_accept
            ),
            run.chains,
        )


@dataclass(frozen=True)
class PyMC(_Nuts):
    """PyMC's own NUTS on items and abilities together."""

    name = "pymc"
    continues = True
    default_rank: ClassVar[int | None] = 4

    def unavailable(self) -> str | None:
        return None if find_spec("pymc") else "PyMC is not installed. Run `pip install pymc`."

    def prepare(self, problem: Problem) -> None:
        self._compiled(problem)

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
    correlated_metric = "low-rank"

    def unavailable(self) -> str | None:
        if not find_spec("nutpie"):
            return "nutpie is not installed. Run `pip install nutpie`."
        return super().unavailable()

    def _compiled(self, problem: Problem) -> Any:
        from .nutpie_chain import compiled
        from .pymc_models import Structure

        return compiled(Structure.of(problem, self.marginal))


# MarginalSampler comes first: its `sample` chooses the grid, and then runs the library's own.
@dataclass(frozen=True)
class StanMarginal(MarginalSampler, Stan):
    """CmdStan's NUTS on the items, abilities being summed out by matrix products."""

    name = "stan-marginal"
    default_rank = None


@dataclass(frozen=True)
class PyMCMarginal(MarginalSampler, PyMC):
    """PyMC's own NUTS on the items, abilities being summed out by matrix products."""

    name = "pymc-marginal"
    default_rank = None


@dataclass(frozen=True)
class NutpieMarginal(MarginalSampler, Nutpie):
    """nutpie's NUTS on the items, abilities being summed out by matrix products."""

    name = "nutpie-marginal"
