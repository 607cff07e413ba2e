"""How long a run goes on: for a fixed length, or in stages until it has converged."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ogive import diagnostics
from ogive.diagnostics import MIN_DRAWS, Verdict
from ogive.model.problem import Problem
from ogive.sampling import divergences, joining
from ogive.sampling.contract import Draws, Run, Sampler
from ogive.sampling.failures import TimeLimitError
from ogive.sampling.history import Event, Stop
from ogive.sampling.monitor import Clocks, Monitor
from ogive.sampling.outcome import checked, stack_stats
from ogive.sampling.settings import MAX_ITERATIONS, Plan, Settings, derive_seed
from ogive.sampling.warmup_share import WarmupShare
from ogive.text import joined

# From one look to the next the chains grow by what seems to be lacking, within these factors.
_GROWTH, _RERUN_GROWTH = (1.25, 2.0), (2.0, 8.0)
_MOST_RETRIES = 6
# Without a budget, a run is given up at once if it must be so many times longer, and that would
# take so many CPU seconds.
_FAR, _TOO_LONG = 16, 1800


class Stages:
    """After `draw`, `plan` has the lengths that were reached."""

    def __init__(
        self,
        sampler: Sampler,
        problem: Problem,
        run: Run,
        plan: Plan,
        settings: Settings,
        monitor: Monitor,
    ) -> None:
        self.sampler, self.problem, self.run = sampler, problem, run
        self.plan, self.settings, self.monitor = plan, settings, monitor
        self.open_ended = plan.max_draws > plan.draws
        self.held: list[Draws] = []
        self.stopped: Stop | None = None
        self.faults: list[str] = []
        self.abandoned = Clocks(0.0, 0.0)  # the time of runs that a longer one replaced
        self.warmup_s = 0.0  # of CPU time
        self._setup_s = monitor.clocks().cpu_s
        self._thin, self._calls = plan.thin, 0
        self._cost = Clocks(0.0, 0.0)  # of an iteration of all chains, in the last stage
        self._spots: list[Any] = []  # where discarded draws diverged
        self._discarded = 0
        self._seemed_hopeless = False

    def draw(self) -> list[Draws]:
        try:
            self._draw()
        except TimeLimitError as error:
            if not (self.held and self.settings.keep_partial):
                raise
            self.stopped = error.limit
        if not divergences.reaches(self.held, self._spots):
            self.faults.append(divergences.UNREACHED)
        made = max(
            self._kept * self._thin, 0 if self.stopped or self.open_ended else self.plan.draws
        )
        self.plan = replace(self.plan, draws=made, thin=self._thin)
        return [replace(chain, state=None) for chain in self.held]

    @property
    def _kept(self) -> int:
        return len(self.held[0].items)

    def _draw(self) -> None:
        usual = self.plan.draws // self._thin
        limited = self.settings.keep_partial and self.settings.time_limit
        if self.sampler.continues and not self.sampler.approximate and (self.open_ended or limited):
            target = math.ceil(self.sampler.first_look * usual) if self.open_ended else usual
            self.monitor.expect(self.plan.warmup + target * self._thin)
            # A few draws give the pace, and something to keep if time runs out.
            self.held = self._start(min(target, MIN_DRAWS) * self._thin)
            if all(chain.state is not None for chain in self.held):
                self._continue(target)
                return
            self.held = []
        self.monitor.expect(self.plan.warmup + self.plan.draws)
        self.held = self._start(self.plan.draws)
        if self.open_ended and self.settings.budget:
            self._rerun()

    def _continue(self, target: int) -> None:
        """`target` counts kept draws."""
        self._grow(target)
        while self.open_ended and not self.stopped:
            verdict = self._verdict()
            reached = divergences.reaches(self.held, self._spots)
            if verdict.converged and reached:
                return
            if (factor := divergences.step_factor(verdict)) < 1:
                self._retry(verdict, factor)
            elif not self._give_up(verdict):
                self._extend(verdict.shortfall, verdict.faults or [divergences.UNREACHED])

    def _extend(self, shortfall: float, faults: list[str]) -> None:
        longer = math.ceil(self._kept * np.clip(shortfall, *_GROWTH)) * self._thin
        longer = min(longer, self._most_draws())
        if longer > self.plan.max_draws * self._thin // self.plan.thin:
            self.held = [joining.halved(chain, self.settings.keep_abilities) for chain in self.held]
            self._thin *= 2
        self.run.record(Event("extension", joined(faults), longer // self._thin * self._thin))
        self.monitor.extend(longer - self._kept * self._thin)
        self._grow(longer // self._thin)

    def _retry(self, verdict: Verdict, factor: float) -> None:
        """More draws cannot cure divergences; shorter steps can. The new run is as long as the
        old, to have the same chance of meeting their cause."""
        length = max(self._kept, self.plan.draws // self.plan.thin)
        affordable, limit = self.monitor.affordable(self._cost)
        room = self._most_draws() // self._thin - self._kept
        if len(self._spots) == _MOST_RETRIES or room < length:
            self.stopped = "divergences"
        elif affordable * factor < self._kept * self._thin:
            self.stopped = limit
        else:
            self.monitor.extend(length * self._thin)
            fresh = self._resume(MIN_DRAWS, factor)
            reason = f"{verdict.divergences:,} of {verdict.transitions:,} transitions diverged"
            lengths = length * self._thin, self._kept * self._thin
            self.run.record(Event("retry", reason, *lengths, verdict.divergences))
            self._spots.append(divergences.trouble_spot(self.held))
            self._discarded += self._kept * self._thin
            self.held = list(map(joining.after, self.held, fresh))
            self._grow(length)

    def _most_draws(self) -> int:
        """With a budget, only time bounds a run."""
        return (MAX_ITERATIONS if self.settings.budget else self.plan.max_draws) - self._discarded

    def _give_up(self, verdict: Verdict) -> bool:
        """At the cap, or when it is clear that neither the cap nor patience would be enough."""
        made, most = self._kept * self._thin, self._most_draws()
        hopeless = made >= self.plan.draws / 2 and not made * verdict.shortfall <= most
        too_long = verdict.shortfall * made * self._cost.cpu_s > _TOO_LONG
        endless = verdict.shortfall > _FAR and too_long and not self.settings.budget
        if made + self._thin > most:
            self.stopped = "most draws"
        elif endless or (hopeless and self._seemed_hopeless):
            self.stopped = "no progress"
        self._seemed_hopeless = hopeless
        return self.stopped is not None

    def _grow(self, target: int) -> None:
        """A stage that a limit cuts off is lost, so none takes over half of the time left."""
        while self._kept < target:
            affordable, limit = self.monitor.affordable(self._cost)
            wanted, safe = target - self._kept, affordable / 2 / self._thin
            if safe < min(wanted, max(1, self._kept / 50)):
                self.stopped = limit
                return
            stage = self._resume(int(min(wanted, safe)))
            keep = self.settings.keep_abilities
            self.held = [
                joining.concatenated(*pair, keep) for pair in zip(self.held, stage, strict=True)
            ]

    def _rerun(self) -> None:
        """For a sampler that cannot continue: each run is the one that a larger --draws makes."""
        draws, cost = self.plan.draws, self._cost
        while not (verdict := self._verdict()).converged:
            affordable, limit = self.monitor.affordable(cost)
            longer = draws * np.clip(1.3 * verdict.shortfall, *_RERUN_GROWTH)  # 1.3: to be sure
            longer = int(min(longer, 0.85 * affordable - self.plan.warmup, MAX_ITERATIONS))
            if divergences.step_factor(verdict) < 1:
                self.stopped = "divergences"
            elif math.isinf(verdict.shortfall) or draws == MAX_ITERATIONS:
                self.stopped = "no progress"
            elif longer < _GROWTH[0] * draws:
                self.stopped = limit
            if self.stopped:
                return
            thin = self.plan.thin * math.ceil(longer / self.plan.max_draws)
            self.monitor.extend(self.plan.warmup + longer)
            self.held, self._thin = self._start(longer, thin), thin
            self.abandoned += cost * (self.plan.warmup + draws)
            reason = joined(verdict.faults)
            self.run.record(Event("restart", reason, longer, draws, verdict.divergences))
            draws, cost = longer, self._cost

    def _verdict(self) -> Verdict:
        items = np.stack([chain.items[:, self.problem.free] for chain in self.held])
        return diagnostics.mixing_verdict(items, stack_stats(self.held))

    def _start(self, draws: int, thin: int | None = None) -> list[Draws]:
        thin = thin or self._thin
        chains = [replace(chain, draws=draws, thin=thin) for chain in self.run.chains]
        timer, began = WarmupShare(replace(self.run, chains=chains)), self.monitor.clocks()
        returned = self._sample(timer.run)
        self.warmup_s = self._setup_s + timer.share * (self.monitor.clocks() - began).cpu_s
        return returned

    def _resume(self, kept: int, step_factor: float = 1.0) -> list[Draws]:
        orders: dict[str, Any] = {"warmup": 0, "draws": kept * self._thin, "thin": self._thin}
        orders["step_factor"] = step_factor
        chains = [
            replace(chain, seed=derive_seed(chain.seed, self._calls), resume=so_far.state, **orders)
            for chain, so_far in zip(self.run.chains, self.held, strict=True)
        ]
        return self._sample(replace(self.run, chains=chains))

    def _sample(self, run: Run) -> list[Draws]:
        chains, grid = run.chains, self.held[0].grid if self.held else None
        problem = self.problem.on_grid(grid) if grid else self.problem
        began, done = self.monitor.clocks(), self.monitor.done
        with self.monitor.deadline(patient=bool(self.held)):
            returned = self.sampler.sample(problem, run)
        planned = chains[0].warmup + chains[0].draws
        made = (self.monitor.done - done) / len(chains) if self.monitor.hurried else 0
        self._cost = (self.monitor.clocks() - began) * (1 / (made or planned))
        self._calls += 1
        return checked(returned, problem, chains)
