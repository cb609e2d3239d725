"""What the outer loop needs from a kind of stage."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from gpcore import Budget, Elite, Observer, Population, Work
from rgp.pool import Pool


class Outcome(NamedTuple):
    """What one stage found."""

    kind: str
    elites: Population  # for the hall of fame, best first
    losses: np.ndarray  # by which the hall of fame ranks them
    findings: Sequence[Any]  # for the planner
    work: Work
    stop_reason: str | None


class Stage(Protocol):
    """It can be pickled, and depends only on its arguments and on what it was planned with."""

    def __call__(
        self, objective: Any, budget: Budget, observers: Sequence[Observer], n_jobs: int | None, /
    ) -> Outcome: ...


class Planner(Protocol):
    """Designs stages, and keeps the best that they find."""

    least_work: int  # the fewest evaluations with which a stage is worth starting
    most_work: int  # that one stage of a round may take from a limit on evaluations or candidates

    def plan(self, objective: Any, pool: Pool, rng: np.random.Generator, /) -> Stage: ...

    def absorb(self, objective: Any, stage: Any, outcome: Outcome, /) -> None: ...

    def stop_reason(self, objective: Any, /) -> str | None: ...

    @property
    def best(self) -> Elite | None: ...
