"""The native MMNUTS and Gibbs updates as PyMC step methods, for `ogive.backends.pymc_model`."""

from typing import Any, ClassVar

import numpy as np
import pymc as pm
from pymc.step_methods.compound import BlockedStep, StepMethodState
from scipy.special import expit, logit

from ogive.arrays import Array
from ogive.errors import InputError
from ogive.model.family import GUESS, SLIP, SLOPE, THRESHOLD
from ogive.model.problem import Problem
from ogive.model.starts import dispersed_start
from ogive.sampling.options import with_options
from ogive.sampling.runner import why_not
from ogive.sampling.settings import whole_number

from ..hmc.windows import JOINT_WINDOWS, window_lengths
from . import MMNUTS, Gibbs

type Point = dict[str, Array]

_SHARES = {GUESS: "guess_share_logodds__", SLIP: "slip_share_logodds__"}
_OTHER_MODEL = (
    "This PyMC model is not the posterior of this problem, and {} samples only that. Use "
    "ogive.backends.pymc_model(problem) as it is; for a model that you have changed, use pm.NUTS."
)


class _NativeStep(BlockedStep):
    """Updates every variable of the model, `sweeps` times for each of PyMC's draws.

    Other keywords are the options of the plain sampler.
    """

    plain: ClassVar[Any]
    _state_class = StepMethodState

    def __init__(
        self, problem: Problem, *, model: pm.Model | None = None, sweeps: int = 1, **options: Any
    ) -> None:
        if not isinstance(problem, Problem):
            raise InputError(f"Write {type(self).__name__}(problem), with an ogive.Problem.")
        self.problem, self.sweeps = problem, whole_number("sweeps", sweeps, 1, 10**6, prefix="")
        self.sampler: Any = with_options(self.plain(), options)
        if reason := why_not(self.sampler, problem):
            raise InputError(reason)
        model = pm.modelcontext(model)
        if not _same_posterior(model, problem):
            raise InputError(_OTHER_MODEL.format(type(self).__name__))
        self.vars, self.rng, self.tune = model.value_vars, np.random.default_rng(), True
        self.sampler.prepare(problem)  # once, and not in each chain's process

    def setup_chain(self, rng: Any, tune: int, draws: int) -> None:
        super().setup_chain(rng, tune, draws)
        self.tune = tune > 0
        self._sweeper = self.sampler.sweeper(self.problem, int(self.rng.integers(2**63)))
        self._iteration = 0
        self._window: list[Array] = []
        self._window_ends = list(np.cumsum(window_lengths(tune, JOINT_WINDOWS)[:-1]))

    def stop_tuning(self) -> None:
        super().stop_tuning()
        self._sweeper.fix_steps()

    def step(self, point: Point) -> tuple[Point, list[dict[str, Any]]]:
        sweeper = self._sweeper
        sweeper.items[:], sweeper.ability[:] = _items_at(self.problem, point), point["ability"]
        record = sweeper.sweep(1, self.sweeps, adapting=self.tune)
        if self.tune:
            self._learn(record.items[0])
        tallies = dict(zip(sweeper.tallies, record.tallies[0], strict=True))
        return _point_at(self.problem, record.items[0], record.ability[0]), [self._stats(tallies)]

    def _learn(self, items: Array) -> None:
        self._iteration += 1
        self._window.append(items)
        if self._iteration in self._window_ends:
            if self._iteration > self._window_ends[0]:  # the first window is a burn-in
                self._sweeper.retune(np.array(self._window))
            self._window = []

    def _stats(self, tallies: dict[str, float]) -> dict[str, Any]:
        return {}

    def __getstate__(self) -> dict[str, Any]:
        """A copy of a sweeper would lose the memory that its arrays share; each chain makes one."""
        return {name: value for name, value in vars(self).items() if name != "_sweeper"}


class MMNUTSStep(_NativeStep):
    """`pm.sample(step=MMNUTSStep(problem))`: a NUTS update for each ability, then each item."""

    name = "mmnuts"
    plain = MMNUTS
    stats_dtypes_shapes: dict[str, Any] = {  # noqa: RUF012  (PyMC declares it so)
        "diverging": (bool, []),
        "n_steps": (int, []),
        "acceptance_rate": (float, []),
    }

    def _stats(self, tallies: dict[str, float]) -> dict[str, Any]:
        return {
            "diverging": tallies["diverging"] > 0,
            "n_steps": int(tallies["n_steps"]),
            "acceptance_rate": tallies["acceptance"] / tallies["n_updates"],
        }


class GibbsStep(_NativeStep):
    """`pm.sample(step=GibbsStep(problem, sweeps=10))`: Gibbs-within-Gibbs, for the normal ogive."""

    name = "gibbs"
    plain = Gibbs


def _room(problem: Problem, items: Array, column: int) -> Array:
    """A guess is a share of what a fixed slip leaves, and a slip of what the guess leaves."""
    taken = items[:, GUESS] if column == SLIP else np.nan_to_num(problem.fixed[:, SLIP])
    return 1 - taken[problem.free[:, column]]


def _items_at(problem: Problem, point: Point) -> Array:
    items = problem.fixed.copy()
    items[:, SLOPE], items[:, THRESHOLD] = np.exp(point["slope_log__"]), point["threshold"]
    for column, name in _SHARES.items():
        if name in point:
            room = _room(problem, items, column)
            items[problem.free[:, column], column] = expit(point[name]) * room
    return items


def _point_at(problem: Problem, items: Array, ability: Array) -> Point:
    point = {"slope_log__": np.log(items[:, SLOPE]), "threshold": items[:, THRESHOLD].copy()}
    for column, name in _SHARES.items():
        if (free := problem.free[:, column]).any():
            point[name] = logit(items[free, column] / _room(problem, items, column))
    return point | {"ability": ability}


def _same_posterior(model: pm.Model, problem: Problem) -> bool:
    """The kernels never read the model, so a term added to it would be silently left out."""
    rng = np.random.default_rng(0)
    states = [dispersed_start(problem, rng) for _ in range(3)]
    states = [(_tamed(items), ability) for items, ability in states]
    points = [_point_at(problem, *state) for state in states]
    shapes = {name: value.shape for name, value in points[0].items()}
    if {value.name: value.type.shape for value in model.value_vars} != shapes:
        return False
    theirs, ours = model.compile_logp(mode="FAST_COMPILE"), problem.joint()
    values = np.array([theirs(point) for point in points])
    gaps = values - [ours(ours.position(*s))[0] + _log_stretch(problem, s[0]) for s in states]
    return bool(np.ptp(gaps) < 1e-6 + 1e-9 * np.abs(values).max())


def _tamed(items: Array) -> Array:
    """Gentle curves, so that neither density is compared where it underflows."""
    return np.column_stack([np.tanh(items[:, :GUESS]), items[:, GUESS:]])


def _log_stretch(problem: Problem, items: Array) -> float:
    """The log Jacobian from the logits of the shares to those of guess and slip."""
    values = {column: items[problem.free[:, column], column] for column in _SHARES}
    return sum(
        np.log((1 - value / _room(problem, items, column)) / (1 - value)).sum()
        for column, value in values.items()
    )
