"""The outer loop of Algorithm 1: refresh the pool, run a stage, keep its elites."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gpcore import Allowance, Budget, Objective, Observer, Program, Work
from rgp.pool import Memory, Pool
from rgp.stages import Outcome, Planner

_IDLE_STAGES = 10  # without one new program, after which the search has seen all that it can make


class StageRecord(NamedTuple):
    stage: int
    kind: str
    exploitation: tuple[Program, ...]  # the mined part of its pool
    best: Program | None  # of this stage
    best_loss: float  # of the whole search so far
    evaluations: int
    restarts: int


class Reinforcement:
    """The state of an RGP search, which `run` advances."""

    def __init__(
        self, objective: Objective, planner: Planner, memory: Memory, rng: np.random.Generator
    ) -> None:
        self.objective, self.planner, self.memory, self.rng = objective, planner, memory, rng
        self.work = Work()
        self.history: list[StageRecord] = []
        self._idle = 0

    def run(
        self,
        budget: Budget,
        max_stages: int | None = None,
        observers: Sequence[Observer] = (),
        between: Callable[[], None] = lambda: None,
    ) -> str:
        """Spend one budget on stages, calling `between` between them, and return why the search stopped."""
        allowance = Allowance(budget, self.work)
        last_stage = len(self.history) + (max_stages or math.inf)
        while True:
            pool = self.memory.next_pool(self.rng)
            stage = self.planner.plan(self.objective, pool, allowance.rest(), self.rng)
            outcome = stage(self.objective, observers)
            self._absorb(pool, outcome)
            self._idle = 0 if outcome.work.evaluations else self._idle + 1
            reason = self.planner.stop_reason(self.objective) or allowance.stop_reason(
                self.best_loss, -math.inf, self.planner.least_work
            )
            if reason or outcome.stop_reason == "observer":
                return reason or "observer"
            if self._idle >= _IDLE_STAGES:
                return "exhausted"
            if len(self.history) >= last_stage:
                return "stages"
            between()

    @property
    def best_loss(self) -> float:
        best = self.planner.best
        return best.loss if best else math.inf

    def _absorb(self, pool: Pool, outcome: Outcome) -> None:
        self.planner.absorb(self.objective, outcome)
        self.memory.hall_of_fame.offer(outcome.elites, outcome.losses)
        self.work += outcome.work
        best = outcome.elites[0] if len(outcome.elites) else None
        totals = self.best_loss, self.work.evaluations, self.memory.restarts
        self.history.append(StageRecord(len(self.history), outcome.kind, pool.exploitation, best, *totals))
