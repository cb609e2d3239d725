"""What one stage sees of the data: some rows, some inputs, and their units."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gpcore import Data, Program, evaluate
from rgp.discovery.problem import NOISY, VERY_NOISY, Problem
from rgp.discovery.reduction import Input, reduced

_FEW_ROWS = 64  # enough to tell formulas apart when there is no noise
_CELLS = 128
_NONE = np.empty(0)
_MOST_COLUMNS = 10


@dataclass(frozen=True)
class View:
    """A smaller problem, in which y is divided by `carrier` and column j is `inputs[j]`."""

    data: Data
    inputs: list[Program]
    carrier: Program
    columns: dict[int, Program]  # the problem's columns in terms of the view's
    anchor: np.ndarray | None  # predictions near y, about which a transform of noisy y is linearised

    @property
    def is_plain(self) -> bool:
        """Whether every input is just a column."""
        return self.carrier.size == 1 and all(program.size == 1 for program in self.inputs)

    def inward(self, program: Program) -> Program:
        return program.substitute(self.columns)

    def outward(self, formula: Program) -> Program:
        return formula.substitute(dict(enumerate(self.inputs))) * self.carrier


def draw_view(
    problem: Problem, guide: Program, structure: float, reduce: bool, rescale: bool, rng: np.random.Generator
) -> View:
    """Draw a view. `guide` is a good formula, and `structure` says how little of its error is noise."""
    inputs: list[Input] = []
    if reduce and guide.columns:
        inputs, carrier = reduced(guide, problem.small_critic.data.X, 10 ** rng.uniform(-3, -0.5))
    if not inputs:
        chosen, carrier = _columns(problem, guide, rng), Program.constant(1)
        inputs = [Input(Program.variable(c), _NONE, _NONE, {c: Program.variable(0)}) for c in chosen]
    programs = [entry.program for entry in inputs]
    data = _rows(problem, guide, structure, programs, rng)
    is_noisy = structure < VERY_NOISY and guide.size > 1
    *values, carried, predictions = evaluate([*programs, carrier, guide], data.X)
    X, weights = np.column_stack(values), _weights(problem, data, predictions, is_noisy, rng)
    if not (np.isfinite(X).all() and np.isfinite(data.y / carried).all() and np.isfinite(carried).all()):
        return draw_view(problem, guide, structure, False, rescale, rng)
    # New constants are near 1, so a unit drawn from an input's own values starts them at a telling scale.
    sizes = np.quantile(abs(X), rng.uniform(0.2, 1), axis=0)
    units = np.where(rescale & (sizes > 1e-300) & ((sizes < 0.4) | (sizes > 5)), sizes, 1.0).tolist()
    columns = dict(problem.typical)
    for at, (entry, unit) in enumerate(zip(inputs, units, strict=True)):
        value = {0: _times(unit, Program.variable(at))}
        columns |= {column: program.substitute(value) for column, program in entry.columns.items()}
    anchor = predictions / carried if is_noisy and rng.random() < 0.7 else None
    seen = Data(X / units, data.y / carried, weights * np.square(carried / abs(carried).max()) + 1e-200)
    return View(
        seen,
        [_times(1 / unit, program) for unit, program in zip(units, programs, strict=True)],
        carrier,
        columns,
        anchor,
    )


def _times(factor: float, program: Program) -> Program:
    return program if factor == 1 else factor * program


def _weights(
    problem: Problem, data: Data, predictions: np.ndarray, is_noisy: bool, rng: np.random.Generator
) -> np.ndarray:
    weights = data.shares
    if problem.is_robust:  # least squares must not chase the rows that the loss would ignore
        errors = abs(data.y - predictions)
        weights = weights / np.clip(errors / (2 * np.median(errors) + 1e-300), 1, 1e12) ** 2
    floor = np.quantile(abs(data.y), 0.3 if data.y.min() < 0 < data.y.max() else 0.05)
    if (
        not is_noisy and floor and rng.random() < 0.6
    ):  # relative errors, so that small values guide the search too
        weights = weights / np.clip(abs(data.y) / floor, 1, 1e12) ** 2
    return weights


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
    problem: Problem, guide: Program, structure: float, inputs: list[Program], rng: np.random.Generator
) -> Data:
    data = problem.judged
    smoothing = 0.85 if guide.size < 30 and len(inputs) <= 6 else 0.3  # cells blur fine detail
    if structure < NOISY and len(data) >= 6 * _CELLS and guide.size > 1 and rng.random() < smoothing:
        return _averaged(problem, guide, inputs, _CELLS if len(inputs) > 2 else _CELLS // 2, rng)
    if structure > NOISY + 0.1:
        count = _FEW_ROWS if len(inputs) > 3 or rng.random() < 0.3 else _FEW_ROWS // 2
    else:
        count = _FEW_ROWS * (4 if structure > VERY_NOISY or rng.random() < 0.5 else 16)
    return data.sample(count if len(data) > 1.3 * count else len(data), int(rng.integers(2**32)))


def _averaged(
    problem: Problem, guide: Program, inputs: list[Program], count: int, rng: np.random.Generator
) -> Data:
    """Give a few rows the guide's prediction plus its mean error over all the rows nearest to them.

    That keeps most of the misfit and little of the noise.
    """
    data, points = problem.judged, problem.coordinates(inputs)
    centres = rng.choice(len(data), count, replace=False)
    cells = (np.square(points[centres]).sum(axis=1) - 2 * points @ points[centres].T).argmin(axis=1)
    cells[centres] = np.arange(count)
    predictions, weights = guide(data.X), np.bincount(cells, data.shares)
    errors = np.bincount(cells, data.shares * (data.y - predictions)) / weights
    return Data(data.X[centres], predictions[centres] + errors, weights)
