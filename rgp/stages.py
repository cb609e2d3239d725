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


class Outcome(NamedTuple):
    """What one stage found."""

    kind: str
    elites: Population  # for the hall of fame, best first
    losses: np.ndarray  # by which the hall of fame ranks them
    findings: Sequence[Any]  # for the planner
    work: Work
    stop_reason: str | None


# A stage depends on nothing but what it was planned with, so it can run anywhere.
Stage = Callable[[Objective, Sequence[Observer]], Outcome]


class Planner(Protocol):
    """Designs stages, and keeps the best that they find."""

    def plan(self, objective: Objective, pool: Pool, budget: Budget, rng: np.random.Generator) -> Stage: ...

    def absorb(self, objective: Objective, outcome: Outcome) -> None: ...

    @property
    def best(self) -> Elite | None: ...

    def stop_reason(self, objective: Objective) -> str | None: ...


@dataclass(frozen=True)
class StandardStage:
    """Standard GP from a first population that the pool has shaped."""

    strategy: Strategy
    budget: Budget
    seed: int
    cache: LossCache | None = None
    n_jobs: int | None = None

    def __call__(self, objective: Objective, observers: Sequence[Observer] = ()) -> Outcome:
        run = Run(objective, self.strategy, self.seed, self.cache)
        return finished(run, self.budget, observers, self.n_jobs)


def finished(run: Run, budget: Budget, observers: Sequence[Observer], n_jobs: int | None) -> Outcome:
    try:
        resume(run, budget, observers=observers, n_jobs=n_jobs)
    except BaseException as error:
        error.partial_outcome = _outcome(run)  # type: ignore[attr-defined]
        raise
    return _outcome(run)


def _outcome(run: Run) -> Outcome:
    return Outcome("standard", *run.hall_of_fame.ranked(), list(run.front), run.work, run.stop_reason)


class StandardPlanner:
    """The stages of Algorithm 1. They run one after another, and so can share a cache of losses."""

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
        self.cache = LossCache(2**22)

    def plan(self, objective: Objective, pool: Pool, budget: Budget, rng: np.random.Generator) -> Stage:
        initializer: Initializer = Injection(pool, self.settings, self.strategy.initializer, self.candidates)
        if self.guesses:
            initializer, self.guesses = WithGuesses(self.guesses, initializer), ()
        strategy, seed = replace(self.strategy, initializer=initializer), int(rng.integers(2**63))
        budget = replace(budget, generations=self.generations)
        return StandardStage(strategy, budget, seed, self.cache, self.n_jobs)

    def absorb(self, objective: Objective, outcome: Outcome) -> None:
        programs, losses = zip(*outcome.findings, strict=True) if outcome.findings else ((), ())
        self.front.offer(Population(programs), np.array(losses, float))

    def programs(self) -> list[Program]:
        return [elite.program for elite in self.front]

    @property
    def best(self) -> Elite | None:
        return self.front.best if self.front.best_loss < np.inf else None

    def stop_reason(self, objective: Objective) -> str | None:
        return "exact" if self.front.best_loss <= objective.exact_loss else None
