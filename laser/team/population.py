"""The whole population as the team: each generation, the learner is fitted to the matrix of its outputs."""

import math
from typing import Final

import numpy as np

from gpcore import Data, Front, Population, Program, Run, evaluate
from laser.team.readout import MatrixLearner, Trial
from laser.team.tasks import Task

WHOLE_POPULATION: Final = "population"

_ROWS = 1000  # that the learner sees during the search
_ROWS_A_PROGRAM = 4  # so that a fold has twice as many rows as features, and least squares is determined
_ALIKE = 0.99  # outputs more correlated than this would take each other's credit, or cancel in a line


class PopulationTeam:
    """Gives each program its share in the learner's success, and remembers the best population.

    A program's loss is the learner's held-out loss, as a share of that loss with the program's output
    shuffled. So it is about 1 for a program that the learner does not use.
    """

    def __init__(self, learner: MatrixLearner) -> None:
        self._learner = learner
        self.holders: list[Program] = []  # the programs of the best population so far, most useful first
        self._least_loss = math.inf

    def aim(self, task: Task, run: Run) -> None:
        """By itself, a program is judged by a line, which fits its constants and rejects it if it is wild."""
        run.objective = task.objective([], 0)

    def observe(self, task: Task, run: Run) -> None:
        rows = task.rows.sample(_ROWS, self._learner.seed)
        members, features = self._distinct(run, task, rows)
        if not len(members):
            return
        given = evaluate(task.given, rows.X).T
        trial, loss = self._learner.best_trial(np.hstack([features, given]), rows)
        run.losses = np.full(len(run.population), math.inf)
        run.losses[members] = _shares_left(trial, features, given, run.rng)
        if loss < self._least_loss or not self.holders:
            self._least_loss = loss
            self.holders = [*run.population[members[np.argsort(run.losses[members], kind="stable")]]]
        # The history, the progress bar and the test for an exact fit read the model's loss from the front.
        run.front = Front(run.strategy.grammar)
        run.front.offer(Population(self.holders[:1]), np.array([self._least_loss]))

    def members(self, task: Task, run: Run, fill: bool) -> list[Program]:
        return self.holders or [task.best_column()]

    def _distinct(self, run: Run, task: Task, rows: Data) -> tuple[np.ndarray, np.ndarray]:
        """Return the programs that feed the learner, with their outputs. Of those alike, only the best."""
        members: list[int] = []
        losses, largest = run.objective.losses(run.population), self._learner.largest_feature
        most = min(len(losses), max(len(rows) // _ROWS_A_PROGRAM, 1))
        outputs, units = np.empty((2, most, len(rows)))
        for index in np.argsort(losses, kind="stable")[: np.count_nonzero(losses < math.inf)]:
            program, count = run.population[index], len(members)
            if count == most:
                break
            if not abs(program(task.data.X)).max() <= largest or not np.ptp(output := program(rows.X)):
                continue
            centred = (output - output.mean()) / np.ptp(output)
            outputs[count], units[count] = output, centred / np.linalg.norm(centred)
            if not count or abs(units[:count] @ units[count]).max() < _ALIKE:
                members.append(int(index))
        return np.array(members, np.int64), outputs[: len(members)].T


def _shares_left(
    trial: Trial, features: np.ndarray, given: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return the held-out loss as a share of that with each feature shuffled: permutation importance."""
    matrix, shuffle = np.hstack([features, given]), rng.permutation(len(features))
    loss, shuffled = trial.loss(matrix), np.empty(features.shape[1])
    for column, feature in enumerate(features.T):
        matrix[:, column] = feature[shuffle]
        shuffled[column] = trial.loss(matrix)
        matrix[:, column] = feature
    tiny = np.finfo(float).tiny
    with np.errstate(all="ignore"):
        return np.fmin(max(loss, tiny) / np.maximum(shuffled, tiny), np.finfo(float).max)
