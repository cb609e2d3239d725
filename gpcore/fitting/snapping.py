"""Constants snapped to simple numbers, or rounded, where the data cannot tell the difference."""

import numpy as np

from gpcore.fitting.critic import Critic, Verdict
from gpcore.fitting.jacobian import jacobian
from gpcore.programs.algebra.simple_numbers import COSTS, SIMPLE_COSTS, SIMPLE_NUMBERS
from gpcore.programs.program import Program

# A zero takes a term or a factor with it, and a one needs no writing.
_SNAP_COSTS = SIMPLE_COSTS - 7.0 * (SIMPLE_NUMBERS == 0) - 2.5 * (abs(SIMPLE_NUMBERS) == 1)


def snapped(verdict: Verdict, critic: Critic, reach: float = np.inf) -> list[Program]:
    """Return the formula with one constant snapped, then two, and so on, the most convincing first.

    The constants' errors are taken as jointly Gaussian, so that each snap moves and narrows the others.
    That is only roughly so; `reach` bounds what one snap alone may do to the output, as a share of y.
    """
    formula, data, description = verdict.formula, critic.data.sample(1024), critic.description
    values = formula.constants
    free = np.flatnonzero([value not in COSTS for value in values.tolist()])
    if not len(free):
        return []
    with np.errstate(all="ignore"):
        slopes = np.nan_to_num(jacobian(formula, data.X)[:, free], posinf=0, neginf=0)
        columns = slopes * np.sqrt(data.shares)[:, None]
        scales = np.linalg.norm(columns, axis=0) + 1e-150
        error = max(
            np.square(formula(data.X) - data.y) @ data.shares, 1e-22 * np.square(data.y) @ data.shares
        )
        if not np.isfinite(scales.sum() + error):
            return []
        _, singular, axes = np.linalg.svd(columns / scales, full_matrices=False)
        # A root of the covariance: conditioning it, unlike the covariance itself, loses no digits.
        root = axes.T / np.maximum(singular, 1e-13) / scales[:, None] * np.sqrt(error / description.n_rows)
        limits = reach * np.sqrt(np.square(data.y) @ data.shares) / scales
        barred = np.where(abs(values[free, None] - SIMPLE_NUMBERS) > limits[:, None], np.inf, 0)
        prices = _SNAP_COSTS + barred - description.free_constant(verdict.loss)
        return _snap_in_turn(formula, values, free, root, prices)


def _snap_in_turn(
    formula: Program, values: np.ndarray, free: np.ndarray, root: np.ndarray, prices: np.ndarray
) -> list[Program]:
    chain = []
    while len(free):
        variances = np.square(root).sum(axis=1) + 1e-300
        costs = np.square(values[free, None] - SIMPLE_NUMBERS) / (2 * variances[:, None]) + prices
        # Where the data say nothing, a short move is safer, since the model is not linear.
        costs += 0.5 * np.minimum(abs(values[free, None] - SIMPLE_NUMBERS), 4)
        which, target = np.unravel_index(np.argmin(costs), costs.shape)
        if not costs[which, target] < 3:
            break
        pull = root @ root[which] / variances[which]
        values[free] += pull * (SIMPLE_NUMBERS[target] - values[free[which]])
        values[free[which]] = SIMPLE_NUMBERS[target]
        root, free = np.delete(root - np.outer(pull, root[which]), which, axis=0), np.delete(free, which)
        prices = np.delete(prices, which, axis=0)
        if not np.isfinite(values).all():
            break
        chain.append(formula.with_constants(values))
    return chain


def rounded(verdict: Verdict, critic: Critic) -> Verdict:
    """Return the formula with as few digits as leave its loss all but the same."""
    values = verdict.formula.constants.tolist()
    if verdict.formula.size == 1 or all(value in COSTS for value in values):
        return verdict
    limit = verdict.loss + 1e-4 * (verdict.loss - critic.description.least)

    def to_digits(digits: int) -> Program:
        short = (value if value in COSTS else float(f"{value:.{digits}g}") for value in values)
        return verdict.formula.with_constants(short)

    variants = critic.fit(map(to_digits, (4, 5, 6, 8, 10, 12, 14)))
    return next((new for new in variants if critic.is_exact(new.loss) or new.loss <= limit), verdict)
