"""What one stage sees of the data: some rows, some columns, and their units."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gpcore import Data, Program
from rgp.discovery.problem import Problem

_FEW_ROWS = 64  # enough to tell formulas apart when there is no noise
_CELLS = 256
_MOST_COLUMNS = 10


@dataclass(frozen=True)
class View:
    """Column j of `data` is column `columns[j]` of the problem, divided by `units[j]`."""

    data: Data
    columns: list[int]
    units: list[float]
    n_active: int  # the first columns, from which new leaves are drawn
    anchor: np.ndarray | None  # predictions near y, about which a transform of noisy y is linearised

    def inward(self, program: Program) -> Program | None:
        """Return a program over the problem's columns as one over the view's, if it has them all."""
        if not set(program.columns) <= set(self.columns):
            return None
        inputs = {
            column: _times(unit, at)
            for at, (column, unit) in enumerate(zip(self.columns, self.units, strict=True))
        }
        return program.substitute(inputs)

    def outward(self, program: Program) -> Program:
        inputs = {
            at: _times(1 / unit, column)
            for at, (column, unit) in enumerate(zip(self.columns, self.units, strict=True))
        }
        return program.substitute(inputs)


def _times(factor: float, column: int) -> Program:
    return Program.variable(column) if factor == 1 else factor * Program.variable(column)


def draw_view(
    problem: Problem, guide: Program, structure: float, rescale: bool, active: list[int], rng: np.random.Generator
) -> View:
    """Draw a view. `guide` is a good formula so far, and `structure` says how little of its error is noise."""
    columns = _columns(problem, guide, rng)
    active = [column for column in columns if column in active] or columns
    columns = active + [column for column in columns if column not in active]
    data = _rows(problem, guide, structure, columns, rng)
    predictions, weights = guide(data.X), data.weights
    if problem.is_robust:  # least squares must not chase the rows that the loss would ignore
        errors = abs(data.y - predictions)
        weights = (
            weights / np.maximum(errors / (2 * np.median(errors) + 1e-300), 1) ** 2 + 1e-30 * weights.max()
        )
    is_noisy = structure < 0.3 and guide.size > 1
    if not is_noisy and rng.random() < 0.6:  # relative errors, so that small values guide the search too
        floor = np.quantile(abs(data.y), 0.3 if data.y.min() < 0 < data.y.max() else 0.05)
        weights = weights / np.maximum(np.minimum(abs(data.y) / floor, 1e12), 1) ** 2 if floor else weights
    # New constants are near 1, so a unit drawn from a column's own values starts them at a telling scale.
    sizes = np.quantile(abs(data.X[:, columns]), rng.uniform(0.2, 1), axis=0)
    units = np.where(rescale & (sizes > 0) & ((sizes < 0.4) | (sizes > 5)), sizes, 1.0)
    anchor = predictions if is_noisy and rng.random() < 0.7 else None
    return View(Data(data.X[:, columns] / units, data.y, weights), columns, units.tolist(), len(active), anchor)


def _columns(problem: Problem, guide: Program, rng: np.random.Generator) -> list[int]:
    """Take all columns, or the guide's and a few on which its errors depend."""
    varying, used = problem.varying, guide.columns
    if len(varying) <= 2 or (len(varying) <= _MOST_COLUMNS and (not used or rng.random() < 0.4)):
        return varying.tolist() or [0]
    others = np.setdiff1d(varying, used)
    count = rng.choice([0, 0, 1, 2, 4]) if used else _MOST_COLUMNS
    scores = (
        np.log(problem.dependence(guide)[others] + 1e-9) + 0.5 * rng.gumbel(size=len(others))
        if count
        else others
    )
    return sorted([*used, *others[np.argsort(-scores)[:count]].tolist()])


def _rows(
    problem: Problem, guide: Program, structure: float, columns: list[int], rng: np.random.Generator
) -> Data:
    data = problem.judged
    if structure < 0.5 and len(data) >= 8 * _CELLS and guide.size > 1 and rng.random() < 0.75:
        return _averaged(problem, guide, columns, rng.choice([_CELLS // 2, _CELLS]), rng)
    count = (
        _FEW_ROWS
        if structure > 0.6
        else 4 * _FEW_ROWS
        if structure > 0.3 or rng.random() < 0.5
        else 8 * _FEW_ROWS
    )
    return data.sample(count if len(data) > 1.3 * count else len(data), int(rng.integers(2**32)))


def _averaged(
    problem: Problem, guide: Program, columns: list[int], count: int, rng: np.random.Generator
) -> Data:
    """Give a few rows the guide's prediction plus its mean error over all the rows nearest to them.

    That keeps most of the misfit and little of the noise.
    """
    data, points = problem.judged, problem.coordinates(columns)
    centres = rng.choice(len(data), count, replace=False)
    cells = (np.square(points[centres]).sum(axis=1) - 2 * points @ points[centres].T).argmin(axis=1)
    cells[centres] = np.arange(count)
    predictions, weights = guide(data.X), np.bincount(cells, data.shares)
    errors = np.bincount(cells, data.shares * (data.y - predictions)) / weights
    return Data(data.X[centres], predictions[centres] + errors, weights)
