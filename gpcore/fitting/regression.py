"""The regression objective: a loss on y, after an optional fitted line a*g + b."""

from __future__ import annotations

import math
from functools import cached_property, partial
from typing import Any

import numpy as np

from gpcore.fitting.data import Data
from gpcore.fitting.levenberg_marquardt import fit_constants
from gpcore.fitting.line_fit import n_segments, squared_errors
from gpcore.fitting.losses import LossLike, as_loss
from gpcore.fitting.objective import Objective
from gpcore.fitting.projection import WEIGHTS, Target, Y, fit_outputs, output_losses, row_errors
from gpcore.programs.custom_loops import custom_loop
from gpcore.programs.population import Population
from gpcore.programs.program import Program
from gpcore.programs.row_loops import BY_SECOND, VALUE
from gpcore.programs.scratch import padded_rows
from gpcore.programs.simple_numbers import SIMPLE_NUMBERS
from gpcore.programs.threads import Threads

_DIGITS = 14  # of a readout's coefficients; past them lies only the rounding error of the fit


class RegressionObjective(Objective):
    """The weighted mean of a loss between y and each program's output, or the best line through it."""

    def __init__(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        loss: LossLike = "squared",
        linear_scaling: bool = True,
        dtype: Any = np.float64,
        reweightings: int = 4,
        keep_simple: bool = False,
    ) -> None:
        """Take X, y and weights, or a `Data`. A line under any loss but the squared one is refined
        `reweightings` times. With `keep_simple`, constant fitting leaves numbers such as 2 and pi alone."""
        super().__init__(X if isinstance(X, Data) else Data.checked(X, y, sample_weight), dtype)
        self.loss, self.linear_scaling, self.reweightings = as_loss(loss), linear_scaling, reweightings
        self.keep_simple = keep_simple
        self.centre, self.unit = self._standard_scale()
        self.target = self._target(self.data)
        self._loss_unit = self.unit ** (self.loss.degree or 0) / len(self.data)
        self._samples: dict[int, tuple[np.ndarray, Target]] = {}
        if self.loss.degree is not None:
            self.exact_loss = self._rounding_error() ** self.loss.degree

    def losses(self, population: Population) -> np.ndarray:
        return self._losses(population, Threads())

    def shared_losses(self, population: Population, threads: Threads) -> np.ndarray:
        # Threads that share out the rows stay evenly loaded, and each still sees every repeated subtree.
        # A subclass may have losses of its own.
        if (
            self.loss.error is None
            and type(self) is RegressionObjective
            and n_segments(self.columns) % threads.count == 0
        ):
            return self._losses(population, threads)
        return super().shared_losses(population, threads)

    def _losses(self, population: Population, threads: Threads) -> np.ndarray:
        if self.loss.error is None:
            y, weights = self.target.rows[Y], self.target.rows[WEIGHTS]
            slope = None if self.linear_scaling else self.target.slope
            losses = squared_errors(population, self.columns, y, weights, slope, threads)
        else:
            losses = output_losses(self.target, self.outputs(population))
        with np.errstate(over="ignore"):
            return losses * self._loss_unit

    def row_errors(self, population: Population, rows: np.ndarray) -> np.ndarray:
        return row_errors(self.target, self.outputs(population), rows)

    def fit_constants(self, population: Population, steps: int, tolerance: float, max_rows: int) -> int:
        if max_rows not in self._samples:
            sample = self.data.sample(max_rows)
            self._samples[max_rows] = padded_rows(sample.X.T, self.dtype), self._target(sample)
        return fit_constants(population, *self._samples[max_rows], steps, tolerance)

    def model(self, program: Program) -> Program:
        if not self.linear_scaling:
            return program
        slope, intercept = self.line(program)
        return slope * program + intercept if slope else Program.constant(intercept)

    @cached_property
    def best_constant(self) -> Program:
        return self.on(self.data, linear_scaling=True, reweightings=30).model(Program.constant(1))

    def line(self, program: Program) -> tuple[float, float]:
        """Return the slope and the intercept of the program's readout."""
        [(_, outputs)] = self.outputs(Population([program]))
        mean_output = float(outputs[0] @ self.data.shares)
        [loss], [slope] = fit_outputs(self.target, outputs)
        if loss == np.inf and 1e150 < abs(mean_output) < np.inf:  # too large to square, and so taken as flat
            return self.line(Program.constant(1))
        if loss == np.inf:
            raise ValueError(f"{program} is not finite on the training rows")
        slope = float(f"{slope * self.unit:.{_DIGITS}g}")
        mean_prediction = self.centre + self.unit * float(outputs[0] @ self.data.shares)
        level = max(abs(mean_prediction), abs(slope * mean_output), self.unit) or 1.0
        return slope, round(
            mean_prediction - slope * mean_output, _DIGITS - 1 - math.ceil(math.log10(level))
        ) + 0.0

    def _standard_scale(self) -> tuple[float, float]:
        """Return a centre and a unit for y, which keep float32 and every threshold in range."""
        y, shares = self.data.y, self.data.shares
        if self.loss.degree is None:
            return 0.0, 1.0
        if not abs(y).max() < 1e150:
            raise ValueError("y has values over 1e150, whose squares overflow: rescale it")
        centre = float(y[0] + (y - y[0]) @ shares)
        unit = math.sqrt(np.square(y - centre) @ shares)
        if self.loss.error is not None:  # outliers must not set the scale of a robust loss
            centre = float(np.quantile(y, 0.5, weights=shares, method="inverted_cdf"))
            unit = (
                1.4826 * float(np.quantile(abs(y - centre), 0.5, weights=shares, method="inverted_cdf"))
                or unit
            )
        return centre * self.linear_scaling, unit or abs(centre) or 1.0

    def _target(self, data: Data) -> Target:
        rows = [(data.y - self.centre) / self.unit, np.maximum(data.shares * len(data), 1e-30)]
        rows += [np.ones(len(data))] * (1 + self.linear_scaling)
        loops = [
            self.loss.error and custom_loop(self.loss.error, part, self.dtype) for part in (VALUE, BY_SECOND)
        ]
        slope, reweightings = (math.nan, self.reweightings) if self.linear_scaling else (1 / self.unit, 1)
        kept = SIMPLE_NUMBERS if self.keep_simple else np.empty(0)
        matrix, addresses = padded_rows(rows, self.dtype), (loops[0] or 0, loops[1] or 0)
        return Target(matrix, len(data), slope, *addresses, reweightings, False, kept)

    def _rounding_error(self) -> float:
        """Return the typical error of a formula that is right but for rounding."""
        size = math.sqrt(np.square(self.data.y) @ self.data.shares)
        if self.dtype == np.float32:
            return 5e-7 * (self.unit if self.linear_scaling else size)
        return 1e-13 * min(self.unit, size) + 1e-15 * size

    def __reduce__(self) -> tuple[Any, ...]:
        # The addresses of compiled loops are good in one process only.
        return partial(RegressionObjective, **self._settings()), (self.data,)

    def on(self, data: Data, **changes: Any) -> RegressionObjective:
        """Return the same objective on other data, or with other settings."""
        return RegressionObjective(data, **self._settings() | changes)

    def _settings(self) -> dict[str, Any]:
        return {
            name: getattr(self, name)
            for name in ("loss", "linear_scaling", "dtype", "reweightings", "keep_simple")
        }
