"""Fit y ~ slope*g*carrier + (a sum of fixed columns) to one whole output g, under any loss.

Rows are scaled by the roots of their weights and the fixed columns are made orthonormal, so fitting is
projecting. Losses other than the squared one are met by reweighting.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from gpcore.fitting.line_fit import is_flat
from gpcore.programs.columns import copy_row
from gpcore.programs.custom_loops import raise_failure
from gpcore.programs.jit import inner_kernel, kernel
from gpcore.programs.row_loops import ROW, run_loop
from gpcore.programs.rows import pointer, row_map, row_sums
from gpcore.programs.scratch import scratch_rows

Y, WEIGHTS, CARRIER, FIXED = range(4)  # the rows of a target; the fixed columns start at FIXED
ROOTS, GOAL, FEATURE, RESIDUAL, PREDICTION, ERRORS, BASIS = range(7)  # the rows of a frame


class Target(NamedTuple):
    rows: np.ndarray
    n_rows: int
    slope: float  # NaN if it is to be fitted
    error_loop: int  # the addresses of the loss and of its derivative, or 0 for the squared error
    gradient_loop: int
    reweightings: int
    logarithmic: bool  # log|g| takes the place of g*carrier
    kept: np.ndarray  # sorted values that constant fitting leaves as they are


dot = row_sums(lambda a, b: (a * b,))
multiply = row_map(lambda a, b: a * b)
_subtract_multiple = row_map(lambda a, factor, b: a - factor * b)
_carried = row_map(lambda a, b, carrier: a * b * carrier)
_logarithm = row_map(lambda root, g: root * np.log(abs(g)))
_over = row_map(lambda root, slope, g: root * slope / g)
_root = row_map(np.sqrt)
_unweigh = row_map(lambda y, residual, root: y - residual / root)
_curvature = row_map(
    lambda gradient, y, prediction, floor: np.where(
        np.isfinite(gradient), abs(gradient) / np.maximum(abs(y - prediction), floor), 0
    )
)
_floored_weight = row_map(lambda weight, curvature, floor: weight * (curvature + floor))


def new_frame(target: Target) -> np.ndarray:
    """Return this thread's working rows for a target."""
    return scratch_rows("frame", BASIS + len(target.rows) - FIXED, target.rows.shape[1], target.rows.dtype)


def fit_outputs(target: Target, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the loss and the slope for each output, and overwrite the outputs with their predictions."""
    losses, slopes = np.empty((2, len(outputs)))
    _fit_outputs(target, new_frame(target), outputs, losses, slopes)
    raise_failure()
    return losses, slopes


def output_losses(target: Target, batches: Iterable[tuple[slice, np.ndarray]]) -> np.ndarray:
    return np.concatenate([np.empty(0), *(fit_outputs(target, outputs)[0] for _, outputs in batches)])


def row_errors(target: Target, batches: Iterable[tuple[slice, np.ndarray]], rows: np.ndarray) -> np.ndarray:
    """Return the size of each fitted output's error on the given rows."""
    errors = [np.empty((0, len(rows)))]
    for _, outputs in batches:
        failed = fit_outputs(target, outputs)[0] == np.inf
        errors.append(np.where(failed[:, None], np.inf, abs(outputs[:, rows] - target.rows[Y, rows])))
    return np.concatenate(errors)


@kernel
def _fit_outputs(
    target: Target, frame: np.ndarray, outputs: np.ndarray, losses: np.ndarray, slopes: np.ndarray
) -> None:
    weigh(target, frame, row(target.rows, WEIGHTS))
    for index in range(len(outputs)):
        losses[index], slopes[index] = fit_output(target, frame, row(outputs, index))
        _predict(target, frame, row(outputs, index))


@inner_kernel
def row(matrix: np.ndarray, index: int) -> Any:
    return pointer(matrix, index * matrix.shape[1])


@kernel
def weigh(target: Target, frame: np.ndarray, weights: Any) -> None:
    """Set up the frame for these weights."""
    count, roots = target.n_rows, row(frame, ROOTS)
    _root(count, roots, weights)
    for index in range(BASIS, len(frame)):
        column = row(frame, index)
        multiply(count, column, roots, row(target.rows, FIXED + index - BASIS))
        level = dot(count, column, column)[0]
        remove_basis(frame, index, count, column)
        spread = dot(count, column, column)[0]
        multiply(count, column, column, 0.0 if is_flat(spread, level, frame) else 1 / np.sqrt(spread))
    multiply(count, row(frame, GOAL), roots, row(target.rows, Y))
    remove_basis(frame, len(frame), count, row(frame, GOAL))


@inner_kernel
def remove_basis(frame: np.ndarray, stop: int, count: int, vector: Any) -> None:
    for index in range(BASIS, stop):
        remove(count, vector, row(frame, index), 1.0)


@inner_kernel
def remove(count: int, vector: Any, direction: Any, squared_length: float) -> None:
    _subtract_multiple(count, vector, vector, dot(count, vector, direction)[0] / squared_length, direction)


@kernel
def fit_output(target: Target, frame: np.ndarray, g: Any) -> tuple[float, float]:
    """Return the loss and the slope, and leave the projected output and the residual in the frame."""
    if target.error_loop == 0:
        return _project(target, frame, g)
    count, y, weights = target.n_rows, row(target.rows, Y), row(target.rows, WEIGHTS)
    errors, prediction = row(frame, ERRORS), row(frame, PREDICTION)
    total_weight, slope, squared_error = dot(count, weights, 1.0)[0], 0.0, 0.0
    copy_row(count, errors, weights)
    copy_row(frame.shape[1], prediction, y)  # for the padding
    for reweighting in range(target.reweightings + 1):
        if reweighting:
            # The weights under which squared error has the gradient of the loss.
            run_loop(target.gradient_loop, errors, y, prediction, count, ROW, ROW)
            _curvature(
                count, errors, errors, y, prediction, 1e-5 * np.sqrt(squared_error / total_weight) + 1e-30
            )
            mean = dot(count, errors, weights)[0] / total_weight
            _floored_weight(count, errors, weights, errors, 1e-6 * mean if mean > 0 else 1.0)
            multiply(count, errors, errors, 1 / mean if mean > 0 else 1.0)
        weigh(target, frame, errors)
        squared_error, slope = _project(target, frame, g)
        if squared_error == np.inf:
            return np.inf, 0.0
        _predict(target, frame, prediction)
    run_loop(target.error_loop, errors, y, prediction, count, ROW, ROW)
    loss = dot(count, errors, weights)[0]
    return loss if np.isfinite(loss) else np.inf, slope


@kernel
def _project(target: Target, frame: np.ndarray, g: Any) -> tuple[float, float]:
    count, slope = target.n_rows, target.slope
    feature, goal, residual = row(frame, FEATURE), row(frame, GOAL), row(frame, RESIDUAL)
    if target.logarithmic:
        _logarithm(count, feature, row(frame, ROOTS), g)
    else:
        _carried(count, feature, row(frame, ROOTS), g, row(target.rows, CARRIER))
    level = dot(count, feature, feature)[0] if np.isnan(slope) else 0.0
    remove_basis(frame, len(frame), count, feature)
    if np.isnan(slope):
        spread = dot(count, feature, feature)[0]
        slope = 0.0 if is_flat(spread, level, frame) else dot(count, feature, goal)[0] / spread
    _subtract_multiple(count, residual, goal, slope, feature)
    error = dot(count, residual, residual)[0]
    return error if error + level < np.inf else np.inf, slope


@inner_kernel
def write_sensitivity(target: Target, frame: np.ndarray, g: Any, slope: float, out: Any) -> None:
    """Write the derivative of the weighted prediction by g."""
    if target.logarithmic:
        _over(target.n_rows, out, row(frame, ROOTS), slope, g)
    else:
        _carried(target.n_rows, out, row(frame, ROOTS), slope, row(target.rows, CARRIER))


@inner_kernel
def _predict(target: Target, frame: np.ndarray, out: Any) -> None:
    _unweigh(target.n_rows, out, row(target.rows, Y), row(frame, RESIDUAL), row(frame, ROOTS))
