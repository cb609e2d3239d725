"""Straight lines: least squares, which is Keijzer's linear scaling, and ridge regression."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.linear_model import LinearRegression
from sklearn.linear_model import Ridge as RidgeRegression

from gpcore import Program, kernel, row_map, row_sums
from laser.learners.arrays import Floats
from laser.learners.learner import Learner
from laser.learners.scaling import Scaling, mean_and_deviation, standardising

_sum_products = row_sums(lambda x, mean, unit, weighted_y: ((x - mean) * unit * weighted_y,))
_map_line = row_map(lambda x, slope, intercept: slope * x + intercept)


@dataclass(frozen=True)
class Line:
    slope: float
    intercept: float

    def predict(self, output: ArrayLike) -> Floats:
        return self.slope * np.asarray(output, np.float64) + self.intercept

    def of(self, program: Program) -> Program:
        """Write the line through a program as a formula."""
        return self.slope * program + self.intercept if self.slope else Program.constant(self.intercept)


class Linear(Learner):
    """Least squares."""

    _alpha: ClassVar[float] = 0.0

    @classmethod
    def estimator(cls, *, raw: bool = False, seed: int = 0) -> BaseEstimator:
        return standardising(LinearRegression(), raw)

    def lines(self, outputs: ArrayLike) -> Floats:
        """Return the slope and the intercept that are fitted to each program, in shape (programs, 2)."""
        return self._lines(self._checked_outputs(outputs).take(self._training_rows, axis=1))

    def loss_from_least(self, least: Floats) -> Floats:
        """Return the training losses, given those of least squares. It needs `raw=False`."""
        return least + (self._penalty / (1 + self._penalty)) ** 2 * np.maximum(self._y_variance - least, 0)

    def _prepare(self) -> None:
        mean, deviation = Scaling.of(self._y[None], self._shares)
        self._y_mean, self._y_variance = mean.item(), deviation.item() * deviation.item()
        self._weighted_y = self._shares * (self._y - self._y_mean)
        self._penalty = self._alpha / self._weights.sum()

    def _predict(self, training: Floats, queries: Floats) -> Floats:
        predictions = np.empty(queries.shape)
        _apply_lines(self._lines(training), queries, predictions)
        return predictions

    def _fit(self, training: Floats) -> Line:
        return Line(*self._lines(training)[0].tolist())

    def _lines(self, training: Floats) -> Floats:
        lines = np.empty((len(training), 2))
        _fit_lines(training, self._shares, self._weighted_y, self._y_mean, self._penalty, self.raw, lines)
        return lines


class Ridge(Linear):
    """Least squares with a penalty on the slope: that of the standardised output, unless `raw`."""

    _alpha = 1.0

    @classmethod
    def estimator(cls, *, raw: bool = False, seed: int = 0) -> BaseEstimator:
        return standardising(RidgeRegression(cls._alpha), raw)


@kernel
def _fit_lines(
    outputs: Floats,
    shares: Floats,
    weighted_y: Floats,
    y_mean: float,
    penalty: float,
    raw: bool,
    lines: Floats,
) -> None:
    for program in range(len(outputs)):
        mean, deviation = mean_and_deviation(outputs[program], shares)
        slope = 0.0
        if deviation > 0:
            (covariance,) = _sum_products(len(shares), outputs[program], mean, 1 / deviation, weighted_y)
            slope = covariance / (deviation + (penalty / deviation if raw else penalty * deviation))
        lines[program, 0], lines[program, 1] = slope, y_mean - slope * mean


@kernel
def _apply_lines(lines: Floats, queries: Floats, out: Floats) -> None:
    for program in range(len(out)):
        _map_line(out.shape[1], out[program], queries[program], lines[program, 0], lines[program, 1])
