"""Readouts fitted to whole outputs: by projection under the squared error, and otherwise by reweighting."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from gpcore.fitting.projection import PREDICTION, new_frame, project, weigh, write_prediction
from gpcore.fitting.reweighting import fit_line
from gpcore.fitting.target import WEIGHTS, Target, Y
from gpcore.programs.running.columns import copy_row
from gpcore.programs.running.custom_loops import raise_failure
from gpcore.programs.simd.rows import row
from gpcore.runtime.jit import inner_kernel, kernel

Batches = Iterable[tuple[slice, np.ndarray]]


class Fits(NamedTuple):
    losses: np.ndarray
    slopes: np.ndarray
    intercepts: np.ndarray  # NaN under the squared error, where the fixed columns are projected out


def fit_outputs(target: Target, batches: Batches, predict: bool = False) -> Fits:
    """Fit each output of each batch. With `predict`, overwrite the outputs with their predictions."""
    fits = [np.empty((3, 0))]
    for _, outputs in batches:
        fits.append(np.empty((3, len(outputs))))
        _fit_outputs(target, new_frame(target), outputs, predict, fits[-1])
        raise_failure()
    return Fits(*np.concatenate(fits, axis=1))


def row_errors(target: Target, batches: Batches, rows: np.ndarray) -> np.ndarray:
    """Return the size of each fitted output's error on the given rows."""
    errors = [np.empty((0, len(rows)))]
    for part, outputs in batches:
        failed = fit_outputs(target, [(part, outputs)], predict=True).losses == np.inf
        errors.append(np.where(failed[:, None], np.inf, abs(outputs[:, rows] - target.rows[Y, rows])))
    return np.concatenate(errors)


@kernel
def _fit_outputs(
    target: Target, frame: np.ndarray, outputs: np.ndarray, predict: bool, fits: np.ndarray
) -> None:
    if not target.error_loop:
        weigh(target, frame, row(target.rows, WEIGHTS))
    for index in range(len(outputs)):
        output = row(outputs, index)
        fits[0, index], fits[1, index], fits[2, index] = fit_output(target, frame, output)
        if predict and target.error_loop:
            copy_row(target.n_rows, output, row(frame, PREDICTION))
        elif predict:
            write_prediction(target, frame, output)


@inner_kernel
def fit_output(target: Target, frame: np.ndarray, g: Any) -> tuple[float, float, float]:
    if target.error_loop:
        return fit_line(target, frame, g)
    loss, slope = project(target, frame, g)
    return loss, slope, np.nan
