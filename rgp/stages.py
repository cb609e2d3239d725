"""What the outer loop needs from a kind of stage, and the published kind."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from gpcore import (
    Budget,
    Elite,
    Front,
    Initializer,
    LossCache,
    Objective,
    Observer,
    Population,
    Program,
    Run,
    Strategy,
    WithGuesses,
    Work,
    resume,
)
from rgp.injection import Injection
from rgp.pool import Pool, PoolSettings

_CACHED_LOSSES = 2**22  # twice the evaluations of the standard protocol


class Outcome(NamedTuple):
    """What one stage found."""

    kind: str
    elites: Population  # for the hall of fame, best first
    losses: np.ndarray  # by which the hall of fame ranks them
    findings: Sequence[Any]  # for the planner
    work: Work
    stop_reason: str | None


# A stage takes the objective and the observers, and depends on nothing else but what it was planned with.
Stage = Callable[[Any, Sequence[Observer]], Outcome]


class Planner(Protocol):
    """Designs stages, and keeps the best that they find."""

    least_work: int  # the fewest evaluations with which a stage is worth starting

    def plan(self, objective: Any, pool: Pool, budget: Budget, rng: np.random.Generator, /) -> Stage: ...

    def absorb(self, objective: Any, outcome: Outcome, /) -> None: ...

    def stop_reason(self, objective: Any, /) -> str | None: ...

    @property
    def best(self) -> Elite | None: ...


@dataclass(frozen=True)
class StandardStage:
    """Standard GP from a first population that the pool has shaped."""

    strategy: Strategy
    budget: Budget
    seed: int
    front: Front
    cache: LossCache
    n_jobs: int | None = None

    def __call__(self, objective: Objective, observers: Sequence[Observer] = ()) -> Outcome:
        run = Run(objective, self.strategy, self.seed, self.cache)
        run.front = self.front
        resume(run, self.budget, observers=observers, n_jobs=self.n_jobs)
        return Outcome("standard", *run.hall_of_fame.ranked(), (), run.work, run.stop_reason)


class StandardPlanner:
    """The stages of Algorithm 1. They run in turn, and so can share a front and a cache of losses."""

    def __init__(
        self,
        strategy: Strategy,
        settings: PoolSettings,
        guesses: Sequence[Program],
        generations: int,
        candidates: int | None,
        n_jobs: int | None,
    ) -> None:
        self.strategy = replace(strategy, hall_of_fame_size=settings.offered)
        self.settings, self.generations, self.candidates, self.n_jobs = (
            settings,
            generations,
            candidates,
            n_jobs,
        )
        self.guesses = guesses
        self.front = Front(strategy.grammar)
        self.cache = LossCache(_CACHED_LOSSES)
        self.least_work = 1 + (strategy.tuner.max_passes if strategy.tuner else 0)

    def forget_losses(self) -> None:
        self.cache = LossCache(_CACHED_LOSSES)

    def plan(self, objective: Objective, pool: Pool, budget: Budget, rng: np.random.Generator) -> Stage:
        initializer: Initializer = Injection(pool, self.settings, self.strategy.initializer, self.candidates)
        if self.guesses:
            initializer, self.guesses = WithGuesses(self.guesses, initializer), ()
        strategy, seed = replace(self.strategy, initializer=initializer), int(rng.integers(2**63))
        budget = replace(budget, generations=self.generations)
        return StandardStage(strategy, budget, seed, self.front, self.cache, self.n_jobs)

    def absorb(self, objective: Objective, outcome: Outcome) -> None:
        """The stage has written to the front already, so that Ctrl-C loses nothing."""

    def programs(self) -> list[Program]:
        return [elite.program for elite in self.front]

    @property
    def best(self) -> Elite | None:
        return self.front.best if self.front.best_loss < np.inf else None

    def stop_reason(self, objective: Objective) -> str | None:
        return "exact" if self.front.best_loss <= objective.exact_loss else None
