"""The squared error of every program, with or without a fitted line, in one sweep over blocks of rows."""

from typing import Any

import numpy as np

from gpcore.programs.columns import Columns
from gpcore.programs.custom_loops import raise_failure
from gpcore.programs.interpreter import record, run_program
from gpcore.programs.jit import inner_kernel, kernel
from gpcore.programs.population import Population
from gpcore.programs.rows import pointer, row_sums
from gpcore.programs.tape import BATCH, Tape
from gpcore.programs.threads import batches

# A line fitted to the rows so far. `spread` is the weighted sum of squares of the output about its mean.
_LINE = np.dtype([("mean", "f8"), ("spread", "f8"), ("slope", "f8"), ("error", "f8")], True)

_moments = row_sums(lambda g, y, w, g0, y0: (w * (g - g0), w * (g - g0) * (g - g0), w * (g - g0) * (y - y0)))
_error = row_sums(lambda g, y, w, g0, y0, slope: (w * np.square(y - y0 - slope * (g - g0)),))
_weighted = row_sums(lambda y, w: (w, w * y))


def squared_errors(
    population: Population, columns: Columns, y: np.ndarray, weights: np.ndarray, slope: float | None
) -> np.ndarray:
    """Return the weighted sum of (y - slope*g)**2 for each output g; if slope is None, for the best line."""
    lines = np.zeros(len(population), _LINE)
    for part in batches(len(population), BATCH):
        tape = record(population[part], columns)
        _sweep(tape, columns, y, weights, slope is None, slope or 0.0, lines[part])
    raise_failure()
    return lines["error"]


@inner_kernel
def is_flat(spread: float, level: float, like: np.ndarray) -> bool:
    """Say whether an output varies so little about its level that a slope would fit rounding error."""
    return spread <= (5e-9 if like.itemsize == 4 else 2e-19) * level


@kernel
def _sweep(
    tape: Tape,
    columns: Columns,
    y: np.ndarray,
    weights: np.ndarray,
    fitted: bool,
    slope: float,
    lines: np.ndarray,
) -> None:
    weight = mean = variation = 0.0
    for start in range(0, columns.n_rows, tape.block):
        count, position = min(tape.block, columns.n_rows - start), 0
        target, w = pointer(y, start), pointer(weights, start)
        block_weight, block_sum = _weighted(count, target, w)
        block_mean = y.dtype.type(block_sum / block_weight)
        block = (block_weight, np.float64(block_mean), _error(count, target, target, w, 0, block_mean, 0)[0])
        link, gap = weight * block_weight / (weight + block_weight), block_mean - mean
        weight += block_weight
        share = block_weight / weight
        for line in lines:
            position, g = run_program(tape, position, columns, start, count)
            if fitted:
                _merge(line, _fit_block(count, g, target, w, block, y), share, link, gap)
            else:
                line.error += _error(count, g, target, w, 0, 0, slope)[0]
        mean += share * gap
        variation += block[2] + link * gap * gap
    for line in lines:
        if not (np.isfinite(line.error) and np.isfinite(line.spread)):
            line.error = np.inf
        elif fitted and is_flat(line.spread, weight * line.mean * line.mean, y):
            line.error = variation


@inner_kernel
def _fit_block(count: int, g: Any, y: Any, w: Any, block: Any, like: np.ndarray) -> tuple[float, ...]:
    weight, y_mean, variation = block
    total, squares, products = _moments(count, g, y, w, g[0], y_mean)
    offset = total / weight
    spread = max(squares - total * offset, 0.0) if squares < np.inf else np.nan
    slope = products / spread if spread > 0 else 0.0
    error = variation - slope * products
    if error < (1e-2 if like.itemsize == 4 else 1e-6) * variation:  # the subtraction lost its digits
        error = _error(count, g, y, w, g[0], y_mean - slope * offset, slope)[0]
    return g[0] + offset, spread, slope, error


@inner_kernel
def _merge(line: Any, block: tuple[float, ...], share: float, link: float, y_gap: float) -> None:
    """Join two fits. Every term added to the error is a square, so a tiny error keeps its digits."""
    mean, spread, slope, error = block
    gap = mean - line.mean
    total = line.spread + spread + link * gap * gap
    joint = (line.spread * line.slope + spread * slope + link * gap * y_gap) / total if total > 0 else 0.0
    error += line.spread * (line.slope - joint) * (line.slope - joint) + spread * (slope - joint) * (
        slope - joint
    )
    line.error += error + link * (y_gap - joint * gap) ** 2
    line.mean, line.spread, line.slope = line.mean + share * gap, total, joint
