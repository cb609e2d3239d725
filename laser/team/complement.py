"""What a program adds to other programs: the leave-one-out error of least squares on all of them.

A program that owes its fit to a spike at a few rows gains nothing, since each row is left out in turn.
One with a pole between the rows is caught on probes, which are made-up rows that have no target.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gpcore import (
    Data,
    OutputObjective,
    Population,
    Program,
    RegressionObjective,
    evaluate,
    inner_kernel,
    kernel,
    row_map,
    row_sums,
)

_WILDEST = 4.0  # the most that a program's own variance may grow from the rows to the probes
_ROUNDING = 1e-18  # variance under this share of the mean square is rounding error
_LEAST_NOVELTY = 1e-8  # the share of its variance that a program must not have in common with the others
_LEAST_SLACK = 1e-3  # 1 - leverage; it bounds the error of a row that a fit passes through

_dot = row_sums(lambda a, b: (a * b,))
_multiply = row_map(lambda a, b: a * b)
_subtract_multiple = row_map(lambda a, factor, b: a - factor * b)


def _left_out(own: Any, residual: Any, slack: Any, slope: float, unit: float) -> Any:
    return (residual - slope * own) / np.maximum(slack - unit * own * own, _LEAST_SLACK)


_left_out_error = row_sums(
    lambda own, residual, slack, slope, unit: (np.square(_left_out(own, residual, slack, slope, unit)),)
)


class _Fit(NamedTuple):
    """Least squares on the others. Vectors are scaled by `roots`, and hold the rows and then the probes."""

    roots: np.ndarray  # of the shares
    basis: np.ndarray  # orthonormal over the rows; the first is the constant
    residual: np.ndarray  # on the rows only, like `slack`
    slack: np.ndarray


class ComplementObjective(OutputObjective):
    """A program that repeats the others, is constant or is wild on the probes ranks last.

    With a `node_cost`, in nats, each node raises the loss by as much as it must lower it to be worth having.
    """

    def __init__(
        self, rows: Data, probes: np.ndarray, others: Sequence[Program], node_cost: float = 0.0
    ) -> None:
        X = np.vstack([rows.X, probes])
        shares = np.append(rows.shares, np.full(len(probes), 1 / len(probes)))
        super().__init__(Data(X, np.append(rows.y, np.zeros(len(probes))), shares, rows.names))
        self._rows, self._growth = rows, 2 * node_cost / len(rows)
        self._fit = _fit_others(rows.y, np.sqrt(shares), evaluate(others, X))

    @property
    def loss_without(self) -> float:
        """The loss of the others alone."""
        return float(np.sum(np.square(self._fit.residual / np.maximum(self._fit.slack, _LEAST_SLACK))))

    def losses(self, population: Population) -> np.ndarray:
        with np.errstate(over="ignore"):
            return super().losses(population) * np.exp(np.minimum(self._growth * population.sizes, 100))

    def output_losses(self, outputs: np.ndarray) -> np.ndarray:
        losses = np.empty(len(outputs))
        _score(self._fit, outputs, np.empty(outputs.shape[1]), losses)
        return losses

    def row_errors(self, population: Population, rows: np.ndarray) -> np.ndarray:
        """Return the leave-one-out errors. A probe has no target, and so tells no programs apart."""
        fit, n_rows = self._fit, len(self._rows)
        errors, is_real = np.zeros((len(population), len(rows))), rows < n_rows
        real, own = rows[is_real], np.empty(len(fit.roots))
        for part, outputs in self.outputs(population):
            for program, output in enumerate(outputs, part.start):
                spread = _own_part(fit.basis, fit.roots, n_rows, output, own) or np.nan
                slope = own[:n_rows] @ fit.residual / spread
                left_out = _left_out(own[real], fit.residual[real], fit.slack[real], slope, 1 / spread)
                errors[program, is_real] = np.fmin(abs(left_out), np.inf)
        return errors

    def fit_constants(self, population: Population, steps: int, tolerance: float, max_rows: int) -> int:
        return self._on_residual.fit_constants(population, steps, tolerance, max_rows)

    @cached_property
    def _on_residual(self) -> RegressionObjective:
        rows = self._rows
        residual = self._fit.residual / np.maximum(self._fit.roots[: len(rows)], 1e-100)
        return RegressionObjective(Data(rows.X, residual, rows.weights))


def _fit_others(y: np.ndarray, roots: np.ndarray, outputs: np.ndarray) -> _Fit:
    n_rows = len(y)
    basis, count = np.empty((1 + len(outputs), len(roots))), 1
    basis[0] = roots
    for output in outputs:
        if spread := _own_part(basis[:count], roots, n_rows, output, basis[count]):
            # Where a program is undefined on a probe, the others are still compared there.
            basis[count] = np.nan_to_num(basis[count] / np.sqrt(spread), posinf=0.0, neginf=0.0)
            count += 1
    on_rows, goal = basis[:count, :n_rows], (y - y[0]) * roots[:n_rows]
    for _ in range(2):  # the second pass clears what rounding left of the first
        goal = goal - (on_rows @ goal) @ on_rows
    return _Fit(roots, basis[:count], goal, 1 - np.square(on_rows).sum(axis=0))


@kernel
def _score(fit: _Fit, outputs: np.ndarray, own: np.ndarray, losses: np.ndarray) -> None:
    n_rows = len(fit.residual)
    on_probes = own[n_rows:]
    for program in range(len(outputs)):
        losses[program] = np.inf
        spread = _own_part(fit.basis, fit.roots, n_rows, outputs[program], own)
        if spread > 0 and _squared_length(len(on_probes), on_probes) <= _WILDEST * spread:
            slope = _dot(n_rows, own, fit.residual)[0] / spread
            losses[program] = _left_out_error(n_rows, own, fit.residual, fit.slack, slope, 1 / spread)[0]


@kernel
def _own_part(
    basis: np.ndarray, roots: np.ndarray, n_rows: int, output: np.ndarray, own: np.ndarray
) -> float:
    """Write the part of an output that the basis lacks; return its variance, or 0 if there is none."""
    _multiply(len(own), own, roots, output)
    level, variance = _squared_length(n_rows, own), 0.0
    for index in range(len(basis)):
        _subtract_multiple(len(own), own, own, _dot(n_rows, own, basis[index])[0], basis[index])
        if index == 0:
            variance = _squared_length(n_rows, own)
    spread = _squared_length(n_rows, own)
    return spread if spread > max(_LEAST_NOVELTY * variance, _ROUNDING * level, 1e-300) else 0.0


@inner_kernel
def _squared_length(count: int, vector: Any) -> float:
    return _dot(count, vector, vector)[0]
