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
    """Half of the tournaments compare the programs' own losses, and half those under the cheapest learner.

    A flexible learner does so well on one bare column that the first steps to a better program look like
    losses. Under a line they are gains, so they stay in the population.
    """

    size: int = 5

    def __call__(self, run: Run, count: int) -> np.ndarray:
        objective, programs = after_learning(run.objective, run.population)
        if not isinstance(objective, LearnerObjective):
            raise ValueError("LearnerTournament needs a LearnerObjective: give LaSER a list of learners")
        plain, tournament = copy.copy(run), Tournament(self.size)
        plain.losses = objective.learner_losses(programs)[:, costs_of(objective.learner).argmin()].copy()
        return run.rng.permutation(
            np.append(tournament(run, count // 2), tournament(plain, count - count // 2))
        )
