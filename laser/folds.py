"""One learner, fitted once for each fold of the rows so that every row has a prediction."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from gpcore import Data, Population, Program, RegressionObjective
from laser.learners import Learner, Linear, learner_named
from laser.learners.external import External

FOLDS = 2  # each row is then scored once, for about the price of one fit to all of them


def held_out_rows(data: Data, folds: int, seed: int) -> list[np.ndarray | None]:
    """Return a mask for each fold; or one None, for a learner that is scored on the rows it was fitted to."""
    if folds == 1 or len(data) < 2 * folds:
        return [None]
    # Rows are dealt out in the order of y, so that each fold has its share of every class and extreme.
    order = np.lexsort((np.random.default_rng(seed).random(len(data)), data.y))
    fold_of_row = np.empty(len(order), np.int64)
    fold_of_row[order] = np.arange(len(order)) % folds
    return [fold_of_row == fold for fold in range(folds)]


class FoldedLearner:
    """Each method takes outputs in the shape (programs, rows). See `LearnerObjective` for the arguments."""

    def __init__(
        self,
        data: Data,
        learner: Any,
        masks: list[np.ndarray | None],
        standardise: bool,
        loss: Any,
        seed: int,
    ) -> None:
        self._data, self._learner, self._standardise = data, learner, standardise
        self._loss, self._seed = loss, seed
        self.folds = [(slice(None) if rows is None else rows, self._new_learner(rows)) for rows in masks]

    @cached_property
    def whole(self) -> Learner | External:
        """The learner that is fitted to all rows."""
        return self.folds[0][1] if len(self.folds) == 1 else self._new_learner(None)

    def losses(self, outputs: np.ndarray) -> np.ndarray:
        if self._loss != "squared":
            return self._other_losses(outputs)
        total = np.zeros(len(outputs))
        for rows, learner in self.folds:
            total += learner.losses(outputs) * (self._data.shares[rows].sum() if len(self.folds) > 1 else 1)
        return total

    def row_errors(self, outputs: np.ndarray) -> np.ndarray:
        """Return each row's absolute error, or for a classifier its loss."""
        errors = np.empty(outputs.shape)
        for rows, learner in self.folds:
            errors[:, rows] = learner.row_errors(learner.predictions(outputs))
        return np.fmin(errors, np.inf)

    def lines(self, outputs: np.ndarray) -> np.ndarray:
        """Return each slope and intercept on all rows, or NaN if the learner is no line."""
        if isinstance(self.whole, Linear | External):
            return self.whole.lines(outputs)
        return np.full((len(outputs), 2), np.nan)

    def raise_failure(self) -> None:
        for _, learner in self.folds:
            if isinstance(learner, External) and learner.failure:
                raise learner.failure

    def _new_learner(self, held_out: np.ndarray | None) -> Learner | External:
        y, weights = self._data.y, self._data.weights
        if not isinstance(self._learner, str):
            return External(self._learner, y, weights, held_out=held_out, seed=self._seed)
        kind = learner_named(self._learner)
        return kind(y, weights, held_out=held_out, raw=not self._standardise, seed=self._seed)

    def _other_losses(self, outputs: np.ndarray) -> np.ndarray:
        """Score the predictions as the columns of a data set, each read by a program of one node."""
        predictions = np.empty(outputs.shape)
        for rows, learner in self.folds:
            predictions[:, rows] = learner.predictions(outputs)
        finite = np.isfinite(predictions).all(axis=1)
        predictions[~finite] = 0.0
        columns = Data(predictions.T, self._data.y, self._data.weights)
        judge = RegressionObjective(columns, loss=self._loss, linear_scaling=False)
        losses = judge.losses(Population(map(Program.variable, range(len(outputs)))))
        return np.where(finite, losses, math.inf)
