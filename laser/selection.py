"""Choosing parents when each program has a choice of learners."""

import copy
from dataclasses import dataclass

import numpy as np

from gpcore import Run, Tournament
from laser.choice import costs_of
from laser.inheritance import after_learning
from laser.objective import LearnerObjective


@dataclass(frozen=True)
class LearnerTournament:
    """A tournament on the geometric mean of a program's own loss and its loss under the cheapest learner.

    A flexible learner does so well on one bare column that the first steps to a better program look like
    losses. Under a line they are gains, so they stay in the population.
    """

    size: int = 5

    def __call__(self, run: Run, count: int) -> np.ndarray:
        objective, programs = after_learning(run.objective, run.population)
        if not isinstance(objective, LearnerObjective):
            raise ValueError("LearnerTournament needs a LearnerObjective: give LaSER a list of learners")
        plain = objective.learner_losses(programs)[:, costs_of(objective.learner).argmin()]
        blended = copy.copy(run)
        if run.losses.min() >= 0:  # a user's loss may be negative, and then has no such mean
            # A program that only the cheapest learner refuses is still ahead of one with no loss at all.
            blended.losses = np.sqrt(run.losses) * np.sqrt(np.clip(plain, 1e-300, 1e300))
        return Tournament(self.size)(blended, count)
